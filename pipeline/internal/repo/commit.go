package repo

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo/backend"
)

// Grace is how long a file is kept after the last index that names it, by default. It is well above the two
// days for which dnf trusts its cached metadata.
const Grace = 7 * 24 * time.Hour

// commit writes the transaction. If it is stopped at any point, every top file still refers to complete
// indexes and packages, and the next commit finishes the work.
func (tx *transaction) commit(ctx context.Context) (Change, error) {
	tx.next.Keys, tx.next.Signer = string(tx.keys.Blocks()), tx.key.Fingerprint()
	for _, r := range tx.next.listed() {
		tx.arches.add(r.area(), r.Arch)
	}
	tx.next.Suites = tx.arches.suites()
	if tx.next.Release != nil {
		scratch, err := os.MkdirTemp("", "gdrstack-release-")
		if err != nil {
			return Change{}, err
		}
		defer os.RemoveAll(scratch)
		if err := tx.renewReleasePackages(ctx, scratch); err != nil {
			return Change{}, err
		}
	}
	slices.SortFunc(tx.next.Packages, func(a, b *record) int { return comparePackages(a.Package, b.Package) })

	change := Change{Revision: len(tx.base.Revisions), Warnings: tx.warnings}
	change.Added, change.Removed = difference(tx.base.listed(), tx.next.listed())
	if warning := tx.keys.Find(tx.next.Signer).ExpiryWarning(time.Now()); warning != "" {
		change.Warnings = append(change.Warnings, warning)
	}
	if isAhead(tx.base.Date) && !tx.resetDate && !tx.next.Frozen {
		change.Warnings = append(change.Warnings, fmt.Sprintf("%s is %v%s", tx.repo, errAhead(tx.base.Date), diag.FixLine(resetFix)))
	}
	if tx.next.BaseURL == "" && !tx.next.Frozen && backend.IsRemoteDir(tx.repo.backend) {
		change.Warnings = append(change.Warnings, fmt.Sprintf("%s sends nodes to %s%s", tx.repo, tx.repo.url(tx.next),
			diag.FixLine("give the address of the web server once, with --url or with url in the stack")))
	}
	stale, err := tx.staleSuites(ctx)
	if err != nil {
		return Change{}, err
	}
	rootFiles, err := tx.staleRootFiles(ctx)
	if err != nil {
		return Change{}, err
	}
	if len(stale)+len(rootFiles)+len(tx.newPackages)+len(tx.extras)+len(tx.toDelete) == 0 && !tx.interrupted {
		if body, err := json.Marshal(tx.next); err != nil || bytes.Equal(body, tx.base.body) {
			return change, err
		}
	}

	tx.advanceDate()
	if len(change.Added)+len(change.Removed) > 0 || len(tx.next.Revisions) == 0 || tx.mode == replaceAll {
		tx.next.Revisions = append(slices.Clone(tx.next.Revisions[:tx.revision-1]), Revision{tx.revision, tx.next.Date, tx.action})
	}
	if err := tx.write(ctx, stale, rootFiles); err != nil {
		return Change{}, err
	}
	change.Written, change.Revision, change.Deleted = true, len(tx.next.Revisions), tx.toDelete
	return change, nil
}

