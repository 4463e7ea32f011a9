package repo

import (
	"context"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
)

// Remove unlists the chosen packages. Their files stay until they are pruned, so a rollback brings them back.
func (r *Repo) Remove(ctx context.Context, filter Filter, opt Options) (Change, error) {
	if len(filter.Patterns) == 0 {
		return Change{}, diag.Usage("no package to remove was named").WithFix("give NAME or NAME=VERSION")
	}
	return r.update(ctx, "remove", mustExist, opt, func(_ context.Context, tx *transaction) error {
		var problems diag.List
		for _, pattern := range filter.Patterns {
			one := Filter{Distro: filter.Distro, Patterns: []string{pattern}}
			// One that is unlisted already counts, so that a stopped command can be run again.
			matching := tx.next.where(func(r *record) bool { return len(r.Toggles) > 0 && one.Matches(r.Package) })
			chosen := slices.DeleteFunc(slices.Clone(matching), func(r *record) bool { return r.Generated })
			switch {
			case len(matching) == 0:
				problems.Add(diag.Pos{}, "no package in %s matches %q", r, pattern).WithFix("`gdrstack repo list` shows its packages")
			case len(chosen) == 0:
				problems.Add(diag.Pos{}, "%s brings nodes the repository's keys, so it stays", matching[0].Name)
			}
			for _, record := range chosen {
				tx.setListed(record, false)
			}
		}
		return problems.Err()
	})
}
