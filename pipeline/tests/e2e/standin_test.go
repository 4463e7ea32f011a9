package e2e

import (
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world"
)

// The built-in recipes run unchanged here, with a real nvcc, on sources that
// have upstream's build interface and little else. That proves our side only.
const standInStack = `format: 1
name: site
matrix: {distro: debian12, cuda: 12.2}
gpu_arch: [80, 90]
providers: {root: bootstrap, cuda: conda-forge}
components:
`

// standInSite gives each release, written as component-version, its own copy of the stand-in.
func standInSite(t *testing.T, components string, releases ...string) *site {
	t.Helper()
	testenv.Need(t, "micromamba", "dpkg-deb")
	s := newSite(t, standInStack+components)
	for _, release := range releases {
		dash := strings.LastIndex(release, "-")
		world.Source(t, release[:dash], release[dash+1:]).Write(t, s.path(release))
	}
	return s
}

// debPath returns the file of the one deb whose name starts and ends so.
func (s *site) debPath(r *report.Report, start, end string) string {
	s.t.Helper()
	var paths []string
	for _, pkg := range r.Packages() {
		if pkg.Format == "deb" && strings.HasPrefix(pkg.Name, start) && strings.HasSuffix(pkg.Name, end) {
			paths = append(paths, s.path("out", pkg.Path))
		}
	}
	if len(paths) != 1 {
		s.t.Fatalf("want one package %s*%s, got %q", start, end, paths)
	}
	return paths[0]
}

func debShows(t testing.TB, path, flag string, wanted ...string) string {
	t.Helper()
	text := testenv.Run(t, "dpkg-deb", flag, path)
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%s lacks %q:\n%s", path, want, text)
		}
	}
	return text
}

func TestGdrcopyRecipeBuildsEachInterface(t *testing.T) {
	testenv.NeedFull(t)
	s := standInSite(t, `  gdrcopy: {version: [1.3, 2.1, 2.2, 2.5.2, 2.6], source: {path: "gdrcopy-${version}"}}`,
		"gdrcopy-1.3", "gdrcopy-2.1", "gdrcopy-2.2", "gdrcopy-2.5.2", "gdrcopy-2.6")
	r := s.build()
	for _, c := range []struct{ version, library, tool string }{
		{"1.3", "libgdrapi.so.1.3", "validate"},
		{"2.1", "libgdrapi.so.2.1", "sanity"},
		{"2.2", "libgdrapi.so.2.2", "sanity"},
		{"2.5.2", "libgdrapi.so.2.5", "gdrcopy_pplat"},
		{"2.6", "libgdrapi.so.2.6", "copybw -> gdrcopy_copybw"},
	} {
		library := "site-gdrcopy-" + c.version
		debShows(t, s.debPath(r, library, c.version), "--contents", "/opt/site/gdrcopy/"+c.version+"/lib/"+c.library)
		tools := s.debPath(r, "site-gdrcopy-tools-"+c.version, "-cuda12.2")
		debShows(t, tools, "--contents", "/bin/"+c.tool)
		if control := debShows(t, tools, "--field", library); strings.Contains(control, "libcuda") {
			t.Errorf("the tools require the driver:\n%s", control)
		}
	}
	s.run("verify").says("a program links, and opens the device if there is one", "the tools load our library")

	// What was right before 2.2 must fail after it, or the stand-in would prove nothing.
	s.edit("stack.yaml", "version: [1.3, 2.1, 2.2, 2.5.2, 2.6]", "version: 2.2, configure: PREFIX=/usr")
	s.exits(1, "build").says("gdrcopy 2.2 has no variable PREFIX")
}

const gdrcopyAndNCCL = `  gdrcopy: {version: 2.5.2, source: {path: gdrcopy-2.5.2}, options: {tools: false}}
  nccl: {version: 2.29.7, source: {path: nccl-2.29.7}}
`

const kernelCheck = "a kernel that calls nvshmem_int_p compiles and links"

// nvshmemSite is standInSite with a CUDA release whose NVTX is in reach.
func nvshmemSite(t *testing.T, cuda, components string, releases ...string) *site {
	t.Helper()
	s := standInSite(t, components, releases...)
	s.edit("stack.yaml", "cuda: 12.2", "cuda: "+cuda)
	return s
}

// wantCheck checks the state of every result of the last verify whose name starts so, and returns one's detail.
func (s *site) wantCheck(name string, count int, want report.Status) (detail string) {
	s.t.Helper()
	for _, check := range s.report().Verify.Results {
		if strings.HasPrefix(check.Check, name) {
			count, detail = count-1, check.Detail
			if check.State() != want {
				s.t.Errorf("%s: %s %s, want %s: %s", check.Job, check.Check, check.State(), want, check.Detail)
			}
		}
	}
	if count != 0 {
		s.t.Errorf("%d results of %q are missing", count, name)
	}
	return detail
}

