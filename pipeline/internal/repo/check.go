package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/repo/index"
)

// A Finding is something about one file.
type Finding struct {
	Path    string `json:"path"`
	Message string `json:"message"`
}

// A Report is what Check found.
type Report struct {
	Signer string `json:"signer"`
	// Files counts those that were read and verified.
	Files    int       `json:"files"`
	Packages int       `json:"packages"`
	Problems []Finding `json:"problems"`
	Warnings []Finding `json:"warnings"`
	// Fix says what to do about the problems.
	Fix string `json:"-"`
}

const damageFix = "delete the damaged packages and indexes, then add or publish the same packages again"

// Check verifies every signature, hash and file, in the snapshots too. If
// trusted is not empty, the repository must be signed by one of its keys.
func (r *Repo) Check(ctx context.Context, trusted sign.Keyring) (Report, error) {
	unlock, err := r.backend.LockShared(ctx)
	if err != nil {
		return Report{}, err
	}
	defer unlock()
	found := &findings{Report: Report{Problems: []Finding{}, Warnings: []Finding{}, Fix: damageFix}}
	s, err := r.loadAny(ctx)
	if err == nil && s.body == nil {
		if names, err := r.list(ctx, aptDir, yumDir); err != nil || len(names) == 0 {
			return Report{}, cmp.Or(err, r.errMissing())
		}
		err = fs.ErrNotExist
	}
	if diag.IsInput(err) {
		return Report{}, err
	} else if err != nil {
		found.add(&found.Problems, catalogFile, err)
		found.Fix = recoverFix
		return found.Report, context.Cause(ctx)
	}
	found.Signer, found.Packages = s.Signer, len(s.listed())
	if len(trusted) > 0 && trusted.Find(s.Signer) == nil {
		found.add(&found.Problems, catalogFile, fmt.Errorf("signed by %s, which is not among the trusted keys", s.Signer))
	}
	err = (&checker{state: s, found: found}).run(ctx)
	for _, snapshot := range s.snapshots() {
		if frozen, damage := s.loadSnapshot(ctx, snapshot.Name); damage != nil {
			found.add(&found.Problems, r.InSnapshot(snapshot.Name).path(catalogFile), damage)
		} else {
			err = cmp.Or(err, (&checker{state: frozen, found: found, inSnapshot: true}).run(ctx))
		}
	}
	for _, list := range []*[]Finding{&found.Problems, &found.Warnings} {
		slices.SortStableFunc(*list, func(a, b Finding) int { return cmp.Compare(a.Path, b.Path) })
		*list = slices.Compact(*list)
	}
	return found.Report, cmp.Or(context.Cause(ctx), err)
}

type findings struct {
	Report
	mutex sync.Mutex
	// unpacked and searched hold the hashes of the debs and the sources that were looked into. Snapshots share them.
	unpacked, searched sync.Map
}

func (f *findings) add(list *[]Finding, name string, err error) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	message, _, _ := strings.Cut(err.Error(), "\n")
	if errors.Is(err, fs.ErrNotExist) {
		message = "missing"
	}
	*list = append(*list, Finding{name, message})
}

// A checker checks one repository or one snapshot.
type checker struct {
	*state
	found *findings
	// interrupted allows the top files to lag behind the catalog.
	interrupted bool
	// inSnapshot is set for a snapshot of the repository that is checked.
	inSnapshot bool
	// anyDate leaves the dates unchecked.
	anyDate bool
	// expected gathers the files to verify, so that each is read once.
	expected map[index.Blob]bool
}

// ok records a problem unless err is nil.
func (c *checker) ok(name string, err error) bool {
	if err != nil {
		c.found.add(&c.found.Problems, c.repo.path(name), err)
	}
	return err == nil
}

func (c *checker) warn(name, message string) {
	c.found.add(&c.found.Warnings, c.repo.path(name), errors.New(message))
}

