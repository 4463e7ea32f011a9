package node

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// The set file has no quoting, and the scripts expand its globs.
var (
	globForm = regexp.MustCompile(`^[A-Za-z0-9_*?][A-Za-z0-9_./*?+-]*$`)
	dirForm  = regexp.MustCompile(`^(/[A-Za-z0-9_][A-Za-z0-9_.+-]*)+$`)
)

// set returns the file from which the node's scripts, and doctor, learn what this package installs.
// A node keeps it after an upgrade, for as long as it has those modules, so later releases read it too.
func (d driver) set() []byte {
	var text bytes.Buffer
	line := func(words ...string) { fmt.Fprintln(&text, strings.Join(words, " ")) }
	release, kernel := d.node.Axes[spec.DriverAxis], d.node.Axes[spec.KernelAxis]
	line("format", "1")
	line("package", d.plan.DriverPackage(d.node))
	line("release", release)
	// DKMS builds its modules for any kernel.
	if d.isPrebuilt() {
		line("kernel", kernel)
		if d.plan.Stack.Nodes.HoldsKernel() {
			line("hold", "yes")
		}
	}
	if len(d.node.Driver) == 0 {
		line("vendor", "yes")
	}
	for _, name := range d.members() {
		line("needs", name)
	}
	provides, replaces := d.vendorsNames()
	for _, relation := range provides {
		line("provides", relation.Name)
	}
	for _, relation := range replaces {
		if relation.Version == "" {
			line("replaces", relation.Name)
		}
	}

	named := false
	for _, job := range d.node.Modules {
		subdir := kmod.Subdir(job.Package, d.format)
		if job.IsPrebuiltModule() {
			line("dir", path.Join("/lib/modules", kernel, subdir))
		}
		for _, module := range render.New(job, d.plan.Catalog).Modules() {
			// The first module with the driver's version tells which release is running.
			if module.Version == release && !named {
				line("module", kmod.NameOf(module.Name))
				named = true
			}
			if job.SideBySide {
				line("override", module.Name, "*", subdir)
			}
			if module.Load {
				line("load", module.Name)
			}
		}
	}
	for _, job := range d.node.Driver {
		line("dir", job.Prefix)
		for _, link := range d.links(job) {
			line("link", link)
		}
	}
	for _, unit := range d.units() {
		line("unit", unit.name+".service")
	}
	return text.Bytes()
}

// links returns each of a part's links as: current or always, a glob, a directory.
func (d driver) links(job *plan.Job) (links []string) {
	for _, link := range job.Spec.Driver.Links {
		when, dir := "current", spec.First(link.To.Expand(d.valuesOf(job), d.errs))
		if link.Always {
			when = "always"
		}
		if !dirForm.MatchString(dir) {
			d.errs.Add(link.Pos, "%q is not a plain, absolute directory", dir)
		}
		for _, glob := range link.Files.Texts(d.valuesOf(job), d.errs) {
			if !globForm.MatchString(glob.Value) {
				d.errs.Add(glob.Pos, "%q is not a plain path under the prefix, with * or ?", glob.Value)
			}
			links = append(links, strings.Join([]string{when, path.Join(job.Prefix, glob.Value), dir}, " "))
		}
	}
	return links
}