func (tx *transaction) write(ctx context.Context, stale []*suite, rootFiles []backend.File) error {
	before := map[string]bool{}
	if tx.base.repo == tx.repo {
		before = tx.base.live()
	}
	indexes, tops, err := tx.render(ctx, stale)
	if err != nil {
		return err
	}
	if tx.mode != replaceAll {
		if err := tx.noteStoppedWrite(ctx); err != nil {
			return err
		}
		tx.updateLeftovers(before)
	}
	body, err := json.Marshal(tx.next)
	if err != nil {
		return err
	}
	signed, err := signCatalog(body, tx.key, tx.opt.Time)
	if err != nil {
		return err
	}
	groups := append([]backend.Group{{Files: append([]backend.File{{Name: catalogFile, Content: signed}}, rootFiles...)}}, tops...)

	if err := tx.repo.switchTo(ctx, backend.Group{Files: []backend.File{{Name: pendingFile}}}); err != nil {
		return err
	}
	transfers := append(tx.packageTransfers(before), tx.extras...)
	err = inParallel(ctx, len(transfers)+len(indexes), func(ctx context.Context, i int) error {
		if i < len(transfers) {
			return transfers[i].run(ctx, tx.repo)
		}
		file := indexes[i-len(transfers)]
		return tx.repo.backend.Put(ctx, tx.repo.path(file.Name), bytes.NewReader(file.Content), int64(len(file.Content)))
	})
	if err == nil {
		err = tx.repo.switchTo(ctx, groups...)
	}
	if backend.IsFull(err) {
		tx.removeUnfinished(ctx, before)
		return diag.WithFix(err, "free some space and run the command again; nodes still see a whole repository")
	} else if err != nil {
		return err
	}

	if tx.mode == replaceAll {
		if tx.toDelete, err = tx.unreferenced(ctx); err != nil {
			return err
		}
	}
	return tx.repo.remove(ctx, tx.toDelete, []string{pendingFile})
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
		if err := inParallel(ctx, len(names), func(ctx context.Context, i int) error {
			return r.backend.Remove(ctx, r.path(names[i]))
		}); err != nil {
			return err
		}
	}
	return nil
}

// packageTransfers returns the copies that put every listed package at all of its paths. before holds the
// paths that are already filled.
func (tx *transaction) packageTransfers(before map[string]bool) []transfer {
	var transfers []transfer
	for _, r := range tx.next.listed() {
		t := transfer{size: r.Size, sha256: r.SHA256, to: tx.next.paths(r)}
		if incoming := tx.newPackages[r]; incoming != nil {
			t.from = incoming.from
		} else if t.to = slices.DeleteFunc(t.to, func(name string) bool { return before[name] }); len(t.to) > 0 {
			t.from = tx.base.fileRef(r)
		} else {
			continue
		}
		transfers = append(transfers, t)
	}
	return transfers
}

// fileRef returns the file of a listed package.
func (s *state) fileRef(r *record) fileRef {
	return fileRef{repo: s.repo, name: append(s.paths(r), r.File)[0]}
}

func isPackageFile(name string) bool { return path.Ext(name) == ".deb" || path.Ext(name) == ".rpm" }

// removeUnfinished deletes what a write added before the disk filled, unless the new catalog is already in place.
func (tx *transaction) removeUnfinished(ctx context.Context, before map[string]bool) {
	now, err := tx.repo.loadAny(ctx)
	if err != nil || now.body != nil && !bytes.Equal(now.body, tx.base.body) {
		return
	}
	var names []string
	for name := range tx.next.live() {
		if _, leftover := now.Leftovers[name]; !before[name] && !leftover {
			names = append(names, name)
		}
	}
	_ = tx.repo.remove(ctx, names) // What stays is harmless, and prune deletes it.
}

// unreferenced lists the packages, indexes and ready files that Replace leaves over from the earlier repository.
func (tx *transaction) unreferenced(ctx context.Context) ([]string, error) {
	names, err := tx.repo.list(ctx, ".")
	keep := tx.next.live()
	for _, s := range tx.next.Suites {
		for _, file := range s.Top {
			keep[file.Path] = true
		}
	}
	for _, a := range tx.next.areas() {
		keep[tx.next.readyFile(a)] = true
	}
	return slices.DeleteFunc(names, func(name string) bool { return keep[name] || !isIndexed(name) && !IsReadyFile(name) }), err
}

// isIndexed reports whether a file lies in the apt or the yum tree.
func isIndexed(name string) bool {
	return strings.HasPrefix(name, aptDir+"/") || strings.HasPrefix(name, yumDir+"/")
}

// staleRootFiles returns the public keys and the ready files, where they differ from what is there.
func (tx *transaction) staleRootFiles(ctx context.Context) ([]backend.File, error) {
	var stale []backend.File
	for _, file := range tx.next.rootFiles(tx.keys, tx.repo.url(tx.next)) {
		found, err := tx.repo.read(ctx, file.Name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if !bytes.Equal(found, file.Content) {
			stale = append(stale, file)
		}
	}
	return stale, nil
}
