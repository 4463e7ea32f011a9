package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// A Remedy is the place in a stack at which a fault can be mended, and how.
type Remedy struct {
	Pos diag.Pos
	Fix string
}

// A Fault is something that a build or a node needs and cannot get.
type Fault struct {
	Err error
	Remedy
	// InLog says that the job's log has the details.
	InLog bool
}

func (f *Fault) Error() string {
	return (&diag.Error{Pos: f.Pos, Message: f.Err.Error(), Fix: f.Fix}).Error()
}

func (f *Fault) Unwrap() error { return f.Err }

// For makes a fault of an error. One that has its place already, or that no change to a stack mends, stays as it is.
func (r Remedy) For(err error) error {
	is := func(kinds ...error) bool {
		return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
	}
	switch {
	case err == nil || diag.IsInput(err) || is(context.Canceled, engine.ErrNoEngine, fetch.ErrOffline):
		return err
	case is(fetch.ErrChecksum, fetch.ErrWrongKey, container.ErrDistrusted, fetch.ErrPassing):
		// These have their own fix, which is not to look elsewhere.
		r.Fix = ""
	}
	return &Fault{Err: err, Remedy: r}
}

// AxisPos returns where a stack gives a cell its value of an axis.
func AxisPos(stack *spec.Stack, cell spec.Axes, axis spec.Axis) diag.Pos {
	var near diag.Pos
	for _, block := range stack.Matrix {
		if !slices.ContainsFunc(block.Distro, func(d spec.Text) bool { return d.Value == cell[spec.DistroAxis] }) {
			continue
		}
		for _, value := range block.On(axis) {
			// A kernel may be written without its architecture.
			if value.Value == cell[axis] || axis == spec.KernelAxis && strings.HasPrefix(cell[axis], value.Value+".") {
				return value.Pos
			} else if value.Value == spec.Latest || near.Line == 0 {
				near = value.Pos
			}
		}
	}
	return cmp.Or(near, stack.Pos)
}

// Remedies knows which key of a stack decides each thing that a cell needs.
type Remedies struct {
	Stack   *spec.Stack
	Catalog *spec.Catalog
	Cell    spec.Axes
}

// Remedies returns those for a cell, or for a job's axes.
func (s *Session) Remedies(cell spec.Axes) Remedies {
	return Remedies{s.Project.Stack, s.Project.Catalog, cell}
}

// providersKey names an input's key under providers, with its place if the stack has it.
func (r Remedies) providersKey(input string) string {
	if names, _ := r.Stack.Providers.Get(input); len(names) > 0 {
		return fmt.Sprintf("providers.%s (%s)", input, names[0].Pos)
	}
	return "providers." + input
}

// Input is for what an input's providers supply.
func (r Remedies) Input(input string) Remedy {
	axis := r.axisOf(input)
	remedy := Remedy{Pos: AxisPos(r.Stack, r.Cell, axis)}
	switch {
	case axis == spec.KernelAxis:
		remedy.Fix = fmt.Sprintf("change matrix.kernel; if kernel %s has left the repositories, say where its packages are under modules.kernels", r.Cell[axis])
		if r.isLatest() {
			remedy.Fix = "move kernel: latest on with gdrstack lock --update kernel, or say where its packages are under modules.kernels"
		}
	case input == spec.NodeDriverInput:
		remedy.Fix = "change matrix.driver, have the stack build the driver's user space too, or name another under " + r.providersKey(input)
	case axis == spec.DistroAxis:
		remedy.Fix = "set a mirror, or name another under " + r.providersKey(input)
	default:
		remedy.Fix = fmt.Sprintf("change matrix.%s, or name another under %s", axis, r.providersKey(input))
	}
	return remedy
}

func (r Remedies) isLatest() bool {
	at := AxisPos(r.Stack, r.Cell, spec.KernelAxis)
	return slices.ContainsFunc(r.Stack.Matrix, func(block spec.Block) bool {
		return slices.ContainsFunc(block.Kernel, func(kernel spec.Text) bool { return kernel.Value == spec.Latest && kernel.Pos == at })
	})
}

// axisOf returns the axis that decides what an input's providers have: the one that starts its name, else one that they test.
func (r Remedies) axisOf(input string) spec.Axis {
	names := []string{spec.VarName(input)}
	if input == spec.NodeDriverInput {
		return spec.DriverAxis
	}
	for _, provider := range r.Catalog.Providers[input] {
		names = append(names, provider.When.Names()...)
	}
	for _, name := range names {
		if axis, ok := spec.AxisOf(name); ok && !spec.TargetAxes.Has(axis) && r.Cell[axis] != "" {
			return axis
		}
	}
	return spec.DistroAxis
}

// Distro is for what the distro itself supplies.
func (r Remedies) Distro() Remedy {
	return Remedy{AxisPos(r.Stack, r.Cell, spec.DistroAxis), "check the distro's mirror, or give the distro other packages or repos in a directory under specs"}
}

// Component is for the packages that a job's recipe names.
func (r Remedies) Component(job *plan.Job) Remedy {
	if !r.isListed(job) {
		return r.Distro()
	}
	return Remedy{job.Request.Pos, fmt.Sprintf("change components.%s, or give the distro a repository or another name for it in a directory under specs", job.Recipe.Name)}
}

func (r Remedies) isListed(job *plan.Job) bool {
	_, listed := r.Stack.Components.Get(job.Recipe.Name)
	return listed && job.Request.Pos.Line > 0
}

// Source is for a job's source.
func (r Remedies) Source(job *plan.Job) Remedy {
	key, remedy := "the source of a component that uses it", Remedy{Pos: cmp.Or(job.Request.Pos, r.Stack.Pos)}
	if r.isListed(job) {
		key = "components." + job.Recipe.Name + ".source"
	}
	version := "its version"
	for _, name := range job.Recipe.VersionFrom.Names() {
		if axis, ok := spec.AxisOf(name); ok && job.Request.Source == nil {
			version, remedy.Pos = "matrix."+axis.String(), AxisPos(r.Stack, r.Cell, axis)
		}
	}
	remedy.Fix = fmt.Sprintf("check %s, or give a url and a sha256 as %s", version, key)
	return remedy
}

// Repo is for an error of a step's repositories. It blames the first of some inputs whose provider has the repository.
func (r Remedies) Repo(err error, vars cond.Lookup, inputs ...string) Remedy {
	if broken := new(container.RepoError); errors.As(err, &broken) {
		for _, input := range inputs {
			providers := plan.Providers(r.Stack, r.Catalog, input, vars)
			if len(providers) > 0 && slices.ContainsFunc(providers[0].Repos, func(repo spec.Repo) bool { return repo.Name == broken.Repo }) {
				return r.Input(input)
			}
		}
	}
	return r.Distro()
}
