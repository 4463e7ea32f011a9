package layout

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func newJob(t *testing.T, name string, parts ...Part) Job {
	testenv.Need(t, "gcc", "patchelf", "objcopy", "strip", "dpkg-query")
	return Job{
		Base: pkgfmt.Package{Name: "site-" + name, Version: "1.0", Release: "1.debian12", Arch: runtime.GOARCH},
		Root: "/opt/site", Prefix: "/opt/site/" + name, Parts: parts,
		DriverLibraries: []string{"libcuda.so.*"}, Out: t.TempDir() + "/o ut",
	}
}

func (j Job) staged() string { return j.Out + "/root" + j.Prefix }

// stage runs a script in the job's prefix. There, "cc SOURCE ARG..." compiles
// C text, and $BUILD is a scratch directory.
func stage(t *testing.T, job Job, script string, env ...string) {
	t.Helper()
	testenv.Must(t, os.MkdirAll(job.staged(), 0o755))
	command := exec.Command("sh", "-euc", `umask 022; mkdir -p bin lib
cc() { text=$1; shift; printf '%b\n' "$text" | gcc -fPIC -fno-builtin -x c - -x none -Wl,--no-as-needed "$@"; }
`+script)
	command.Dir, command.Env = job.staged(), append(os.Environ(), append(env, "BUILD="+t.TempDir())...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("staging: %v\n%s", err, output)
	}
}

func scan(t *testing.T, job Job) *inspect.Tree {
	t.Helper()
	tree, err := inspect.Scan(job.Out + "/root")
	testenv.Must(t, err)
	return tree
}

func finish(t *testing.T, job Job) {
	t.Helper()
	if output := testenv.Run(t, "sh", "-c", FinishScript(job, scan(t, job))); output != "" {
		t.Errorf("the script printed:\n%s", output)
	}
}

func mustPackages(t *testing.T, job Job, format pkgfmt.Format) []pkgfmt.Package {
	t.Helper()
	packages, err := Packages(job, job.Out, format)
	testenv.Must(t, err)
	return packages
}

func spell(relations []pkgfmt.Relation) (spelled []string) {
	for _, r := range relations {
		spelled = append(spelled, strings.Join(append([]string{r.Name + r.Op + r.Version}, spell(r.Or)...), "|"))
	}
	return spelled
}

// stack returns two finished jobs: a library with a GPU plugin, and a program that uses it.
func stack(t *testing.T) (base, app Job) {
	base = newJob(t, "base",
		Part{Suffix: "cuda", Files: []string{"lib/plugins/*"}},
		Part{Suffix: "verbs", Files: []string{"lib/verbs/*"}},
		Part{Suffix: "dev", Files: []string{"include/**", "lib/*.so"}, Needs: []string{"verbs"}},
		Part{Files: []string{"lib/**", "etc/**"}, Config: []string{"etc/*"}},
	)
	base.Base.Files = []pkgfmt.File{{Path: "/opt/site/modulefiles/base/1"}, {Path: "/usr/share/doc/base/copyright"}}
	stage(t, base, `mkdir -p lib/plugins include etc/empty
cc 'int gpu(void) { return 0; }' -shared -o "$BUILD/libcuda.so" -Wl,-soname,libcuda.so.1
cc 'int answer(void) { return 42; }' -g -shared -o lib/libbase.so.1.0 -Wl,-soname,libbase.so.1,-rpath,/usr/lib64
ln -s libbase.so.1.0 lib/libbase.so.1; ln -s /opt/site/base/lib/libbase.so.1 lib/libbase.so
cc 'int gpu(void); int plug(void) { return gpu(); }' -shared -o lib/plugins/gpu.so lib/libbase.so.1 "$BUILD/libcuda.so"
touch include/base.h etc/base.conf; chmod 555 lib/libbase.so.1.0`)
	finish(t, base)

	app = newJob(t, "app", Part{Files: []string{"**"}})
	app.Siblings = []Sibling{{Prefix: base.Prefix, Libraries: Libraries(base, scan(t, base))}}
	app.RunPath = []string{"/opt/site/app/lib/late"}
	stage(t, app, `mkdir -p libexec/deep lib/late
cc 'int late;' -shared -o lib/late/liblate.so
cc '#include <stdio.h>\n#include <dlfcn.h>\n#include <math.h>\nint answer(void);
int main(int n, char **v) { fprintf(stdout, "%d %g %d\\n", answer(), exp(n - 1), !!dlopen("liblate.so", RTLD_NOW)); }' \
  -g -no-pie -o "bin/it's" -lm "$BASE/lib/libbase.so.1" -Wl,--disable-new-dtags,-rpath,/opt/site/base/lib
ln "bin/it's" libexec/deep/same
echo '#!/bin/sh' >bin/wrapper; echo '#!/usr/bin/env perl' >bin/report; echo '#!/usr/bin/python3' >libexec/example
chmod +x bin/* libexec/example`, "BASE="+base.staged())
	finish(t, app)
	return base, app
}
