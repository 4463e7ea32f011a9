// Package upgradetest gives tests a node to install and upgrade with real apt or
// dnf. Its distro is made of stand-ins, and its stack of the product's own packages.
package upgradetest

import (
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// Driver releases. A distro starts with OldDriver.
const (
	OldDriver   = "550.144.03"
	NewDriver   = "550.163.01"
	OtherBranch = "535.261.03"
)

// A Distro is a package manager, and an archive of stand-ins in the shape of a real one.
type Distro struct {
	Name, Manager string
	// Kernels are in the order of their release. A stock node has the first.
	Kernels []string
	// Series is their part of a package's tag.
	Series string

	archive archive
}

// An archive plays a distro's maintainers. Each method publishes what it adds.
type archive interface {
	stock(n *Node)
	kernel(n *Node, release string)
	driver(n *Node, release string)
	other(n *Node)
}

// A Node is a throwaway root, with its repositories under /srv.
type Node struct {
	*Distro
	// Online lets its commands reach the test's loopback servers. Otherwise they have no network.
	Online bool

	t   testing.TB
	dir string
}

//go:embed fakes
var fakes embed.FS

// baseRoot holds both package managers. A node sees it through an overlay.
func baseRoot(t testing.TB) string {
	testenv.NeedRoot(t)
	testenv.Need(t, "mmdebstrap", "unshare", "apt-ftparchive", "rpmbuild", "createrepo_c", "modifyrepo_c")
	if runtime.GOARCH != "amd64" {
		t.Skip("the stand-ins are for amd64")
	}
	return testenv.Cached(t, "node-root", func(path string) {
		testenv.Run(t, "mmdebstrap", "--quiet", "--variant=apt", "--include=kmod,unattended-upgrades,dnf,rpm,ca-certificates,gpg", "bookworm", path)
	})
}

// Stock returns a booted node with the distro's first kernel and the package "other". It does not know the stack.
func Stock(t testing.TB, distro *Distro) *Node {
	t.Helper()
	baseRoot(t)
	n := &Node{Distro: distro, t: t, dir: t.TempDir()}
	entries, err := fakes.ReadDir("fakes")
	testenv.Must(t, err)
	for _, entry := range entries {
		text, err := fakes.ReadFile("fakes/" + entry.Name())
		testenv.Must(t, err)
		n.WriteFile("/srv/fakes/"+entry.Name(), string(text))
	}
	n.WriteFile("/srv/running-kernel", distro.Kernels[0])
	n.Run(`chmod +x /srv/fakes/*
		mkdir /srv/real && ln -s /usr/bin/kmod /srv/real/modprobe && mv /usr/bin/uname /srv/real
		ln -sf /srv/fakes/* /usr/bin && mv /usr/bin/modprobe /usr/sbin
		rm /etc/apt/sources.list`)
	distro.archive.stock(n)
	n.Boot("")
	return n
}

// Fork returns a copy of the node and its repositories, for another test.
func (n *Node) Fork(t testing.TB) *Node {
	t.Helper()
	fork := &Node{Distro: n.Distro, Online: n.Online, t: t, dir: t.TempDir()}
	testenv.Run(t, "cp", "-a", n.Path("/"), fork.dir)
	return fork
}

// Path returns where this machine has a file that was written on the node, such as those under /srv.
func (n *Node) Path(name string) string { return filepath.Join(n.dir, "changes", name) }

// WriteFile writes a file on the node. Its path must not pass through a link, such as /lib.
func (n *Node) WriteFile(name, content string) { testenv.WriteFile(n.t, n.Path(name), content) }

// The mounts end with their namespace. A volatile overlay skips every sync, and wants a new work directory.
const mountRoot = `set -e
cd "$1"; ROOT=$1/root; export ROOT
rm -rf work; mkdir -p work root
mount -t overlay -o "volatile,lowerdir=$2,upperdir=changes,workdir=work" node root
mount -t proc proc root/proc
mount -t devpts -o newinstance devpts root/dev/pts
shift 2; exec "$@"`

func (n *Node) mounted(words ...string) (string, error) {
	args := append([]string{"--mount", "--pid", "--fork", "--kill-child", "sh", "-c", mountRoot, "sh", n.dir, baseRoot(n.t)}, words...)
	if !n.Online {
		args = append([]string{"--net"}, args...)
	}
	cmd := exec.CommandContext(n.t.Context(), "unshare", args...)
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LC_ALL=C.UTF-8", "DEBIAN_FRONTEND=noninteractive"}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

// Try runs a script with bash -e on the node, and returns all that it printed.
func (n *Node) Try(script string) (string, error) {
	return n.mounted("chroot", "root", "bash", "-ec", script)
}

// Beside runs a script on this machine, with the node's root mounted at $ROOT.
func (n *Node) Beside(script string) (string, error) { return n.mounted("bash", "-ec", script) }

// Run is Try for a script that must succeed.
func (n *Node) Run(script string) string {
	n.t.Helper()
	output, err := n.Try(script)
	n.t.Logf("$ %s\n%s", script, output)
	if err != nil {
		n.t.Fatalf("%s: %v", script, err)
	}
	return output
}

// Boot plays a boot into a kernel, or with "" into the default one.
func (n *Node) Boot(kernel string) {
	n.t.Helper()
	n.Run("boot " + kernel)
}

// ReleaseKernel has the distro release one of its Kernels, as a security update.
func (n *Node) ReleaseKernel(release string) { n.archive.kernel(n, release) }

// ReleaseDriver has the vendor release its packages of a driver, as a security update.
func (n *Node) ReleaseDriver(release string) { n.archive.driver(n, release) }

// ReleaseOther has the distro release version 2 of the package "other", as a security update.
func (n *Node) ReleaseOther() { n.archive.other(n) }

// Refresh has the package manager see what was released and published.
func (n *Node) Refresh() string {
	n.t.Helper()
	if n.Manager == "apt" {
		return n.Run("apt-get update --error-on=any")
	}
	return n.Run("rm -rf /var/cache/dnf/*/repodata")
}

// A State is what a node has. A field is empty when it lacks that.
type State struct {
	// Kernel is the default at boot, and Modules the release of the driver that modprobe finds for it.
	Kernel, Modules string
	// Firmware is that release again, if its firmware is there.
	Firmware string
	// Library is the release of the libcuda in ldconfig's cache, and Program that of /usr/bin/nvidia-smi.
	Library, Program string
}

// Whole returns the state of a node with all of one driver.
func Whole(kernel, driver string) State { return State{kernel, driver, driver, driver, driver} }

// State looks at the node.
func (n *Node) State() State {
	n.t.Helper()
	fields := strings.Split(strings.TrimSpace(n.Run("state")), ",")
	if len(fields) != 5 {
		n.t.Fatalf("the node's state is %q", fields)
	}
	return State{fields[0], fields[1], fields[2], fields[3], fields[4]}
}

// Packages returns the version of each installed package. Of several, it has the last that was installed.
func (n *Node) Packages() map[string]string {
	n.t.Helper()
	query := `rpm -qa --qf '%{INSTALLTID} %{NAME} %{VERSION}-%{RELEASE}\n' | sort -n`
	if n.Manager == "apt" {
		query = `dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' | grep '^installed '`
	}
	output, err := n.Try(query)
	testenv.Must(n.t, err)
	versions := map[string]string{}
	for line := range strings.Lines(output) {
		var first, name, version string
		_, err := fmt.Sscan(line, &first, &name, &version)
		testenv.Must(n.t, err)
		versions[name] = version
	}
	return versions
}

func writeTree(t testing.TB, dir string, files map[string]string) {
	for name, content := range files {
		path := filepath.Join(dir, name)
		testenv.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(content, linkTo); ok {
			testenv.Must(t, os.Symlink(target, path))
		} else {
			testenv.Must(t, os.WriteFile(path, []byte(content), 0o755))
		}
	}
}
