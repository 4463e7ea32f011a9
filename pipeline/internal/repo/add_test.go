package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestNodesInstallThroughTheReadyFiles(t *testing.T) {
	s := siteIn(t, filepath.Join(t.TempDir(), "a repo+$x,1"))
	s.opt.Time = time.Time{}
	foreign := repotest.Key(t, "other")
	lib := repotest.Package("lib++", "1.0~rc1+x", "library")
	signed, err := pkgfmt.Write(lib, pkgfmt.Options{Format: pkgfmt.RPM, Time: repotest.Time,
		SignRPM: func(data io.Reader) ([]byte, error) { return foreign.Detached(data, repotest.Time) }}, t.TempDir())
	testenv.Must(t, err)
	first := tool("1")
	first.Depends = []pkgfmt.Relation{{Name: "lib++"}}
	s.must(s.Add(t.Context(), append(both(t, first), inputs(repotest.Write(t, lib)[0], signed.Path)...), s.opt))

	nodes := repotest.Nodes(t)
	for _, node := range nodes {
		node.Use("site-os1", s.file).Install("tool", "1")
		if got := repotest.Read(t, node.Root+"/opt/lib++"); got != "library" {
			t.Errorf("the dependency holds %q", got)
		}
	}
	s.add(tool("2"))
	for _, node := range nodes {
		node.Install("tool", "2")
	}
	s.must(s.Rollback(t.Context(), "", s.opt))
	for _, node := range nodes {
		node.Remove("tool")
		node.Install("tool", "1")
	}

	setup, err := s.Setup(t.Context(), "", nil)
	testenv.Must(t, err)
	if want := "sudo cp '" + s.dir + "/site-os1.repo' /etc/yum.repos.d/site-os1.repo"; !slices.Contains(setup.Lines, want) {
		t.Errorf("no %q in %q", want, setup.Lines)
	}
}

func TestNodesRefuseAnotherKey(t *testing.T) {
	s := newSite(t)
	s.add(tool("1"))
	nodes := repotest.Nodes(t)
	for _, node := range nodes {
		node.Use("site-os1", s.file)
	}
	trusted := s.file("signing.pub")
	s.opt.Key = repotest.Key(t, "other")
	s.must(Replace(t.Context(), s.dir, both(t, tool("1")), s.opt))
	testenv.WriteFile(t, s.dir+"/signing.pub", trusted)
	for _, node := range nodes {
		if err := node.Try("tool"); err == nil || !strings.Contains(err.Error(), "signature") {
			t.Errorf("%s: %v", node.Extension, err)
		}
	}
}

func TestOneNameAndVersionMeansOneContent(t *testing.T) {
	s := newSite(t)
	ctx, first := t.Context(), both(t, tool("1.0"))
	s.must(s.Add(ctx, append(first, first...), s.opt))
	before := repotest.Tree(t, s.dir)
	ours, _ := filepath.Glob(s.dir + "/yum/os1/*/Packages/*.rpm")
	if change := s.must(s.Add(ctx, append(first, inputs(ours...)...), s.opt)); change.Written || len(change.Added) > 0 {
		t.Errorf("adding again: %+v", change)
	}
	sameTree(t, before, repotest.Tree(t, s.dir))

	other := both(t, repotest.Package("tool", "1.0", "other"))
	for _, clash := range append(other, both(t, tool("1.00"))...) {
		s.refuses("other bytes", func() (Change, error) { return s.Add(ctx, append(both(t, tool("2")), clash), s.opt) })
	}
	s.refuses("given twice", func() (Change, error) {
		return s.Add(ctx, both(t, tool("3"), repotest.Package("tool", "3", "other")), s.opt)
	})
	s.add(tool("2"))
	s.must(s.Prune(ctx, Policy{Keep: 1}, s.opt))
	s.refuses("other bytes", func() (Change, error) { return s.Add(ctx, other, s.opt) })
	s.must(s.Add(ctx, first, s.opt))
	s.holds("tool=1.0", "tool=2")

	for i := range other {
		other[i].Distro = "os2"
	}
	s.must(s.Add(ctx, other, s.opt))
	s.holds("tool=1.0", "tool=2", "tool=1.0")
}

