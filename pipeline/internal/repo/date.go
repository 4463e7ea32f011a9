package repo

import (
	"context"
	"fmt"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// maxLead is how far a burst of writes may push the date past the clock. apt
// refuses a date that is more than 10 seconds ahead of its own.
const maxLead = 3 * time.Second

const resetFix = "if this machine's clock is right, run `gdrstack repo reset-date`"

func isAhead(date time.Time) bool { return sign.InFuture(date, time.Now()) }

func errAhead(date time.Time) error {
	return fmt.Errorf("dated %s, which is in the future, and apt refuses it until then", dateText(date))
}

func dateText(date time.Time) string { return date.UTC().Format(time.DateTime + " MST") }

// advanceDate makes the date rise, as apt and yum ignore metadata older than theirs.
func (tx *transaction) advanceDate() {
	tx.next.Date = tx.opt.Time
	switch {
	case isAhead(tx.base.Date) && (tx.resetDate || tx.next.Frozen): // No node with the right time has taken that date.
		tx.next.Date = time.Now().UTC().Truncate(time.Second)
	case !tx.base.Date.IsZero() && !tx.next.Date.After(tx.base.Date):
		tx.next.Date = tx.base.Date.Add(time.Second)
		time.Sleep(min(time.Until(tx.next.Date)-maxLead, time.Second))
	}
}

// signingTime dates the top files' signatures so that nodes accept them with any copy of the key.
func (tx *transaction) signingTime() time.Time {
	if renewed := tx.key.Renewed(); renewed.After(tx.opt.Time) {
		return renewed
	}
	return tx.opt.Time
}

// ResetDate brings a date that lies in the future back to the present, and signs every index again.
// It leaves any other date as it is.
func (r *Repo) ResetDate(ctx context.Context, opt Options) (Change, error) {
	return r.update(ctx, "reset-date", mustExist, opt, func(_ context.Context, tx *transaction) error {
		tx.resetDate = isAhead(tx.base.Date)
		return nil
	})
}
