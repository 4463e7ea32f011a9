package render_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// builtInJob returns a component's job of one kind in one cell, with the first provider of each input.
func builtInJob(t *testing.T, cell, component, request, kind string) *render.Job {
	t.Helper()
	p := planStack(t, builtIn(t), "stack.yaml", "{format: 1, name: site, matrix: {"+cell+"}, components: {"+component+": "+request+"}}")
	for _, planned := range p.Jobs {
		if planned.Recipe.Name != component && !planned.Recipe.Internal || planned.Spec.Kind != kind {
			continue
		}
		job := render.New(planned, p.Catalog)
		for _, input := range job.Words(job.Spec.Inputs) {
			job.Use(input, plan.Providers(p.Stack, p.Catalog, input, job.Values)[0])
		}
		return job
	}
	t.Fatalf("%s %s has no %s job for %s: %v", component, request, kind, cell, p.Err(true))
	return nil
}

// addresses returns those from which a job may take its source, in order.
func addresses(job *render.Job) (urls []string) {
	for _, origin := range job.Recipe.Origins {
		if words := origin.URL; origin.When.Holds(job.Values) && len(words) > 0 {
			urls = append(urls, job.Words(words)[0])
		}
	}
	return urls
}

func TestNVTXComesFromWhereCUDACame(t *testing.T) {
	p := planStack(t, builtIn(t), "stack.yaml", "{format: 1, name: site, matrix: {distro: rocky9, cuda: 12.8}, components: {nvshmem: 3.4.5}}")
	planned := p.Jobs[len(p.Jobs)-1]
	own := p.Catalog.Providers["cuda"][0]
	own.Name = "site"
	for _, cuda := range append(slices.Clone(p.Catalog.Providers["cuda"]), own) {
		job := render.New(planned, p.Catalog)
		inputs := job.Words(job.Spec.Inputs)
		if slices.Index(inputs, "nvtx") < slices.Index(inputs, "cuda") {
			t.Fatalf("the inputs are %q, want nvtx after cuda", inputs)
		}
		job.Use("cuda", cuda)
		want := strings.Replace(cuda.Name, "site", "toolkit", 1)
		if got := plan.Providers(p.Stack, p.Catalog, "nvtx", job.Values); len(got) != 1 || got[0].Name != want {
			t.Errorf("with CUDA from %s, NVTX has the providers %v, want %s", cuda.Name, got, want)
		}
	}
}

// Each is a habit of upstream's CMake files. The full tests build a stand-in that has them.
func TestNVSHMEMScriptsSuitTheRelease(t *testing.T) {
	for _, c := range []struct{ cell, version, want string }{
		{"distro: rocky9, cuda: 12.8", "3.4.5", "make install/fast DESTDIR="},
		{"distro: rocky9, cuda: 12.8", "3.1.7", " -DCMAKE_BUILD_TYPE=release "},
		{"distro: centos7, cuda: 12.2", "3.0.6", " NVSHMEM-SLA.txt "},
		{"distro: centos7, cuda: 12.2", "3.0.6", "header=nvshmem.h\n"},
		{"distro: centos7, cuda: 12.2", "3.0.6", "check: PATH=/opt/rh/devtoolset-11/"},
		{"distro: rocky9, cuda: 12.8", "3.2.5", "header=nvshmem.h\n"},
		{"distro: rocky9, cuda: 13.0", "3.3.20", "_STANDARD) 11/"},
		{"distro: debian13, cuda: 13.0", "3.4.5", "_STANDARD) 11/"},
		{"distro: rocky8, cuda: 13.0", "3.4.5", `-ccbin "$cxx" -std=c++17 `},
		{"distro: rocky8, cuda: 12.9", "3.7.2", "standard=c++17\n"},
	} {
		job := builtInJob(t, c.cell, "nvshmem", c.version, "library")
		scripts := job.Compile(render.Source{IsTree: true})
		for _, check := range job.Checks() {
			scripts += "check: " + check.Script
		}
		if !strings.Contains(scripts, c.want) {
			t.Errorf("the scripts of NVSHMEM %s for %s lack %q", c.version, c.cell, c.want)
		}
	}
}

func TestNVSHMEMsDeviceLibraryGetsTheStacksArchitectures(t *testing.T) {
	p := planStack(t, builtIn(t), "stack.yaml", "{format: 1, name: site, matrix: {distro: rocky9, cuda: 13.0}, gpu_arch: 90, components: {nvshmem: 3.8.0}}")
	job := render.New(p.Jobs[len(p.Jobs)-1], p.Catalog)
	job.Use("cuda", p.Catalog.Providers["cuda"][0])
	if got := job.Words(job.Spec.Configure.Words()); !slices.Contains(got, "-DNVSHMEM_DEVICELIB_CUDA_ARCHITECTURES=INHERIT") {
		t.Errorf("cmake gets %q, which leaves the nested project free to choose", got)
	}
}