func TestBadInputIsRefusedWhole(t *testing.T) {
	s := newSite(t)
	s.add(tool("1"))
	ctx, good, dir := t.Context(), both(t, tool("2")), t.TempDir()
	rpm := repotest.Read(t, good[1].Path)
	deb := repotest.Read(t, good[0].Path)
	for want, content := range map[string]string{
		"neither a deb nor an rpm": "text", "neither a deb": "",
		"cut short": rpm[:len(rpm)-9], "is cut short": deb[:len(deb)-9],
		"does not match its digest": rpm[:len(rpm)-1] + "\xff",
	} {
		testenv.WriteFile(t, dir+"/bad", content)
		s.refuses(want, func() (Change, error) { return s.Add(ctx, append(good, inputs(dir+"/bad")...), s.opt) })
	}
	s.refuses("cannot read", func() (Change, error) { return s.Add(ctx, inputs(dir+"/absent"), s.opt) })
	s.refuses("not a package file", func() (Change, error) { return s.Add(ctx, inputs(dir), s.opt) })
	s.refuses("cannot name a distro", func() (Change, error) { return s.Add(ctx, []Input{{Path: good[0].Path, Distro: "../x"}}, s.opt) })
	for want, opt := range map[string]Options{
		"no signing key":           {},
		"is signed by key":         {Key: repotest.Key(t, "other")},
		"cannot name a repository": {Key: s.opt.Key, Name: "a\nb"},
		"plain http":               {Key: s.opt.Key, BaseURL: "https://user:secret@example.org"},
		"must be a plain":          {Key: s.opt.Key, BaseURL: "https://example.org/\ngpgcheck=0"},
		"architecture":             {Key: s.opt.Key, Arches: []string{"../x"}},
	} {
		s.refuses(want, func() (Change, error) { return s.Add(ctx, good, opt) })
	}
	testenv.WriteFile(t, s.dir+"/catalog.json", `{"format":2}`)
	s.refuses("newer gdrstack", func() (Change, error) { return Replace(ctx, s.dir, good, s.opt) })
	testenv.Must(t, os.Remove(s.dir+"/catalog.json"))
	s.refuses("would drop packages", func() (Change, error) { return s.Add(ctx, good, s.opt) })
}

func TestNoLinkLeadsAWriteOutside(t *testing.T) {
	s, outside := newSite(t), t.TempDir()
	s.must(s.Add(t.Context(), both(t, tool("1"))[:1], s.opt))
	testenv.Must(t, os.Symlink(outside, s.dir+"/yum"))
	if _, err := s.Add(t.Context(), both(t, tool("1")), s.opt); err == nil || len(repotest.Tree(t, outside)) > 0 {
		t.Errorf("error %v, files outside %v", err, repotest.Tree(t, outside))
	}
}

func TestFreshRepositoriesAreIdenticalAndReadable(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o077))
	packages := both(t, tool("1"), tool("2"), repotest.Package("lib", "1", ""))
	a, b := newSite(t), newSite(t)
	a.opt.BaseURL, a.opt.Arches = "https://packages.example.org", []string{"arm64", "amd64"}
	a.must(InDir(a.dir).Add(t.Context(), packages, a.opt))
	slices.Reverse(packages)
	b.must(InDir(b.dir).Add(t.Context(), packages, a.opt))
	sameTree(t, repotest.Tree(t, a.dir), repotest.Tree(t, b.dir))
	if closed := testenv.Run(t, "find", a.dir, "!", "-perm", "-o+r", "!", "-name", ".lock"); closed != "" {
		t.Errorf("others cannot read:\n%s", closed)
	}
}

func TestANewArchitectureGetsTheNoarchPackages(t *testing.T) {
	s := newSite(t)
	s.opt.Arches = []string{"amd64"}
	s.add(tool("1"))
	arm := repotest.Package("lib", "1", "")
	arm.Arch = "arm64"
	s.add(arm)
	s.holds("lib=1", "tool=1")
	s.file("yum/os1/aarch64/Packages/tool-1-1.noarch.rpm")
	if arm, amd := s.file("apt/dists/os1/main/binary-arm64/Packages"), s.file("apt/dists/os1/main/binary-amd64/Packages"); strings.Count(arm, "Package: ") != 2 || strings.Contains(amd, "lib") {
		t.Errorf("arm64:\n%s\namd64:\n%s", arm, amd)
	}
}