func (c *checker) run(ctx context.Context) (err error) {
	if c.interrupted, err = c.repo.interrupted(ctx); err != nil {
		return err
	}
	c.expected = map[index.Blob]bool{}
	if c.interrupted {
		c.warn(pendingFile, "a write is under way or was stopped; running it again finishes it")
	}
	tops, err := c.surveyTops(ctx, c.interrupted)
	if err != nil {
		return err
	}
	if len(tops.newer) > 0 && !c.Frozen { // All else would seem damaged by its account.
		c.refused(catalogFile, errors.New(tops.describe(c.state)), recoverFix)
		return nil
	}
	c.checkKeys()
	c.checkRootFiles(ctx)
	if err := c.checkInstallable(ctx); err != nil {
		return err
	}
	for _, s := range c.Suites {
		c.expect(slices.Concat(s.Indexes, s.Plain)...)
		if !c.interrupted {
			c.expect(s.Top...)
		}
		c.follow(ctx, s)
	}
	for _, r := range c.listed() {
		for _, name := range c.paths(r) {
			c.expect(index.Blob{Path: name, Size: r.Size, SHA256: r.SHA256})
		}
	}
	for _, file := range c.Extras {
		if !c.interrupted {
			c.expect(file)
		}
		if _, done := c.found.searched.LoadOrStore(file.SHA256, true); !done {
			c.reportSecret(file.Path, c.repo.searchSecrets(ctx, file, c.keys))
		}
	}
	if err := c.checkOtherFiles(ctx); err != nil {
		return err
	}
	files := slices.Collect(maps.Keys(c.expected))
	c.found.Files += len(files)
	live := c.live()
	return inParallel(ctx, len(files), func(ctx context.Context, i int) error {
		c.ok(files[i].Path, c.verify(ctx, files[i], live[files[i].Path]))
		return nil
	})
}

func (c *checker) expect(files ...index.Blob) {
	for _, file := range files {
		c.expected[file] = true
	}
}

// unknownSize stands for the size of a file of which only the hash is known.
const unknownSize = -1

func (c *checker) verify(ctx context.Context, want index.Blob, listed bool) error {
	if path.Ext(want.Path) == ".deb" && listed && c.unpacks(ctx, want) {
		return nil
	}
	if path.Ext(want.Path) != ".rpm" || !listed {
		got, err := c.repo.hashFile(ctx, want.Path)
		return cmp.Or(err, mismatch(got, want))
	}
	return fileRef{repo: c.repo, name: want.Path}.use(ctx, func(file io.Reader) error {
		pkg, err := pkgfmt.Read(file, c.keys)
		if err != nil {
			return err
		}
		if err := mismatch(index.Blob{Size: pkg.Size, SHA256: pkg.SHA256}, want); err != nil {
			return err
		}
		if pkg.RPM == nil || pkg.RPM.Signer == "" {
			return errors.New("not signed by a key in " + sign.PublicFile)
		}
		c.refused(want.Path, c.keys.Find(pkg.RPM.Signer).CheckDate(pkg.RPM.Signed, time.Now()), keyFix)
		return nil
	})
}

func mismatch(got, want index.Blob) error {
	switch {
	case got.Size != want.Size && want.Size != unknownSize:
		return fmt.Errorf("has %d bytes instead of %d", got.Size, want.Size)
	case got.SHA256 != want.SHA256:
		return fmt.Errorf("has sha256 %s instead of %s", got.SHA256, want.SHA256)
	}
	return nil
}

func (c *checker) checkRootFiles(ctx context.Context) {
	for i, want := range c.rootFiles(c.keys, c.repo.url(c.catalog)) {
		found, ok := c.readTop(ctx, want.Name)
		if !ok || bytes.Equal(found, want.Content) || c.interrupted {
			continue
		}
		if match := readyURL.FindSubmatch(found); match != nil && c.BaseURL == "" {
			if address := string(match[1]) + string(match[2]); c.repo.mayHaveHad(address) &&
				bytes.Equal(found, c.rootFiles(c.keys, address)[i].Content) {
				c.warn(want.Name, "points at "+address+", where the repository was made; the next write corrects it")
				continue
			}
		}
		c.ok(want.Name, errors.New("does not hold the repository's keys and settings"))
	}
}

// checkOtherFiles looks at what no current index names.
func (c *checker) checkOtherFiles(ctx context.Context) error {
	names, err := c.repo.list(ctx, ".")
	if err != nil {
		return err
	}
	named, unlisted := map[string]bool{}, map[string]*record{}
	for file := range c.expected {
		named[file.Path] = true
	}
	for _, r := range c.where(func(r *record) bool { return !r.listed() }) {
		for _, name := range c.paths(r) {
			unlisted[name] = r
		}
	}
	for _, name := range names {
		_, leftover := c.Leftovers[name]
		snapshot, _ := SplitSnapshot(name)
		switch r := unlisted[name]; {
		case named[name] || c.snapshot(snapshot) != nil || name == backend.LockFile || name == pendingFile:
		case leftover && r != nil:
			c.expect(index.Blob{Path: name, Size: r.Size, SHA256: r.SHA256})
		case leftover && !isPackageFile(name):
			sum, _, _ := strings.Cut(path.Base(name), "-")
			c.expect(index.Blob{Path: name, Size: unknownSize, SHA256: sum})
		case !leftover:
			if isIndexed(name) && !c.interrupted {
				c.warn(name, "no index names this file")
			}
			c.checkSecrets(ctx, name)
		}
	}
	return nil
}
