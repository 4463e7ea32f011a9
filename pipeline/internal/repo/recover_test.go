package repo

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/repo/index"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestAnOldCatalogIsNoticedAndRecovered(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.add(tool("1"), related(t, "gone", "1"))
	old := s.file(catalogFile)
	s.add(tool("2"), tool("3"))
	s.must(s.remove("gone", "tool=3-1"))
	s.must(s.Snapshot(ctx, "later", s.opt))
	testenv.WriteFile(t, filepath.Join(s.dir, catalogFile), old)

	other := func(version string) func() (Change, error) {
		return func() (Change, error) { return s.Add(ctx, both(t, repotest.Package("tool", version, "other")), s.opt) }
	}
	s.refuses("gdrstack repo recover", func() (Change, error) { return s.Prune(ctx, Policy{Grace: Grace}, s.opt) })
	s.refuses("an old copy", func() (Change, error) { return s.PlanPrune(ctx, Policy{}) })
	s.refuses("an old copy", other("2"))
	if !strings.Contains(s.problems(), "catalog.json: an old copy") {
		t.Errorf("check finds %q", s.problems())
	}
	s.refuses("unknown key", func() (Change, error) { return s.Recover(ctx, Options{Key: repotest.Key(t, "other")}) })

	offered := index.Date([]byte(s.file("apt/dists/os1/InRelease")))
	s.must(s.Recover(ctx, s.opt))
	s.holds("tool=1", "tool=2")
	if date := index.Date([]byte(s.file("apt/dists/os1/InRelease"))); !date.After(offered) {
		t.Errorf("the date went from %v to %v", offered, date)
	}
	if deleted := s.must(s.Prune(ctx, Policy{Grace: Grace}, s.opt)).Deleted; len(deleted) > 0 || s.must(s.Recover(ctx, s.opt)).Written {
		t.Errorf("prune deleted %q at once, or a second recovery wrote", deleted)
	}
	s.refuses("with other bytes", other("2"))
	s.refuses("with other bytes", other("3"))
	if _, err := s.List(ctx, "later"); err != nil {
		t.Errorf("the snapshot: %v", err)
	}
}

func TestFilesThatARestoredBackupDoesNotKnowAreKept(t *testing.T) {
	s, ctx, backup := newSite(t), t.Context(), t.TempDir()
	s.add(tool("1"))
	testenv.Run(t, "cp", "-a", s.dir+"/.", backup)
	s.add(tool("2"))
	testenv.Run(t, "cp", "-a", "--remove-destination", backup+"/.", s.dir)

	other := func() (Change, error) { return s.Add(ctx, both(t, repotest.Package("tool", "2", "other")), s.opt) }
	s.refuses("already here with other bytes", other)
	if deleted := s.must(s.Prune(ctx, Policy{Grace: Grace}, s.opt)).Deleted; len(deleted) > 0 {
		t.Errorf("prune deleted %q at once", deleted)
	}
	s.must(s.Prune(ctx, Policy{}, s.opt))
	s.refuses("with other bytes", other)
	s.add(tool("2"))
	s.holds("tool=1", "tool=2")
}

func TestACatalogFromBeforeAnotherDistroCameIsOld(t *testing.T) {
	for _, file := range repotest.Write(t, tool("2")) {
		s, ctx := newSite(t), t.Context()
		s.add(tool("1"))
		old := s.file(catalogFile)
		s.must(s.Add(ctx, []Input{{Path: file, Distro: "os2"}}, s.opt))
		testenv.WriteFile(t, filepath.Join(s.dir, catalogFile), old)
		testenv.WriteFile(t, filepath.Join(s.dir, pendingFile), "")
		s.refuses("an old copy", func() (Change, error) { return s.Prune(ctx, Policy{}, s.opt) })
		if change := s.must(s.Recover(ctx, s.opt)); len(change.Added) != 1 || len(change.Removed) > 0 || s.problems() != "" {
			t.Errorf("recovered %+v, and check finds %q", change, s.problems())
		}
	}
}

func TestALostCatalogIsMadeAgainFromTheIndexes(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.opt.BaseURL = "https://packages.example.org"
	s.add(tool("1"))
	s.must(s.EnableRelease(ctx, s.opt))
	ready := s.file("site-os1.sources")
	testenv.Must(t, os.Remove(filepath.Join(s.dir, catalogFile)))
	s.refuses("gdrstack repo recover", func() (Change, error) { return s.Prune(ctx, Policy{}, s.opt) })
	s.refuses("give it with --url", func() (Change, error) { return s.Recover(ctx, Options{Key: s.opt.Key}) })
	s.must(s.Recover(ctx, Options{Key: s.opt.Key, BaseURL: s.opt.BaseURL}))
	s.holds("site-release=2", "tool=1")
	if s.file("site-os1.sources") != ready {
		t.Errorf("nodes now get\n%s", s.file("site-os1.sources"))
	}
}

