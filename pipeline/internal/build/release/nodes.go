package release

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/input/stock"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// declaredBy returns no relations for a job that could not be pinned.
func declaredBy(job *packaging.Job) pkgfmt.Package {
	if job.Packager == nil {
		return pkgfmt.Package{}
	}
	return job.Packager.Declared()
}

// An install is some of the stack's packages on one node, and what they need of the node's sources.
type install struct {
	*survey
	// name is the package that an admin asks for.
	name string
	// cell is the node's. It may have more axes than the jobs.
	cell   spec.Axes
	jobs   []*packaging.Job
	driver *meta.Package
	// sources are the node's.
	sources container.Sources

	required, wanted questions
	// extras are the recommended packages that are named after the kernel.
	extras []questions
}

// questions are a query with what each of its needs is.
type questions struct {
	*container.Query
	about []about
}

// An about says how to report a need that cannot be met.
type about struct {
	// what completes "nodes cannot install".
	what   string
	remedy provision.Remedy
	// locked is set if the lock had this already. Nodes that have it keep working, so its absence only warns.
	locked bool
}

func (q *questions) add(a about, need container.Need) {
	i := slices.IndexFunc(q.about, func(known about) bool { return known.what == a.what })
	if i < 0 {
		q.about, q.Needs = append(q.about, a), append(q.Needs, need)
		return
	}
	for _, relation := range need.Depends {
		if !slices.ContainsFunc(q.Needs[i].Depends, func(known pkgfmt.Relation) bool { return formatRelation(known) == formatRelation(relation) }) {
			q.Needs[i].Depends = append(q.Needs[i].Depends, relation)
		}
	}
}

// formatRelation spells a relation as a recipe does.
func formatRelation(relation pkgfmt.Relation) string {
	return strings.Join(digest.Map(relation.Choices(), func(r pkgfmt.Relation) string {
		return strings.TrimSuffix(fmt.Sprintf("%s (%s %s)", r.Name, r.Op, r.Version), " ( )")
	}), " | ")
}

// installs returns one for each node package, and one for each package that no node package has, where the lock lacks it as it now is.
func (s *survey) installs() (all []*install) {
	p, covered := s.Plan, map[*plan.Job]bool{}
	add := func(name string, cell spec.Axes, jobs, sourcesOf []*plan.Job, driver *meta.Package) {
		in := &install{survey: s, name: name, cell: cell, driver: driver}
		for _, job := range plan.Closure(jobs...) {
			covered[job], in.jobs = true, append(in.jobs, s.byID[job.ID])
		}
		distro := jobs[0].Distro
		if slices.ContainsFunc(in.jobs, func(job *packaging.Job) bool { return job.Packager == nil || job.Inputs.Base == nil }) ||
			!slices.Contains(packaging.Formats(p.Stack, distro), in.format()) || !in.isNew() {
			return
		}
		in.findSources(sourcesOf)
		in.prepare()
		all = append(all, in)
	}
	nodes := p.Nodes()
	for _, n := range nodes {
		add(p.NodePackage(n), n.Axes, n.Jobs(), n.Jobs(), s.findMeta(meta.Driver, n.Axes))
	}
	for _, job := range slices.Backward(p.Jobs) {
		if covered[job] {
			continue
		}
		// A node that could have it lends its sources, so that one container answers for both.
		axes := job.Axes
		axes[spec.CUDAAxis] = ""
		if i := slices.IndexFunc(nodes, func(n *plan.Node) bool { return axes.Within(n.Axes) }); i >= 0 {
			add(job.Package, nodes[i].Axes, []*plan.Job{job}, append(nodes[i].Jobs(), job), nil)
		} else {
			add(job.Package, job.Axes, []*plan.Job{job}, []*plan.Job{job}, nil)
		}
	}
	return all
}

func (in *install) format() pkgfmt.Format { return pkgfmt.Format(in.jobs[0].Distro.NativeFormat()) }

// driverAxes returns the node's target and driver.
func (in *install) driverAxes() spec.Axes { return in.cell.Only(spec.TargetAxes.With(spec.DriverAxis)) }

func (s *survey) findMeta(kind meta.Kind, axes spec.Axes) *meta.Package {
	for _, m := range s.Metas {
		// The short name comes after the package that it stands for.
		if m.Kind == kind && m.Axes == axes && slices.Contains(m.Formats, pkgfmt.Format(m.Distro.NativeFormat())) {
			return m
		}
	}
	return nil
}

func (in *install) isNew() bool {
	return len(in.session.Pinner.Updating()) > 0 || in.driver != nil && !in.isLocked(in.driver.ID(), metaInputs(in.driver)) ||
		slices.ContainsFunc(in.jobs, func(job *packaging.Job) bool { return !in.isLocked(job.ID, packagingOf(job).Inputs()) })
}

