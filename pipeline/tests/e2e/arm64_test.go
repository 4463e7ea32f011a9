package e2e

import (
	"runtime"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/verify/boot"
)

const slowNotice = "arm64 steps run under emulation, which is slow"

// needArm64 skips a test that builds for arm64 where that cannot be done.
func needArm64(t *testing.T) {
	t.Helper()
	testenv.NeedFull(t)
	if runtime.GOARCH != "arm64" {
		testenv.Need(t, "qemu-aarch64-static")
	}
}

func TestArm64FixtureBuildsAndVerifies(t *testing.T) {
	needArm64(t)
	s := fixtureSite(t)
	s.edit("stack.yaml", "{distro: debian12}", "{distro: debian12, arch: arm64}")
	built := s.run("build")
	if told := strings.Count(built.stderr, slowNotice); told != 1 && runtime.GOARCH != "arm64" {
		t.Errorf("it says %d times that emulation is slow:\n%s", told, built)
	}
	debShows(t, s.debPath(s.report(), "tiny-greeter", "libgreet1.0"), "--field", "Architecture: arm64")
	s.run("verify").says("it greets, after env.sh")
}

// The sources are stand-ins. The compiler, kbuild and the kernel are Debian's.
func TestArm64ModuleLoadsInAGuest(t *testing.T) {
	needArm64(t)
	testenv.Need(t, "qemu-system-aarch64")
	s := newSite(t, `format: 1
name: site
matrix: {distro: debian12, arch: arm64, kernel: latest, driver: 535.261.03}
providers: {root: bootstrap, source: debian, node-driver: runfile}
components:
  nvidia-open: {source: {path: nvidia-open}, options: {dkms: false}}
  gdrcopy: {version: 2.5.2, source: {path: gdrcopy}, options: {dkms: false}}
`)
	s.copyIn("standins/nvidia-open", "nvidia-open")
	s.copyIn("standins/gdrcopy", "gdrcopy")
	s.write("gdrcopy/release", "2.5.2\n")
	s.write("nvidia-open/kernel-open/nvidia/nv-p2p.h", realP2PHeader(t))
	if kernel := jobOf(t, s.build(), "gdrcopy", "module").Axes["kernel"]; !strings.HasSuffix(kernel, "-arm64") {
		t.Fatalf("the module is for kernel %s", kernel)
	}
	verdicts, all := s.verdicts()
	wantVerdicts(t, verdicts, boot.Loaded, 1, "nvidia", "gdrdrv")
	if !strings.Contains(all, "made /dev/gdrdrv") {
		t.Errorf("gdrdrv made no device:\n%s", all)
	}
}

func TestArm64UCXVerifies(t *testing.T) {
	needArm64(t)
	s := newSite(t, `format: 1
name: demo
matrix: {distro: debian12, arch: arm64}
providers: {root: bootstrap, source: debian}
components:
  ucx: 1.13.1
`)
	debShows(t, s.debPath(s.build(), "demo-ucx-1.13.1", "-ib"), "--field", "Architecture: arm64")
	s.run("verify").says("transports open with no driver", "a program links through pkg-config")
}