// The releases differ in their licence files, their headers, and how they build the device library.
func TestNVSHMEMRecipeBuildsEachInterface(t *testing.T) {
	testenv.NeedFull(t)
	licences := map[string]string{"3.0.6": "NVSHMEM-SLA.txt", "3.1.7": "License.txt", "3.4.5": "License.txt", "3.8.0": "License.txt"}
	s := nvshmemSite(t, "12.8", gdrcopyAndNCCL+`  nvshmem: {version: [3.0.6, 3.1.7, 3.4.5, 3.8.0], source: {path: "nvshmem-${version_base}"}}`,
		"gdrcopy-2.5.2", "nccl-2.29.7", "nvshmem-3.0.6", "nvshmem-3.1.7", "nvshmem-3.4.5", "nvshmem-3.8.0")
	r := s.build()
	for version, licence := range licences {
		name := "site-nvshmem-" + version + "-cuda12.8-gdrcopy2.5.2-nccl2.29.7"
		runtime, unpacked := s.debPath(r, name, "-nccl2.29.7"), t.TempDir()
		debShows(t, runtime, "--field", "site-gdrcopy-2.5.2", "site-nccl-2.29.7-cuda12.8")
		// Without its default transport it does not start.
		if files := debShows(t, runtime, "--contents", "nvshmem_transport_ibrc.so", licence); strings.Contains(files, ".cu\n") {
			t.Errorf("the runtime package holds sources:\n%s", files)
		}
		debShows(t, s.debPath(r, name, "-devel"), "--contents", "libnvshmem_device.a", "examples/ring.cu")
		testenv.Run(t, "dpkg-deb", "--extract", runtime, unpacked)
		if got, want := testenv.Run(t, "find", unpacked, "-name", "version.txt", "-exec", "cat", "{}", "+"), version+" for 80;90\n"; got != want {
			t.Errorf("it was built as %q, want %q", got, want)
		}
	}
	// The stand-in's library aborts unless it can open NCCL and gdrcopy.
	s.run("verify").says("a program links, and runs with no driver", "a program links through CMake")
	s.wantCheck(kernelCheck, 2*len(licences), report.Passed)
}

func TestNVSHMEMRecipeRaisesTheStandardForCUDA13(t *testing.T) {
	testenv.NeedFull(t)
	s := nvshmemSite(t, "13.1", `  nvshmem: {version: 3.3.20, source: {path: nvshmem-3.3.20}}`, "nvshmem-3.3.20")
	s.build()
	s.run("verify")
	s.wantCheck(kernelCheck, 2, report.Passed)

	// The check must notice a device library that lacks what the headers call.
	s.edit("nvshmem-3.3.20/src/device/device.cu", "nvshmemi_transfer_p", "nvshmemi_other")
	s.write("nvshmem-3.3.20/src/kernels.cu", "__global__ void idle() {}\n")
	s.build()
	s.exits(1, "verify").says("nvshmemi_transfer_p")
	s.wantCheck(kernelCheck, 2, report.Failed)
}

// Whether conda-forge has this release's device library depends on the mirror.
func TestRealNVSHMEMBinariesLinkAKernelOrSayWhyNot(t *testing.T) {
	s := realSite(t, "testdata/stacks/nvshmem.yaml")
	built := s.run("build", "--only", "nvshmem")
	s.run("verify", "--only", "nvshmem")
	if strings.Contains(debShows(t, s.debPath(s.report(), "demo-nvshmem-3.5.19", "-devel"), "--contents"), "libnvshmem_device.a") {
		s.wantCheck(kernelCheck, 2, report.Passed)
		return
	}
	built.says("warning: nvshmem-3.5.19", "the device library is missing")
	if why := s.wantCheck(kernelCheck, 2, report.Skipped); why != "these binaries have no device library" {
		t.Errorf("the check was skipped because %q", why)
	}
}

func TestNVSHMEMRecipeBuildsEveryOption(t *testing.T) {
	testenv.NeedFull(t)
	s := nvshmemSite(t, "12.8", gdrcopyAndNCCL+`  ucx: {version: 1.20.1, source: {path: ucx-1.20.1}, options: {verbs: false}}
  openmpi: {version: 5.0.7, source: {path: openmpi-5.0.7}, options: {cuda: false, ucx: false, fortran: false, slurm: false}}
  nvshmem: {version: 3.4.5, source: {path: nvshmem-3.4.5}, options: {pmix: true, ibgda: true}}`,
		"gdrcopy-2.5.2", "nccl-2.29.7", "ucx-1.20.1", "openmpi-5.0.7", "nvshmem-3.4.5")
	r := s.build()
	// A process can load only one libpmix.so.2, and Open MPI needs its own.
	for suffix, need := range map[string]string{"-mpi": "site-openmpi-5.0.7", "-ucx": "site-ucx-1.20.1", "-pmix": "site-openmpi-5.0.7", "-ib": "ibverbs-providers"} {
		debShows(t, s.debPath(r, "site-nvshmem-3.4.5", suffix), "--field", need)
	}
	debShows(t, s.debPath(r, "site-ucx-1.20.1", "-gdrcopy"), "--field", "site-gdrcopy-2.5.2")

	s.edit("stack.yaml", "pmix: true", "pmix: true, mpi: false")
	debShows(t, s.debPath(s.build(), "site-nvshmem-3.4.5", "-pmix"), "--field", "libpmix2")
}

func TestNCCLRecipeGivesTheSameBytesTwice(t *testing.T) {
	testenv.NeedFull(t)
	s := standInSite(t, `  nccl: {version: 2.29.7, source: {path: nccl-2.29.7}, options: {static: true}}`, "nccl-2.29.7")
	var trees []string
	for _, round := range []string{"first", "second"} {
		s.write("nccl-2.29.7/unique", s.dir+round)
		// Where process ids start afresh in each container, they would agree by luck.
		if round == "second" {
			s.edit("nccl-2.29.7/Makefile", "\twhich python3", "\twhich python3; which make; which sh")
		}
		r := s.build()
		if !slices.ContainsFunc(withStatus(r, report.Built), func(id string) bool { return strings.HasPrefix(id, "nccl") }) {
			t.Fatalf("the %s build compiled nothing", round)
		}
		tree := t.TempDir()
		testenv.Run(t, "dpkg-deb", "--extract", s.debPath(r, "site-nccl", "-cuda12.2"), tree)
		testenv.Run(t, "dpkg-deb", "--extract", s.debPath(r, "site-nccl", "-static"), tree)
		trees = append(trees, tree)
	}
	testenv.Run(t, "diff", "--recursive", "--no-dereference", trees[0], trees[1])
}
