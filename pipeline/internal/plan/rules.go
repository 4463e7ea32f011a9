package plan

import (
	"maps"
	"slices"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A stage tells rules that can be judged before a job's uses are chosen from those that cannot.
type stage bool

const (
	withoutUses stage = false
	withUses    stage = true
)

type rule struct {
	*spec.Rule
	axes   spec.AxisSet
	stage  stage
	waived bool
	// onVersionAndAxes is set when it reads nothing else of a job.
	onVersionAndAxes bool
}

type ruleBook struct {
	byComponent map[string][]*rule
	betweenAxes []*ruleGroup
	stackFacts  cond.Vars
}

// A ruleGroup holds the rules between one set of axes, so that all cells that
// agree on those share one verdict.
type ruleGroup struct {
	axes     spec.AxisSet
	rules    []*rule
	verdicts memo[verdict]
}

// A verdict is what rules between axes say about a cell.
type verdict struct {
	blocked *obstacle
	doubts  []*doubt
}

type doubt struct {
	rule, reason, fix string
	axes              spec.AxisSet
	names             []string
}

func newRuleBook(stack *spec.Stack, catalog *spec.Catalog, stackFacts cond.Vars) *ruleBook {
	book := &ruleBook{byComponent: map[string][]*rule{}, stackFacts: stackFacts}
	waived := yamlfile.Values(stack.Waive)
	for i := range catalog.Rules {
		source := &catalog.Rules[i]
		r := rule{Rule: source, axes: axesRead(source.When.Names()), waived: slices.Contains(waived, source.ID)}
		r.onVersionAndAxes = len(r.Components) == 0 || !slices.ContainsFunc(r.When.Names(), func(name string) bool {
			_, ofAxis := spec.AxisOf(name)
			return name != "version" && !ofAxis && stackFacts[name] == ""
		})
		if len(r.Components) == 0 {
			group := book.group(r.axes)
			group.rules = append(group.rules, &r)
		}
		components := r.Components
		if slices.Contains(components, spec.EveryComponent) {
			components = slices.Collect(maps.Keys(catalog.Recipes))
		}
		for _, name := range components {
			own := r
			own.stage = stage(slices.ContainsFunc(r.When.Names(), func(read string) bool { return isAlias(catalog.Recipes[name], read) }))
			book.byComponent[name] = append(book.byComponent[name], &own)
		}
	}
	return book
}

func (b *ruleBook) group(axes spec.AxisSet) *ruleGroup {
	i := slices.IndexFunc(b.betweenAxes, func(group *ruleGroup) bool { return group.axes == axes })
	if i < 0 {
		i, b.betweenAxes = len(b.betweenAxes), append(b.betweenAxes, &ruleGroup{axes: axes})
	}
	return b.betweenAxes[i]
}

// isAlias reports whether a name stands for a job that the recipe uses.
func isAlias(recipe *spec.Recipe, name string) bool {
	for i := range recipe.Jobs {
		if slices.ContainsFunc(recipe.Jobs[i].Uses, func(use spec.Use) bool { return use.Alias() == name }) {
			return true
		}
	}
	return false
}

func (r *rule) refuses() bool { return r.Grade == spec.Firm && !r.waived }

func (r *rule) covers(kind *spec.JobRecipe) bool {
	return len(r.Kinds) == 0 || slices.Contains(r.Kinds, kind.Kind)
}

// holds is false for a rule on a kernel that is not known yet.
func (r *rule) holds(vars *facts) bool {
	return r.When.Holds(vars) && (!r.axes.Has(spec.KernelAxis) || !vars.cell.kernelUnknown())
}

func (r *rule) obstacle(vars *facts) obstacle {
	return obstacle{reason: r.Reason.Describe(vars), advice: r.Fix.Describe(vars), rule: r, axes: r.axes, names: r.When.Names()}
}

func (r *rule) doubt(vars *facts) *doubt {
	reason := r.Reason.Describe(vars)
	if r.waived && r.Grade == spec.Firm {
		reason = "waived: " + reason
	}
	return &doubt{rule: r.ID, reason: reason, fix: r.Fix.Describe(vars), axes: r.axes, names: r.When.Names()}
}

func (r *rule) warning(vars *facts, at coords) Warning { return r.doubt(vars).warning(at) }

func (d *doubt) warning(at coords) Warning {
	return Warning{Axes: at.axes(), Reason: d.reason, Fix: d.fix, Rule: d.rule}
}

// refusal returns the first rule that refuses a job, or nil.
func (b *ruleBook) refusal(recipe *spec.Recipe, kind *spec.JobRecipe, vars *facts, at stage) *rule {
	for _, r := range b.byComponent[recipe.Name] {
		if r.stage == at && r.refuses() && r.covers(kind) && r.holds(vars) {
			return r
		}
	}
	return nil
}

// judge applies the rules between axes.
func (b *ruleBook) judge(cell coords) (all verdict) {
	for _, group := range b.betweenAxes {
		v := b.verdict(group, &cell)
		if v.blocked != nil {
			return *v
		}
		all.doubts = append(all.doubts, v.doubts...)
	}
	return all
}

// weigh judges a cell in which one axis was changed: whether it is allowed,
// and whether no rule on that axis has a doubt.
func (b *ruleBook) weigh(cell coords, changed spec.Axis) (allowed, clean bool) {
	clean = true
	for _, group := range b.betweenAxes {
		v := b.verdict(group, &cell)
		if v.blocked != nil {
			return false, false
		}
		clean = clean && (len(v.doubts) == 0 || !group.axes.Has(changed))
	}
	return true, clean
}

func (b *ruleBook) verdict(group *ruleGroup, cell *coords) *verdict {
	if known := group.verdicts.get(cell); known != nil {
		return known
	}
	var read spec.AxisSet
	v, vars := &verdict{}, &facts{cell: *cell, stack: b.stackFacts, read: &read}
	for _, r := range group.rules {
		if !r.holds(vars) {
			continue
		}
		if r.refuses() {
			v = &verdict{blocked: new(r.obstacle(vars))}
			v.blocked.axes = allAxes
			break
		}
		v.doubts = append(v.doubts, r.doubt(vars))
	}
	group.verdicts.put(cell, read, v)
	return v
}
