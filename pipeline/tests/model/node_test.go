package model

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/upgradetest"
)

// A manager is how an admin uses a package manager, with its own defaults.
type manager struct {
	name   string
	format pkgfmt.Format
	// add takes a repository's directory. pinned takes a package's name and version.
	add, pinned                       string
	refresh, install, upgrade, remove string
	// offered and installed print a name and a version on each line.
	offered, installed string
	// audit fails if a package is half installed or lacks another.
	audit string
}

var apt = &manager{
	name: "apt", format: pkgfmt.Deb,
	add: "cp %s/*.sources /etc/apt/sources.list.d", pinned: "%s=%s",
	refresh: "apt-get update --error-on=any", install: "apt-get -y install", upgrade: "apt-get -y upgrade --with-new-pkgs",
	remove:    "apt-get -y remove",
	offered:   `apt-cache pkgnames tiny | xargs -r apt-cache madison | awk '{ print $1, $3 }'`,
	installed: `dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' | sed -n 's/^installed //p'`,
	audit:     `test -z "$(dpkg --audit | tee /dev/stderr)" && apt-get -qq check`,
}

var dnf = &manager{
	name: "dnf", format: pkgfmt.RPM,
	add: "mkdir -p /etc/yum.repos.d && cp %s/*.repo /etc/yum.repos.d", pinned: "%s-%s",
	refresh: "dnf -y makecache --refresh", install: "dnf -y install", upgrade: "dnf -y upgrade",
	remove:    "dnf -y remove",
	offered:   `dnf -y -q repoquery --qf '%{name} %{version}-%{release}'`,
	installed: `rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\n'`,
	audit:     "rpm -Va --nofiles",
}

// file returns a package's path in a repository.
func (m *manager) file(p pkg) string {
	if m.format == pkgfmt.Deb {
		return "apt/pool/debian12/" + p.name + "_" + p.version + "_amd64.deb"
	}
	return "yum/debian12/x86_64/Packages/" + p.name + "-" + p.version + ".x86_64.rpm"
}

type pkg struct{ name, version string }

func (p pkg) String() string { return p.name + "=" + p.version }

// The packages that hold the library and the program.
const (
	libraryName = "tiny-libgreet-1.0"
	programName = "tiny-greeter-2.0-libgreet1.0"
)

var packageLine = regexp.MustCompile(`(?m)^(tiny\S*) (\d\S*)$`)

// packagesIn returns the stack's packages in a list, by name and then oldest first.
func (m *manager) packagesIn(text string) []pkg {
	all := []pkg{}
	for _, match := range packageLine.FindAllStringSubmatch(text, -1) {
		all = append(all, pkg{match[1], match[2]})
	}
	slices.SortFunc(all, func(a, b pkg) int {
		return cmp.Or(cmp.Compare(a.name, b.name), pkgfmt.CompareVersions(m.format, a.version, b.version))
	})
	return slices.Compact(all)
}

// A node is a root that sees one repository, at the path that its ready file names.
type node struct {
	w    *world
	root *upgradetest.Node
	repo *repository
}

func (n node) try(script string) (string, error) {
	return n.root.Beside(fmt.Sprintf(`mkdir -p "$ROOT"%[1]s && mount --bind -o ro %[1]s "$ROOT"%[1]s && chroot "$ROOT" %[2]s`,
		shell.Join(n.repo.dir), shell.Join("bash", "-o", "pipefail", "-ec", script)))
}

func (n node) must(script string) string {
	output, err := n.try(script)
	if err != nil {
		n.w.t.Fatalf("on a node of %s: %s: %v\n%s", filepath.Base(n.repo.dir), script, err, output)
	}
	return output
}

// newNode returns a node that has read a repository's index, and what that offers.
func (w *world) newNode(r *repository) (node, []pkg) {
	n, m := node{w, w.bare.Fork(w.t), r}, w.manager
	return n, m.packagesIn(n.must(fmt.Sprintf(m.add, shell.Join(r.dir)) + "\n" + m.refresh + "\n" + m.offered))
}

func (n node) fork() node { return node{n.w, n.root.Fork(n.w.t), n.repo} }

// A health is what a working node has.
type health struct {
	installed []pkg
	// greeting is empty if the program is not installed.
	greeting string
}

var greetingLine = regexp.MustCompile(`(?m)^hello.*$`)

// after runs a command of the package manager, which may refuse it. Either way the node must work afterwards: all
// that is installed is whole, and the program runs.
func (n node) after(command string) (h health, refusal error) {
	output, err := n.try(command)
	if err != nil {
		refusal = fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	m := n.w.manager
	state, err := n.try(m.audit + " || exit\n" + m.installed + " | grep ^tiny || :\n" +
		`for program in /opt/tiny/greeter/*/bin/greeter; do [ ! -e "$program" ] || "$program"; done`)
	h = health{m.packagesIn(state), greetingLine.FindString(state)}
	if err != nil || (h.greeting != "") != (len(named(h.installed, programName)) > 0) {
		n.w.t.Fatalf("a node of %s is broken after %s:\n%s\n%s", filepath.Base(n.repo.dir), command, output, state)
	}
	return h, refusal
}

// install has a copy of the node install exactly these versions.
func (n node) install(packages ...pkg) (health, error) {
	command := n.w.manager.install
	for _, p := range packages {
		command += " " + fmt.Sprintf(n.w.manager.pinned, p.name, p.version)
	}
	return n.fork().after(command)
}

func named(packages []pkg, name string) []pkg {
	return slices.DeleteFunc(slices.Clone(packages), func(p pkg) bool { return p.name != name })
}

func names(packages []pkg) (all []string) {
	for _, p := range packages {
		all = append(all, p.name)
	}
	return slices.Compact(all)
}

func holdsAll(all, some []pkg) bool {
	return !slices.ContainsFunc(some, func(p pkg) bool { return !slices.Contains(all, p) })
}
