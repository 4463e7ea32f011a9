// Package meta lists the packages that hold nothing and install others. They
// follow from the plan alone, so that every shard agrees on them.
package meta

import (
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// A Kind tells what a meta package installs.
type Kind string

// The kinds of meta package, beside the roles of plan's sets.
const (
	// Node is a Driver and all user space.
	Node Kind = "node"
	// Driver is a kernel with its modules and the whole driver.
	Driver Kind = "driver"
	// Pin makes apt take a vendor's driver of one release.
	Pin Kind = "pin"
	// Component is the newest build of one.
	Component Kind = "component"
	// Series is a module for the newest kernel of a series.
	Series Kind = "series"
	// Alias has one of upstream's names.
	Alias Kind = "alias"
)

// A Package belongs to no one job.
type Package struct {
	packaging.Package
	Kind Kind
	// Axes are those that it stands for.
	Axes   spec.Axes
	Distro *spec.Distro
	// Formats are those that it is written in.
	Formats []pkgfmt.Format
	// Stamps holds what it carries in each, once it has a release.
	Stamps map[pkgfmt.Format]pkgfmt.Stamp
	// Jobs must have been built for it to install.
	Jobs []*plan.Job

	// only is set when it exists in just one format.
	only pkgfmt.Format
}

// ID names its release in the lock.
func (m *Package) ID() string {
	words := []string{m.Name, m.Version, m.Distro.Name, m.Arch, string(m.only)}
	return strings.TrimSuffix(strings.Join(words, "-"), "-")
}

func (m *Package) limitTo(format pkgfmt.Format) *Package {
	m.only, m.Formats = format, []pkgfmt.Format{format}
	return m
}

// ForPlan returns a plan's meta packages, with no release yet. The pinner holds the choices that they make.
func ForPlan(p *plan.Plan, pinner *pinning.Pinner) ([]*Package, error) {
	hold := func(name string, target spec.Axes, choice string) string {
		return pinner.Hold(aliasesInput, name+" "+plan.Target(target), choice)
	}
	return lister{plan: p, nodes: p.Nodes(), hold: hold, withContents: true}.list()
}

// Names is ForPlan with each name and version once, for a caller that needs no contents and has no lock.
func Names(p *plan.Plan) ([]*Package, error) {
	asChosen := func(_ string, _ spec.Axes, choice string) string { return choice }
	all, err := lister{plan: p, nodes: p.Nodes(), hold: asChosen}.list()
	seen := map[[4]string]bool{}
	return slices.DeleteFunc(all, func(m *Package) bool {
		id := [4]string{m.Name, m.Version, m.Distro.Name, m.Arch}
		defer func() { seen[id] = true }()
		return seen[id]
	}), err
}

type lister struct {
	plan  *plan.Plan
	nodes []*plan.Node
	// hold returns the choice that the lock has for a name, which is the given one unless the stack has changed it.
	hold func(name string, target spec.Axes, choice string) string
	// withContents gives the driver packages their files, scripts and relations.
	withContents bool
}

func (l lister) list() ([]*Package, error) {
	var errs diag.List
	nodes, modules := l.forNodes(&errs), l.forModules(&errs)
	if err := errs.Err(); err != nil {
		return nil, err
	}
	var all []*Package
	seen := map[string]bool{}
	for _, m := range slices.Concat(l.forSets(), l.shortNames(), modules, nodes) {
		if id := m.ID(); !seen[id] {
			seen[id], all = true, append(all, m)
		}
	}
	return all, nil
}

// aliasesInput is the lock's name for the choices that short names stand for.
const aliasesInput = "aliases"

func (l lister) newPackage(kind Kind, name, version, summary string, axes spec.Axes, jobs ...*plan.Job) *Package {
	distro := l.plan.Catalog.Distros[axes[spec.DistroAxis]]
	return &Package{
		Kind: kind, Axes: axes, Distro: distro, Formats: packaging.Formats(l.plan.Stack, distro), Jobs: jobs,
		Package: packaging.Package{Role: report.Meta, Package: pkgfmt.Package{
			Name: name, Version: packaging.Version(version), Arch: axes[spec.ArchAxis], Summary: summary,
			Description: "This package holds nothing; it installs others.", License: "CC0-1.0", Maintainer: packaging.Maintainer(l.plan.Stack),
		}},
	}
}

var setSummaries = map[plan.SetRole]string{plan.UserSpaceSet: "All user space", plan.StackSet: "The whole stack"}

// forSets returns, for each cell, <name>-userspace-<axes> and <name>-stack-<axes>, which adds the modules.
func (l lister) forSets() []*Package {
	var metas []*Package
	// Only the driver package links the driver's parts, and has the modules' options.
	configured := map[spec.Axes]*plan.Node{}
	for _, n := range l.nodes {
		if len(n.Driver) > 0 || len(l.plan.Stack.Modules.Options) > 0 {
			configured[n.Axes] = n
		}
	}
	for _, set := range l.plan.Sets() {
		m := l.newPackage(Kind(set.Role), set.Name, "1", setSummaries[set.Role]+" for "+set.Axes.String(), set.Axes, set.Jobs...)
		for _, job := range set.Jobs {
			m.Depends = append(m.Depends, pkgfmt.Relation{Name: wholePackage(job)})
		}
		axes := set.Axes
		axes[spec.CUDAAxis] = ""
		if n := configured[axes]; n != nil {
			m.Depends = append(m.Depends, atLeast(l.plan.DriverPackage(n), n)...)
		}
		slices.SortFunc(m.Depends, func(a, b pkgfmt.Relation) int { return strings.Compare(a.Name, b.Name) })
		metas = append(metas, m)
	}
	return metas
}

// wholePackage names the package that installs all of a job.
func wholePackage(job *plan.Job) string {
	if job.IsUserSpace() {
		return job.Package + "-" + packaging.FullSuffix
	}
	return job.Package
}

// shortNames returns <name>-<component> for each user-space component: its
// newest version, for the newest CUDA. Modules have none, since an upgrade
// must never cross drivers.
func (l lister) shortNames() []*Package {
	type family struct{ name, target string }
	newest := map[family]*plan.Job{}
	var families []family
	for _, job := range l.plan.Jobs {
		if !job.IsUserSpace() || job.Recipe.Internal || job.Axes[spec.DriverAxis] != "" {
			continue
		}
		f := family{job.Family(), plan.Target(job.Axes)}
		if other := newest[f]; other == nil {
			families, newest[f] = append(families, f), job
		} else if plan.Newer(job, other) {
			newest[f] = job
		}
	}
	var metas []*Package
	for _, f := range families {
		job := newest[f]
		m := l.newPackage(Component, l.plan.Stack.Name.Value+"-"+f.name, job.Version, job.Recipe.Summary+": the newest build", job.Axes, job)
		m.Depends = packaging.Relations(wholePackage(job))
		metas = append(metas, m)
	}
	return metas
}