func TestPruneFreesAFullDisk(t *testing.T) {
	testenv.NeedRoot(t)
	disk, ctx := t.TempDir(), t.Context()
	repotest.SmallDisk(t, disk, "2m")
	fill := func(name string) {
		if err := os.WriteFile(filepath.Join(disk, name), make([]byte, 2<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
	}
	noise := make([]byte, 100<<10)
	_, _ = rand.Read(noise)
	fat := func(version string) pkgfmt.Package { return repotest.Package("tool", version, string(noise)) }
	s := siteIn(t, disk+"/repo")
	s.add(fat("1"), fat("2"), fat("3"))
	s.must(s.Prune(ctx, Policy{Keep: 2, Grace: Grace}, s.opt))

	// The write that met the full disk must not make the old files look new.
	fill("first")
	if _, err := s.Add(ctx, both(t, fat("4")), s.opt); !backend.IsFull(err) {
		t.Fatal(err)
	}
	if change := s.must(s.Prune(ctx, Policy{Grace: time.Nanosecond}, s.opt)); !slices.Contains(change.Deleted, "apt/pool/os1/tool_1-1_all.deb") {
		t.Errorf("deleted %q", change.Deleted)
	}
	s.holds("tool=2", "tool=3")
	fill("second")
	s.must(s.Prune(ctx, Policy{Keep: 1}, s.opt))
	s.holds("tool=3")
}

func TestSupersededIndexesKeepToABudget(t *testing.T) {
	now := repotest.Time
	c := &catalog{Leftovers: map[string]time.Time{"apt/pool/os1/old.deb": now.Add(-2 * Grace)},
		Suites: []suite{{Format: pkgfmt.Deb, Distro: "os1", Plain: []index.Blob{{Size: 999}}}}}
	for i, age := range []time.Duration{0, time.Second, 2 * time.Second, 3 * time.Second, time.Hour, 2 * time.Hour, 2 * Grace} {
		c.Leftovers[fmt.Sprint("apt/dists/os1/", i)] = now.Add(-age)
	}
	for budget, want := range map[int64]string{1: "456", 5_000: "56", 1 << 20: "6"} {
		if got := strings.ReplaceAll(strings.Join(c.spentIndexes(now, budget), ""), "apt/dists/os1/", ""); got != want {
			t.Errorf("with %d bytes, the indexes %s go, want %s", budget, got, want)
		}
	}
}

func TestABuildsCutOrLostSourceIsNotPublished(t *testing.T) {
	built, s, ctx := newSite(t), newSite(t), t.Context()
	source := filepath.Join(built.dir, "sources/tool.tar")
	testenv.WriteFile(t, source, "the whole source")
	built.opt.Extras = []string{"sources/tool.tar"}
	built.must(Replace(ctx, built.dir, both(t, tool("1")), built.opt))
	s.add(tool("0"))
	testenv.Must(t, os.Truncate(source, 3))
	if _, err := s.Publish(ctx, built.Repo, false, s.opt); err == nil || !strings.Contains(err.Error(), "has 3 bytes") {
		t.Errorf("a cut source: %v", err)
	}
	testenv.Must(t, os.Remove(source))
	s.refuses("are missing", func() (Change, error) { return s.Publish(ctx, built.Repo, false, s.opt) })
}

func TestAPrivateKeyIsFoundAnywhereInASource(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.add(tool("0"))
	withKey := func(key string, upstreams bool) *site {
		text := strings.Repeat("filler\n", 50_000) + repotest.Read(t, filepath.Join(repotest.KeyDir(t, key), sign.PrivateFile))
		content, name := index.Compress([]byte(tarOf(t, tar.Header{Name: "notes"}, text))), "own"
		if upstreams {
			name = index.Describe("", content).SHA256[:16]
		}
		built := newSite(t)
		built.add(tool("1"))
		testenv.WriteFile(t, filepath.Join(built.dir, "sources", name+"-tool.tar.gz"), string(content))
		return built
	}
	for _, built := range []*site{withKey("other", false), withKey("main", true)} {
		s.refuses("would be published", func() (Change, error) { return s.Publish(ctx, built.Repo, false, s.opt) })
		if !strings.Contains(built.problems(), "tool.tar.gz: holds") {
			t.Errorf("check finds %q", built.problems())
		}
	}
	s.must(s.Publish(ctx, withKey("other", true).Repo, false, s.opt))
	s.holds("tool=0", "tool=1")
}
