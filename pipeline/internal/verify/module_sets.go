package verify

import (
	"slices"
	"strings"

	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// A moduleSet is module packages that are installed together on one node: all prebuilt, or all DKMS.
type moduleSet struct {
	cell spec.Axes
	// cellJobs are all the jobs of the cell, user space included.
	cellJobs []*plan.Job
	role     report.Role
	built    []builtJob
	// compiles says that DKMS packages get kernel headers, and so build their modules.
	compiles bool
}

func (set moduleSet) kernel() string { return set.cell[spec.KernelAxis] }

// chooseModuleSets returns the sets to test, the prebuilt ones first. Each package is tested beside the other
// modules of each of its cells, and cells that give the same packages share one set.
func chooseModuleSets(cells []*plan.Cell, built []builtJob, opt Options) []moduleSet {
	var sets []moduleSet
	seen := map[string]bool{}
	for _, role := range []report.Role{report.Module, report.DKMS} {
		hasRole := func(pkg report.Package) bool { return pkg.Role == role }
		for _, cell := range cells {
			inCell := slices.DeleteFunc(slices.Clone(built), func(b builtJob) bool {
				return !slices.Contains(cell.Jobs, b.Job) || !slices.ContainsFunc(b.packages, hasRole)
			})
			for _, together := range splitConflicts(inCell) {
				var ids []string
				for _, b := range together {
					ids = append(ids, b.ID)
				}
				// A module that is not prebuilt can be booted only through DKMS, and that once for each kernel.
				bootsDKMS := role == report.DKMS && opt.Boot &&
					slices.ContainsFunc(together, func(b builtJob) bool { return cell.ReliesOn(b.Job) })
				if bootsDKMS {
					ids = append(ids, cell.Axes[spec.KernelAxis])
				}
				if key := strings.Join(ids, " "); !seen[key] {
					seen[key] = true
					sets = append(sets, moduleSet{
						cell: cell.Axes, cellJobs: cell.Jobs, role: role, built: together, compiles: bootsDKMS || opt.DKMS,
					})
				}
			}
		}
	}
	return sets
}

// splitConflicts returns the fewest groups that hold every job, with no two jobs in a group that a node cannot have
// together, such as two versions of one module. Every group has one job of each slot.
func splitConflicts(built []builtJob) [][]builtJob {
	var slots []string
	bySlot := map[string][]builtJob{}
	count := 0
	for _, b := range built {
		slot := b.ModuleSlot()
		if bySlot[slot] == nil {
			slots = append(slots, slot)
		}
		bySlot[slot] = append(bySlot[slot], b)
		count = max(count, len(bySlot[slot]))
	}
	groups := make([][]builtJob, count)
	for i := range groups {
		for _, slot := range slots {
			groups[i] = append(groups[i], bySlot[slot][min(i, len(bySlot[slot])-1)])
		}
	}
	return groups
}
