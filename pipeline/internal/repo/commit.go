package repo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo/backend"
)

// Grace is how long a file outlives the last index that names it, by default.
// It is well above the two days for which dnf trusts its cached metadata.
const Grace = 7 * 24 * time.Hour

// maxLead is how far a burst of writes may push the date past the clock. apt
// refuses a date that is more than 10 seconds ahead of its own.
const maxLead = 3 * time.Second

// commit writes the draft. Stopped at any point, it leaves every top file
// leading to whole indexes and packages, and the next commit finishes the work.
func (d *draft) commit(ctx context.Context) (Change, error) {
	d.next.Keys, d.next.Signer = string(d.keys.Blocks()), d.key.Fingerprint()
	for _, r := range d.next.listed() {
		d.arches.add(r.area(), r.Arch)
	}
	d.next.Suites = d.arches.suites()
	if d.next.Release != nil {
		scratch, err := os.MkdirTemp("", "gdrstack-release-")
		if err != nil {
			return Change{}, err
		}
		defer os.RemoveAll(scratch)
		if err := d.renewReleasePackages(ctx, scratch); err != nil {
			return Change{}, err
		}
	}
	slices.SortFunc(d.next.Packages, func(a, b *record) int { return comparePackages(a.Package, b.Package) })

	change := Change{Revision: len(d.base.Revisions), Warnings: d.warnings}
	change.Added, change.Removed = difference(d.base.listed(), d.next.listed())
	if warning := d.keys.Find(d.next.Signer).ExpiryWarning(time.Now()); warning != "" {
		change.Warnings = append(change.Warnings, warning)
	}
	stale, err := d.staleSuites(ctx)
	if err != nil {
		return Change{}, err
	}
	rootFiles, err := d.staleRootFiles(ctx)
	if err != nil {
		return Change{}, err
	}
	if len(stale)+len(rootFiles)+len(d.arrivals)+len(d.extras)+len(d.doomed) == 0 && !d.interrupted {
		if body, err := json.Marshal(d.next); err != nil || bytes.Equal(body, d.base.body) {
			return change, err
		}
	}

	d.advanceDate()
	if len(change.Added)+len(change.Removed) > 0 || len(d.next.Revisions) == 0 || d.mode == startOver {
		d.next.Revisions = append(slices.Clone(d.next.Revisions[:d.revision-1]), Revision{d.revision, d.next.Date, d.action})
	}
	if err := d.write(ctx, stale, rootFiles); err != nil {
		return Change{}, err
	}
	change.Written, change.Revision, change.Deleted = true, len(d.next.Revisions), d.doomed
	return change, nil
}

// advanceDate makes the date rise, as apt and yum ignore metadata older than theirs.
func (d *draft) advanceDate() {
	d.next.Date = d.opt.Time
	if d.base.body != nil && !d.next.Date.After(d.base.Date) {
		d.next.Date = d.base.Date.Add(time.Second)
		time.Sleep(min(time.Until(d.next.Date)-maxLead, time.Second))
	}
}

func (d *draft) write(ctx context.Context, stale []*suite, rootFiles []backend.File) error {
	held := map[string]bool{}
	if d.base.repo == d.repo {
		held = d.base.live()
	}
	indexes, tops, err := d.render(ctx, stale)
	if err != nil {
		return err
	}
	if d.mode != startOver {
		d.ageLeftovers(held)
	}
	body, err := json.Marshal(d.next)
	if err != nil {
		return err
	}
	sealed, err := seal(body, d.key, d.opt.Time)
	if err != nil {
		return err
	}
	groups := append([]backend.Group{{Files: append([]backend.File{{Name: catalogFile, Content: sealed}}, rootFiles...)}}, tops...)

	if err := d.repo.switchTo(ctx, backend.Group{Files: []backend.File{{Name: pendingFile}}}); err != nil {
		return err
	}
	transfers := append(d.packageTransfers(held), d.extras...)
	err = inParallel(ctx, len(transfers)+len(indexes), func(ctx context.Context, i int) error {
		if i < len(transfers) {
			return transfers[i].run(ctx, d.repo)
		}
		file := indexes[i-len(transfers)]
		return d.repo.backend.Put(ctx, d.repo.path(file.Name), bytes.NewReader(file.Content), int64(len(file.Content)))
	})
	if err == nil {
		err = d.repo.switchTo(ctx, groups...)
	}
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		d.freeSpace(ctx, held)
		return diag.WithFix(err, "free some space and run the command again; nodes still see a whole repository")
	} else if err != nil {
		return err
	}

	if d.mode == startOver {
		if d.doomed, err = d.strays(ctx); err != nil {
			return err
		}
	}
	return d.repo.remove(ctx, d.doomed, []string{pendingFile})
}

