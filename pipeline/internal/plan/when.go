package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
)

// lists reports whether the stack asks for a request in the cell. A condition that
// waits for the kernel holds until then, for the first of a version's entries.
func (f *facts) lists(req *request) bool {
	if when := req.component.When; !waitsForKernel(when, &f.cell) {
		return when.Holds(f)
	}
	return !slices.ContainsFunc(req.earlier, func(other *request) bool {
		return waitsForKernel(other.component.When, &f.cell) || other.component.When.Holds(f)
	})
}

// waitsForKernel reports whether a condition reads what "latest" does not say.
func waitsForKernel(when cond.Expr, cell *coords) bool {
	return !when.IsZero() && cell.kernelUnknown() && slices.ContainsFunc(when.Names(), func(name string) bool {
		axis, _ := spec.AxisOf(name)
		return axis == spec.KernelAxis && name != "kernel_variant"
	})
}

// followConditions makes with_<component> follow the component's requests, if each has a condition.
func (s *stackValues) followConditions(requests []*request) {
	if len(requests) == 0 || slices.ContainsFunc(requests, func(req *request) bool { return req.component.When.IsZero() }) {
		return
	}
	if s.conditional == nil {
		s.conditional = map[string][]*request{}
	}
	name := withName(requests[0].recipe.Name)
	s.conditional[name] = requests
	delete(s.fixed, name)
}

func namesInConditions(requests []*request) (names []string) {
	for _, req := range requests {
		names = appendDistinct(names, req.component.When.Names()...)
	}
	return names
}

// listedIn returns the requests of one cell.
func (c *collector) listedIn(cell coords) []*request {
	if !c.hasWhen {
		return c.requests
	}
	here, listed := c.factsIn(cell), make([]*request, 0, len(c.requests))
	for _, req := range c.requests {
		if here.lists(req) {
			listed, c.listed[req] = append(listed, req), true
		}
	}
	return listed
}

// waits reports whether a request may yet be listed somewhere, once the kernels are known.
func (c *collector) waits(req *request) bool {
	return slices.ContainsFunc(c.Cells, func(cell *Cell) bool { return waitsForKernel(req.component.When, &cell.at.cell) })
}

// refuseUnlisted shows the values that the condition met, since one of them is often spelled another way.
func (c *collector) refuseUnlisted(req *request) {
	const shown = 6
	var met []string
	for _, name := range req.component.When.Names() {
		values := map[string]bool{}
		for _, cell := range c.Cells {
			values[cmp.Or(c.CellFacts(cell).Get(name), "absent")] = true
		}
		met = appendDistinct(met, name+" is "+strings.Join(Abridge(vers.Sorted(slices.Collect(maps.Keys(values))), shown), " or "))
	}
	cause := &refusal{reason: fmt.Sprintf("its when holds in no cell of the matrix: %s", req.component.When), pos: req.component.WhenPos()}
	fix := "correct the condition, add such a cell, or remove the entry"
	if len(met) > 0 {
		fix += "; in the matrix, " + strings.Join(met, ", and ")
	}
	c.refuse(req, coords{}, cause).Fix = fix
}

// warnOfSplitUserSpace warns of a condition that tells apart cells with one user space, which has only what they all get.
func (c *collector) warnOfSplitUserSpace() {
	if !c.hasWhen {
		return
	}
	sets, warned := map[spec.Axes][]*Cell{}, map[*spec.Component]bool{}
	for _, cell := range c.Cells {
		if slices.ContainsFunc(cell.Jobs, (*Job).inUserSpaceSet) {
			sets[cell.Axes.Only(userAxes)] = append(sets[cell.Axes.Only(userAxes)], cell)
		}
	}
	checked := map[setMember]bool{}
	for _, cell := range c.Cells {
		axes := cell.Axes.Only(userAxes)
		for _, job := range cell.Jobs {
			entry := job.request.component
			if entry.When.IsZero() || warned[entry] || !job.inUserSpaceSet() || checked[setMember{axes, job}] {
				continue
			}
			checked[setMember{axes, job}] = true
			i := slices.IndexFunc(sets[axes], func(other *Cell) bool {
				return !slices.Contains(other.Jobs, job) && !c.factsIn(other.at.cell).lists(job.request)
			})
			if i < 0 {
				continue
			}
			warned[entry] = true
			c.Warnings = append(c.Warnings, &Problem{
				Component: job.Recipe.Name, Version: job.Version, Axes: axes, Pos: entry.WhenPos(),
				Reason: fmt.Sprintf("this when does not hold for %s, which shares its user space with a cell where it does; "+
					"so the userspace package, tarball and images of both lack %s, and what is built with it",
					sets[axes][i].Axes, Label(job.Recipe.Name, job.Version)),
				Fix: "test only distro, arch, cuda and ofed, or install the stack and node packages, which have it",
			})
		}
	}
}

// A setMember is a job in the user space for some axes.
type setMember struct {
	set spec.Axes
	job *Job
}
