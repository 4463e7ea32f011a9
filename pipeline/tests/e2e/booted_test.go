package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/verify"
	"gdrstack/pipeline/internal/verify/boot"
)

// olderKernel serves for as long as Debian's archive has it.
const olderKernel = "6.1.0-50-amd64"

// standInNode is a site whose node has the stack's own driver, made of stand-ins.
func standInNode(t *testing.T) *site {
	t.Helper()
	testenv.Need(t, "openssl")
	s := newSite(t, `format: 1
name: site
matrix: {distro: debian12, kernel: latest, driver: 550.163.01}
specs: specs
providers: {root: bootstrap}
modules:
  options: {nvidia: [NVreg_EnableStreamMemOPs=1, "NVreg_RegistryDwords=PeerMappingOverride=1;"]}
  secure_boot: {key: modules.key, certificate: modules.der}
components:
  nvidia-open: {source: {path: open}, options: {dkms: false}}
  nvidia-driver: {source: {path: driver}}
`)
	s.standInModules("open", "550.163.01")
	s.standInDriver("driver", "550.163.01")
	s.copyRecipe("nvidia-driver")
	s.newModuleKey("modules")
	return s
}

func (s *site) newModuleKey(name string) {
	testenv.Run(s.t, "openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=site "+name,
		"-keyout", s.path(name+".key"), "-outform", "DER", "-out", s.path(name+".der"))
}

// copyRecipe gives the site its own copy of a recipe, in which a test can plant a fault.
func (s *site) copyRecipe(name string) string {
	s.t.Helper()
	file := "specs/components/" + name + ".yaml"
	s.write(file, readFile(s.t, repoPath(s.t, file)))
	return file
}

// verified holds verify's results.
type verified struct {
	t       testing.TB
	Results []verify.Result
}

// verifies runs verify under emulation. It must end with that exit code.
func (s *site) verifies(code int, args ...string) verified {
	s.t.Helper()
	testenv.Must(s.t, boot.Check(runtime.GOARCH))
	s.env = append(s.env, "GDRSTACK_NO_KVM=1")
	v := verified{t: s.t}
	testenv.Must(s.t, json.Unmarshal([]byte(s.exits(code, append([]string{"verify", "--json"}, args...)...).stdout), &v))
	return v
}

// has finds a guest's result, written as "ok|skip|FAIL check: detail", that matches each regular expression.
func (v verified) has(patterns ...string) verified {
	v.t.Helper()
	var lines []string
	for _, r := range v.Results {
		mark := "ok"
		if !r.Passed {
			mark = "FAIL"
		} else if r.Skipped {
			mark = "skip"
		}
		if r.Console != "" {
			lines = append(lines, fmt.Sprintf("%s %s: %s %s", mark, r.Check, r.Detail, strings.Join(r.Output, " | ")))
		}
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(lines, regexp.MustCompile("^"+pattern).MatchString) {
			v.t.Errorf("no result matches %q:\n%s", pattern, strings.Join(lines, "\n"))
		}
	}
	return v
}

const handshake = "nvidia-smi passes the version handshake"

// CI boots the same node from its image.
func TestANodeOfStandInsBoots(t *testing.T) {
	testenv.NeedFull(t)
	s := standInNode(t)
	s.build()
	s.wantStandInsBooted(s.verifies(0, "--node"))
}

func TestGdrcopysCheckPassesBesideItsLoadedModule(t *testing.T) {
	testenv.NeedFull(t)
	s := standInNode(t)
	s.copyIn("standins/gdrcopy", "gdrcopy")
	s.write("gdrcopy/release", "2.5.2\n")
	s.write("stack.yaml", s.read("stack.yaml")+"  gdrcopy: {version: 2.5.2, source: {path: gdrcopy}, options: {dkms: false}}\n")
	s.build()
	s.verifies(0, "--node").has("ok at boot, gdrdrv: loaded", "ok a program links, and opens the device")
}

// wantStandInsBooted checks the results for the guest of a standInNode.
func (s *site) wantStandInsBooted(v verified) {
	t := s.t
	t.Helper()
	v.has("ok module signatures: they were enforced", "ok no unit failed", "ok at boot, nvidia: loaded",
		"ok at boot, nvidia_uvm: loaded", "ok an ordinary user gets the device nodes", "ok "+handshake,
		"ok the option NVreg_EnableStreamMemOPs=1 ", "ok the option NVreg_RegistryDwords=", "ok doctor finds nothing", "ok the kernel logged nothing")
	if console := s.read("out/" + v.Results[len(v.Results)-1].Console); !strings.Contains(console, "Reached target") {
		t.Errorf("the console lacks systemd's start:\n%s", console)
	}
	for _, pkg := range s.report().Packages() {
		if files := debShows(t, s.path("out", pkg.Path), "--contents"); strings.Contains(files, "fake_device") {
			t.Errorf("%s ships a guest's helper", pkg.Name)
		}
	}
}

