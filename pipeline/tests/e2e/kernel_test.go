package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/verify"
	"gdrstack/pipeline/internal/verify/boot"
)

// The real nvidia-peermem and nv-p2p.h, over stand-ins for all else.
const kernelStack = `format: 1
name: site
matrix: {distro: debian12, kernel: latest, driver: 535.261.03, ofed: mlnx-24.10}
specs: specs
providers: {root: bootstrap, source: debian, node-driver: runfile}
modules:
  aliases: true
  secure_boot: {key: modules.key, certificate: modules.der}
components:
  nvidia-open: {source: {path: nvidia-open}}
  nvidia-peermem: {source: debian}
  nvidia-peer-memory: {version: 1.3, source: {path: nv_peer_memory}}
  gdrcopy: {version: 2.5.2, source: {path: gdrcopy}}
`

const standInOFED = `format: 1
input: rdma
providers:
  - name: mlnx
    when: ofed_kind == mlnx
    repos: {name: ofed, url: "%[1]s/apt", suite: debian12, components: main, keys: "%[1]s/signing.pub"}
`

func kernelSite(t *testing.T) *site {
	t.Helper()
	testenv.Need(t, "dpkg-deb", "openssl", "tar")
	s := newSite(t, kernelStack)
	s.env = append(s.env, "GDRSTACK_NO_KVM=1")
	for _, name := range []string{"nvidia-open", "nv_peer_memory", "gdrcopy"} {
		s.copyIn("standins/"+name, name)
	}
	s.write("gdrcopy/release", "2.5.2\n")
	s.write("nvidia-open/kernel-open/nvidia/nv-p2p.h", realP2PHeader(t))
	s.newModuleKey("modules")
	s.serveStandInOFED()
	return s
}

func (s *site) serveStandInOFED() {
	s.t.Helper()
	s.copyIn("standins/ofed", "ofed")
	// A package of fixed bytes lets the engine keep the layer that builds it.
	testenv.Run(s.t, "chmod", "-R", "go-w", s.path("ofed"))
	testenv.Run(s.t, "env", "SOURCE_DATE_EPOCH=1704067200", "dpkg-deb", "--root-owner-group", "--build", s.path("ofed"), s.path("ofed.deb"))
	s.run("repo", "add", "--repo", "vendor", "--distro", "debian12", "ofed.deb")
	s.write("specs/providers/rdma.yaml", fmt.Sprintf(standInOFED, fixture.Files(s.t, s.path("vendor"))))
}

// realP2PHeader takes nv-p2p.h from the driver's source, which a lock brings into the cache.
func realP2PHeader(t testing.TB) string {
	t.Helper()
	header, err := os.ReadFile(testenv.Cached(t, "nv-p2p.h", func(path string) {
		const sum = "14f64f53694d4a580ea68a561db02c2a8847790087a86f50fd2f40eac3eebb8f"
		s := newSite(t, "format: 1\nname: site\nmatrix: {distro: debian12, kernel: latest, driver: 535.261.03}\n"+
			"providers: {root: bootstrap, source: debian}\ncomponents: {nvidia-open: {}}\n")
		s.run("lock")
		cache, err := cache.Open(s.cache)
		testenv.Must(t, err)
		defer cache.Close()
		source, err := cache.Blob(sum)
		testenv.Must(t, err)
		testenv.WriteFile(t, path, testenv.Run(t, "tar", "-xJOf", source, "--wildcards", "*/kernel-open/nvidia/nv-p2p.h"))
	}))
	testenv.Must(t, err)
	return string(header)
}

func jobOf(t testing.TB, r *report.Report, component, kind string) report.Job {
	t.Helper()
	i := slices.IndexFunc(r.Jobs, func(job report.Job) bool { return job.Component == component && job.Kind == kind })
	if i < 0 {
		t.Fatalf("the report has no %s job of %s", kind, component)
	}
	return r.Jobs[i]
}

