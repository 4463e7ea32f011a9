package plan

import (
	"slices"
	"sync"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
)

// varies reports whether cells may differ in more than their axes.
func (p *Plan) varies() bool { return p.hasWhen || p.gpusDiffer }

// differsByCell reports whether a value that is of no axis may still differ between cells.
func (p *Plan) differsByCell(name string) bool {
	return p.gpusDiffer && isGPUName(name) || p.stackFacts.conditional[name] != nil
}

// A cellGroup is the cells that share a job, a node or an image. It has the
// GPUs of them all, and each component that any of them lists.
type cellGroup struct {
	// byGPUs holds one cell for each list of GPUs.
	byGPUs []*point
	with   []string
	last   *Cell
}

func (g *cellGroup) add(cell *Cell) {
	if !slices.ContainsFunc(g.byGPUs, func(at *point) bool { return at.cell[gpuSlot] == cell.at.cell[gpuSlot] }) {
		g.byGPUs = append(g.byGPUs, cell.at)
	}
	g.with, g.last = appendDistinct(g.with, cell.with...), cell
}

func (g *cellGroup) gpus(values *valueTable) *value {
	lists := make([]*value, len(g.byGPUs))
	for i, at := range g.byGPUs {
		lists[i] = at.cell[gpuSlot]
	}
	return values.joinGPUs(lists...)
}

// shareBetweenCells makes each job, and each node's kernel side, serve all the cells that have it.
// A package's name says nothing of GPUs, so there can be only one build.
func (p *Plan) shareBetweenCells(values *valueTable, errs *diag.List) {
	if !p.varies() {
		return
	}
	for _, cell := range p.Cells {
		here := p.factsIn(cell.at.cell)
		for name, requests := range p.stackFacts.conditional {
			if slices.ContainsFunc(requests, here.lists) {
				cell.with = append(cell.with, name)
			}
		}
	}
	groups, blamed := p.groupsOfJobs(), map[*spec.Block]bool{}
	for _, job := range p.Jobs {
		group, vars := groups[job], job.Vars.(*facts)
		vars.stack = &stackValues{fixed: p.stackFacts.fixed, listed: group.with}
		if !vars.deviceCode || len(group.byGPUs) == 1 {
			continue
		}
		vars.cell[gpuSlot] = group.gpus(values)
		i := slices.IndexFunc(group.byGPUs, func(at *point) bool { return at.cell[gpuSlot] == nil })
		if i >= 0 && !blamed[group.byGPUs[i].block] {
			blamed[group.byGPUs[i].block] = true
			*errs = append(*errs, unnamedGPUs("the package "+job.Package, *group.byGPUs[i], *group.byGPUs[(i+1)%len(group.byGPUs)]))
		}
	}
	p.shareKernelSides()
}

func (p *Plan) groupsOfJobs() map[*Job]*cellGroup {
	groups := make(map[*Job]*cellGroup, len(p.Jobs))
	for _, job := range p.Jobs {
		groups[job] = &cellGroup{}
	}
	var add func(*Job, *Cell)
	add = func(job *Job, cell *Cell) {
		if group := groups[job]; group.last != cell {
			group.add(cell)
			for _, used := range job.Uses {
				add(used.Job, cell)
			}
		}
	}
	for _, cell := range p.Cells {
		for _, job := range cell.Jobs {
			add(job, cell)
		}
	}
	return groups
}

// shareKernelSides gives the cells that differ only in CUDA the same modules and driver, since one node runs them all.
func (p *Plan) shareKernelSides() {
	const nodeAxes = allAxes &^ (1 << spec.CUDAAxis)
	sides := map[spec.Axes][]*Job{}
	for _, cell := range p.Cells {
		node := cell.Axes.Only(nodeAxes)
		sides[node] = appendDistinct(sides[node], only(cell.Jobs, func(job *Job) bool { return job.IsDriverPart() || cell.ReliesOn(job) })...)
	}
	for _, cell := range p.Cells {
		if len(cell.Jobs) > 0 {
			cell.kernelSide = sides[cell.Axes.Only(nodeAxes)]
		}
	}
}

// cellGroups holds the cells by their values on some axes. It is filled when asked, from any goroutine.
type cellGroups struct {
	sync.Mutex
	on map[spec.AxisSet]map[spec.Axes]*cellGroup
}

func (g *cellGroups) within(cells []*Cell, axes spec.Axes) *cellGroup {
	g.Lock()
	defer g.Unlock()
	named := DifferingAxes(axes, spec.Axes{})
	if g.on[named] == nil {
		groups := map[spec.Axes]*cellGroup{}
		for _, cell := range cells {
			key := cell.Axes.Only(named)
			if groups[key] == nil {
				groups[key] = &cellGroup{}
			}
			groups[key].add(cell)
		}
		g.on[named] = groups
	}
	return g.on[named][axes]
}
