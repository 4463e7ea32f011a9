package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/stock"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world"
	"gdrstack/pipeline/internal/testkit/world/el"
)

// elStack returns a stack for Rocky 9. The cell has further keys of its block.
func elStack(kernel, cell string, components ...string) string {
	return fmt.Sprintf("format: 1\nname: site\nmatrix: {distro: rocky9, kernel: %s, driver: 580.95.05, %s}\ncomponents:\n  %s\n",
		kernel, cell, strings.Join(components, "\n  "))
}

func planOf(t *testing.T, stack string) *plan.Plan {
	t.Helper()
	file := filepath.Join(t.TempDir(), "stack.yaml")
	testenv.WriteFile(t, file, stack)
	loaded, err := project.Load(file)
	testenv.Must(t, err)
	p, err := loaded.Plan()
	testenv.Must(t, err)
	return p
}

const kernel64k = "5.14.0-570.58.1.el9_6.aarch64+64k"

func TestPrebuiltOFEDIsTakenOnlyWhereItExists(t *testing.T) {
	testenv.NeedFull(t)
	for _, test := range []struct{ kernel, cell, want string }{
		{el.Kernel96, "ofed: doca-3.1.0", "prebuilt"},
		{el.Kernel96, "ofed: doca-3.2.0", "dkms-rpm"},
		{el.Kernel96, "ofed: doca-3.2.2", "dkms-rpm"},
		{kernel64k, "arch: arm64, ofed: doca-3.1.0", "modules-rpm"},
		{kernel64k, "arch: arm64, ofed: doca-3.2.2", "dkms-rpm"},
		{el.Kernel96 + "+rt", "ofed: doca-3.1.0", "modules-rpm"},
	} {
		p := planOf(t, elStack(test.kernel, test.cell, "nvidia-peermem: {}"))
		if got := plan.Providers(p.Stack, p.Catalog, "ofed-kernel", plan.Facts(p.Stack, p.Catalog, p.Cells[0].Axes))[0].Name; got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestANodeThatGetsDKMSAsksForItsOwnKernelsHeaders(t *testing.T) {
	testenv.NeedFull(t)
	const own, matched = "nvidia-open: {}", "kernel-devel-matched-" + el.Kernel96
	for _, test := range []struct {
		kernel, cell string
		components   []string
		want         string
	}{
		{el.Kernel96, "ofed: doca-3.1.0", []string{own, "nvidia-peermem: {}"}, ""},
		{el.Kernel96, "ofed: doca-3.2.2", []string{own, "gdrcopy: 2.5.2"}, ""},
		{el.Kernel96, "ofed: doca-3.2.2", []string{own, "nvidia-peermem: {}"}, matched},
		{el.Kernel96, "ofed: inbox", []string{"gdrcopy: 2.5.2"}, matched},
		{el.Kernel96, "ofed: inbox", []string{"nvidia-open: {options: {prebuilt: false}}"}, matched},
		{kernel64k, "arch: arm64", []string{"gdrcopy: 2.5.2"}, "kernel-64k-devel-matched-5.14.0-570.58.1.el9_6.aarch64"},
	} {
		p := planOf(t, elStack(test.kernel, test.cell, test.components...))
		node := p.Nodes()[0]
		if got := strings.Join(stock.Beside(p, node.Axes, node.Modules), " "); got != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
		if needs := stock.Needs(p, node.Modules); strings.Contains(needs, "the repository epel") != (test.want != "") {
			t.Errorf("%+v: the node needs %s", test, needs)
		}
		if got := stock.Streams(p, node.Modules); !slices.Equal(got, []string{"nvidia-driver:580-open"}) {
			t.Errorf("%+v: the streams are %q", test, got)
		}
	}
}

func TestPrebuiltOFEDsSymbolsBringNoOtherKernel(t *testing.T) {
	testenv.NeedFull(t)
	s, _ := worldSite(t, elStack(el.Kernel95, "ofed: doca-2.9.3", "nvidia-peermem: {options: {dkms: false}}"), el.Publish)
	s.run("lock", "--update", "all")
	locked, err := lock.Read(s.path("stack.lock"))
	testenv.Must(t, err)
	var kernels []string
	for _, pin := range locked.Pins {
		for _, pkg := range pin.Packages {
			if strings.HasPrefix(pin.For, "ofed-kernel-tree ") && strings.HasPrefix(pkg.Name, "kernel") {
				kernels = append(kernels, strings.TrimPrefix(pkg.Version, "0:")+"."+pkg.Arch)
			}
		}
	}
	if !slices.Equal(slices.Compact(kernels), []string{el.Kernel95}) {
		t.Errorf("OFED's tree is built beside the kernels %q", kernels)
	}
}

// NVIDIA's rpm compiles only for the running kernel, and DKMS finds headers only through the kernel's image.
func TestModulesForTheVendorsDriverOnEL(t *testing.T) {
	testenv.NeedFull(t)
	s, w := worldSite(t, elStack(el.Kernel95, "ofed: inbox", "gdrcopy: 2.5.2"), el.Publish)
	const source = "NVIDIA-kernel-module-source-580.95.05"
	world.Source(t, "nvidia-open", "580.95.05").Write(t, s.path(source))
	testenv.Run(t, "tar", "--sort=name", "--mtime=@0", "-caf", s.path(source+".tar.xz"), "-C", s.dir, source)
	w.Serve("https://download.nvidia.com/XFree86/NVIDIA-kernel-module-source/"+source+".tar.xz", s.path(source+".tar.xz"))
	s.run("lock", "--update", "all")
	s.run("build")
	t.Run("verify", func(t *testing.T) {
		s.in(t).run("verify", "--dkms").says("DKMS builds its modules for "+el.Kernel95,
			"ok   modprobe takes the driver's module of that release", "ok   no newer kernel came with it")
	})
	t.Run("a modules image with no find", func(t *testing.T) {
		s.in(t).run("image", "--kind", "modules").neverSays("not found")
	})
}

// DOCA's rpm compiles only for the running kernel, and its dkms would bring the newest one.
func TestPeerMemoryCompilesOverOFEDsDKMSRPM(t *testing.T) {
	testenv.NeedFull(t)
	s, _ := worldSite(t, elStack(el.Kernel96, "ofed: doca-3.2.2", "nvidia-open: {options: {dkms: false}}", "nvidia-peermem: {}"), el.Publish)
	s.run("lock", "--update", "all")
	s.run("build").says("site-node kernel-devel-matched-" + el.Kernel96)
	s.run("verify", "--dkms").says("DKMS builds its modules for "+el.Kernel96, "ok   no newer kernel came with it")
}