const (
	driverRecipe = "specs/components/nvidia-driver.yaml"
	unitsKey     = "      units:\n"
)

// plantUnit gives the driver package a unit that runs a command at boot.
func (s *site) plantUnit(command string) {
	s.edit(driverRecipe, unitsKey, unitsKey+fmt.Sprintf("        - {name: planted, text: %q}\n", "[Service]\nType=oneshot\nExecStart="+command+"\n"))
}

// Each fault has a check of its own, so one boot shows them all.
func TestPlantedFaultsFailTheBootedNode(t *testing.T) {
	testenv.NeedFull(t)
	s := standInNode(t)
	// The library has the right name, so only the handshake can tell.
	s.standInDriver("other", "550.54.15")
	s.write("driver/lib/libnvidia-ml.so.550.163.01", s.read("other/lib/libnvidia-ml.so.550.54.15"))
	s.write("driver/sbin/nvidia-smi", s.read("other/sbin/nvidia-smi")+"550.163.01")
	s.edit(driverRecipe, `to: "/lib/firmware/nvidia/${version}"`, "to: /lib/firmware/nvidia")
	s.plantUnit("/bin/false")
	// modprobe reads this file after the stack's own.
	s.edit(driverRecipe, "    license_files:", `      - echo options nvidia NVreg_EnableStreamMemOPs=0 >"$destdir$prefix/lib/zz.conf"`+"\n    license_files:")
	s.edit(driverRecipe, "      links:\n", "      links:\n        - {files: lib/zz.conf, to: /etc/modprobe.d}\n")
	s.build()
	s.verifies(1, "--node").has("FAIL "+handshake+".*version mismatch", "FAIL the kernel logged nothing unexpected.*API mismatch",
		"FAIL the firmware is of that release", "FAIL doctor finds nothing.*firmware", "FAIL no unit failed.*planted.service failed",
		`FAIL the option NVreg_EnableStreamMemOPs=1 .*its value is "0"`, "ok the option NVreg_RegistryDwords=", "ok at boot, nvidia: loaded")
	s.exits(2, "repo", "publish", s.path("published")).says("verify")
}

func TestAKernelWithoutItsModulesFailsTheBootedNode(t *testing.T) {
	testenv.NeedFull(t)
	s := standInNode(t)
	latest := jobOf(t, s.build(), "nvidia-open", "module").Axes["kernel"]
	s.edit("stack.yaml", "kernel: latest", "kernel: "+olderKernel)
	s.edit(driverRecipe, "        setuid:", "        depends: linux-image-"+latest+"\n        setuid:")
	s.build()
	s.verifies(1, "--node").has("FAIL it runs the kernel.*" + latest)
}

func TestAGuestThatPanicsShowsItsLastLines(t *testing.T) {
	testenv.NeedFull(t)
	s := standInNode(t)
	s.plantUnit("/bin/sh -c 'echo c >/proc/sysrq-trigger'")
	s.build()
	s.verifies(1, "--node").has("FAIL the guest keeps running: the guest crashed.*Kernel panic")
}

func TestTheRealNodeBootsAndCrossesRDMA(t *testing.T) {
	s := realSite(t, "specs/stacks/reference.yaml")
	s.build()
	s.verifies(0, "--node", "--cluster").has("ok at boot, nvidia: loaded", "ok at boot, nvidia_uvm: loaded", "ok at boot, nvidia_fs: loaded",
		"ok "+handshake, "ok a Fortran program runs on 2 ranks", "ok perftest writes", "ok MPI .* mpirun: the adapters sent", "ok MPI .* srun .*: the adapters sent")
}

// These are the steps of the README's first screen. The recipes' checks must also pass beside a loaded driver.
func TestTheStackFromInitBootsAsANode(t *testing.T) {
	s := realSite(t, "specs/stacks/quickstart.yaml")
	testenv.Must(t, os.Remove(s.path("stack.yaml")))
	s.run("init")
	stack := regexp.MustCompile(`# (kernel|driver|nvidia-open|nvidia-driver):`).ReplaceAllString(s.read("stack.yaml"), "$1:")
	s.write("stack.yaml", regexp.MustCompile(`(?m)^  driver: \S+`).ReplaceAllString(stack, "  driver: 550.163.01"))
	s.run("lock")
	s.build("--locked")
	s.verifies(0, "--node").has("ok at boot, nvidia: loaded", "ok with no GPU, every test starts")
	s.run("repo", "publish", "./public")
}

