package repo

import (
	"context"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// A TrustedKey is a key that the repository tells nodes to trust.
type TrustedKey struct {
	Fingerprint string    `json:"fingerprint"`
	Name        string    `json:"name"`
	Expires     time.Time `json:"expires,omitzero"`
	// Signs marks the key in use.
	Signs bool `json:"signs"`
	// RPMs counts the listed rpms that carry its signature.
	RPMs int `json:"rpms"`
}

// Keys lists the repository's keys.
func (r *Repo) Keys(ctx context.Context) ([]TrustedKey, error) {
	s, err := r.load(ctx)
	if err != nil {
		return nil, err
	}
	var keys []TrustedKey
	for _, key := range s.keys {
		id := key.Fingerprint()
		keys = append(keys, TrustedKey{id, key.Name(), key.Expires(), id == s.Signer, len(s.signedBy(id))})
	}
	return keys, nil
}

func (c *catalog) signedBy(fingerprint string) []*record {
	return c.where(func(r *record) bool { return r.listed() && r.Format == pkgfmt.RPM && r.Signer == fingerprint })
}

// AnnounceKeys tells nodes to trust more keys. The repository's own key goes on signing.
func (r *Repo) AnnounceKeys(ctx context.Context, keys sign.Keyring, opt Options) (Change, error) {
	return r.update(ctx, "key announce", mustExist, opt, func(_ context.Context, tx *transaction) error {
		for _, key := range keys {
			tx.trust(key)
		}
		if tx.next.Release == nil {
			tx.warnings = append(tx.warnings, "there is no release package, so each node needs the new .sources or .repo file before the switch")
		}
		return nil
	})
}

// SwitchKey hands the repository over from opt.Key to a key that was announced.
func (r *Repo) SwitchKey(ctx context.Context, next *sign.Key, opt Options) (Change, error) {
	return r.update(ctx, "key switch", mustExist, opt, func(_ context.Context, tx *transaction) error {
		if tx.keys.Find(next.Fingerprint()) == nil {
			return diag.Usage("key %s was never announced, so no node trusts it", next.Fingerprint()).
				WithFix("run `gdrstack repo key announce`, and let the nodes upgrade first")
		}
		tx.signWith(next)
		return nil
	})
}

// RetireKey ends the trust in a key, and signs its rpms again with the key in use.
func (r *Repo) RetireKey(ctx context.Context, fingerprint string, opt Options) (Change, error) {
	fingerprint = strings.ToUpper(strings.ReplaceAll(fingerprint, " ", ""))
	return r.update(ctx, "key retire", mustExist, opt, func(ctx context.Context, tx *transaction) error {
		key := tx.keys.Find(fingerprint)
		switch {
		case key == nil:
			return diag.Usage("%s has no key %s", r, fingerprint).WithFix("`gdrstack repo key list` shows its keys")
		case fingerprint == tx.key.Fingerprint():
			return diag.Usage("key %s is the one in use", fingerprint).WithFix("run `gdrstack repo key switch` first")
		}
		tx.keys = slices.DeleteFunc(tx.keys, func(k *sign.PublicKey) bool { return k == key })
		// The release packages are made anew in any case.
		signed := slices.DeleteFunc(tx.base.signedBy(fingerprint), func(r *record) bool { return r.Generated })
		_, err := tx.add(ctx, tx.base.candidates(signed))
		return err
	})
}
