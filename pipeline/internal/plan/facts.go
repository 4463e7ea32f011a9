package plan

import (
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
)

// facts are the values that conditions and templates read.
type facts struct {
	cell  coords
	stack *stackValues

	// The rest describes a job, as far as it has been worked out.
	own        cond.Vars
	deviceCode bool
	compiler   *spec.Compiler
	job        *Job

	// read, if set, gathers the axes that were asked for, so that a result can
	// be reused for every cell that agrees on them.
	read *spec.AxisSet
}

func (f *facts) Get(name string) string {
	if text, ok := f.own[name]; ok {
		return text
	}
	if text := f.ofJob(name); text != "" {
		return text
	}
	axis, ok := spec.AxisOf(name)
	if !ok && !isGPUName(name) {
		return f.stack.get(name, f)
	} else if !ok {
		axis = gpuSlot
	}
	if f.read != nil {
		*f.read = f.read.With(axis)
	}
	if f.cell[axis] == nil {
		return ""
	}
	return f.cell[axis].facts[name]
}

// IsSet implements cond.Tester. A test for an axis alone does not count as reading its
// value, so the result is reused whatever that value is.
func (f *facts) IsSet(name string) bool {
	if axis := slices.Index(spec.AxisNames[:], name); axis >= 0 {
		return f.cell[axis] != nil
	}
	return cond.IsTrue(f.Get(name))
}

func (f *facts) ofJob(name string) string {
	if name == "device_code" && f.deviceCode {
		return "true"
	}
	if f.compiler != nil {
		switch name {
		case "gcc":
			return f.compiler.GCC
		case "gcc_major":
			return vers.Part(f.compiler.GCC, 0)
		case "cc":
			return "gcc" + f.compiler.Suffix
		case "cxx":
			return "g++" + f.compiler.Suffix
		}
	}
	if f.job == nil {
		return ""
	}
	if text := f.job.named(name); text != "" {
		return text
	}
	for _, used := range f.job.Uses {
		if name == used.Alias {
			return used.Job.Version
		}
		if rest, ok := strings.CutPrefix(name, used.Alias); ok && rest[0] == '_' && used.Job.named(rest[1:]) != "" {
			return used.Job.named(rest[1:])
		}
	}
	return ""
}

func (j *Job) named(name string) string {
	switch name {
	case "prefix":
		return j.Prefix
	case "package":
		return j.Package
	}
	return ""
}

// stackValues are those that come from the stack file outside its matrix.
type stackValues struct {
	// fixed holds in every cell.
	fixed cond.Vars
	// conditional holds, by with_<component>, the requests of each component that only some cells may list.
	conditional map[string][]*request
	// listed takes the place of conditional once it is known which of those names hold.
	listed []string
}

func newStackValues(stack *spec.Stack) *stackValues {
	fixed := cond.Vars{"stack": stack.Name.Value, "root": stack.Root()}
	for _, entry := range stack.Components {
		fixed[withName(entry.Key)] = "true"
	}
	for _, entry := range stack.Providers {
		fixed[spec.ProvidersPrefix+spec.VarName(entry.Key)] = strings.Join(stack.ProvidersFor(entry.Key), " ")
	}
	var options []string
	for _, option := range stack.Modules.ListOptions() {
		// A glob's * stops at a slash.
		options = append(options, option.Module+"."+option.Name+"="+strings.ReplaceAll(option.Value, "/", "_"))
	}
	fixed[spec.ModuleOptionsName] = strings.Join(options, " ")
	return &stackValues{fixed: fixed}
}

func withName(component string) string { return "with_" + spec.VarName(component) }

func (s *stackValues) get(name string, cell *facts) string {
	switch {
	case s == nil:
		return ""
	case slices.Contains(s.listed, name) || slices.ContainsFunc(s.conditional[name], cell.lists):
		return "true"
	}
	return s.fixed[name]
}

// Facts returns the values that conditions read on some axes, for a caller that has no plan.
// It knows nothing of a block's gpu_arch or an entry's when; Plan.Facts does.
func Facts(stack *spec.Stack, catalog *spec.Catalog, axes spec.Axes) cond.Lookup {
	values := newValueTable(catalog)
	cell := values.coords(axes)
	cell[gpuSlot] = values.gpusOf(stack.GPUArch)
	return &facts{cell: cell, stack: newStackValues(stack)}
}

// axesRead returns the axes that the names derive from.
func axesRead(names []string) spec.AxisSet {
	var set spec.AxisSet
	for _, name := range names {
		if axis, ok := spec.AxisOf(name); ok {
			set = set.With(axis)
		}
	}
	return set
}

// Facts returns the values that conditions read for all the cells that have some axes, such as those of a node.
func (p *Plan) Facts(axes spec.Axes) cond.Lookup {
	if p.groups != nil {
		if group := p.groups.within(p.Cells, axes); group != nil {
			return p.factsOf(axes, group)
		}
	}
	return Facts(p.Stack, p.Catalog, axes)
}

func (p *Plan) factsOf(axes spec.Axes, group *cellGroup) cond.Lookup {
	values := newValueTable(p.Catalog)
	cell := values.coords(axes)
	cell[gpuSlot] = group.gpus(values)
	return &facts{cell: cell, stack: &stackValues{fixed: p.stackFacts.fixed, listed: group.with}}
}

// CellFacts returns the values that conditions read in one cell.
func (p *Plan) CellFacts(cell *Cell) cond.Lookup { return p.factsIn(cell.at.cell) }

func (p *Plan) factsIn(cell coords) *facts { return &facts{cell: cell, stack: p.stackFacts} }
