package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/repo/index"
)

// Recover brings a catalog that is old, damaged or missing in line with the indexes that opt.Key signed, so
// that nodes are offered what they were. It deletes no package. The revisions in between are not recovered.
func (r *Repo) Recover(ctx context.Context, opt Options) (Change, error) {
	opt.AllowBroken = true // It lists only what is listed already.
	return r.update(ctx, "recover", recovering, opt, func(ctx context.Context, tx *transaction) error {
		if tx.base.body == nil {
			if err := tx.recoverSettings(ctx); err != nil {
				return err
			}
		}
		steps := []func(context.Context) error{tx.recoverSnapshots}
		if len(tx.tops.newer) > 0 {
			steps = append(steps, tx.recoverListed, tx.recoverUnlisted, tx.recoverExtras, tx.warnOfLostKeys)
		}
		for _, step := range steps {
			if err := step(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

var readyURL = regexp.MustCompile(`(?m)^(?:URIs: (\S+)/apt|gpgkey=(\S+)/signing\.pub)$`)

// recoverSettings finds the name in a ready file's. Nothing signs the address in that file, so the user must confirm it.
func (tx *transaction) recoverSettings(ctx context.Context) error {
	here := diag.Pos{File: tx.repo.String()}
	if len(tx.tops.newer) == 0 {
		return diag.At(here, "there is no index to recover from").WithFix("add the packages to a new repository")
	}
	names, err := tx.repo.list(ctx, ".")
	if err != nil {
		return err
	}
	suffix := (&catalog{}).readyFile(tx.tops.newer[0].suite.area())
	for _, file := range names {
		name, found := strings.CutSuffix(file, suffix)
		if !found || !wordPattern.MatchString(name) {
			continue
		}
		tx.next.Name = cmp.Or(tx.opt.Name, name)
		content, err := tx.repo.read(ctx, file)
		if match := readyURL.FindSubmatch(content); match != nil && tx.opt.BaseURL == "" {
			if address := string(match[1]) + string(match[2]); address != tx.repo.url(tx.next) && !tx.repo.mayHaveHad(address) {
				return diag.At(here, "%s sends nodes to %s, and without the catalog nothing confirms that", file, address).
					WithFix("if it is right, give it with --url")
			}
		}
		return err
	}
	if tx.opt.Name == "" {
		return diag.At(here, "no ready file tells the repository's name").WithFix("give it with --name")
	}
	return nil
}

// recoverListed lists, in each suite that is newer than the catalog, just what its indexes do.
func (tx *transaction) recoverListed(ctx context.Context) error {
	var candidates []candidate
	for _, top := range tx.tops.newer {
		s, files, err := tx.follow(ctx, top)
		if err != nil {
			return err
		}
		tx.arches.add(s.area(), s.Arches...)
		for _, file := range files {
			candidates = append(candidates, candidate{distro: s.Distro, from: fileRef{repo: tx.repo, name: file.Path}, sha256: file.SHA256})
		}
		for _, r := range tx.next.listed() {
			if r.area() == s.area() && slices.ContainsFunc(s.Arches, r.belongsIn) {
				tx.setListed(r, false)
			}
		}
		if top.date.After(tx.base.Date) || isAhead(tx.base.Date) && !isAhead(top.date) {
			tx.base.Date = top.date
		}
	}
	added, err := tx.add(ctx, candidates)
	for r := range added {
		version, unnumbered := strconv.Atoi(r.upstream())
		if r.Name != tx.next.releaseName() || r.Generated || unnumbered != nil {
			continue
		}
		// With no inputs on record, the commit makes the next release package.
		if r.Generated = true; tx.next.Release == nil || version >= tx.next.Release.Version {
			tx.next.Release = &releaseSeries{Version: version}
		}
	}
	return err
}

// follow verifies a top file and its indexes as a node does, and returns its suite and its packages.
func (tx *transaction) follow(ctx context.Context, top foundTop) (s suite, packages []index.Blob, err error) {
	s = top.suite
	c := &checker{state: &state{catalog: &catalog{}, repo: tx.repo, keys: sign.Keyring{tx.key.PublicKey}},
		found: &findings{}, expected: map[index.Blob]bool{}, anyDate: true}
	c.follow(ctx, s)
	if len(c.found.Problems) > 0 {
		problem := c.found.Problems[0]
		return s, nil, diag.At(diag.Pos{File: tx.repo.String() + "/" + problem.Path}, "%s", problem.Message).
			WithFix("use the key that signed %s; if it is damaged, delete it and add its packages again", top.name)
	}
	for file := range c.expected {
		if rest, found := strings.CutPrefix(file.Path, s.dir()+"/main/binary-"); found {
			arch, _, _ := strings.Cut(rest, "/")
			s.Arches = append(s.Arches, arch)
		} else if isPackageFile(file.Path) {
			packages = append(packages, file)
		}
	}
	slices.SortFunc(packages, func(a, b index.Blob) int { return cmp.Compare(a.Path, b.Path) })
	return s, packages, nil
}

// recoverUnlisted starts the grace period of every file that no index names. A package among them may have
// been offered once, so its name and version stay taken.
func (tx *transaction) recoverUnlisted(ctx context.Context) error {
	names, err := tx.repo.list(ctx, aptDir, yumDir)
	if err != nil {
		return err
	}
	return tx.recordUnlisted(ctx, names)
}

func (tx *transaction) recordUnlisted(ctx context.Context, names []string) error {
	recorded, byID := map[string]bool{}, tx.next.byID()
	for _, r := range tx.next.Packages {
		recorded[r.Distro+"/"+path.Base(r.File)] = true
	}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !backend.Immutable(name) }) {
		tx.next.Leftovers[name] = time.Now().UTC().Truncate(time.Second)
		distro, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(name, aptDir+"/pool/"), yumDir+"/"), "/")
		if !isPackageFile(name) || recorded[distro+"/"+path.Base(name)] || !wordPattern.MatchString(distro) {
			continue
		}
		pkg, err := tx.readPackage(ctx, fileRef{repo: tx.repo, name: name}, "")
		if invalid := new(pkgfmt.InvalidError); errors.As(err, &invalid) {
			continue
		} else if err != nil {
			return err
		}
		if r := recordOf(distro, pkg); findVersion(byID[r.packageID()], r.Package) == nil {
			tx.next.Packages, byID[r.packageID()] = append(tx.next.Packages, &r), append(byID[r.packageID()], &r)
		}
	}
	return nil
}

// recoverSnapshots records those that a trusted key signed, and notes those that were deleted.
func (tx *transaction) recoverSnapshots(ctx context.Context) error {
	files, err := tx.repo.list(ctx, snapshotsDir)
	if err != nil {
		return err
	}
	present := map[string]bool{}
	for _, file := range files {
		name, rest := SplitSnapshot(file)
		if present[name] = true; rest != catalogFile || tx.next.snapshot(name) != nil || !wordPattern.MatchString(name) {
			continue
		}
		frozen, err := tx.repo.InSnapshot(name).load(ctx)
		if err != nil || !frozen.Frozen || tx.keys.Find(frozen.Signer) == nil {
			tx.warnings = append(tx.warnings, fmt.Sprintf("the snapshot %s is left as it is, with no record: no trusted key signed it", name))
			continue
		}
		tx.next.Snapshots = append(tx.next.Snapshots, snapshotRecord{Name: name, Date: frozen.Date, Packages: len(frozen.Packages),
			Catalog: digest.Bytes(frozen.body)})
	}
	for i, snapshot := range tx.next.Snapshots {
		tx.next.Snapshots[i].Deleted = snapshot.Deleted || !present[snapshot.Name] && len(tx.tops.newer) > 0
	}
	return nil
}

// recoverExtras forgets the sources and attestations that a later write replaced.
func (tx *transaction) recoverExtras(ctx context.Context) error {
	for name, want := range tx.next.Extras {
		if got, err := tx.repo.hashFile(ctx, name); errors.Is(err, fs.ErrNotExist) || err == nil && mismatch(got, want) != nil {
			delete(tx.next.Extras, name)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// warnOfLostKeys names the keys that nodes were told to trust after the catalog was written. Nothing signs their file.
func (tx *transaction) warnOfLostKeys(ctx context.Context) error {
	text, err := tx.repo.read(ctx, sign.PublicFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	keys, _ := sign.ParseKeyring(text) // The commit replaces a damaged file.
	for _, key := range keys {
		if tx.keys.Find(key.Fingerprint()) == nil {
			tx.warnings = append(tx.warnings, fmt.Sprintf("key %s is in %s but not in the catalog, so it is left out%s",
				key.Fingerprint(), sign.PublicFile, diag.FixLine("if it is yours, run `gdrstack repo key announce` again")))
		}
	}
	return nil
}
