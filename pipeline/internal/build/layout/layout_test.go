package layout

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var fixedTime = time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)

func TestFinishedStackRunsAnywhere(t *testing.T) {
	testenv.Need(t, "gdb", "tar")
	base, app := stack(t)
	for _, job := range []Job{base, app} {
		if findings, err := Check(job, job.Out); err != nil || len(findings) > 0 {
			t.Errorf("%v %v", findings, err)
		}
	}
	dir := t.TempDir()
	packages := append(mustPackages(t, base, pkgfmt.Tar), mustPackages(t, app, pkgfmt.Tar)...)
	written, err := pkgfmt.WriteTar(packages, base.Root, pkgfmt.Options{Time: fixedTime}, dir+"/moved.tar.gz")
	testenv.Must(t, err)
	testenv.Run(t, "tar", "-xf", written.Path, "-C", dir)
	program := dir + "/moved/app/bin/it's"
	for _, name := range []string{program, dir + "/moved/app/libexec/deep/same"} {
		if got := testenv.Run(t, name); got != "42 1 1\n" {
			t.Errorf("%s printed %q", name, got)
		}
	}
	knowsLines := func() bool {
		return strings.Contains(testenv.Run(t, "gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "info line main", "-ex", "echo", program), `Line 5 of "<stdin>"`)
	}
	if !knowsLines() {
		t.Error("gdb does not find the debug symbols")
	}
	testenv.Must(t, os.RemoveAll(dir+"/moved/app/bin/.debug"))
	if knowsLines() {
		t.Error("the program was not stripped")
	}
}

func TestPackages(t *testing.T) {
	base, app := stack(t)
	var got strings.Builder
	for _, pkg := range append(mustPackages(t, base, pkgfmt.RPM), mustPackages(t, app, pkgfmt.RPM)...) {
		ours := slices.DeleteFunc(spell(pkg.Depends), func(name string) bool { return strings.Contains(name, "(GLIBC") })
		fmt.Fprintln(&got, pkg.Name, ours, spell(pkg.Recommends), spell(pkg.Provides))
		for _, file := range pkg.Files {
			if strings.HasPrefix(pkg.Name, "site-base") && (file.Kind != pkgfmt.Dir || pkg.Name == "site-base") {
				fmt.Fprintln(&got, strings.TrimRight(fmt.Sprintf("  %c %o %s %s", "fcld"[file.Kind], file.Mode, file.Path, file.Target), " "))
			}
		}
	}
	want := `site-base-cuda [site-base=1.0-1.debian12 libc.so.6()(64bit)] [] [site-base-cuda-symbols-N]
  f 755 /opt/site/base/lib/plugins/gpu.so
site-base-dev [site-base=1.0-1.debian12] [] []
  f 644 /opt/site/base/include/base.h
  l 777 /opt/site/base/lib/libbase.so libbase.so.1
site-base [libc.so.6()(64bit)] [] [site-base-symbols-N]
  d 755 /opt/site
  d 755 /opt/site/base
  d 755 /opt/site/base/etc
  c 644 /opt/site/base/etc/base.conf
  d 755 /opt/site/base/etc/empty
  d 755 /opt/site/base/lib
  l 777 /opt/site/base/lib/libbase.so.1 libbase.so.1.0
  f 755 /opt/site/base/lib/libbase.so.1.0
  d 755 /opt/site/modulefiles
  d 755 /opt/site/modulefiles/base
  f 0 /opt/site/modulefiles/base/1
  f 0 /usr/share/doc/base/copyright
site-base-dbg [site-base=1.0-1.debian12] [] []
  f 644 /opt/site/base/lib/.debug/libbase.so.1.0.debug
site-app [site-base site-base-symbols-N libc.so.6()(64bit) libm.so.6()(64bit) /bin/sh] [/usr/bin/perl] [site-app-symbols-N]
site-app-dbg [site-app=1.0-1.debian12] [] []
`
	// The host's linker decides what else a library exports.
	if regexp.MustCompile(`symbols-\w+`).ReplaceAllString(got.String(), "symbols-N") != want {
		t.Errorf("got:\n%s\nwant:\n%s", &got, want)
	}
}

func TestFinishingRepeats(t *testing.T) {
	job := newJob(t, "x", Part{Files: []string{"**"}})
	job.RunPath = []string{"/opt/site/y/lib"}
	stage(t, job, `cc 'int main(void) { return 0; }' -g -o bin/x`)
	again := job
	again.Out = t.TempDir() + "/elsewhere"
	testenv.Run(t, "cp", "-r", job.Out, again.Out)
	finish(t, job)
	finish(t, again)
	testenv.Run(t, "diff", "-r", job.Out, again.Out)
}

func TestPrebuiltFilesStayAsTheyAre(t *testing.T) {
	job := newJob(t, "x", Part{Files: []string{"**"}})
	job.Prebuilt = true
	stage(t, job, `cc 'int x;' -g -shared -o lib/libx.so -Wl,-rpath,'$ORIGIN'`)
	before := t.TempDir() + "/root"
	testenv.Run(t, "cp", "-r", job.Out+"/root", before)
	finish(t, job)
	testenv.Run(t, "diff", "-r", job.Out+"/root", before)
}

func TestSystemRequirementsAgreeWithTheDistrosTools(t *testing.T) {
	const elfdeps = "/usr/lib/rpm/elfdeps"
	testenv.Need(t, "g++", "dpkg-shlibdeps", elfdeps)
	job := newJob(t, "x", Part{Suffix: "old", Files: []string{"lib/*"}}, Part{Files: []string{"bin/*"}})
	stage(t, job, `cc 'int puts(const char *); void a(void) { puts(""); }' -shared -o lib/old.so
echo '#include <stdexcept>
int main(int n, char **) { if (n > 1) throw std::runtime_error("x"); }' | g++ -x c++ - -o bin/new`)
	finish(t, job)
	debs, rpms := mustPackages(t, job, pkgfmt.Deb), mustPackages(t, job, pkgfmt.RPM)
	for i, name := range []string{"/lib/old.so", "/bin/new"} {
		want := slices.DeleteFunc(strings.Fields(testenv.Run(t, elfdeps, "--requires", job.staged()+name)), func(s string) bool { return s == "rtld(GNU_HASH)" })
		if slices.Sort(want); !slices.Equal(slices.Sorted(slices.Values(spell(rpms[i].Depends))), slices.Compact(want)) {
			t.Errorf("%s: got %q, elfdeps %q", name, spell(rpms[i].Depends), want)
		}

		command := exec.Command("dpkg-shlibdeps", "-O", job.staged()+name)
		command.Dir = t.TempDir()
		testenv.WriteFile(t, command.Dir+"/debian/control", "Source: xx\n\nPackage: xx\nArchitecture: any\n")
		output, err := command.Output()
		testenv.Must(t, err)
		relations, err := deb.ParseRelations(strings.TrimPrefix(string(output), "shlibs:Depends="))
		testenv.Must(t, err)
		if got := spell(debs[i].Depends); !slices.Equal(got, spell(relations)) {
			t.Errorf("%s: got %q, dpkg-shlibdeps %s", name, got, output)
		}
	}
}

const symbolsFile = `liba.so.1 liba1 #MINVER#
 new@Base 9
libb.so.1 libb1 #MINVER# | other
| libb1 (>> 2), libb1 (<< 3)
* Build-Depends-Package: libb-dev
 B_3@B_3 1:3
 first@Base 1.0
 new@Base 1.10
 older@Base 1.9
 secret@PRIVATE 0 1
`

func TestDebRelations(t *testing.T) {
	library := systemLibrary{debPackage: "owner", symbols: symbolsFile, shlibs: "udeb: libc 1 wrong\nlibc 1 libc1 (>= 4)\nlibd 2.1 libd\n"}
	for _, c := range []struct{ soname, symbols, version, want string }{
		{"libb.so.1", "", "", "libb1>=1.0|other"},
		{"libb.so.1", "older@Base new@Base", "", "libb1>=1.10|other"},
		{"libb.so.1", "", "B_3", "libb1>=1:3|other"},
		{"libb.so.1", "secret@PRIVATE", "", "libb1>=1.0|other libb1>2 libb1<3"},
		{"libc.so.1", "", "", "libc1>=4"},
		{"libd-2.1.so", "", "", "libd"},
		{"libe.so.1", "", "", "owner"},
	} {
		use := libraryUse{versions: map[string]bool{c.version: true}, symbols: map[string]bool{}}
		for _, symbol := range strings.Fields(c.symbols) {
			use.symbols[symbol] = true
		}
		relations, err := library.debRelations(c.soname, use)
		if got := strings.Join(spell(relations), " "); err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func FuzzDebRelations(f *testing.F) {
	f.Add(symbolsFile)
	f.Fuzz(func(t *testing.T, text string) {
		use := libraryUse{symbols: map[string]bool{"secret@PRIVATE": true}}
		relations, err := systemLibrary{"owner", text, text}.debRelations("libb.so.1", use)
		if err == nil && len(relations) == 0 {
			t.Error("a library gave no dependency")
		}
	})
}

func TestFaultsSurviveFinishing(t *testing.T) {
	job := newJob(t, "x", Part{Files: []string{"lib/**"}})
	stage(t, job, `cc 'int x;' -shared -o "$BUILD/libgone.so"
cc 'int x;' -shared -o lib/gone.so -L"$BUILD" -lgone
cc 'int x;' -shared -o lib/unowned.so -L"$BUILD" -lgone -Wl,-rpath,"$BUILD"
cc 'int x;' -shared -o lib/stubs.so -Wl,-rpath,/opt/site/cuda/lib/stubs
cc 'int x;' -shared -o lib/empty.so -Wl,-rpath,/usr/lib:
cc 'int x;' -shared -o lib/libcuda.so
cc 'int x;' -shared -o lib/setuid.so; chmod u+s lib/setuid.so
ln -s nothing lib/dangling; touch ../stray bin/forgotten`)
	finish(t, job)
	findings, err := Check(job, job.Out)
	testenv.Must(t, err)
	var got []string
	for _, finding := range findings {
		got = append(got, finding.Check+" "+filepath.Base(finding.Path))
	}
	want := []string{
		"outside-prefix stray", "mode setuid.so", "link dangling", "driver-stub libcuda.so", "run-path empty.so", "run-path stubs.so",
		"run-path unowned.so", "unresolved-library gone.so", "unresolved-library unowned.so",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}

	refused := func(want string) {
		t.Helper()
		if _, err := Packages(job, job.Out, pkgfmt.RPM); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused("in no package:\n    /opt/site/stray\n    /opt/site/x/bin/forgotten\n")
	stage(t, job, "rm ../stray bin/forgotten")
	refused("needs libgone.so")
	testenv.WriteFile(t, job.Out+"/"+systemList, "format 2\n")
	refused("upgrade it")
	job.Parts[0].Files = []string{"lib/["}
	refused("not a valid relative glob")
}

func TestDpkgInstallsAndRemovesTheStack(t *testing.T) {
	testenv.NeedRoot(t)
	base, app := stack(t)
	root := t.TempDir()
	// With the host's record of libc, dpkg judges the derived dependencies.
	libc := testenv.Run(t, "dpkg-query", "--show", "--showformat", "${Version}", "libc6:"+base.Base.Arch)
	version, release, _ := strings.Cut(libc, "-")
	packages := slices.Concat(mustPackages(t, base, pkgfmt.Deb), mustPackages(t, app, pkgfmt.Deb))
	var files, names []string
	for _, pkg := range append(packages, pkgfmt.Package{Name: "libc6", Version: version, Release: release, Arch: base.Base.Arch}) {
		written, err := pkgfmt.Write(pkg, pkgfmt.Options{Format: pkgfmt.Deb, Time: fixedTime}, root+"/debs")
		testenv.Must(t, err)
		files, names = append(files, written.Path), append(names, pkg.Name)
	}
	testenv.WriteFile(t, root+"/var/lib/dpkg/status", "")
	dpkg := []string{"--root", root, "--log", root + "/log"}
	testenv.Run(t, "dpkg", slices.Concat(dpkg, []string{"--install"}, files)...)
	if got := testenv.Run(t, root+"/opt/site/app/bin/it's"); got != "42 1 1\n" {
		t.Errorf("the program printed %q", got)
	}
	testenv.Run(t, "dpkg", slices.Concat(dpkg, []string{"--purge"}, names)...)
	if _, err := os.Stat(root + "/opt/site"); err == nil {
		t.Errorf("removal left:\n%s", testenv.Run(t, "find", root+"/opt"))
	}
}