// Each of these libraries starts CUDA, which fails in another way on a driver with no GPU than with no driver.
func TestTheMPIStacksChecksPassOnABootedNode(t *testing.T) {
	s := realSite(t, "testdata/stacks/mpi.yaml")
	s.edit("stack.yaml", "cuda: 12.2", "kernel: latest, driver: 550.163.01, cuda: 12.2")
	s.edit("stack.yaml", "components:\n", "components:\n  nvidia-open: {}\n  nvidia-driver: {}\n")
	s.build()
	v := s.verifies(0, "--node").has("ok at boot, nvidia: loaded", "skip it runs over our libfabric.*no network but loopback",
		"ok UCC runs the collectives", "ok with no GPU, every test starts")
	if !slices.ContainsFunc(v.Results, func(r verify.Result) bool { return strings.Contains(r.Check, "over our libfabric") && !r.Skipped }) {
		t.Error("no container ran MPI over libfabric either")
	}
}

func TestAUCXThatFallsBackToTCPFailsTheCluster(t *testing.T) {
	s := realSite(t, "specs/stacks/reference.yaml")
	s.edit("stack.yaml", "components:", "specs: specs\ncomponents:")
	s.edit(s.copyRecipe("ucx"), "UCX_WARN_UNUSED_ENV_VARS=n]", `UCX_WARN_UNUSED_ENV_VARS=n, "UCX_TLS=tcp,sm,self", UCX_NET_DEVICES=all]`)
	s.build()
	s.verifies(1, "--cluster").has("ok perftest writes", "FAIL MPI .* mpirun: its data did not go over RDMA.*right: rank 1",
		"FAIL MPI .* srun .*: its data did not go over RDMA")
}

func TestRealUpgradesAreRehearsed(t *testing.T) {
	both := []string{"ok before the reboot: " + handshake, "ok before the reboot: the node has this build's packages", "ok after the reboot: " + handshake}
	t.Run("kernel", func(t *testing.T) {
		old, s := realSite(t, "specs/stacks/reference.yaml"), realSite(t, "specs/stacks/reference.yaml")
		old.edit("stack.yaml", "kernel: latest", "kernel: "+olderKernel)
		old.build()
		s.build()
		s.verifies(0, "--upgrade-from", old.path("out/repo")).has(both...).has("ok before the reboot: apt upgrade takes", "ok on the previous kernel: "+handshake)
	})
	t.Run("driver", func(t *testing.T) {
		old, s := realSite(t, "testdata/stacks/repacked-driver.yaml"), realSite(t, "specs/stacks/reference.yaml")
		old.build()
		s.build()
		s.verifies(0, "--upgrade-from", old.path("out/repo")).has(both...).has("ok before the reboot: apt-get install demo-node takes demo-node from 535.261.03")
	})
}

// realDriverOverOFED has the real driver and the real nvidia-peermem, over the stand-in OFED.
func realDriverOverOFED(t *testing.T, options string) *site {
	t.Helper()
	testenv.NeedFull(t)
	s := newSite(t, fmt.Sprintf(`format: 1
name: demo
matrix: {distro: debian12, kernel: latest, driver: 550.163.01, ofed: mlnx-24.10}
specs: specs
providers: {root: bootstrap, source: debian}
components:
  nvidia-open: {options: %[1]s}
  nvidia-peermem: {options: %[1]s}
  nvidia-driver: {}
`, options))
	s.serveStandInOFED()
	s.build()
	return s
}

func TestTheRealPeerMemoryLoadsOnTheRealDriver(t *testing.T) {
	realDriverOverOFED(t, "{dkms: false}").verifies(0, "--boot", "--node", "--cluster").has("ok boot .*, nvidia_peermem: loaded",
		"ok at boot, nvidia_peermem: loaded", "ok "+handshake, "skip two nodes talk over RDMA: the OFED has no Soft-RoCE")
}

func TestTheRealDriverCompilesUnderDKMSAndLoads(t *testing.T) {
	realDriverOverOFED(t, "{prebuilt: false}").verifies(0, "--node").has("ok at boot, nvidia: loaded", "ok at boot, nvidia_peermem: loaded", "ok "+handshake)
}

func TestANodeOnTheDistrosDriverBoots(t *testing.T) {
	s := realSite(t, "testdata/stacks/distro-driver.yaml")
	s.build()
	s.verifies(0, "--node").has("ok no unit failed", "ok at boot, nvidia: loaded", "ok "+handshake)
}
