package build

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// A meta is a package that belongs to no one job. It follows from the plan
// alone, so that every shard agrees on it.
type meta struct {
	made
	// target has the distro and the architecture.
	target spec.Axes
	// axes are all those that it stands for.
	axes spec.Axes
	// only limits it to one format.
	only pkgfmt.Format
	// jobs must have been built for it to install.
	jobs []*plan.Job
}

func (b *Build) newMeta(name, version, summary string, axes spec.Axes, jobs ...*plan.Job) *meta {
	return &meta{
		target: axes.Only(spec.TargetAxes), axes: axes, jobs: jobs,
		made: made{Role: report.Meta, Package: pkgfmt.Package{
			Name: name, Version: packageVersion(version), Arch: axes[spec.ArchAxis], Summary: summary,
			Description: "This package holds nothing; it installs others.", License: "CC0-1.0", Maintainer: b.maintainer(),
		}},
	}
}

func (m *meta) id() string {
	words := []string{m.Name, m.Version, m.target[spec.DistroAxis], m.target[spec.ArchAxis], string(m.only)}
	return strings.TrimSuffix(strings.Join(words, "-"), "-")
}

func (b *Build) planMetas() error {
	modules, err := b.moduleMetas()
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, m := range slices.Concat(b.cellMetas(), b.shortNames(), modules) {
		if seen[m.id()] {
			continue
		}
		seen[m.id()] = true
		distro := b.plan.Catalog.Distros[m.target[spec.DistroAxis]]
		m.Release = packageRelease(b.session.Ledger.Release(m.id(), digest.Meta(hashedPackage(m.Package), distro.Compression)), distro)
		b.metas = append(b.metas, m)
	}
	return nil
}

func isUserSpace(job *plan.Job) bool { return job.Spec.Module == nil && len(job.Spec.Packages) > 0 }

// cellMetas returns, for each cell, <name>-userspace-<axes> and <name>-stack-<axes>, which adds the modules.
func (b *Build) cellMetas() []*meta {
	var metas []*meta
	byID := map[string]*meta{}
	add := func(word, summary string, axes spec.Axes, jobs []*plan.Job) {
		if len(jobs) == 0 {
			return
		}
		name := strings.Join(append([]string{b.plan.Stack.Name.Value, word}, plan.AxisWords(axes)...), "-")
		m := b.newMeta(name, "1", summary+" for "+axes.String(), axes, jobs...)
		// Cells that share a name may differ in what the rules let them have: it gets what all of them can.
		if first := byID[m.id()]; first != nil {
			first.jobs = slices.DeleteFunc(first.jobs, func(job *plan.Job) bool { return !slices.Contains(jobs, job) })
			return
		}
		byID[m.id()] = m
		metas = append(metas, m)
	}
	userAxes := spec.TargetAxes.With(spec.CUDAAxis).With(spec.OFEDAxis)
	for _, cell := range b.plan.Cells {
		userSpace := slices.DeleteFunc(slices.Clone(cell.Jobs), func(job *plan.Job) bool {
			return !isUserSpace(job) || job.Axes != job.Axes.Only(userAxes)
		})
		whole := slices.DeleteFunc(slices.Clone(cell.Jobs), func(job *plan.Job) bool { return !isUserSpace(job) && !cell.ReliesOn(job) })
		add("userspace", "All user space", cell.Axes.Only(userAxes), userSpace)
		add("stack", "The whole stack", cell.Axes, oneOfEachModule(whole))
	}
	for _, m := range metas {
		for _, job := range m.jobs {
			m.Depends = append(m.Depends, pkgfmt.Relation{Name: wholePackage(job)})
		}
		slices.SortFunc(m.Depends, func(a, b pkgfmt.Relation) int { return strings.Compare(a.Name, b.Name) })
	}
	return metas
}

// oneOfEachModule keeps, of the modules that exclude each other on a node, the
// newest of the component that the stack lists first.
func oneOfEachModule(jobs []*plan.Job) []*plan.Job {
	chosen := map[string]*plan.Job{}
	for _, job := range jobs {
		if job.Spec.Module == nil {
			continue
		}
		if rival := chosen[job.ModuleSlot()]; rival == nil || rival.Recipe == job.Recipe && vers.Compare(job.Version, rival.Version) > 0 {
			chosen[job.ModuleSlot()] = job
		}
	}
	return slices.DeleteFunc(jobs, func(job *plan.Job) bool { return job.Spec.Module != nil && chosen[job.ModuleSlot()] != job })
}

// wholePackage names the package that installs all of a job.
func wholePackage(job *plan.Job) string {
	if isUserSpace(job) {
		return job.Package + "-" + fullSuffix
	}
	return job.Package
}

// shortNames returns <name>-<component> for each user-space component: its
// newest version, for the newest CUDA. Modules have none, since an upgrade
// must never cross drivers.
func (b *Build) shortNames() []*meta {
	type family struct{ name, target string }
	newest := map[family]*plan.Job{}
	var families []family
	for _, job := range b.plan.Jobs {
		if !isUserSpace(job) || job.Recipe.Internal || job.Axes[spec.DriverAxis] != "" {
			continue
		}
		f := family{job.Family(), plan.Target(job.Axes)}
		if rival := newest[f]; rival == nil {
			families, newest[f] = append(families, f), job
		} else if compareForShortName(job, rival) > 0 {
			newest[f] = job
		}
	}
	var metas []*meta
	for _, f := range families {
		job := newest[f]
		m := b.newMeta(b.plan.Stack.Name.Value+"-"+f.name, job.Version, job.Recipe.Summary+": the newest build", job.Axes, job)
		m.Depends = relations(wholePackage(job))
		metas = append(metas, m)
	}
	return metas
}

func compareForShortName(a, b *plan.Job) int {
	inbox := func(job *plan.Job) int {
		if job.Axes.IsDefault(spec.OFEDAxis) {
			return 1
		}
		return 0
	}
	return cmp.Or(vers.Compare(a.Version, b.Version), vers.Compare(a.Axes[spec.CUDAAxis], b.Axes[spec.CUDAAxis]), inbox(a)-inbox(b), vers.Compare(a.Tag, b.Tag))
}

// packMetas writes the metas that can be installed. Those of a sharded build
// all come from its first shard, since what they need is spread over all.
func (b *Build) packMetas(ctx context.Context, built func(*plan.Job) bool) ([]packed, error) {
	var all []packed
	for _, m := range b.metas {
		if b.opt.Shard.Index > 1 || b.opt.Shard.Count == 0 && slices.ContainsFunc(m.jobs, func(job *plan.Job) bool { return !built(job) }) {
			continue
		}
		distro := b.plan.Catalog.Distros[m.target[spec.DistroAxis]]
		for _, format := range Formats(b.plan.Stack, distro) {
			if m.only != "" && m.only != format {
				continue
			}
			dir, err := b.results.MakeTree(ctx, b.packedKey(format, m.made, distro.Compression), func(dir string) error {
				return b.writePackages(ctx, []made{m.made}, distro, format, dir, nil)
			})
			if err != nil {
				return nil, err
			}
			packages, err := readPacked(dir)
			if err != nil {
				return nil, err
			}
			all = append(all, packages...)
		}
	}
	return all, nil
}
