package plan

import (
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// An outcome is what one kind of job of one wish comes to in a cell: a job or
// an obstacle for each choice among the versions that it uses.
type outcome struct {
	jobs      []*Job
	obstacles []*obstacle
	// read holds the axes that decided its jobs and obstacles, and doubted
	// those that decided its warnings.
	read, doubted spec.AxisSet
}

// An obstacle is why a job cannot be built.
type obstacle struct {
	reason, advice string
	rule           *rule
	axes           spec.AxisSet
	// names are the values that might be changed to get past it, as the job of culprit reads them.
	names   []string
	culprit *wish
	uses    []Used
}

type wishKind struct {
	wish *wish
	kind *spec.JobRecipe
}

// A resolver works out outcomes, each once.
type resolver struct {
	stack   *spec.Stack
	catalog *spec.Catalog
	rules   *ruleBook
	byName  map[string][]*wish
	// stackFacts has gpu_arch; withoutGPU is for jobs that do not name it.
	stackFacts, withoutGPU cond.Vars

	providers map[string][]*spec.Provider
	setups    map[setupKey]*setup
	outcomes  map[wishKind]*memo[outcome]
	budget    budget
	errs      diag.List
	// applied holds the stack's overrides whose condition has held somewhere.
	applied map[*spec.Override]bool
	// trial is set while looking for a fix, when only yes or no matters.
	trial bool
}

func newResolver(stack *spec.Stack, catalog *spec.Catalog, byName map[string][]*wish, cells int) *resolver {
	r := &resolver{
		stack: stack, catalog: catalog, byName: byName, budget: newBudget(cells),
		outcomes: map[wishKind]*memo[outcome]{}, applied: map[*spec.Override]bool{},
		providers: map[string][]*spec.Provider{}, setups: map[setupKey]*setup{},
	}
	for input := range catalog.Providers {
		r.providers[input] = allowedProviders(stack, catalog, input)
	}
	r.stackFacts, r.withoutGPU = stackFacts(stack)
	r.rules = newRuleBook(stack, catalog, r.stackFacts)
	return r
}

// forTrials returns a resolver whose work leaves no mark on the plan.
func (r *resolver) forTrials(byName map[string][]*wish) *resolver {
	trial := *r
	trial.byName, trial.trial, trial.errs, trial.budget.spent = byName, true, nil, 0
	trial.outcomes, trial.applied = map[wishKind]*memo[outcome]{}, map[*spec.Override]bool{}
	return &trial
}

func (r *resolver) resolve(w *wish, kind *spec.JobRecipe, cell coords) *outcome {
	known := r.outcomes[wishKind{w, kind}]
	if known == nil {
		known = &memo[outcome]{}
		r.outcomes[wishKind{w, kind}] = known
	}
	result := known.get(&cell)
	if result == nil {
		result = newDraft(r, w, kind, cell).decide()
		known.put(&cell, result.read|result.doubted, result)
	}
	return result
}

// Providers returns those that have an input for a job, in the stack's order of preference.
func Providers(stack *spec.Stack, catalog *spec.Catalog, input string, vars cond.Lookup) []spec.Provider {
	var fitting []spec.Provider
	for _, provider := range allowedProviders(stack, catalog, input) {
		if provider.When.Holds(vars) {
			fitting = append(fitting, *provider)
		}
	}
	return fitting
}

func allowedProviders(stack *spec.Stack, catalog *spec.Catalog, input string) []*spec.Provider {
	all, wanted := catalog.Providers[input], stack.ProvidersFor(input)
	allowed := make([]*spec.Provider, 0, len(all))
	for i := range all {
		if len(wanted) == 0 || slices.Contains(wanted, all[i].Name) {
			allowed = append(allowed, &all[i])
		}
	}
	slices.SortStableFunc(allowed, func(a, b *spec.Provider) int { return slices.Index(wanted, a.Name) - slices.Index(wanted, b.Name) })
	return allowed
}