func TestKernelModulesBuildOverStandIns(t *testing.T) {
	s := kernelSite(t)
	r := s.build()
	peermem := jobOf(t, r, "nvidia-peermem", "module")
	kernel := peermem.Axes["kernel"]
	for _, want := range []string{"imports ib_register_peer_memory_client", "the right CRC", "signed by CN=site modules"} {
		if !strings.Contains(strings.Join(peermem.Checks, "\n"), want) {
			t.Errorf("no check says %q: %q", want, peermem.Checks)
		}
	}
	for _, component := range []string{"nvidia-peermem", "nvidia-peer-memory"} {
		control := debShows(t, s.debPath(r, "site-"+component+"-module", kernel), "--field", "linux-image-"+kernel,
			"site-nvidia-open-module-535.261.03-k"+kernel, "mlnx-ofed-kernel-dkms (= 24.10.OFED.24.10.3.2.5.1-1)", "Conflicts: site-peer-memory-for-"+kernel)
		if strings.Contains(control, "gcc") {
			t.Errorf("a prebuilt module needs a compiler:\n%s", control)
		}
	}
	if files := debShows(t, s.debPath(r, "site-gdrcopy-module", kernel), "--contents", "/gdrdrv.ko", "secure-boot.der"); strings.Contains(files, "dummy") {
		t.Errorf("nv-p2p-dummy is shipped:\n%s", files)
	}

	t.Run("the units that admins enable", func(t *testing.T) {
		testenv.Need(t, "systemctl")
		root := t.TempDir()
		for _, pkg := range r.Metas {
			if pkg.Role == report.Alias {
				testenv.Must(t, pkgfmt.Extract(s.path("out", pkg.Path), root))
			}
		}
		testenv.Run(t, "systemctl", "--root", root, "enable", "nv_peer_mem", "gdrcopy", "gdrdrv")
		if links, _ := filepath.Glob(root + "/etc/systemd/system/multi-user.target.wants/*"); len(links) != 3 {
			t.Errorf("enabled %q", links)
		}
	})

	t.Run("an alias does not move to another driver unasked", func(t *testing.T) {
		s, stack := s.in(t), s.read("stack.yaml")
		s.edit("stack.yaml", "  nvidia-peermem: {source: debian}\n", "")
		s.edit("stack.yaml", "  nvidia-peer-memory: {version: 1.3, source: {path: nv_peer_memory}}\n", "")
		s.edit("stack.yaml", "{source: {path: nvidia-open}}", "{source: {path: nvidia-open}, options: {dkms: false}}")
		s.run("lock")
		s.edit("stack.yaml", "535.261.03", "550.163.01")
		s.exits(2, "lock").says("nodes that installed gdrcopy-kmod have driver 535.261.03 open", "lock --update aliases")
		s.run("lock", "--update", "aliases").says("now has 550.163.01 open")
		s.write("stack.yaml", stack)
		testenv.Must(t, os.Remove(s.path("stack.lock")))
	})

	t.Run("a source of another release", func(t *testing.T) {
		s := s.in(t)
		s.edit("gdrcopy/src/gdrdrv/gdrdrv.c", `MODULE_VERSION("2.5")`, `MODULE_VERSION("2.4")`)
		s.exits(1, "build", "--only", "gdrcopy").says(`its version is "2.4", not 2.5`)
	})

	t.Run("a key that is not the certificate's", func(t *testing.T) {
		testenv.Run(t, "openssl", "genrsa", "-out", s.path("modules.key"), "2048")
		s.in(t).exits(2, "build").says("stack.yaml:8:22", "does not belong to the certificate")
	})
}

func TestPeerMemoryNeedsOFED(t *testing.T) {
	s := kernelSite(t)
	s.edit("stack.yaml", ", ofed: mlnx-24.10", "")
	s.exits(2, "plan").says("nvidia-peermem", "nvidia-peer-memory", "refused everywhere")

	s.edit("stack.yaml", "components:", "waive: peer-memory-inbox\ncomponents:")
	s.exits(1, "build", "--only", "nvidia-peermem").says("does not import ib_register_peer_memory_client")
}

// verdicts runs verify --boot, which must pass, and returns each module's verdicts.
func (s *site) verdicts(args ...string) (verdicts map[string][]boot.Verdict, all string) {
	s.t.Helper()
	testenv.Must(s.t, boot.Check(runtime.GOARCH))
	all = s.run(append([]string{"verify", "--boot", "--json"}, args...)...).stdout
	var outcome struct{ Results []verify.Result }
	testenv.Must(s.t, json.Unmarshal([]byte(all), &outcome))
	verdicts = map[string][]boot.Verdict{}
	for _, result := range outcome.Results {
		if _, module, _ := strings.Cut(result.Check, ", "); result.Verdict != "" {
			verdicts[module] = append(verdicts[module], result.Verdict)
		}
	}
	return verdicts, all
}

func wantVerdicts(t *testing.T, verdicts map[string][]boot.Verdict, want boot.Verdict, times int, modules ...string) {
	t.Helper()
	for _, module := range modules {
		if !slices.Equal(verdicts[module], slices.Repeat([]boot.Verdict{want}, times)) {
			t.Errorf("%s: %q; want %q, %d times", module, verdicts[module], want, times)
		}
	}
}

func TestKernelModulesLoadOverStandIns(t *testing.T) {
	testenv.NeedFull(t)
	s := kernelSite(t)
	s.edit("stack.yaml", "specs: specs", "specs: specs\nformats: [deb, rpm]")
	s.build()
	// Each peer-memory module is booted with gdrdrv beside it.
	verdicts, all := s.verdicts()
	wantVerdicts(t, verdicts, boot.Loaded, 1, "nv_peer_mem", "nvidia_peermem")
	wantVerdicts(t, verdicts, boot.Loaded, 2, "gdrdrv")
	for _, want := range []string{"made /dev/gdrdrv", "they were enforced", "nvidia_peer_memory", "gdrcopy-kmod", "gdrcopy-devel", "gdrdrv-dkms"} {
		if !strings.Contains(all, want) {
			t.Errorf("verify never says %q", want)
		}
	}
}

