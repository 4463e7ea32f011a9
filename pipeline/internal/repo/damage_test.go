package repo

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var errStopped = errors.New("stopped")

// dyingBackend carries out a number of writes, and none after them.
type dyingBackend struct {
	backend.Backend
	left atomic.Int64
}

func (d *dyingBackend) do(write func() error) error {
	if d.left.Add(-1) < 0 {
		return errStopped
	}
	return write()
}

func (d *dyingBackend) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	return d.do(func() error { return d.Backend.Put(ctx, name, content, size) })
}

func (d *dyingBackend) Copy(ctx context.Context, from, to string, size int64) error {
	return d.do(func() error { return d.Backend.Copy(ctx, from, to, size) })
}

func (d *dyingBackend) Remove(ctx context.Context, name string) error {
	return d.do(func() error { return d.Backend.Remove(ctx, name) })
}

func (d *dyingBackend) Switch(ctx context.Context, groups ...backend.Group) error {
	for _, group := range groups {
		steps := []backend.Group{group}
		if group.Dir == "" {
			steps = nil
			for _, file := range group.Files {
				steps = append(steps, backend.Group{Files: []backend.File{file}})
			}
		}
		for _, step := range steps {
			if err := d.do(func() error { return d.Backend.Switch(ctx, step) }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *site) copy() *site {
	copied := newSite(s.t)
	copied.opt = s.opt
	testenv.Must(s.t, os.CopyFS(copied.dir, os.DirFS(s.dir)))
	return copied
}

func TestAWriteStoppedAtAnyStepLeavesASoundRepository(t *testing.T) {
	start := newSite(t)
	start.opt.BaseURL = "https://packages.example.org"
	start.add(tool("1"))
	start.add(tool("2"))
	ctx, opt, third := t.Context(), start.opt, both(t, tool("3"))
	for name, test := range map[string]struct {
		write func(*Repo) (Change, error)
		want  []string
	}{
		"add":      {func(r *Repo) (Change, error) { return r.Add(ctx, third, opt) }, []string{"tool=1", "tool=2", "tool=3"}},
		"prune":    {func(r *Repo) (Change, error) { return r.Prune(ctx, Policy{Keep: 1}, opt) }, []string{"tool=2"}},
		"snapshot": {func(r *Repo) (Change, error) { return r.Snapshot(ctx, "s", opt) }, []string{"tool=1", "tool=2"}},
	} {
		for steps := int64(0); ; steps++ {
			s := start.copy()
			dying := &dyingBackend{Backend: s.backend}
			dying.left.Store(steps)
			_, err := test.write(At(dying))
			if err != nil && !errors.Is(err, errStopped) {
				t.Fatal(err)
			}
			if problems := s.problems(); problems != "" {
				t.Fatalf("%s stopped after %d steps:\n%s", name, steps, problems)
			}
			s.must(test.write(s.Repo))
			s.holds(test.want...)
			if report, _ := s.Check(ctx, nil); len(report.Warnings) > 0 {
				t.Fatalf("%s repeated after %d steps: %v", name, steps, report.Warnings)
			}
			if err == nil {
				break
			}
		}
	}
}

func TestAFullDiskChangesNothing(t *testing.T) {
	testenv.NeedRoot(t)
	disk := t.TempDir()
	repotest.SmallDisk(t, disk, "512k")
	s := siteIn(t, disk+"/repo")
	s.add(tool("1"))
	before := repotest.Tree(t, s.dir)
	noise := make([]byte, 8<<10)
	_, _ = rand.Read(noise)
	second := both(t, repotest.Package("tool", "2", string(noise)))

	// Free one page after the other, so that each write in turn meets the full disk.
	if err := os.WriteFile(disk+"/filler", make([]byte, 1<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	filler, err := os.Stat(disk + "/filler")
	testenv.Must(t, err)
	for size := filler.Size(); ; size -= 4 << 10 {
		testenv.Must(t, os.Truncate(disk+"/filler", size))
		_, err := s.Add(t.Context(), second, s.opt)
		if err == nil {
			break
		}
		if !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
		after := repotest.Tree(t, s.dir)
		delete(after, pendingFile)
		sameTree(t, before, after)
	}
	s.holds("tool=1", "tool=2")
}

func TestCheckNoticesDamageToAnyFile(t *testing.T) {
	s := newSite(t)
	s.add(tool("1"))
	s.add(tool("2"))
	s.must(s.Prune(t.Context(), Policy{Keep: 1, Grace: Grace}, s.opt))
	s.must(s.Snapshot(t.Context(), "s", s.opt))
	s.holds("tool=2")
	state, err := s.load(t.Context())
	testenv.Must(t, err)
	for name := range repotest.Tree(t, s.dir) {
		if name == backend.LockFile {
			continue
		}
		path, content := filepath.Join(s.dir, name), s.file(name)
		testenv.Must(t, os.Remove(path))
		if _, leftover := state.Leftovers[name]; !leftover && !strings.Contains(s.problems(), name+": ") {
			t.Errorf("%s is missing, and check says %q", name, s.problems())
		}
		changed := []byte(content)
		changed[len(changed)*3/4] ^= 1
		testenv.WriteFile(t, path, string(changed))
		if !strings.Contains(s.problems(), name+": ") {
			t.Errorf("%s has a changed bit, and check says %q", name, s.problems())
		}
		testenv.WriteFile(t, path, content)
	}
	if report, _ := s.Check(t.Context(), sign.Keyring{repotest.Key(t, "other").PublicKey}); len(report.Problems) != 1 {
		t.Errorf("trusting another key: %v", report.Problems)
	}
	testenv.Must(t, s.opt.Key.Save(s.dir+"/keys"))
	if !strings.Contains(s.problems(), "keys/signing.key: holds a private key") {
		t.Errorf("a private key in the repository: %q", s.problems())
	}
}

func TestAddingAgainRestoresAnyLostFile(t *testing.T) {
	s, packages := newSite(t), both(t, tool("1"))
	s.must(s.Add(t.Context(), packages, s.opt))
	for name := range repotest.Tree(t, s.dir) {
		if name != catalogFile {
			testenv.Must(t, os.Remove(filepath.Join(s.dir, name)))
			s.must(s.Add(t.Context(), packages, s.opt))
			s.holds("tool=1")
		}
	}
}

func TestADamagedSourceOrAttestationIsNotPassedOn(t *testing.T) {
	built, ctx := newSite(t), t.Context()
	built.add(tool("1"))
	names := []string{"attest/tool.json", "sources/tool.tar"}
	for _, name := range names {
		testenv.WriteFile(t, filepath.Join(built.dir, name), "good")
	}
	staging, stable := newSite(t), newSite(t)
	staging.must(staging.Merge(ctx, []*Repo{built.Repo}, staging.opt))
	stable.add(tool("0"))
	before := repotest.Tree(t, stable.dir)
	for _, name := range names {
		testenv.WriteFile(t, filepath.Join(staging.dir, name), "goof")
		for way, write := range map[string]func() (Change, error){
			"merge":   func() (Change, error) { return stable.Merge(ctx, []*Repo{staging.Repo}, stable.opt) },
			"promote": func() (Change, error) { return stable.Promote(ctx, staging.Repo, Filter{}, stable.opt) },
			"publish": func() (Change, error) { return stable.Publish(ctx, staging.Repo, false, stable.opt) },
		} {
			if _, err := write(); err == nil || !strings.Contains(err.Error(), staging.dir+"/"+name+": ") || !strings.Contains(err.Error(), "sha256") {
				t.Errorf("%s with a damaged %s: %v", way, name, err)
			}
			sameTree(t, before, repotest.Tree(t, stable.dir))
		}
		testenv.Must(t, os.Remove(filepath.Join(staging.dir, name)))
		staging.must(staging.Merge(ctx, []*Repo{built.Repo}, staging.opt))
	}
	stable.must(stable.Publish(ctx, staging.Repo, false, stable.opt))
	for _, name := range names {
		if got := stable.file(name); got != "good" {
			t.Errorf("after the repair, %s holds %q", name, got)
		}
	}
}

func TestAnEditedCatalogOrIndexIsNeverSigned(t *testing.T) {
	s := newSite(t)
	s.add(tool("1"))
	indexes, _ := filepath.Glob(s.dir + "/apt/dists/os1/main/*/by-hash/SHA256/*")
	for _, name := range indexes {
		testenv.WriteFile(t, name, "Package: planted\n\n")
	}
	s.add(tool("2"))
	if listed, _ := filepath.Glob(s.dir + "/apt/dists/os1/main/*/Packages"); strings.Count(repotest.Read(t, listed[0]), "Package: tool") != 2 {
		t.Errorf("the new index:\n%s", repotest.Read(t, listed[0]))
	}
	testenv.WriteFile(t, s.dir+"/catalog.json", strings.Replace(s.file("catalog.json"), `"name":"tool"`, `"name":"evil"`, 1))
	if _, err := s.Add(t.Context(), both(t, tool("3")), s.opt); !errors.Is(err, errBadCatalog) {
		t.Errorf("writing over an edited catalog: %v", err)
	}
}
