package locks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/packtest"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A publisher is a site and the repository that it adds its builds to.
type publisher struct {
	*packtest.Site
	t    *testing.T
	repo string
}

func newPublisher(t *testing.T) publisher {
	t.Parallel()
	files := packtest.Files("debian12")
	files["stack.yaml"] += "formats: [deb, rpm]\n"
	return publisher{packtest.NewSite(t, files), t, t.TempDir()}
}

func (p publisher) add(r *release.Release) error {
	return packtest.Add(p.t, p.repo, "file://"+p.repo, p.Build(r))
}

func (p publisher) publish(files map[string]string) (lock string) {
	p.t.Helper()
	p.Write(files)
	testenv.Must(p.t, p.add(p.Lock()))
	return repotest.Read(p.t, p.Path("stack.lock"))
}

func (p publisher) released() []repo.Released {
	released, err := repo.InDir(p.repo).Released(p.t.Context())
	testenv.Must(p.t, err)
	return released
}

// after runs lock --after, checks the jobs' releases, and publishes what a plain lock then gives.
func (p publisher) after(published []repo.Released, lib, app int) {
	p.t.Helper()
	p.Lock(published...)
	r := p.Lock()
	if r.Jobs[0].Release != lib || r.Jobs[1].Release != app {
		p.t.Fatalf("the releases are %d and %d, want %d and %d", r.Jobs[0].Release, r.Jobs[1].Release, lib, app)
	}
	testenv.Must(p.t, p.add(r))
}

func TestAfterRaisesOnlyWhatARevertLeftBehind(t *testing.T) {
	p := newPublisher(t)
	good := p.publish(map[string]string{"app/note": "good"})
	p.after(p.released(), 1, 1)
	if repotest.Read(t, p.Path("stack.lock")) != good {
		t.Error("the lock changed, though the repository has these very packages")
	}

	p.publish(map[string]string{"app/note": "bad"})
	p.Write(map[string]string{"app/note": "good", "stack.lock": good})
	p.after(p.released(), 1, 3)
	if i := slices.IndexFunc(p.released(), func(pkg repo.Released) bool { return pkg.Reason == "the repository has release 2" }); i < 0 {
		t.Error("no package says why it rose")
	}
}

func TestAfterRaisesTheJobsAboveOneOfAnotherBranch(t *testing.T) {
	p := newPublisher(t)
	base := p.publish(nil)
	p.publish(map[string]string{"lib/share/data": "theirs"})
	p.Write(map[string]string{"lib/share/data": "ours", "stack.lock": base})
	if p.add(p.Lock()) == nil {
		t.Fatal("one release was published with two contents")
	}
	p.after(p.released(), 3, 3)
}

func TestAfterFindsALostLocksReleasesAgain(t *testing.T) {
	p := newPublisher(t)
	p.publish(nil)
	lost := p.publish(map[string]string{"lib/share/data": "second"})
	p.Write(map[string]string{"stack.lock": ""})
	p.after(p.released(), 2, 2)
	if got := repotest.Read(t, p.Path("stack.lock")); got != lost {
		t.Errorf("the lock is\n%s\nand was\n%s", got, lost)
	}
	p.Write(map[string]string{"stack.lock": "", "app/note": "new"})
	p.after(p.released(), 2, 3)
}

func TestAfterRaisesWhatWasBuiltAgainWithOtherBytes(t *testing.T) {
	p := newPublisher(t)
	p.publish(nil)

	// Another machine counts the same inputs, and its compiler makes something else of them.
	other := publisher{packtest.NewSite(t, nil), t, p.repo}
	testenv.Must(t, os.CopyFS(other.Dir, os.DirFS(p.Dir)))
	r := other.Lock()
	other.Write(map[string]string{"app/bin/.debug/app.debug": "a date"})
	out := report.Output{Dir: t.TempDir(), Report: &report.Report{}}
	for _, file := range other.Build(r) {
		testenv.WriteFile(t, filepath.Join(out.Dir, file.Path), repotest.Read(t, file.Source()))
		out.Metas = append(out.Metas, file.Package)
	}
	compared, err := release.Compared(p.released(), report.Outputs{out})
	testenv.Must(t, err)
	p.after(compared, 1, 2)
}

func TestTheChangelogIsOneThatDpkgReads(t *testing.T) {
	testenv.Need(t, "dpkg-deb", "dpkg-parsechangelog")
	p := newPublisher(t)
	p.Lock()
	p.Write(map[string]string{"lib/share/data": "second"})
	file, dir := p.Build(p.Lock())[0], t.TempDir()
	testenv.Run(t, "dpkg-deb", "--extract", file.Source(), dir)
	got := testenv.Run(t, "dpkg-parsechangelog", "--file", filepath.Join(dir, "usr/share/doc", file.Name, "changelog.Debian.gz"))
	if !strings.Contains(got, "Version: 1-2.debian12\n") || !strings.Contains(got, "* a change in: source\n") || strings.Contains(got, "warning") {
		t.Errorf("dpkg reads:\n%s", got)
	}
}