func TestReplace(t *testing.T) {
	s, fresh := newSite(t), newSite(t)
	s.opt.BaseURL = "https://packages.example.org"
	ctx, gone := t.Context(), both(t, tool("2"))
	gone[0].Distro = "os2"
	s.must(Replace(ctx, s.dir, append(gone, both(t, tool("1"))...), s.opt))
	testenv.WriteFile(t, s.dir+"/sources/a.tar", "source")
	testenv.WriteFile(t, fresh.dir+"/sources/a.tar", "source")

	rebuilt := both(t, repotest.Package("tool", "1", "rebuilt"))
	for _, key := range []string{"main", "other"} {
		s.opt.Key, s.opt.Time = repotest.Key(t, key), s.opt.Time.Add(time.Hour)
		s.must(Replace(ctx, s.dir, rebuilt, s.opt))
		s.holds("tool=1")
	}
	fresh.must(Replace(ctx, fresh.dir, rebuilt, s.opt))
	sameTree(t, repotest.Tree(t, fresh.dir), repotest.Tree(t, s.dir))

	// With their hashes given, the inputs are not read: these could not be.
	for i, input := range rebuilt {
		rebuilt[i].SHA256 = repotest.Tree(t, filepath.Dir(input.Path))[filepath.Base(input.Path)]
		testenv.WriteFile(t, input.Path, "")
	}
	s.opt.Time = time.Time{}
	if s.must(Replace(ctx, s.dir, rebuilt, s.opt)).Written {
		t.Error("rewritten with nothing changed")
	}
}

func TestTheDateAlwaysRises(t *testing.T) {
	s := newSite(t)
	s.add(tool("1"))
	s.opt.Time = s.opt.Time.Add(-time.Hour)
	s.add(tool("2"))
	s.must(s.Rollback(t.Context(), "@1", s.opt))
	want := repotest.Time.Add(2 * time.Second)
	if !strings.Contains(s.file("apt/dists/os1/InRelease"), want.Format(time.RFC1123)) {
		t.Errorf("want %v in:\n%s", want, s.file("apt/dists/os1/Release"))
	}
	if repomd, _ := filepath.Glob(s.dir + "/yum/os1/*/repodata/repomd.xml"); !strings.Contains(repotest.Read(t, repomd[0]), fmt.Sprintf("<timestamp>%d<", want.Unix())) {
		t.Errorf("want %d in repomd.xml", want.Unix())
	}
}

// watchedBackend notes which files are read.
type watchedBackend struct {
	backend.Backend
	opened sync.Map
}

func (w *watchedBackend) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	w.opened.Store(name, true)
	return w.Backend.Open(ctx, name)
}

func TestAddingOneReadsNoOtherPackageAndKeepsOldIndexes(t *testing.T) {
	s := newSite(t)
	s.add(tool("1"), tool("3"))
	before := repotest.Tree(t, s.dir)
	watched := &watchedBackend{Backend: s.backend}
	s.must(At(watched).Add(t.Context(), both(t, tool("2")), s.opt))
	for name := range watched.opened.Range {
		if isPackageFile(name.(string)) {
			t.Errorf("read %s", name)
		}
	}
	s.holds("tool=1", "tool=2", "tool=3")
	after, fresh := repotest.Tree(t, s.dir), newSite(t)
	fresh.add(tool("1"), tool("2"), tool("3"))
	for _, tree := range []map[string]string{before, repotest.Tree(t, fresh.dir)} {
		for name, sum := range tree {
			if backend.Immutable(name) && after[name] != sum {
				t.Errorf("%s is missing or differs", name)
			}
		}
	}
}

func TestWritersWaitTheirTurn(t *testing.T) {
	s := newSite(t)
	var want []string
	var writers sync.WaitGroup
	for i := range 6 {
		packages := both(t, tool(fmt.Sprint(i)))
		want = append(want, fmt.Sprint("tool=", i))
		writers.Go(func() {
			if _, err := InDir(s.dir).Add(t.Context(), packages, s.opt); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	s.holds(want...)

	_, unlock, err := backend.NewDir(s.dir).Lock(t.Context(), nil)
	testenv.Must(t, err)
	defer unlock()
	ctx, cancel := context.WithCancel(t.Context())
	s.opt.Waiting = cancel
	if _, err := s.Add(ctx, both(t, tool("9")), s.opt); !errors.Is(err, context.Canceled) {
		t.Errorf("a waiting writer that is cancelled: %v", err)
	}
}
