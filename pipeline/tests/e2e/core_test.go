package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world/el"
	"gdrstack/pipeline/internal/testkit/world/ubuntu"
)

const greeterRecipe = "specs/components/greeter.yaml"

// coreSite returns the fixture with a greeter that Automake builds. Its plugin needs libgreet, which depends on the CUDA release.
func coreSite(t *testing.T, releases string) *site {
	s := fixtureSite(t)
	s.copyIn("automake", "automake")
	s.write("automake/unique", s.dir)
	s.edit("stack.yaml", "path: greeter", "path: automake")
	s.edit("stack.yaml", "distro: debian12", "distro: debian12, cuda: "+releases)
	s.edit("stack.yaml", "formats: [deb, rpm]", "formats: [deb]")
	s.edit("specs/components/libgreet.yaml", "    seconds: 2\n", "    seconds: 2\n    axes: cuda\n")
	s.edit(greeterRecipe, "    style: make\n    make: GREET=${libgreet_prefix}\n", `    style: autotools
    tools: autotools
    prepare: autoreconf -i
    configure: ["--with-greet=${libgreet_prefix}"]
    shared_core: cuda
`)
	s.edit(greeterRecipe, "files: bin/greeter", "files: bin/*")
	return s
}

// logsOf joins the logs of the jobs of a component that a build has compiled.
func (s *site) logsOf(r *report.Report, component string) (logs string) {
	for _, job := range r.Jobs {
		if job.Component == component && job.Status == report.Built {
			logs += s.read("out/" + job.Log)
		}
	}
	return logs
}

func wantCores(t *testing.T, logs string, made, taken int) {
	t.Helper()
	if strings.Count(logs, "==> make the core") != made || strings.Count(logs, "==> take the core") != taken {
		t.Errorf("want %d cores made and %d taken from the cache:\n%s", made, taken, logs)
	}
}

// wantBuiltOverACore catches a job that fell back to a whole compile, which gives the same packages.
// A cached job's log has the lines of its compile too.
func (s *site) wantBuiltOverACore(component string) {
	s.t.Helper()
	log := s.read("out/" + jobOf(s.t, s.report(), component, "library").Log)
	if _, rest, found := strings.Cut(log, "compiles all of this job"); found {
		why, _, _ := strings.Cut(rest, "\n")
		s.t.Fatalf("%s was compiled whole%s", component, why)
	}
	if !strings.Contains(log, "==> make the core") && !strings.Contains(log, "==> take the core") {
		s.t.Fatalf("the log of %s shows no core:\n%s", component, log)
	}
}

