package plan

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// A SetRole tells what a Set holds, and is a word of its name.
type SetRole string

// The roles of sets.
const (
	// UserSpaceSet is the user space that needs no particular kernel or driver.
	UserSpaceSet SetRole = "userspace"
	// StackSet is all of a cell: its user space and its kernel modules.
	StackSet SetRole = "stack"
)

// A Set is the jobs that go together onto one node, or into one tarball or image.
type Set struct {
	Role SetRole
	// Name is that of the meta package that installs them.
	Name string
	// Axes are those that tell it from other sets.
	Axes spec.Axes
	// Jobs are those that the stack lists, without the ones that they only use.
	Jobs []*Job
}

// userAxes tell one UserSpaceSet from another.
const userAxes = spec.TargetAxes | 1<<spec.CUDAAxis | 1<<spec.OFEDAxis

func (j *Job) inUserSpaceSet() bool { return j.IsUserSpace() && j.Axes == j.Axes.Only(userAxes) }

// Sets returns each distinct set of the plan's cells.
func (p *Plan) Sets() []Set {
	var sets []Set
	type identity struct{ name, target string }
	indexes := map[identity]int{}
	add := func(role SetRole, axes spec.Axes, jobs []*Job) {
		if len(jobs) == 0 {
			return
		}
		name := strings.Join(append([]string{p.Stack.Name.Value, string(role)}, AxisWords(axes)...), "-")
		id := identity{name, Target(axes)}
		// The rules may give other jobs to cells that share a name. The set has those that all of them get.
		if i, seen := indexes[id]; seen {
			sets[i].Jobs = slices.DeleteFunc(sets[i].Jobs, func(job *Job) bool { return !slices.Contains(jobs, job) })
			return
		}
		indexes[id], sets = len(sets), append(sets, Set{role, name, axes, jobs})
	}
	for _, cell := range p.Cells {
		add(UserSpaceSet, cell.Axes.Only(userAxes), only(cell.Jobs, (*Job).inUserSpaceSet))
		add(StackSet, cell.Axes, oneOfEachModule(cell.Installs()))
	}
	return sets
}

// oneOfEachModule keeps, of the modules that exclude each other on a node, the
// newest of the component that the stack lists first.
func oneOfEachModule(jobs []*Job) []*Job {
	chosen := map[string]*Job{}
	for _, job := range jobs {
		if job.Spec.Module == nil {
			continue
		}
		if other := chosen[job.ModuleSlot()]; other == nil || other.Recipe == job.Recipe && vers.Compare(job.Version, other.Version) > 0 {
			chosen[job.ModuleSlot()] = job
		}
	}
	return slices.DeleteFunc(jobs, func(job *Job) bool { return job.Spec.Module != nil && chosen[job.ModuleSlot()] != job })
}

// UserSpaces returns each distinct user space of the plan's cells.
func (p *Plan) UserSpaces() []Set {
	return slices.DeleteFunc(p.Sets(), func(set Set) bool { return set.Role != UserSpaceSet || len(set.Jobs) == 0 })
}

// ModuleSets returns the prebuilt modules for each kernel, driver and OFED of the plan's cells.
func (p *Plan) ModuleSets() []Set {
	var sets []Set
	for _, set := range p.Sets() {
		set.Axes[spec.CUDAAxis] = ""
		set.Jobs = slices.DeleteFunc(set.Jobs, func(job *Job) bool { return !job.IsPrebuiltModule() })
		if len(set.Jobs) > 0 && !slices.ContainsFunc(sets, func(other Set) bool { return other.Axes == set.Axes }) {
			sets = append(sets, set)
		}
	}
	return sets
}

// Active returns the jobs that the set's environment names: of several builds of a component,
// the one that the others were built with, and else the newest. Each comes after those that it uses.
func (s Set) Active() []*Job {
	all := only(Closure(s.Jobs...), (*Job).IsUserSpace)
	chosen := map[string]*Job{}
	fits := func(job *Job) bool {
		return !slices.ContainsFunc(Closure(job), func(used *Job) bool { return cmp.Or(chosen[used.Family()], used) != used })
	}
	for open := all; len(open) > 0; open = only(open, func(job *Job) bool { return chosen[job.Family()] == nil }) {
		builds := topmost(open)
		if fitting := only(builds, fits); len(fitting) > 0 {
			builds = fitting
		}
		for _, job := range Closure(newest(builds)) {
			chosen[job.Family()] = cmp.Or(chosen[job.Family()], job)
		}
	}
	return only(all, func(job *Job) bool { return chosen[job.Family()] == job })
}

// topmost returns the builds of one component that none of the other jobs uses.
func topmost(jobs []*Job) []*Job {
	used := map[string]bool{}
	for _, job := range jobs {
		for _, use := range job.Uses {
			used[use.Job.Family()] = true
		}
	}
	top := jobs[max(0, slices.IndexFunc(jobs, func(job *Job) bool { return !used[job.Family()] }))]
	return only(jobs, func(job *Job) bool { return job.Family() == top.Family() })
}

func newest(jobs []*Job) *Job {
	best := jobs[0]
	for _, job := range jobs {
		if Newer(job, best) {
			best = job
		}
	}
	return best
}

// Newer reports whether a is the better default of two jobs of one component:
// the newer version, then the newer CUDA, then the one for the distro's own RDMA stack.
func Newer(a, b *Job) bool {
	inbox := func(job *Job) int {
		if job.Axes.IsDefault(spec.OFEDAxis) {
			return 1
		}
		return 0
	}
	return cmp.Or(
		vers.Compare(a.Version, b.Version),
		vers.Compare(a.Axes[spec.CUDAAxis], b.Axes[spec.CUDAAxis]),
		inbox(a)-inbox(b),
		vers.Compare(a.Tag, b.Tag),
	) > 0
}

// IsUserSpace reports whether the job makes packages that install under its prefix.
func (j *Job) IsUserSpace() bool { return j.Spec.Module == nil && len(j.Spec.Packages) > 0 }

// DependsOnCUDA reports whether the job is built for one CUDA release.
func (j *Job) DependsOnCUDA() bool { return j.Axes[spec.CUDAAxis] != "" }

// LimitsRedistribution reports whether the job's licence limits who may be given its packages.
func (j *Job) LimitsRedistribution() bool {
	return j.Recipe.LimitsRedistribution.IsGivenAndHolds(j.Vars)
}

// SeriesPackage is a prebuilt module's name with the kernel's series in place of its release.
func (j *Job) SeriesPackage() string {
	kernel := j.Axes[spec.KernelAxis]
	if spec.IsLatest(kernel) {
		return j.Package
	}
	series, _ := vers.KernelSeries(kernel)
	return strings.Replace(j.Package, "-k"+PackageWord(kernel), "-k"+PackageWord(series), 1)
}

// Modulefile is what a user gives to module load.
func (j *Job) Modulefile(stack *spec.Stack) string {
	return path.Join(stack.Name.Value, j.Family(), j.Tag)
}
