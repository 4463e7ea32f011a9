package image

import (
	"archive/tar"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// runtimeBuild has one package for each job, with its component's name.
func runtimeBuild(t *testing.T, stack string) *imageBuild {
	t.Helper()
	loaded, err := project.Parse(filepath.Join(t.TempDir(), "stack.yaml"), []byte("format: 1\nname: site\n"+stack))
	testenv.Must(t, err)
	planned, err := loaded.Plan()
	testenv.Must(t, err)
	requests, err := Choose(planned, Choice{Kinds: []string{string(spec.RuntimeImage)}})
	testenv.Must(t, err)
	b := &imageBuild{Request: requests[0], jobOf: map[string]*plan.Job{}}
	for _, job := range plan.Closure(b.Jobs...) {
		b.jobOf[job.Recipe.Name] = job
	}
	return b
}

const mpiStack = "matrix: {distro: rocky9, cuda: 12.8}\ncomponents: {openmpi: 5.0.7, ucx: 1.18.1, gdrcopy: 2.5.1}"

func TestFilesGoInTheirOwnersLayers(t *testing.T) {
	b := runtimeBuild(t, mpiStack)
	headers := []tar.Header{{Name: "lib", Typeflag: tar.TypeSymlink, Linkname: "usr/lib"}, {Name: "usr/"}, {Name: "usr/lib/"}}
	root := &installedRoot{base: &baseRoot{files: rootOf(t, headers...)}}
	for _, name := range []string{"mpi", "ucx", "gdr", "cudart", "usr/lib/two words", "ld.so.cache", "unowned"} {
		headers = append(headers, tar.Header{Name: name})
	}
	root.files = rootOf(t, headers...)
	root.owned = readOwners([]string{"openmpi 0 /mpi", "ucx 0 /ucx", "gdrcopy 0 /gdr", "cuda-runtime 0 /cudart", "numactl 2 /lib/two words", "glibc 89 /ld.so.cache"}, root.files)
	layers, err := b.layers(root)
	testenv.Must(t, err)
	var got []string
	for _, layer := range layers[1:] {
		got = append(got, layer.holds+": "+strings.Join(layer.files.names(), ","))
	}
	want := []string{
		"system packages: usr,usr/lib,usr/lib/two words", "cuda-runtime: cudart", "gdrcopy: gdr", "ucx: ucx", "openmpi: mpi",
		"package database and settings: ld.so.cache,unowned",
	}
	if !slices.Equal(got, want) {
		t.Errorf("the layers are %q, want %q", got, want)
	}
}

func TestTheContainerToolkitsVariables(t *testing.T) {
	const always = "NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility "
	for stack, want := range map[string]string{
		mpiStack: always + "NVIDIA_REQUIRE_CUDA=cuda>=12.0 NVIDIA_GDRCOPY=enabled",
		"matrix: {distro: centos7, cuda: 10.2}\ncomponents: {ucx: 1.9.0}": always + "NVIDIA_REQUIRE_CUDA=cuda>=10.2",
		"matrix: {distro: rocky9}\ncomponents: {ucx: 1.18.1}":             "",
	} {
		env, err := runtimeBuild(t, stack).catalogEnv()
		if got := strings.Join(env, " "); err != nil || got != want {
			t.Errorf("%s\ngives %q and %v, want %q", stack, got, err, want)
		}
	}
}

func TestLicenses(t *testing.T) {
	b := runtimeBuild(t, mpiStack)
	root := &installedRoot{files: rootOf(t,
		tar.Header{Name: "opt/ucx/share/licenses/LICENSE"}, tar.Header{Name: "opt/cuda/lib/libcudart.so.12"},
		tar.Header{Name: "lib/firmware/nvidia/550/gsp_ga10x.bin"}, tar.Header{Name: "opt/stubs/libcuda.so"})}
	root.owned = readOwners([]string{"ucx 0 /opt/ucx/share/licenses/LICENSE", "cuda-runtime 0 /opt/cuda/lib/libcudart.so.12", "bash 0 /usr/share/doc/bash/README"}, root.files)
	if problems := b.missingLicenses(root); len(problems) > 0 {
		t.Errorf("an image with its licences: %q", problems)
	}
	if got, want := b.limitedProducts(root), []string{"NVIDIA's driver (/lib/firmware/nvidia/550/gsp_ga10x.bin)"}; !slices.Equal(got, want) {
		t.Errorf("the limited products are %q, want %q", got, want)
	}
	root.owned = append(root.owned, ownedFile{"gdrcopy", "usr/share/doc/gdrcopy/LICENSE"})
	if problems := b.missingLicenses(root); len(problems) != 1 || !strings.Contains(problems[0], "/usr/share/doc/gdrcopy/LICENSE") {
		t.Errorf("an image without a licence: %q", problems)
	}
}