// isLocked reports whether the lock has a release with the same relations.
func (s *survey) isLocked(id string, inputs digest.Inputs) bool {
	const kind = "packaging"
	file := s.session.Project.Lock
	return file != nil && file.Releases[id].Inputs[kind] == digest.Short(inputs[kind])
}

// lockHas reports whether the lock has any release of a job. Its relations change with a new gdrstack too.
func (s *survey) lockHas(job *packaging.Job) bool {
	file := s.session.Project.Lock
	return file != nil && len(file.Releases[job.ID].Inputs) > 0
}

// findSources gives the node the stock sources, and those of its kernel, which it may run already.
func (in *install) findSources(jobs []*plan.Job) {
	in.sources = stock.Sources(in.Plan, jobs)
	in.sources.Defaults = true
	if in.cell[spec.KernelAxis] == "" {
		return
	}
	vars := in.facts()
	in.sources.Others = append(in.sources.Others, in.session.Runner.KernelSources(in.jobs[0].Distro, vars))
	for _, input := range []string{spec.KernelImageInput, spec.KernelAxis.String()} {
		if providers := plan.Providers(in.Plan.Stack, in.Plan.Catalog, input, vars); len(providers) > 0 {
			in.sources.Others = append(in.sources.Others, container.Sources{Repos: providers[0].Repos, Vars: vars})
		}
	}
}

func (in *install) facts() cond.Lookup { return in.Plan.Facts(in.cell) }

func (in *install) newQuestions(minor bool) questions {
	// What vendors offer for a kernel and a driver changes by the week, so a lock always asks.
	kernelSide := in.cell[spec.DriverAxis] != "" || in.cell[spec.KernelAxis] != ""
	reuse := len(in.session.Pinner.Updating()) == 0 && (!kernelSide || !in.session.Pinner.WritesLock())
	return questions{Query: &container.Query{System: in.jobs[0].Inputs.Base, Sources: in.sources, Shares: !kernelSide, Reuse: reuse, Minor: minor}}
}

// prepare works out the questions, from the relations that the packages will have.
func (in *install) prepare() {
	in.required, in.wanted = in.newQuestions(false), in.newQuestions(true)
	var setup container.Setup
	declared := map[*packaging.Job]pkgfmt.Package{}
	for _, job := range in.jobs {
		declared[job] = declaredBy(job)
	}
	// A nil job stands for the driver package.
	jobs := in.jobs
	if in.driver != nil {
		declared[nil], jobs = in.driver.Package.Package, append([]*packaging.Job{nil}, jobs...)
	}
	for _, job := range jobs {
		setup.Provides, setup.Conflicts = append(setup.Provides, declared[job].Provides...), append(setup.Conflicts, declared[job].Conflicts...)
	}
	if pin := in.findMeta(meta.Pin, in.driverAxes()); pin != nil {
		setup.Files = pin.Files
	}
	if !in.refusedDrivers[in.driverAxes()] {
		setup.Streams = stock.Streams(in.Plan, digest.Map(in.jobs, func(job *packaging.Job) *plan.Job { return job.Job }))
		in.required.Setup, in.wanted.Setup = setup, setup
	}
	for _, job := range jobs {
		for _, relation := range declared[job].Depends {
			in.ask(&in.required, job, relation, setup)
		}
		for _, relation := range declared[job].Recommends {
			in.recommend(job, relation, setup)
		}
	}
	for _, job := range in.jobs {
		in.askForModulesOf(job)
	}
	in.askForTools()
}

// isOurs reports whether the stack's own packages meet a relation.
func (in *install) isOurs(relation pkgfmt.Relation, setup container.Setup) bool {
	return slices.ContainsFunc(relation.Choices(), func(choice pkgfmt.Relation) bool {
		provides := func(list []pkgfmt.Relation) bool {
			return slices.ContainsFunc(list, func(provided pkgfmt.Relation) bool { return provided.Name == choice.Name })
		}
		return slices.ContainsFunc(in.Plan.Jobs, func(job *plan.Job) bool { return strings.HasPrefix(choice.Name, job.Package) }) ||
			slices.ContainsFunc(in.Metas, func(m *meta.Package) bool { return m.Name == choice.Name }) ||
			provides(setup.Provides) ||
			// A vendor's name that another cell's package provides is still the vendor's here.
			in.jobs[0].IsOurs(choice.Name) && slices.ContainsFunc(in.Jobs, func(job *packaging.Job) bool { return provides(declaredBy(job).Provides) })
	})
}