// NVSHMEM's headers do not compile as C++98, which is the default of gcc 4.8, and from 3.7 they need C++17.
func TestTheSelfTestNamesAStandardForNVSHMEM(t *testing.T) {
	for distro, want := range map[string]string{"centos7": "gnu++11", "rocky8": "gnu++17"} {
		p := planStack(t, builtIn(t), "stack.yaml", "{format: 1, name: site, matrix: {distro: "+distro+", cuda: 12.4}, components: {selftest: 1.0, nvshmem: 3.4.5}}")
		job := render.New(p.Jobs[len(p.Jobs)-1], p.Catalog)
		job.Use("cuda", p.Catalog.Providers["cuda"][0])
		script := job.Compile(render.Source{IsTree: true})
		if !strings.Contains(script, "standard="+want+"\n") || !strings.Contains(script, "-std=$standard nvshmem.cc") {
			t.Errorf("on %s, want nvshmem.cc compiled as %s in:\n%s", distro, want, script)
		}
	}
}

func TestNVSHMEMIsCompiledFromItsTagUnlessBinariesAreAskedFor(t *testing.T) {
	for request, tag := range map[string]string{
		"3.7.2": "v3.7.2-0", "3.6.5": "v3.6.5-0", "3.5.19-1": "v3.5.19-1", "3.4.5": "v3.4.5-0",
		"3.5.19": "", "{version: 3.7.2, options: {binary: true}}": "",
	} {
		job := builtInJob(t, "distro: rocky9, cuda: 12.9", "nvshmem", request, "library")
		var want []string
		if tag != "" {
			want = []string{"https://github.com/NVIDIA/nvshmem/archive/refs/tags/" + tag + ".tar.gz"}
		}
		if got := addresses(job); !slices.Equal(got, want) || job.Prebuilt() != (tag == "") {
			t.Errorf("%s comes from %q, want %q; prebuilt is %v", request, got, want, job.Prebuilt())
		}
	}
}

func TestOpenMPIInsistsOnEveryFortranModuleOnlyWhereGfortranCanBuildThem(t *testing.T) {
	for distro, want := range map[string]string{"centos7": "yes", "rocky8": "all", "debian12": "all"} {
		script := builtInJob(t, "distro: "+distro, "openmpi", "4.1.8", "library").Compile(render.Source{IsTree: true})
		if !strings.Contains(script, " --enable-mpi-fortran="+want+" ") {
			t.Errorf("on %s, want --enable-mpi-fortran=%s in:\n%s", distro, want, script)
		}
	}
}

// From 2.4 the tools need C++11 by default, and from 2.6 the library needs AVX-512.
func TestGdrcopyLeavesGcc48OnlyWhereItMust(t *testing.T) {
	for _, c := range []struct{ kind, version, want string }{
		{"library", "2.5.2", "4.8"}, {"library", "2.6", "11.2"}, {"library", "2.7", "11.2"},
		{"tools", "2.3.1", "4.8"}, {"tools", "2.4", "8.3"}, {"tools", "2.5.2", "8.3"}, {"tools", "2.7", "8.3"},
	} {
		// This CUDA accepts gcc 4.8, and nothing after 8.
		if got := builtInJob(t, "distro: centos7, cuda: 10.2", "gdrcopy", c.version, c.kind).Compiler.GCC; got != c.want {
			t.Errorf("the %s job of gdrcopy %s gets gcc %s, want %s", c.kind, c.version, got, c.want)
		}
	}
}

func TestADriverForDataCentresHasAnOrigin(t *testing.T) {
	const cell = "distro: rocky9, kernel: 5.14.0-427.42.1.el9_4.x86_64, driver: 550.127.08, flavor: "
	const tag = "https://github.com/NVIDIA/open-gpu-kernel-modules/archive/refs/tags/550.127.08.tar.gz"
	for _, c := range []struct{ flavor, component, request, kind, want string }{
		{"proprietary", "gdrcopy", "2.5.2", "source", "https://us.download.nvidia.com/tesla/550.127.08/NVIDIA-Linux-x86_64-550.127.08.run"},
		{"open", "gdrcopy", "2.5.2", "source", tag},
		{"open", "nvidia-open", "{}", "objects", tag},
	} {
		if got := addresses(builtInJob(t, cell+c.flavor, c.component, c.request, c.kind)); !slices.Contains(got, c.want) {
			t.Errorf("the %s job of the %s driver has %q, and not %s", c.kind, c.flavor, got, c.want)
		}
	}
}

func TestPeermemsLicenceIsItsWholeNotice(t *testing.T) {
	const notice = "/* SPDX-License-Identifier: Linux-OpenIB */\n/*\n * The notice.\n */\n"
	job := builtInJob(t, "distro: rocky9, kernel: 5.14.0-570.58.1.el9_6.x86_64, driver: 580.95.05, ofed: doca-3.2.2", "nvidia-peermem", "{}", "module")
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "nvidia-peermem/nvidia-peermem.c"), notice+"#include <linux/mm.h>\n/* code */\n")
	command := exec.CommandContext(t.Context(), "sh", "-c", job.Shell(job.Spec.Script))
	command.Dir = dir
	testenv.Must(t, command.Run())
	if got, err := os.ReadFile(filepath.Join(dir, "LICENSE")); string(got) != notice {
		t.Errorf("LICENSE is %q, %v; want %q", got, err, notice)
	}
}
