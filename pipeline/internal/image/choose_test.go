package image

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const matrixStack = `format: 1
name: site
matrix:
  - {distro: debian12, arch: amd64, kernel: [6.1.0-50-amd64, 6.12.122+deb12-amd64], driver: 550.163.01, cuda: [12.2, 12.4]}
  - {distro: debian12, arch: amd64}
components: {ucx: 1.18.1, nvidia-open: {}}
`

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		images string
		choice Choice
		want   string
	}{
		{"{kinds: runtime}", Choice{}, "runtime-debian12-cuda12.2-amd64 runtime-debian12-cuda12.4-amd64 runtime-debian12-amd64"},
		{"{when: cuda >= 12.4}", Choice{}, "runtime-debian12-cuda12.4-amd64 devel-debian12-cuda12.4-amd64"},
		{"{kinds: devel, when: not cuda}", Choice{Kinds: []string{"runtime", "runtime"}, Cell: spec.Axes{spec.CUDAAxis: "12.2"}}, "runtime-debian12-cuda12.2-amd64"},
		{"{kinds: modules}", Choice{}, "modules-debian12-nv550.163.01-k6.1.0-50-amd64-amd64 modules-debian12-nv550.163.01-k6.12.122_deb12-amd64-amd64"},
		{"{kinds: modules, when: not cuda}", Choice{}, "error: no prebuilt kernel module"},
		{"{when: cuda > 13}", Choice{}, "error: stack.yaml:7:9: no cell"},
		{"{}", Choice{Cell: spec.Axes{spec.CUDAAxis: "13.0"}}, "error: --cell: no cell"},
		{"{}", Choice{Kinds: []string{"runtme"}}, `error: "runtme" is not a kind`},
	} {
		loaded, err := project.Parse(filepath.Join(t.TempDir(), "stack.yaml"), []byte(matrixStack+"images: "+c.images))
		testenv.Must(t, err)
		planned, err := loaded.Plan()
		testenv.Must(t, err)
		wanted, err := Choose(planned, c.choice)
		var tags []string
		for _, w := range wanted {
			tags = append(tags, w.Tag())
		}
		if message, fails := strings.CutPrefix(c.want, "error: "); fails {
			if !diag.IsInput(err) || !strings.Contains(err.Error(), message) {
				t.Errorf("%s %v: got %q, %v; want %q", c.images, c.choice, tags, err, message)
			}
		} else if err != nil || !slices.Equal(tags, strings.Fields(c.want)) {
			t.Errorf("%s %v: got %q, %v; want %s", c.images, c.choice, tags, err, c.want)
		}
	}
}

func TestRepositoryNeedsAHostAndNothingElse(t *testing.T) {
	for text, good := range map[string]bool{
		"registry.example.org/hpc/site": true, "127.0.0.1:5000/site": true, "localhost/site": true,
		"hpc/site": false, "registry.example.org/site:tag": false, "registry.example.org/Site": false,
		"https://registry.example.org/site": false, "ci:secret@registry.example.org/site": false,
	} {
		_, err := Options{Repository: text}.repository(&spec.Stack{})
		if err == nil != good || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
