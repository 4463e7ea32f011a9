package e2e

import (
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world/el"
	"gdrstack/pipeline/internal/testkit/world/ubuntu"
)

// saysOnce checks that the command printed each text exactly once.
func (r result) saysOnce(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if n := strings.Count(r.stdout+r.stderr, text); n != 1 {
			r.t.Fatalf("the output has %q %d times:\n%s", text, n, r)
		}
	}
	return r
}

func (r result) neverSays(texts ...string) result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, text) {
			r.t.Fatalf("the output has %q:\n%s", text, r)
		}
	}
	return r
}

const asksAboutPackages = "checking what can be installed"

// faultyStack has a kernel and a driver that no repository has, and a recipe with a fault of each kind.
const faultyStack = `format: 1
name: site
matrix:
  distro: rocky9
  kernel: 5.14.0-570.99.1.el9_6.x86_64
  driver: [580.95.05, 580.65.06]
  cuda: 12.8
  ofed: doca-3.2.2
components:
  nvidia-open: {}
  nvidia-peermem: {}
  gdrcopy: 2.5.2
  ucx: 1.20.1
`

const faultyRecipe = `format: 1
name: monitor
summary: Has a fault of each kind
license: MIT
origins: {name: upstream, url: "https://downloads.example.org/monitor-${version}.tar.gz"}
versions: {1.0: {}}
jobs:
  - kind: library
    tools: [make, absent-compiler]
    script: "true"
    packages: {files: bin/*, depends: [kmod, absent-daemon]}
    checks: {name: it runs, run: "true", tools: absent-tester}
`

func TestLockReportsEveryFaultAtOnce(t *testing.T) {
	s, _ := worldSite(t, faultyStack, el.Publish)
	s.write("specs/components/monitor.yaml", faultyRecipe)
	s.edit("stack.yaml", "specs: specs", "  monitor: 1.0\nspecs: specs")
	r := s.exits(2, "lock").neverSays("choosing packages").saysOnce(
		"stack.yaml:5:11: ", "cannot install kernel-devel-uname-r = 5.14.0-570.99.1", "cannot install kernel-uname-r (= 5.14.0-570.99.1", "under modules.kernels",
		"stack.yaml:6:23: nodes of rocky9/amd64 cannot get driver 580.65.06", "nvidia has on offer 570.195.03, 580.95.05", "change matrix.driver",
		"https://downloads.example.org/monitor-1.0.tar.gz: HTTP 404", "as components.monitor.source",
		"builds on rocky9/amd64 cannot install absent-compiler", "nodes of rocky9/amd64 cannot install absent-daemon", "change components.monitor")
	if faults := regexp.MustCompile(`(?m)^stack.yaml:\d+:\d+: `).FindAllString(r.stderr, -1); len(faults) != 4 {
		t.Errorf("it reports at %q, want the kernel, the driver and twice the component", faults)
	}
	if _, err := os.Stat(s.path("stack.lock")); err == nil {
		t.Error("it wrote a lock")
	}
	t.Run("build says so first, and builds the rest", func(t *testing.T) {
		testenv.NeedFull(t)
		built := s.in(t).exits(1, "build")
		built.stdout = ""
		built.stderr, _, _ = strings.Cut(built.stderr, "the jobs that need none of that go on")
		// The kernel is the builds' fault if they were asked, and else the nodes' warning. What the cache has pinned decides that.
		built.neverSays(": script").saysOnce("stack.yaml:5:11: ", "change matrix.kernel", "cannot get driver 580.65.06", "HTTP 404")
		if done := append(withStatus(s.report(), report.Built), withStatus(s.report(), report.Cached)...); !slices.ContainsFunc(done, func(id string) bool { return strings.HasPrefix(id, "ucx") }) {
			t.Errorf("it built only %q", done)
		}
	})
}

const driverStack = `format: 1
name: site
matrix: {distro: ubuntu24.04, kernel: ` + ubuntu.Kernel + `, driver: [580.178.04, 580.95.05]}
components:
  nvidia-open: {options: {dkms: false}}
`

