package repo

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// withExtras returns a repository as a build leaves it: two releases of a library that share an archive, a
// variant whose name holds the library's, and a program that requires the library.
func withExtras(t *testing.T) *site {
	s := newSite(t)
	for _, job := range []struct{ name, release, archive string }{
		{"lib-1.0", "1", "lib.tar"}, {"lib-1.0", "2", "lib.tar"}, {"lib-1.0-cuda12", "2", "variant.tar"}, {"app-2.0-lib1.0", "1", "app.tar"},
	} {
		var subjects []string
		for _, suffix := range []string{"", "-devel"} {
			pkg := repotest.Package("my-site-"+job.name+suffix, "1", job.release)
			if pkg.Release = job.release + ".os1"; job.archive == "app.tar" {
				pkg.Depends = []pkgfmt.Relation{{Name: "my-site-lib-1.0"}}
			}
			deb := repotest.Write(t, pkg)[0]
			s.must(s.Add(t.Context(), inputs(deb), s.opt))
			testenv.WriteFile(t, s.dir+"/attest/os1/"+filepath.Base(deb)+".cdx.json", deb)
			subjects = append(subjects, fmt.Sprintf(`{"name": "packages/os1/%s"}`, filepath.Base(deb)))
		}
		dir := s.dir + "/sources/" + job.name + "-os1-amd64-" + job.release + ".os1"
		// Each is built on a job that has no package.
		objects := "objects-" + job.archive + "-os1-amd64-1.os1"
		testenv.WriteFile(t, s.dir+"/sources/"+objects+"/SOURCES", "../objects-"+job.archive+"\n")
		testenv.WriteFile(t, s.dir+"/sources/objects-"+job.archive, job.archive)
		testenv.WriteFile(t, dir+"/SOURCES", "../"+job.archive+"\n../"+objects+"/SOURCES\n")
		testenv.WriteFile(t, dir+"/build.sh", "make")
		testenv.WriteFile(t, s.dir+"/sources/"+job.archive, job.archive)
		testenv.WriteFile(t, s.dir+"/attest/provenance-"+job.name+"-"+job.release+".intoto.json", `{"subject": [`+strings.Join(subjects, ",")+`]}`)
	}
	testenv.WriteFile(t, s.dir+"/sources/README", "by hand")
	return s
}

func extrasIn(t *testing.T, dir string) map[string]string {
	files := repotest.Tree(t, dir)
	maps.DeleteFunc(files, func(name, _ string) bool { return !slices.Contains(extraDirs, strings.Split(name, "/")[0]) })
	return files
}

func TestExtrasTravelWithJustTheirPackages(t *testing.T) {
	built, tested, ctx := withExtras(t), newSite(t), t.Context()
	tested.must(tested.Publish(ctx, built.Repo, false, tested.opt))
	all := extrasIn(t, built.dir)
	want := map[string]string{}
	for _, name := range []string{
		"attest/os1/my-site-app-2.0-lib1.0-devel_1-1.os1_all.deb.cdx.json", "attest/os1/my-site-lib-1.0_1-2.os1_all.deb.cdx.json",
		"attest/provenance-app-2.0-lib1.0-1.intoto.json", "attest/provenance-lib-1.0-2.intoto.json",
		"sources/app-2.0-lib1.0-os1-amd64-1.os1/SOURCES", "sources/app-2.0-lib1.0-os1-amd64-1.os1/build.sh", "sources/app.tar",
		"sources/lib-1.0-os1-amd64-2.os1/SOURCES", "sources/lib-1.0-os1-amd64-2.os1/build.sh", "sources/lib.tar", "sources/README",
		"sources/objects-app.tar-os1-amd64-1.os1/SOURCES", "sources/objects-app.tar", "sources/objects-lib.tar-os1-amd64-1.os1/SOURCES", "sources/objects-lib.tar",
	} {
		want[name] = all[name]
	}
	// The catalog of one records its extras, and that of the other does not.
	for _, source := range []*site{built, tested} {
		source.must(source.Snapshot(ctx, "one", source.opt))
		sameTree(t, all, extrasIn(t, source.dir+"/snapshots/one"))
		for _, from := range []*Repo{source.Repo, InDir(source.dir + "/snapshots/one")} {
			stable := newSite(t)
			stable.must(stable.Promote(ctx, from, Filter{Patterns: []string{"*app*devel"}}, stable.opt))
			sameTree(t, want, extrasIn(t, stable.dir))
			if problems := stable.problems() + source.problems(); problems != "" {
				t.Error(problems)
			}
		}
	}
	mirror := newSite(t)
	mirror.must(mirror.Publish(ctx, tested.Repo, false, mirror.opt))
	sameTree(t, all, extrasIn(t, mirror.dir+"/snapshots/one"))
}

func TestASnapshotWithNoExtrasLendsItsHolders(t *testing.T) {
	s, ctx := withExtras(t), t.Context()
	want := extrasIn(t, s.dir)
	delete(want, "sources/README")
	aside := t.TempDir()
	for _, dir := range extraDirs {
		testenv.Must(t, os.Rename(filepath.Join(s.dir, dir), filepath.Join(aside, dir)))
	}
	s.must(s.Snapshot(ctx, "old", s.opt))
	testenv.Must(t, os.CopyFS(s.dir, os.DirFS(aside)))

	from, err := Open(s.dir+"/snapshots/old/", nil)
	testenv.Must(t, err)
	stable := newSite(t)
	stable.must(stable.Promote(ctx, from, Filter{}, stable.opt))
	sameTree(t, want, extrasIn(t, stable.dir))
}
