package upgradetest

import (
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// Bare returns a node with a package manager, apt or dnf, that has no source yet. Of the root's own files, dnf
// knows only the C library.
func Bare(t testing.TB, manager string) *Node {
	t.Helper()
	n := &Node{Distro: &Distro{Manager: manager}, t: t, dir: t.TempDir()}
	n.WriteFile("/etc/apt/sources.list", "")
	if manager == "apt" {
		return n
	}
	n.WriteFile("/etc/dnf/dnf.conf", "[main]\ngpgcheck=1\nclean_requirements_on_remove=True\nbest=True\nskip_if_unavailable=False\n")
	n.WriteFile("/etc/dnf/vars/releasever", "9\n")
	n.WriteFile("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n")
	provides, err := n.Beside(`find "$ROOT"/usr/lib/*-linux-gnu/libc.so.6 | "$(rpm -E '%{_rpmconfigdir}')/elfdeps" --provides`)
	testenv.Must(t, err)
	el{}.add(n, "1-1", rpm{name: "system", tags: "Provides: /bin/sh, " + strings.Join(strings.Fields(provides), ", ")})
	n.Run("rpm -i /srv/baseos/x86_64/system-*.rpm")
	return n
}
