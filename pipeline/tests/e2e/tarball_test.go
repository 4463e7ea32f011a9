package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/connect"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// asNobody has that user unpack the tarball in a directory and run a script there, in a container
// that lacks the stack. It has the named system packages or, with none, the first job's toolchain.
func (s *site) asNobody(tarball report.Package, dir string, packages []string, script string) result {
	s.t.Helper()
	loaded, err := project.Load(s.path("stack.yaml"))
	testenv.Must(s.t, err)
	p, err := loaded.Plan()
	testenv.Must(s.t, err)
	store, err := cache.Open(s.cache)
	testenv.Must(s.t, err)
	defer store.Close()
	session := provision.Open(loaded, provision.Options{Cache: store, Engine: connect.Starter(connect.Options{Addresses: []string{s.engine}, StateDir: store.EngineDir()})})
	defer session.Close()
	var log strings.Builder
	ctx := s.t.Context()
	err = func() error {
		system, err := session.Runner.Base(ctx, p.Cells[0].Axes, &log)
		if err != nil {
			return err
		}
		if packages == nil {
			in, err := session.Inputs(ctx, p.Jobs[0], &log)
			if err != nil {
				return err
			}
			system = in.System
		} else if system, err = session.Runner.Extend(ctx, system, "tarball test", packages, container.Sources{}, &log); err != nil {
			return err
		}
		own := `mkdir "$1"; cd "$1"; tar -xf /inputs/stack.tar.gz; echo "user $(id -un)"` + "\n" + script
		command := container.Shell("exec 2>&1; install -d -o nobody /home/nobody; cd /home/nobody\n" +
			shell.Join("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups", "env", "-i", "HOME=/home/nobody", "PATH=/usr/bin:/bin", "bash", "-euc", own, "bash", dir))
		command.Mounts = []engine.Mount{{Source: s.path("out", tarball.Path), Target: "/inputs/stack.tar.gz"}}
		return session.Runner.Run(ctx, system, "use the tarball", command, s.t.TempDir(), &log)
	}()
	if err != nil {
		s.t.Fatalf("%v\n%s", err, &log)
	}
	return result{t: s.t, stdout: log.String()}.says("user nobody")
}

func oneTarball(t *testing.T, r *report.Report) report.Package {
	t.Helper()
	if len(r.Tarballs) != 1 {
		t.Fatalf("want one tarball, got %v", r.Tarballs)
	}
	return r.Tarballs[0]
}

func TestTarballWorksAnywhereForAnyone(t *testing.T) {
	s := fixtureSite(t)
	s.edit("stack.yaml", "[deb, rpm]", "tar")
	s.edit("specs/components/libgreet.yaml", `"include/*",`, `"include/*", "lib/pkgconfig/*",`)
	s.edit("specs/components/libgreet.yaml", "    license_files:", `    script: |
      mkdir "$destdir$prefix/lib/pkgconfig"
      printf '%s\n' "prefix=$prefix" 'Name: greet' 'Description: greets' 'Version: 1' \
        'Cflags: -I${prefix}/include' "Libs: -L$prefix/lib -lgreet" >"$destdir$prefix/lib/pkgconfig/greet.pc"
    license_files:`)
	tarball := oneTarball(t, s.build())
	if got := strings.Join(tarball.SystemPackages, " "); got != "libc6" {
		t.Errorf("it says that it needs %q", got)
	}
	s.asNobody(tarball, "my tools", nil, `cat tiny-userspace*/README
mv tiny-userspace* renamed
(. renamed/greeter/*/env.sh; echo "alone: $(greeter)")
. renamed/env.sh
echo "home $GREET_HOME"
printf '#include <greet.h>\n#include <stdio.h>\nint main(void) { printf("compiled: %%s\\n", greeting()); }\n' >main.c
eval "gcc main.c $(pkg-config --cflags --libs greet)"
env -i ./a.out`).says("these packages:\n  libc6", "alone: hello from 1.0", "home /home/nobody/my tools/renamed/libgreet/1.0", "compiled: hello from 1.0")

	file := s.path("out", tarball.Path)
	before, err := os.Stat(file)
	testenv.Must(t, err)
	for _, args := range [][]string{nil, {"--only", "libgreet"}} {
		again := oneTarball(t, s.build(args...))
		if after, err := os.Stat(file); err != nil || !os.SameFile(before, after) || again.SHA256 != tarball.SHA256 {
			t.Errorf("build %q wrote the tarball again (%v)", args, err)
		}
	}
	s.exits(2, "image").says("is made from deb packages, and the build has none")

	// One that holds an older library must not stay beside a report of the new one.
	s.appendTo("libgreet/greet.c", "\n")
	s.run("build", "--only", "libgreet").says("no tarball for")
	if left, _ := filepath.Glob(s.path("out/packages/*/*")); len(left) > 0 {
		t.Errorf("the output still has %q", left)
	}
}

// sumProgram writes a program whose 2 ranks each get the sum 3.
const sumProgram = `cat >sum.c <<'END'
#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
  int rank, sum;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  rank++;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%s: rank %d has sum %d\n", argv[0], rank - 1, sum);
  return MPI_Finalize();
}
END
`

// referenceUserSpace builds what the reference stack's tarball and images hold.
func referenceUserSpace(t *testing.T) *site {
	t.Helper()
	s := realSite(t, "specs/stacks/reference.yaml")
	s.edit("stack.yaml", "[deb, rpm]", "[deb, tar]")
	s.build("--only", "openmpi", "--only", "perftest")
	return s
}

func TestRealTarballCompilesAndRunsMPI(t *testing.T) {
	s := referenceUserSpace(t)
	tarball := oneTarball(t, s.report())
	tools := []string{"gcc", "libc6-dev", "gfortran", "openssh-client", "pkg-config", "environment-modules"}
	for _, dir := range []string{"tools", "my tools"} {
		t.Log(s.asNobody(tarball, dir, append(tools, tarball.SystemPackages...), sumProgram+`
printf 'use mpi\ninteger e\ncall MPI_Init(e)\nprint "(a)", "Fortran ran"\ncall MPI_Finalize(e)\nend\n' >hello.f90
run() { mpirun --oversubscribe -n 2 --mca pml ucx "$1"; }
(
  . demo-*/env.sh
  mpicc --showme
  mpicc sum.c -o wrapped; run ./wrapped
  mpifort hello.f90 -o hello; run ./hello
  eval "gcc sum.c -o configured $(pkg-config --cflags --libs-only-L --libs-only-l ompi-c ucx)"; run ./configured
  ompi_info --parsable --all | grep built_with_cuda_support:value
)
set +eu; . /etc/profile.d/modules.sh
module use "$PWD"/demo-*/modulefiles && module load demo/openmpi && mpicc sum.c -o loaded && run ./loaded`).
			says("./wrapped: rank 1 has sum 3", "Fortran ran", "./configured: rank 1 has sum 3", "./loaded: rank 1 has sum 3", "value:true").stdout)
	}
}
