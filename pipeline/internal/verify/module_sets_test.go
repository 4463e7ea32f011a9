package verify

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// moduleJobs makes up jobs. Those of one component share a recipe, as in a plan.
type moduleJobs struct {
	recipes map[string]*spec.Recipe
	built   []builtJob
}

// add makes a prebuilt job for a kernel, or a DKMS job for "". The id starts with the component's name and a dash.
func (m *moduleJobs) add(id, kernel string) *plan.Job {
	component, _, _ := strings.Cut(id, "-")
	if m.recipes == nil {
		m.recipes = map[string]*spec.Recipe{}
	}
	if m.recipes[component] == nil {
		m.recipes[component] = &spec.Recipe{Name: component}
	}
	job := &plan.Job{
		ID: id, Recipe: m.recipes[component], Axes: spec.Axes{spec.KernelAxis: kernel},
		Spec: &spec.JobRecipe{Module: &spec.Module{Modules: []spec.KernelModule{{Name: component}}}},
	}
	role := report.Module
	if kernel == "" {
		role = report.DKMS
	}
	m.built = append(m.built, builtJob{Job: job, packages: []report.Package{{Name: id, Role: role}}})
	return job
}

func cell(kernel string, jobs ...*plan.Job) *plan.Cell {
	return &plan.Cell{Axes: spec.Axes{spec.KernelAxis: kernel}, Jobs: jobs}
}

func (m *moduleJobs) wantSets(t *testing.T, cells []*plan.Cell, opt Options, want ...string) {
	t.Helper()
	var got []string
	for _, set := range chooseModuleSets(cells, m.built, opt) {
		line := fmt.Sprintf("%s on %s:", set.role, set.kernel())
		for _, b := range set.built {
			line += " " + b.ID
		}
		if set.role == report.DKMS && set.compiles {
			line += ", compiled"
		}
		got = append(got, line)
	}
	if !slices.Equal(got, want) {
		t.Errorf("with %+v the sets are\n%s\nwant\n%s", opt, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestCellsWithTheSamePackagesShareASet(t *testing.T) {
	var m moduleJobs
	driver, otherDriver, gdrcopy := m.add("driver-550", "6.1"), m.add("driver-570", "6.1"), m.add("gdrcopy-2", "6.1")
	userSpace := &plan.Job{ID: "ucx"}
	cells := []*plan.Cell{cell("6.1", driver, gdrcopy), cell("6.1", driver, gdrcopy, userSpace), cell("6.1", otherDriver, gdrcopy)}
	m.wantSets(t, cells, Options{}, "module on 6.1: driver-550 gdrcopy-2", "module on 6.1: driver-570 gdrcopy-2")
}

func TestConflictingPackagesGetSetsOfTheirOwn(t *testing.T) {
	var m moduleJobs
	jobs := []*plan.Job{
		m.add("driver-550", "6.1"), m.add("gdrcopy-1", "6.1"), m.add("gdrcopy-2", "6.1"), m.add("gdrcopy-3", "6.1"),
		m.add("peermem-1", "6.1"), m.add("oldpeermem-1", "6.1"),
	}
	jobs[4].Spec.Module.Exclusive, jobs[5].Spec.Module.Exclusive = "peer-memory", "peer-memory"
	m.wantSets(t, []*plan.Cell{cell("6.1", jobs...)}, Options{},
		"module on 6.1: driver-550 gdrcopy-1 peermem-1",
		"module on 6.1: driver-550 gdrcopy-2 oldpeermem-1",
		"module on 6.1: driver-550 gdrcopy-3 oldpeermem-1")
}

func TestDKMSBesidePrebuiltModulesIsTestedOnce(t *testing.T) {
	var m moduleJobs
	dkms := m.add("gdrcopy-dkms", "")
	cells := []*plan.Cell{cell("6.1", dkms, m.add("gdrcopy-6.1", "6.1")), cell("6.12", dkms, m.add("gdrcopy-6.12", "6.12"))}
	const first, second = "module on 6.1: gdrcopy-6.1", "module on 6.12: gdrcopy-6.12"
	m.wantSets(t, cells, Options{}, first, second, "dkms on 6.1: gdrcopy-dkms")
	m.wantSets(t, cells, Options{Boot: true}, first, second, "dkms on 6.1: gdrcopy-dkms")
	m.wantSets(t, cells, Options{DKMS: true}, first, second, "dkms on 6.1: gdrcopy-dkms, compiled")
}

func TestBootCompilesDKMSForEachKernelThatHasNothingPrebuilt(t *testing.T) {
	var m moduleJobs
	dkms := m.add("gdrcopy-dkms", "")
	cells := []*plan.Cell{cell("6.1", dkms), cell("6.1", dkms), cell("6.12", dkms)}
	m.wantSets(t, cells, Options{}, "dkms on 6.1: gdrcopy-dkms")
	m.wantSets(t, cells, Options{Boot: true}, "dkms on 6.1: gdrcopy-dkms, compiled", "dkms on 6.12: gdrcopy-dkms, compiled")
}

func TestAJobWithNoPackageOrOutsideTheBuildIsInNoSet(t *testing.T) {
	var m moduleJobs
	symbolsOnly, leftOut := m.add("ofed-24", "6.1"), m.add("driver-550", "6.1")
	m.built = []builtJob{{Job: symbolsOnly}}
	m.wantSets(t, []*plan.Cell{cell("6.1", symbolsOnly, leftOut)}, Options{Boot: true})
}