// nvidia-peermem stays out: its real source gives DKMS the real driver's CRCs, which the stand-in driver lacks.
func TestWithNothingPrebuiltDKMSServesAndIsBooted(t *testing.T) {
	testenv.NeedFull(t)
	s := kernelSite(t)
	s.edit("stack.yaml", "{path: gdrcopy}", "{path: gdrcopy}, options: {prebuilt: false}")
	s.edit("stack.yaml", "{path: nv_peer_memory}", "{path: nv_peer_memory}, options: {prebuilt: false}")
	s.edit("stack.yaml", "  nvidia-peermem: {source: debian}\n", "")
	debShows(t, s.debPath(s.build(), "site-stack-", ""), "--field", "site-gdrcopy-dkms-", "site-nvidia-open-module-")
	verdicts, _ := s.verdicts()
	wantVerdicts(t, verdicts, boot.Loaded, 1, "gdrdrv", "nv_peer_mem")
}

// Without nvidia-open, the symbols come from the real driver of each flavour.
func TestKernelModulesForASitesOwnDriver(t *testing.T) {
	testenv.NeedFull(t)
	if runtime.GOARCH != "amd64" {
		t.Skip("the proprietary driver's checksum is known only for amd64")
	}
	s := kernelSite(t)
	s.edit("stack.yaml", "  nvidia-open: {source: {path: nvidia-open}}\n", "")
	s.edit("stack.yaml", "  nvidia-peer-memory: {version: 1.3, source: {path: nv_peer_memory}}\n", "")
	s.edit("stack.yaml", "ofed:", "flavor: [open, proprietary], ofed:")
	s.build()
	if offered, _ := filepath.Glob(s.path("out/repo/sources/*nvidia-kernel-dkms*")); len(offered) > 0 {
		t.Errorf("the proprietary driver is published as %q", offered)
	}
	verdicts, _ := s.verdicts()
	wantVerdicts(t, verdicts, boot.NotLoaded, 2, "gdrdrv", "nvidia_peermem")

	s.edit("gdrcopy/src/gdrdrv/gdrdrv.c", "\tmajor = register", "\tmsleep_interruptible(ktime_get() & 1);\n\tmajor = register")
	s.edit("gdrcopy/src/gdrdrv/gdrdrv.c", "#include <linux/fs.h>", "#include <linux/delay.h>\n#include <linux/fs.h>")
	s.exits(1, "build", "--only", "gdrcopy").says("mixes the GPL-only ktime_get with a proprietary module's nvidia_p2p_get_pages", "1 failed")
}

// The headers here are another kernel's under a name that no repository has.
func TestKernelHeadersByAddress(t *testing.T) {
	testenv.NeedFull(t)
	s := kernelSite(t)
	real := jobOf(t, s.build("--only", "nvidia-open"), "nvidia-open", "module").Axes["kernel"]
	gone := "6.1.0-1-" + runtime.GOARCH
	s.write("headers/DEBIAN/control", fmt.Sprintf("Package: linux-headers-%s\nVersion: 1\nArchitecture: all\n"+
		"Maintainer: HPC team <hpc@example.org>\nDescription: Stand-in\nDepends: linux-headers-%s\n", gone, real))
	s.write("headers/DEBIAN/postinst", fmt.Sprintf("#!/bin/sh\nln -s %s /lib/modules/%s\n", real, gone))
	testenv.Must(t, os.Chmod(s.path("headers/DEBIAN/postinst"), 0o755))
	testenv.Run(t, "dpkg-deb", "--root-owner-group", "--build", s.path("headers"), s.path("vendor/headers.deb"))
	sum := strings.Fields(testenv.Run(t, "sha256sum", s.path("vendor/headers.deb")))[0]

	s.edit("stack.yaml", "kernel: latest", "kernel: "+gone)
	s.exits(1, "build", "--only", "nvidia-open").says("linux-headers-" + gone)
	s.edit("stack.yaml", "  aliases: true", fmt.Sprintf("  kernels: {%s: {packages: {url: %q, sha256: %s}}}", gone, fixture.Files(t, s.path("vendor"))+"/headers.deb", sum))
	s.exits(1, "build", "--only", "nvidia-open").says(fmt.Sprintf("built for kernel %s on %s, not %s", real, runtime.GOARCH, gone))
}

func TestRealDriverLoadsInEachKernel(t *testing.T) {
	for _, c := range []struct {
		distro, driver, kernels string
		boots                   int
	}{
		// The older kernel serves for as long as Debian's archive has it.
		{"debian12", "535.261.03", "[latest, 6.1.0-50-amd64]", 2},
		{"debian13", "550.163.01", "latest", 1},
	} {
		t.Run(c.distro, func(t *testing.T) {
			testenv.NeedFull(t)
			s := newSite(t, fmt.Sprintf("format: 1\nname: demo\nmatrix: {distro: %s, kernel: %s, driver: %s}\n"+
				"providers: {root: bootstrap, source: debian}\ncomponents: {nvidia-open: {}}\n", c.distro, c.kernels, c.driver))
			s.build()
			verdicts, _ := s.verdicts()
			wantVerdicts(t, verdicts, boot.Loaded, c.boots, "nvidia", "nvidia_uvm", "nvidia_modeset", "nvidia_drm")
		})
	}
}
