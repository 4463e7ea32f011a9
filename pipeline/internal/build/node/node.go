// Package node describes the driver package: the one that holds a node's kernel,
// modules and driver together, and the scripts with which it does that.
package node

import (
	_ "embed"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

var (
	//go:embed files/common.sh
	commonScript string
	//go:embed files/select.sh
	selectScript string
	//go:embed files/apt.sh
	aptScript string
	//go:embed files/plugin.py
	dnfPlugin string
)

const unitDir = "/usr/lib/systemd/system"

// A driver is the driver package of one node in one format.
type driver struct {
	plan   *plan.Plan
	node   *plan.Node
	format pkgfmt.Format
	// name is shared by the stack's driver packages, of which a node has one. It names their files.
	name string
	errs *diag.List
}

// Describe gives a driver package its relations, files and scripts.
func Describe(pkg *pkgfmt.Package, p *plan.Plan, n *plan.Node, format pkgfmt.Format, errs *diag.List) {
	d := driver{plan: p, node: n, format: format, name: p.Stack.Name.Value + "-driver", errs: errs}
	d.relate(pkg)
	pkg.Files, pkg.Scripts = d.files(), d.scripts()
}

// HasPin reports whether apt needs the pin package to get the node's driver from its vendor.
func HasPin(p *plan.Plan, n *plan.Node, format pkgfmt.Format) bool {
	return format == pkgfmt.Deb && len(vendorList(p, n, spec.PinnedList, new(diag.List))) > 0
}

// DescribePin gives a pin package its relations and its file. It is a package of its own
// because apt must have read the pin before it can choose the driver package's dependencies.
func DescribePin(pkg *pkgfmt.Package, p *plan.Plan, n *plan.Node, errs *diag.List) {
	stack, release := p.Stack.Name.Value, n.Axes[spec.DriverAxis]
	pkg.Provides = packaging.Relations(stack + "-pin")
	pkg.Conflicts, pkg.Replaces = pkg.Provides, pkg.Provides
	// Above 1000, it also takes a node back from a newer release.
	text := fmt.Sprintf(`# The kernel modules are %[1]s, and the driver's user space must be too.
Package: %[2]s
Pin: version %[1]s-*
Pin-Priority: 1001

Package: %[3]s-driver %[3]s-driver-* %[3]s-node %[3]s-node-*
Pin: version %[1]s+*
Pin-Priority: 1001
`, release, strings.Join(yamlfile.Values(vendorList(p, n, spec.PinnedList, errs)), " "), stack)
	pkg.Files = []pkgfmt.File{{Path: "/etc/apt/preferences.d/" + stack + "-pin", Content: []byte(text)}}
}

// vendorList returns a list of the vendor's packages. It is empty when the stack builds the driver itself.
func vendorList(p *plan.Plan, n *plan.Node, key string, errs *diag.List) []spec.Text {
	if len(n.Driver) > 0 {
		return nil
	}
	return p.Catalog.Relations(spec.NodeDriverInput, key).Texts(render.NodeValues(p, n, errs), errs)
}

func (d driver) valuesOf(job *plan.Job) cond.Lookup {
	return render.WithFormat(string(d.format), job.Vars)
}

func (d driver) isPrebuilt() bool {
	return slices.ContainsFunc(d.node.Modules, (*plan.Job).IsPrebuiltModule)
}

// members returns the packages of the node's modules and driver parts.
func (d driver) members() (names []string) {
	for _, job := range slices.Concat(d.node.Modules, d.node.Driver) {
		names = append(names, job.Package)
	}
	return names
}

// image returns the relation that requires the node's kernel.
func (d driver) image() []pkgfmt.Relation {
	cell := render.NodeValues(d.plan, d.node, d.errs)
	return packaging.ParseRelations(spec.Words{{Pos: d.plan.Stack.Pos, Text: "${image_relation}"}}.Texts(cell, d.errs), d.errs)
}

// kernelName is what each kernel of the node's line provides, with its release as the version.
func (d driver) kernelName() string {
	if image := d.image(); len(image) > 0 && strings.HasSuffix(image[0].Name, "-uname-r") {
		return image[0].Name
	}
	return "kernel-uname-r"
}

func (d driver) relate(pkg *pkgfmt.Package) {
	cell := render.NodeValues(d.plan, d.node, d.errs)
	// A kernel that arrives through this package must not lack its own drivers, such as those for RDMA.
	if extras := cell.Get("image_extras"); extras != "" {
		pkg.Recommends = packaging.ParseRelations([]spec.Text{{Pos: d.plan.Stack.Pos, Value: extras}}, d.errs)
	}
	usesDKMS := slices.ContainsFunc(d.node.Modules, func(job *plan.Job) bool { return !job.IsPrebuiltModule() })
	if headers := cell.Get("headers_relation"); usesDKMS && headers != "" {
		pkg.Recommends = append(pkg.Recommends, packaging.ParseRelations([]spec.Text{{Pos: d.plan.Stack.Pos, Value: headers}}, d.errs)...)
	}
	pkg.Depends = slices.Concat(
		d.image(),
		packaging.Relations(append(d.members(), "kmod")...),
		packaging.ParseRelations(vendorList(d.plan, d.node, spec.UserSpaceList, d.errs), d.errs))
	anyPin := packaging.Relations(d.plan.Stack.Name.Value + "-pin")
	if HasPin(d.plan, d.node, d.format) {
		// A move to another release starts with that one's pin, which must not remove this package.
		pkg.Depends = append(pkg.Depends, pkgfmt.Relation{Name: d.plan.PinPackage(d.node), Or: anyPin})
	}
	// Installing one of another branch removes this one.
	pkg.Provides = packaging.Relations(d.name + "-choice")
	pkg.Conflicts = packaging.Relations(d.name + "-choice")
	provides, replaces := d.vendorsNames()
	pkg.Provides, pkg.Conflicts = append(pkg.Provides, provides...), append(pkg.Conflicts, replaces...)
	if len(d.node.Driver) > 0 && d.format == pkgfmt.Deb {
		// A pin from the time of the vendor's driver would keep this package at its release.
		pkg.Conflicts = append(pkg.Conflicts, anyPin...)
	}
	pkg.Replaces = pkg.Conflicts
}

// vendorsNames returns the vendors' packages that the driver's parts stand in for, and those that they remove.
func (d driver) vendorsNames() (provides, replaces []pkgfmt.Relation) {
	for _, job := range d.node.Driver {
		part, values := job.Spec.Driver, d.valuesOf(job)
		provides = append(provides, packaging.ParseRelations(part.Provides.Texts(values, d.errs), d.errs)...)
		replaces = append(replaces, packaging.ParseRelations(part.Replaces.Texts(values, d.errs), d.errs)...)
	}
	return provides, replaces
}

func (d driver) program(name string) string { return path.Join("/usr/libexec", d.name, name) }

// SetPath is the file in which a stack's driver package says what it installs.
func SetPath(stack string) string { return "/usr/share/" + stack + "-driver/set" }

func (d driver) files() []pkgfmt.File {
	stack := d.plan.Stack.Name.Value
	script := func(name, body string) pkgfmt.File {
		head := fmt.Sprintf("#!/bin/sh\nstack=%s name=%s\n", shell.Quote(stack), shell.Quote(d.name))
		return pkgfmt.File{Path: d.program(name), Mode: 0o755, Content: []byte(head + commonScript + "\n" + body)}
	}
	files := []pkgfmt.File{
		{Path: d.program(""), Kind: pkgfmt.Dir},
		script("select", selectScript),
		{Path: "/usr/share/" + d.name, Kind: pkgfmt.Dir},
		{Path: SetPath(stack), Content: d.set()},
	}
	if d.format == pkgfmt.Deb {
		files = append(files, script("apt", aptScript), pkgfmt.File{Path: "/etc/apt/apt.conf.d/50" + d.name, Content: d.aptConfig()})
	} else {
		plugin := fmt.Appendf(nil, "NAME, STACK, KERNEL = %q, %q, %q\n%s", d.name, stack, d.kernelName(), dnfPlugin)
		files = append(files, pkgfmt.File{Path: d.program("dnf-plugin.py"), Content: plugin}, d.dracutConfig())
	}
	if options := d.options(); len(options) > 0 {
		files = append(files, pkgfmt.File{Path: "/usr/lib/modprobe.d/60-" + d.name + ".conf", Content: options})
	}
	if len(d.node.Driver) > 0 {
		files = append(files, enabledUnit(d.name, "sysinit", fmt.Sprintf(selectUnit, d.program("select")))...)
	}
	for _, unit := range d.units() {
		files = append(files, enabledUnit(unit.name, "multi-user", unit.text)...)
	}
	return files
}

const selectUnit = `[Unit]
Description=Link the user space of the running GPU driver
DefaultDependencies=no
After=local-fs.target systemd-modules-load.service
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=%s
`

// enabledUnit enables a unit by a link that the package owns, so that it holds in an image too. systemctl mask turns it off.
func enabledUnit(name, target, text string) []pkgfmt.File {
	name += ".service"
	return []pkgfmt.File{
		{Path: path.Join(unitDir, name), Content: []byte(text)},
		{Path: path.Join(unitDir, target+".target.wants", name), Kind: pkgfmt.Symlink, Target: "../" + name},
	}
}

type unit struct{ name, text string }

var unitName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]*$`)

func (d driver) units() (units []unit) {
	for _, job := range d.node.Driver {
		for _, u := range job.Spec.Driver.Units {
			if !unitName.MatchString(u.Name) {
				d.errs.Add(u.Pos, "%q cannot name a unit", u.Name).WithFix("use letters, digits, ., - and _")
			} else if values := d.valuesOf(job); u.When.Holds(values) {
				units = append(units, unit{u.Name, spec.Expand(u.Text, u.Pos, values, d.errs)})
			}
		}
	}
	return units
}
