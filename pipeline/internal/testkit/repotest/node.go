package repotest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// A Node is a root directory that a real package manager installs into.
type Node struct {
	t    testing.TB
	Root string
	// Extension is that of its ready file, and SourceDir is where that goes.
	Extension, SourceDir string

	command func(args ...string) *exec.Cmd
	refresh []string
}

// Nodes returns an apt node and a dnf node.
func Nodes(t testing.TB) []*Node { return []*Node{Apt(t), Dnf(t)} }

// Apt returns an empty root for this machine's apt and dpkg.
func Apt(t testing.TB) *Node {
	testenv.NeedRoot(t)
	testenv.Need(t, "apt-get", "dpkg", "gpgv")
	root := t.TempDir()
	for _, dir := range []string{"etc/apt/apt.conf.d", "etc/apt/preferences.d", "var/lib/apt/lists/partial",
		"var/cache/apt/archives/partial", "var/log/apt", "var/lib/dpkg/updates", "var/lib/dpkg/info"} {
		testenv.Must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	testenv.WriteFile(t, root+"/var/lib/dpkg/status", "")
	testenv.WriteFile(t, root+"/apt.conf", fmt.Sprintf(`Dir "%[1]s"; Dir::State::status "%[1]s/var/lib/dpkg/status";
APT::Sandbox::User "root"; DPkg::Options { "--root=%[1]s"; "--log=/dev/null"; "--force-unsafe-io"; };
`, root))
	return aptNode(t, root, []string{"APT_CONFIG=" + root + "/apt.conf"})
}

// AptChroot returns a Debian root, unpacked from a tar, that runs its own apt.
func AptChroot(t testing.TB, tar string) *Node {
	root := t.TempDir()
	testenv.Run(t, "tar", "-xf", tar, "-C", root, "--exclude=./etc/apt/sources.list", "--exclude=./etc/apt/sources.list.d/*",
		"--exclude=./usr/share/doc", "--exclude=./usr/share/locale", "--exclude=./usr/share/man")
	return aptNode(t, root, nil, "chroot", root)
}

func aptNode(t testing.TB, root string, env []string, prefix ...string) *Node {
	return &Node{t: t, Root: root, Extension: ".sources", SourceDir: root + "/etc/apt/sources.list.d",
		refresh: []string{"update", "--error-on=any"},
		command: func(args ...string) *exec.Cmd {
			return command(t, env, append(append(prefix, "apt-get", "-y", "-o", "Acquire::Retries=0", "-o", "Acquire::http::Proxy=DIRECT"), args...))
		}}
}

var installedKey = regexp.MustCompile(`(?m)^\[(.*)\]$(?s:.*)^gpgkey=file://(/etc/.*)$`)

// Dnf returns an empty root for this machine's dnf and rpm.
func Dnf(t testing.TB) *Node {
	testenv.NeedRoot(t)
	testenv.Need(t, "dnf", "rpm")
	root := t.TempDir()
	testenv.WriteFile(t, root+"/dnf.conf", "[main]\n")
	n := &Node{t: t, Root: root, Extension: ".repo", SourceDir: root + "/etc/yum.repos.d", refresh: []string{"makecache", "--refresh"}}
	n.command = func(args ...string) *exec.Cmd {
		words := []string{"dnf", "-y", "--noplugins", "--config=" + root + "/dnf.conf", "--installroot=" + root, "--releasever=9",
			"--setopt=reposdir=" + n.SourceDir, "--setopt=skip_if_unavailable=0", "--setopt=retries=1"}
		// Under --installroot, dnf would look for a release package's key outside the root.
		files, _ := filepath.Glob(n.SourceDir + "/*.repo")
		for _, file := range files {
			content, _ := os.ReadFile(file)
			if match := installedKey.FindSubmatch(content); match != nil {
				words = append(words, fmt.Sprintf("--setopt=%s.gpgkey=file://%s%s", match[1], root, match[2]))
			}
		}
		return command(t, nil, append(words, args...))
	}
	return n
}

func command(t testing.TB, env, words []string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), words[0], words[1:]...)
	cmd.Env = append([]string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "HOME=/root", "LC_ALL=C.UTF-8", "DEBIAN_FRONTEND=noninteractive"}, env...)
	return cmd
}

// Use gives the node a ready file. name has no extension, and read returns a file's content.
func (n *Node) Use(name string, read func(file string) string) *Node {
	testenv.WriteFile(n.t, filepath.Join(n.SourceDir, name+n.Extension), read(name+n.Extension))
	return n
}

// Try refreshes the metadata, then installs or upgrades the packages. A warning from apt is an error.
func (n *Node) Try(packages ...string) error {
	for _, args := range [][]string{n.refresh, append([]string{"install"}, packages...)} {
		if args[0] == "install" && n.Extension == ".repo" {
			args = append(args, "--best")
		}
		cmd := n.command(args...)
		if output, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(output), "\nW: ") {
			return fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	return nil
}

// Install is Try, which must leave the package's file with the content wanted.
func (n *Node) Install(name, want string) {
	n.t.Helper()
	testenv.Must(n.t, n.Try(name))
	if got := Read(n.t, filepath.Join(n.Root, "opt", name)); got != want {
		n.t.Fatalf("%s node: %s holds %q, want %q", n.Extension, name, got, want)
	}
}

// Remove removes a package.
func (n *Node) Remove(name string) {
	n.t.Helper()
	if output, err := n.command("remove", name).CombinedOutput(); err != nil {
		n.t.Fatalf("removing %s: %v\n%s", name, err, output)
	}
}
