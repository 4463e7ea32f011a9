package render_test

import (
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/plan/render"
)

func TestNCCLsArchiveIsNamedForTheCUDAThatBuiltIt(t *testing.T) {
	for _, c := range []struct{ version, cell, path string }{
		{"2.21.5", "cuda: 12.2", "v2.21.5/nccl_2.21.5-1+cuda12.4_x86_64.txz"},
		{"2.26.2", "cuda: 12.4", "v2.26.2/nccl_2.26.2-1+cuda12.8_x86_64.txz"},
		{"2.28.7", "cuda: 13.1", "v2.28.7/nccl_2.28.7-1+cuda13.0_x86_64.txz"},
		{"2.29.3", "cuda: 13.0", "v2.29.3/nccl_2.29.3-1+cuda13.1_x86_64.txz"},
		{"2.30.4", "cuda: 13.0, arch: arm64", "v2.30.4/nccl_2.30.4-1+cuda13.2_aarch64.txz"},
		{"2.30.7", "cuda: 12.8", "v2.30.7/nccl_2.30.7-1+cuda12.9_x86_64.txz"},
		{"2.30.7", "cuda: 13.0", "v2.30.7/nccl_2.30.7-1+cuda13.3_x86_64.txz"},
		{"2.31.2", "cuda: 12.8, arch: arm64", "v2.31.2/nccl-nccl-stable-cuda-12-linux-sbsa-2.31.2-cuda12.9.tar.gz"},
		{"2.31.2", "cuda: 13.0", "v2.31.2/nccl-nccl-stable-cuda-13-linux-x86_64-2.31.2-cuda13.3.tar.gz"},
		{"2.32.3", "cuda: 13.0", "v2.32.2/nccl-nccl-stable-cuda-13-linux-x86_64-2.32.3-cuda13.4.tar.gz"},
	} {
		job := builtInJob(t, "distro: rocky9, "+c.cell, "nccl", "{version: "+c.version+", options: {binary: true}}", "library")
		if got := addresses(job); !slices.Equal(got, []string{"https://developer.download.nvidia.com/compute/redist/nccl/" + c.path}) {
			t.Errorf("%s, %s: got %q, want %s", c.version, c.cell, got, c.path)
		}
	}
}

// lastScript returns the compile script of the job that a stack builds last.
func lastScript(t *testing.T, cell, components string) string {
	t.Helper()
	p := planStack(t, builtIn(t), "stack.yaml", "{format: 1, name: site, matrix: {"+cell+"}, components: {"+components+"}}")
	job := render.New(p.Jobs[len(p.Jobs)-1], p.Catalog)
	job.Use("cuda", p.Catalog.Providers["cuda"][0])
	return job.Compile(render.Source{IsTree: true})
}

func TestUCCHasNVLSOnlyForTheGPUsThatItsKernelsAreFor(t *testing.T) {
	for gpus, off := range map[string]bool{"[]": false, "[80, 90]": false, "90a": false, "[100, 120]": false, "103": true, "[80, 120]": true} {
		cell := strings.TrimSuffix("distro: rocky9, cuda: 13.0, gpu_arch: "+gpus, ", gpu_arch: []")
		if script := lastScript(t, cell, "ucx: 1.20.1, ucc: 1.8.0"); strings.Contains(script, " --without-nvls") != off {
			t.Errorf("for %s, want --without-nvls to be %v in:\n%s", gpus, off, script)
		}
	}
}

func TestOSUIsNotCompiledAsC23(t *testing.T) {
	script := lastScript(t, "distro: ubuntu26.04, cuda: 13.2", "nccl: 2.30.7, openmpi: 5.0.10, osu: 7.5.2")
	if !strings.Contains(script, " -std=gnu11") {
		t.Errorf("want a C standard in:\n%s", script)
	}
}