// ask adds a relation of a job's packages, or with no job of the driver package, under the key of the stack that decides it.
func (in *install) ask(q *questions, job *packaging.Job, relation pkgfmt.Relation, setup container.Setup) {
	if in.isOurs(relation, setup) {
		return
	}
	remedies, text, file := in.session.Remedies(in.cell), formatRelation(relation), in.session.Project.Lock
	kernel, driver := in.cell[spec.KernelAxis], in.cell[spec.DriverAxis]
	need, a := container.Need{Depends: []pkgfmt.Relation{relation}, WithSetup: q.Minor}, about{what: text, remedy: remedies.Distro()}
	switch input := in.inputOf(job, relation); {
	case kernel != "" && strings.Contains(text, kernel):
		_, placed := in.Plan.Stack.Modules.Kernels.Get(kernel)
		a.remedy = remedies.Input(spec.KernelImageInput)
		a.locked = placed || stock.Has(file, in.cell, "k"+strings.ReplaceAll(regexp.QuoteMeta(kernel), "_", "[._]"))
	case driver != "" && strings.Contains(text, driver):
		if in.refusedDrivers[in.driverAxes()] {
			return
		}
		need.WithSetup, a = true, about{"the packages of driver " + driver, remedies.Input(spec.NodeDriverInput), stock.HasDriver(file, in.cell)}
	case input != "":
		a.remedy, a.locked = remedies.Input(input), in.lockHas(job)
	case job != nil:
		a.remedy, a.locked = remedies.Component(job.Job), in.lockHas(job)
	}
	q.add(a, need)
}

// inputOf returns the input of a job's nodes whose providers have a package, or "".
func (in *install) inputOf(job *packaging.Job, relation pkgfmt.Relation) string {
	if job == nil || job.Spec.Module == nil {
		return ""
	}
	var checked diag.List // by the plan
	for _, input := range job.Spec.Module.NodeInputs.Expand(job.Vars, &checked) {
		for _, provider := range plan.Providers(in.Plan.Stack, in.Plan.Catalog, input, in.facts()) {
			if slices.Contains(provider.Packages.Expand(in.facts(), &checked), relation.Name) {
				return input
			}
		}
	}
	return ""
}

// recommend adds a recommended package. One that is named after the kernel counts only where other kernels have one.
func (in *install) recommend(job *packaging.Job, relation pkgfmt.Relation, setup container.Setup) {
	kernel := in.cell[spec.KernelAxis]
	if kernel == "" || !strings.Contains(relation.Name, kernel) {
		in.ask(&in.wanted, job, relation, setup)
		return
	}
	q := in.newQuestions(true)
	q.Versions = []string{strings.Replace(relation.Name, kernel, "*", 1)}
	in.ask(&q, job, relation, setup)
	in.extras = append(in.extras, q)
}

// askForModulesOf adds the modules that a job only takes symbols from, such as OFED's. The packages that are built on it will require them.
func (in *install) askForModulesOf(job *packaging.Job) {
	if job.Spec.Module == nil || len(job.Spec.Module.Modules) > 0 || len(in.jobFaults[job]) > 0 {
		return
	}
	for _, input := range job.Inputs.Providers {
		if names := job.Inputs.Packages(input.Packages); len(names) > 0 && len(input.Repos) == 0 && input.Name != spec.KernelAxis.String() {
			a := about{strings.Join(names, ", "), in.session.Remedies(in.cell).Input(input.Name), in.lockHas(job)}
			in.required.add(a, container.Need{Names: names})
		}
	}
}

// askForTools adds the packages that verify runs the recipes' checks with.
func (in *install) askForTools() {
	remedies := in.session.Remedies(in.cell)
	add := func(remedy provision.Remedy, names []string) {
		for _, name := range names {
			in.wanted.add(about{what: name + ", which verify needs", remedy: remedy}, container.Need{Names: []string{name}})
		}
	}
	for _, job := range in.jobs {
		// A copy keeps the faults of a check for verify to report.
		checked := new(*job.Inputs.Job)
		if checked.Errs = nil; job.Spec.Module != nil {
			checked = checked.OnNode(in.Plan.Stack)
			checked.Values = render.WithFormat(string(in.format()), checked.Values)
		}
		for _, check := range checked.Checks() {
			add(remedies.Component(job.Job), check.Tools)
		}
	}
	// By itself this is not worth a container.
	if len(in.required.Needs)+len(in.wanted.Needs) > 0 && slices.ContainsFunc(in.jobs, func(job *packaging.Job) bool { return job.IsUserSpace() }) {
		add(remedies.Distro(), in.jobs[0].Distro.PackageNames([]string{"environment-modules"}, in.facts(), new(diag.List)))
	}
}

func (in *install) asked() []questions {
	return slices.DeleteFunc(append([]questions{in.required, in.wanted}, in.extras...), func(q questions) bool { return len(q.Needs) == 0 })
}