// unpacked returns a directory with the files of a component's debs.
func (s *site) unpacked(r *report.Report, component string) string {
	dir := s.t.TempDir()
	for _, job := range r.Jobs {
		for _, pkg := range job.Packages {
			if job.Component == component && strings.HasSuffix(pkg.Path, ".deb") {
				testenv.Run(s.t, "dpkg-deb", "--extract", s.path("out", pkg.Path), dir)
			}
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) == 0 {
		s.t.Fatalf("%s has no files", component)
	}
	return dir
}

// wantFilesOfAWholeCompile builds again after an edit that turns the core off.
func (s *site) wantFilesOfAWholeCompile(shared *report.Report, component string, edit func()) {
	ours := s.unpacked(shared, component)
	edit()
	whole := s.build()
	if logs := s.logsOf(whole, component); logs == "" || strings.Contains(logs, "the core") {
		s.t.Fatalf("%s was not compiled whole:\n%s", component, logs)
	}
	testenv.Run(s.t, "diff", "-r", "--no-dereference", ours, s.unpacked(whole, component))
}

func (s *site) turnCoreOff() { s.edit(greeterRecipe, "    shared_core: cuda\n", "") }

func TestTwoCUDAReleasesShareACore(t *testing.T) {
	s := coreSite(t, "[12.2, 12.8]")
	built := s.build()
	logs := s.logsOf(built, "greeter")
	wantCores(t, logs, 1, 1)
	if runs := strings.Count(logs, "where.c"); runs != 1 || strings.Contains(logs, "error") {
		t.Errorf("the core's source was compiled %d times, or the log has an error:\n%s", runs, logs)
	}
	s.wantFilesOfAWholeCompile(built, "greeter", s.turnCoreOff)
}

func TestACoreServesOnlyWhereItIsRight(t *testing.T) {
	testenv.NeedFull(t)
	for name, c := range map[string]struct {
		change      func(s *site)
		made, taken int
		says        string
	}{
		"configure has other answers": {made: 2, change: func(s *site) {
			s.edit(greeterRecipe, "    shared_core:", "    env: ANSWER=${cuda_minor}\n    shared_core:")
		}},
		"prepare exports what make reads": {made: 1, taken: 1, change: func(s *site) {
			s.edit(greeterRecipe, "prepare: autoreconf -i", `prepare: [autoreconf -i, 'export AM_CFLAGS=-fno-builtin EMPTY=']`)
			s.write("automake/core/Makefile.am", s.read("automake/core/Makefile.am")+"all-local:\n\tprintenv EMPTY\n")
		}},
		"prepare installs a file": {says: "bin/early was written before make", change: func(s *site) {
			s.edit(greeterRecipe, "prepare: autoreconf -i", `prepare: [autoreconf -i, 'install -D LICENSE "$destdir$prefix/bin/early"']`)
		}},
		"a hook lists what the plugin installs": {made: 1, taken: 1, change: func(s *site) {
			s.write("automake/Makefile.am", s.read("automake/Makefile.am")+"install-exec-hook:\n\tcd $(DESTDIR)$(bindir) && ls >index\n")
		}},
		"config.status cuts a path": {made: 1, taken: 1, change: func(s *site) {
			s.write("automake/configure.ac", strings.Replace(s.read("automake/configure.ac"), "AC_OUTPUT", `AC_SUBST([LONG], ["`+strings.Repeat("$prefix ", 20)+`"])`+"\nAC_OUTPUT", 1))
		}},
		"make configures again": {made: 1, taken: 1, says: "make configured build/src again", change: func(s *site) {
			s.write("automake/core/Makefile.am", s.read("automake/core/Makefile.am")+"all-local:\n\tcd .. && ./config.status config.h\n")
		}},
		"the system has a header of the same name": {says: "it would take the system's /usr/include/error.h", change: func(s *site) {
			s.edit("specs/components/libgreet.yaml", "    axes: cuda\n", "    axes: cuda\n    script: touch \"$destdir$prefix/include/error.h\"\n")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := coreSite(t, "[12.2, 12.8]")
			c.change(s)
			built := s.build()
			logs := s.logsOf(built, "greeter")
			if wantCores(t, logs, c.made, c.taken); !strings.Contains(logs, c.says) {
				t.Errorf("the logs lack %q:\n%s", c.says, logs)
			}
			s.wantFilesOfAWholeCompile(built, "greeter", s.turnCoreOff)
		})
	}
}

// Open MPI's hwloc is laid out like this, and all the rest is linked against it.
func TestAPluginBesideALibraryLeavesItsUsersInTheCore(t *testing.T) {
	testenv.NeedFull(t)
	s := coreSite(t, "12.2")
	s.edit("automake/configure.ac", "AC_PROG_CC", "LT_INIT([disable-static])")
	s.edit(greeterRecipe, "files: bin/*", "files: [bin/*, lib/*]")
	s.write("automake/plugin/base.c", "int base(void) { return 1; }\n")
	s.write("automake/plugin/Makefile.am", s.read("automake/plugin/Makefile.am")+"lib_LTLIBRARIES = libbase.la\nlibbase_la_SOURCES = base.c\n")
	s.write("automake/core/user.c", "int base(void);\nint user(void) { return base(); }\n")
	s.write("automake/core/Makefile.am", s.read("automake/core/Makefile.am")+"lib_LTLIBRARIES = libuser.la\nlibuser_la_SOURCES = user.c\nlibuser_la_LIBADD = ../plugin/libbase.la\n")
	built := s.build()
	if _, rest, found := strings.Cut(s.logsOf(built, "greeter"), "==> make\n"); !found || strings.Contains(rest, "libuser") {
		t.Errorf("the last step works on a library that needs no CUDA:\n%s", rest)
	}
	s.wantFilesOfAWholeCompile(built, "greeter", s.turnCoreOff)
}

func TestAnErrorInTheCoreFailsTheJobWithItsLine(t *testing.T) {
	testenv.NeedFull(t)
	s := coreSite(t, "12.2")
	s.edit("automake/core/where.c", "ANSWER", "misspelt")
	s.exits(1, "build").says("where.c:4:", "misspelt", "config.log")
}

func TestAnExportedCacheHasTheCore(t *testing.T) {
	testenv.NeedFull(t)
	s, first, second := coreSite(t, "12.2"), t.TempDir(), t.TempDir()
	s.run("lock")
	s.build("--locked", "--cache-to", first)
	// This runner compiles nothing, and must pass the core on.
	s.elsewhere().build("--locked", "--cache-from", first, "--cache-to", second)
	s.edit("stack.yaml", "cuda: 12.2", "cuda: [12.2, 12.8]")
	s.run("lock")
	fresh := s.elsewhere()
	wantCores(t, fresh.logsOf(fresh.build("--locked", "--cache-from", second), "greeter"), 0, 1)
}

// There the toolkit is among the system's packages, so no two releases have one system.
func TestReleasesFromNVIDIAsRepositoryShareACore(t *testing.T) {
	testenv.NeedFull(t)
	const stack = "format: 1\nname: site\nmatrix: {distro: [rocky9, ubuntu24.04], cuda: [12.8, 13.0]}\nproviders: {cuda: nvidia-repo}\ncomponents:\n  ucx: 1.20.1\n"
	s, _ := worldSite(t, stack, el.Publish, ubuntu.Publish)
	s.write("sources/ucx-1.20.1/unique", s.dir)
	s.run("lock", "--update", "all")
	wantCores(t, s.logsOf(s.build("--locked"), "ucx"), 2, 2)
}

func TestTheRealUCXHasTheFilesOfAWholeCompile(t *testing.T) {
	s := realSite(t, "specs/stacks/quickstart.yaml")
	s.edit("stack.yaml", "cuda: 12.2", "cuda: 12.8")
	shared := s.build()
	s.wantBuiltOverACore("ucx")
	s.wantFilesOfAWholeCompile(shared, "ucx", func() {
		s.write("specs/components/ucx.yaml", fmt.Sprintf("format: 1\nname: ucx\nlike: ucx\njobs: {kind: library, shared_core: not cuda, env: UNIQUE=%s}\n", s.dir))
		s.write("stack.yaml", s.read("stack.yaml")+"specs: specs\n")
	})
}