func (r *Repo) switchTo(ctx context.Context, groups ...backend.Group) error {
	for i, group := range groups {
		if group.Dir != "" {
			groups[i].Dir = r.path(group.Dir)
		}
		for j, file := range group.Files {
			group.Files[j].Name = r.path(file.Name)
		}
	}
	return r.backend.Switch(ctx, groups...)
}

// remove deletes one batch of files after the other.
func (r *Repo) remove(ctx context.Context, batches ...[]string) error {
	for _, names := range batches {
		if err := inParallel(ctx, len(names), func(ctx context.Context, i int) error { return r.backend.Remove(ctx, r.path(names[i])) }); err != nil {
			return err
		}
	}
	return nil
}

// packageTransfers lists what brings every listed package to all of its paths.
func (d *draft) packageTransfers(held map[string]bool) []transfer {
	var transfers []transfer
	for _, r := range d.next.listed() {
		t := transfer{size: r.Size, sha256: r.SHA256, to: d.next.paths(r)}
		if a := d.arrivals[r]; a != nil {
			t.from = a.from
		} else if t.to = slices.DeleteFunc(t.to, func(name string) bool { return held[name] }); len(t.to) > 0 {
			t.from = d.base.origin(r)
		} else {
			continue
		}
		transfers = append(transfers, t)
	}
	return transfers
}

// origin returns the file of a listed package.
func (s *state) origin(r *record) origin {
	return origin{repo: s.repo, name: append(s.paths(r), r.File)[0]}
}

// ageLeftovers notes the files that this write supersedes, and dooms old indexes.
// Packages stay until they are pruned, as a rollback may want them.
func (d *draft) ageLeftovers(held map[string]bool) {
	now, live := time.Now().UTC().Truncate(time.Second), d.next.live()
	for name, since := range d.next.Leftovers {
		if d.interrupted { // Nodes may have been led to it until now.
			d.next.Leftovers[name] = now
		} else if !isPackageFile(name) && now.Sub(since) > Grace {
			d.doomed = append(d.doomed, name)
		}
	}
	for name := range held {
		d.next.Leftovers[name] = now
	}
	slices.Sort(d.doomed)
	d.doomed = slices.DeleteFunc(slices.Compact(d.doomed), func(name string) bool { return live[name] })
	maps.DeleteFunc(d.next.Leftovers, func(name string, _ time.Time) bool {
		_, doomed := slices.BinarySearch(d.doomed, name)
		return doomed || live[name]
	})
}

func isPackageFile(name string) bool { return path.Ext(name) == ".deb" || path.Ext(name) == ".rpm" }

// freeSpace takes back the files of a write that filled the disk, if nothing names them.
func (d *draft) freeSpace(ctx context.Context, held map[string]bool) {
	now, err := d.repo.loadAny(ctx)
	if err != nil || now.body != nil && !bytes.Equal(now.body, d.base.body) {
		return
	}
	var names []string
	for name := range d.next.live() {
		if _, leftover := now.Leftovers[name]; !held[name] && !leftover {
			names = append(names, name)
		}
	}
	_ = d.repo.remove(ctx, names) // What stays is harmless, and prune deletes it.
}

// strays lists what a repository that starts over still holds of its earlier self.
func (d *draft) strays(ctx context.Context) ([]string, error) {
	names, err := d.repo.list(ctx, ".")
	keep := d.next.live()
	for _, s := range d.next.Suites {
		for _, file := range s.Top {
			keep[file.Path] = true
		}
	}
	for _, a := range d.next.areas() {
		keep[d.next.readyFile(a)] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return keep[name] || !isIndexed(name) && !IsReadyFile(name) }), err
}

// isIndexed reports whether a file lies in the apt or the yum tree.
func isIndexed(name string) bool {
	return strings.HasPrefix(name, aptDir+"/") || strings.HasPrefix(name, yumDir+"/")
}

// staleRootFiles returns the public keys and the ready files, where they differ from what is there.
func (d *draft) staleRootFiles(ctx context.Context) ([]backend.File, error) {
	var stale []backend.File
	for _, file := range d.next.rootFiles(d.keys, d.repo.url(d.next)) {
		found, err := d.repo.read(ctx, file.Name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !bytes.Equal(found, file.Content) {
			stale = append(stale, file)
		}
	}
	return stale, nil
}