func TestNodesGetADriverThatTheirDistroHasDroppedFromItsVendor(t *testing.T) {
	testenv.NeedFull(t)
	s, w := worldSite(t, driverStack, ubuntu.Publish)
	s.edit("stack.yaml", "components:", "providers: {node-driver: distro}\ncomponents:")
	s.exits(2, "lock").saysOnce("cannot get driver 580.95.05", "distro has on offer", "providers.node-driver (stack.yaml:4:26)")

	s.edit("stack.yaml", "providers: {node-driver: distro}\n", "")
	s.run("lock").says("get driver 580.95.05 from node-driver: nvidia", asksAboutPackages).neverSays("get driver 580.178.04 from", "warning")
	locked := s.read("stack.lock")
	if got := regexp.MustCompile(`input: node-driver\s+for: (.*)\s+request: .*\s+provider: (.*)`).FindAllStringSubmatch(locked, -1); len(got) != 1 ||
		!slices.Equal(got[0][1:], []string{"580.95.05 ubuntu24.04/amd64", "nvidia"}) {
		t.Errorf("the lock's drivers are %q", got)
	}

	// With nothing changed, another machine asks nobody.
	s.cache, s.engine = t.TempDir(), "unix://"+s.path("no-engine")
	asked := len(w.Requests())
	s.run("lock").says("up to date").neverSays("warning")
	if more := w.Requests()[asked:]; len(more) > 0 {
		t.Errorf("it asked for %q", more)
	}
}

const ofedStack = `format: 1
name: site
matrix: {distro: rocky9, kernel: ` + el.Kernel95 + `, driver: 580.95.05, ofed: doca-2.9.3}
providers: {ofed-kernel: [modules-rpm, prebuilt], node-driver: runfile}
components:
  nvidia-peermem: {options: {dkms: false}}
`

func TestTheNextProviderIsTakenOnlyForAMissingPackage(t *testing.T) {
	const repo = "https://linux.mellanox.com/public/repo/doca/2.9.3/rhel9.5/x86_64"
	s, w := worldSite(t, ofedStack, el.Publish)
	s.run("lock", "--update", "ofed-kernel").saysOnce("modules-rpm lacks it", "No match for argument: mlnx-ofa_kernel-modules", "trying prebuilt")
	locked := s.read("stack.lock")
	if !strings.Contains(locked, "provider: prebuilt") || !strings.Contains(locked, "- kmod-mlnx-ofa_kernel ") {
		t.Errorf("the lock does not have the second provider and its package:\n%s", locked)
	}
	t.Run("a server that is down", func(t *testing.T) {
		testenv.NeedFull(t)
		w.Handle(repo, http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { out.WriteHeader(http.StatusServiceUnavailable) }))
		s.in(t).exits(1, "lock", "--update", "ofed-kernel").says(repo + "/repodata/repomd.xml: HTTP 503").neverSays("trying prebuilt")
	})
	if s.read("stack.lock") != locked {
		t.Error("the lock changed")
	}
}

const vaultStack = `format: 1
name: site
matrix: {distro: rocky9, kernel: ` + el.SupersededKernel + `, driver: 580.95.05}
components:
  nvidia-open: {options: {dkms: false}}
`

func TestAKernelThatHasLeftTheIndexComesFromTheVaultByAddress(t *testing.T) {
	testenv.NeedFull(t)
	const (
		dir  = "https://dl.rockylinux.org/vault/rocky/9.5/AppStream/x86_64/os/Packages/k/"
		file = "kernel-devel-" + el.SupersededKernel + ".rpm"
	)
	s, w := worldSite(t, vaultStack, el.Publish)
	s.run("lock", "--update", "packages").neverSays("warning")
	if locked := s.read("stack.lock"); !strings.Contains(locked, "- kernel-devel 0:5.14.0-503.38.1.el9_5 ") || strings.Contains(locked, "- kernel-core ") {
		t.Errorf("the lock should have those headers, and no kernel:\n%s", locked)
	}
	headers := s.download(dir + file)

	t.Run("a machine with only the lock", func(t *testing.T) {
		other := s.in(t)
		other.cache = t.TempDir()
		other.run("cache", "export", other.path("inputs"))
	})
	t.Run("a file that is not signed", func(t *testing.T) {
		testenv.Need(t, "rpmsign")
		testenv.Run(t, "rpmsign", "--delsign", headers)
		w.Serve(dir+file, headers)
		s.in(t).exits(1, "lock", "--update", "kernel").says("a signature or a checksum is wrong", "is not signed")
	})
}

// download saves a file of the site's world, and returns its path.
func (s *site) download(address string) string {
	s.t.Helper()
	testenv.Need(s.t, "curl")
	file := s.path("download.rpm")
	testenv.Run(s.t, "env", slices.Concat(s.env, []string{"sh", "-c", `curl -fsS --cacert "$GDRSTACK_CA_FILE" -o "$0" "$1"`, file, address})...)
	return file
}
