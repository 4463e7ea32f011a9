package plan

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
)

const (
	// maxDistance bounds the search on each side of a value.
	maxDistance = 64
	// maxTrials bounds how many values that clear the rule are planned in full.
	maxTrials = 16
)

// advisor finds, for a refusal, the nearest versions that do plan.
type advisor struct {
	trials *resolver
	wishes []*wish
	// probe is reused to ask one rule about many values.
	probe facts
	// values holds what the catalogue and the stack know for each axis, in order.
	values [spec.AxisCount][]*value
	// kernels holds the stack's kernels by target, since a kernel fits only its own.
	kernels  map[coords][]*value
	versions map[*spec.Recipe][]string
	variants map[variantKey]*resolver
	clearing map[clearingKey][]*value
}

type clearingKey struct {
	rule    *rule
	culprit *wish
	at      coords
	axis    spec.Axis
}

type variantKey struct {
	wish    *wish
	version string
}

func newAdvisor(r *resolver, wishes []*wish, values [spec.AxisCount][]*value, sorted []*point) *advisor {
	a := &advisor{
		trials: r.forTrials(r.byName), wishes: wishes, values: values, probe: facts{stack: r.stackFacts, own: cond.Vars{}},
		kernels: map[coords][]*value{}, versions: map[*spec.Recipe][]string{}, variants: map[variantKey]*resolver{},
		clearing: map[clearingKey][]*value{},
	}
	for _, p := range sorted {
		kernel, target := p.cell[spec.KernelAxis], p.cell.only(spec.TargetAxes)
		if known := a.kernels[target]; kernel != nil && !kernel.unknown && (len(known) == 0 || known[len(known)-1] != kernel) {
			a.kernels[target] = append(known, kernel)
		}
	}
	return a
}

// suggestions holds the nearest value for each thing that a user can change.
type suggestions []string

func (s *suggestions) add(subject, nearest string) {
	if nearest != "" {
		*s = append(*s, subject+" "+nearest)
	}
}

func (s suggestions) after(advice string) string {
	if len(s) == 0 {
		return advice
	}
	return advice + "; the nearest that plans: " + strings.Join(s, ", or ")
}

// fixCell returns the fix of a refused cell for each wish. A change that lets
// all of them plan is preferred to one for each.
func (a *advisor) fixCell(cell coords, o *obstacle) []string {
	var choices [spec.AxisCount][]choice
	for axis, named := spec.Axis(0), axesRead(o.names); axis < spec.AxisCount; axis++ {
		if named.Has(axis) {
			choices[axis] = slices.Collect(a.choices(cell, axis, o))
		}
	}
	fixFor := func(wishes []*wish) (fix string, found bool) {
		var s suggestions
		for axis := range spec.AxisCount {
			s.add(axis.String(), best(slices.Values(choices[axis]), cell, axis, func(other coords) bool {
				return !slices.ContainsFunc(wishes, func(w *wish) bool { return !a.plansWhole(w, other) })
			}))
		}
		return s.after(o.advice), len(s) > 0
	}
	shared, found := fixFor(a.wishes)
	fixes := make([]string, len(a.wishes))
	for i := range fixes {
		if fixes[i] = shared; !found && len(fixes) > 1 {
			fixes[i], _ = fixFor(a.wishes[i : i+1])
		}
	}
	return fixes
}

func (a *advisor) plansWhole(w *wish, cell coords) (plans bool) {
	for _, kind := range w.kinds {
		result := a.trials.resolve(w, kind, cell)
		if len(result.obstacles) > 0 || a.trials.budget.overrun() {
			return false
		}
		plans = plans || len(result.jobs) > 0
	}
	return plans
}

// fixJob returns an obstacle's advice, and the nearest value that plans along
// each axis or component that it names.
func (a *advisor) fixJob(w *wish, kind *spec.JobRecipe, cell coords, o *obstacle, before *outcome) string {
	// Other versions of what it uses may stay refused, for reasons of their own.
	better := func(after *outcome) bool {
		return len(after.jobs) > 0 && len(after.obstacles) < len(before.obstacles) &&
			!slices.ContainsFunc(after.obstacles, func(other *obstacle) bool { return other.rule == o.rule })
	}
	var s suggestions
	var tried []*wish
	axes := axesRead(o.names)
	for _, name := range o.names {
		switch changed := o.wishNamed(name); {
		case changed == nil || slices.Contains(tried, changed):
		case changed.recipe.VersionFrom != "":
			axes |= changed.follows
		default:
			tried = append(tried, changed)
			s.add(changed.recipe.Name, a.nearestVersion(w, kind, cell, changed, o, better))
		}
	}
	for axis := range spec.AxisCount {
		if axes.Has(axis) {
			s.add(axis.String(), best(a.choices(cell, axis, o), cell, axis, func(other coords) bool { return better(a.trials.resolve(w, kind, other)) }))
		}
	}
	return s.after(o.advice)
}

// wishNamed returns the wish whose version a name stands for, or nil.
func (o *obstacle) wishNamed(name string) *wish {
	if name == "version" || strings.HasPrefix(name, "version_") {
		return o.culprit
	}
	for _, used := range o.uses {
		if used.Alias == name {
			return used.Job.wish
		}
	}
	return nil
}

// stillBreaks spares a full trial of a value that the same rule refuses.
func (a *advisor) stillBreaks(o *obstacle, culprit *wish, cell coords) bool {
	if o.rule == nil || !o.rule.onVersionAndAxes {
		return false
	}
	a.probe.cell = cell
	if culprit != nil {
		a.probe.own["version"] = culprit.versionIn(cell)
	}
	return o.rule.holds(&a.probe)
}

// A choice is another value of an axis that no rule between axes refuses.
type choice struct {
	value *value
	// clean is set when none of those rules has a doubt about it either.
	clean bool
}

// choices yields the nearest first.
func (a *advisor) choices(cell coords, axis spec.Axis, o *obstacle) iter.Seq[choice] {
	return func(yield func(choice) bool) {
		// A kernel belongs to its distro, and nobody changes machines for a rule.
		if cell[axis] == nil || axis == spec.ArchAxis || axis == spec.DistroAxis && cell[spec.KernelAxis] != nil {
			return
		}
		other := cell
		for _, other[axis] = range a.clearingValues(cell, axis, o) {
			if allowed, clean := a.trials.rules.weigh(other, axis); allowed && !yield(choice{other[axis], clean}) {
				return
			}
		}
	}
}

// clearingValues returns the nearest values at which the obstacle's own rule may not hold.
func (a *advisor) clearingValues(cell coords, axis spec.Axis, o *obstacle) []*value {
	read := spec.TargetAxes.With(axis) | axesRead(o.names)
	if o.culprit != nil {
		read |= o.culprit.follows
	}
	key := clearingKey{o.rule, o.culprit, cell.only(read), axis}
	clearing, known := a.clearing[key]
	if known {
		return clearing
	}
	values := a.values[axis]
	if axis == spec.KernelAxis {
		values = a.kernels[cell.only(spec.TargetAxes)]
	}
	at, found := slices.BinarySearchFunc(values, cell[axis], func(a, b *value) int { return a.rank - b.rank })
	for cell[axis] = range outward(values, at, found) {
		if !a.stillBreaks(o, o.culprit, cell) {
			clearing = append(clearing, cell[axis])
		}
		if len(clearing) == maxTrials {
			break
		}
	}
	a.clearing[key] = clearing
	return clearing
}

// best returns the nearest choice that plans and is clean, else the nearest that plans.
func best(choices iter.Seq[choice], cell coords, axis spec.Axis, plans func(coords) bool) (nearest string) {
	for c := range choices {
		if cell[axis] = c.value; (c.clean || nearest == "") && plans(cell) {
			if nearest = c.value.text; c.clean {
				break
			}
		}
	}
	return nearest
}

func (a *advisor) nearestVersion(w *wish, kind *spec.JobRecipe, cell coords, changed *wish, o *obstacle, better func(*outcome) bool) string {
	recipe := changed.recipe
	if a.versions[recipe] == nil {
		a.versions[recipe] = vers.Sorted(recipe.Versions.Keys())
	}
	at, found := slices.BinarySearchFunc(a.versions[recipe], changed.version, vers.Compare)
	for version := range outward(a.versions[recipe], at, found) {
		variant, asking := a.variant(changed, version), w
		other := variant.byName[recipe.Name][0]
		if changed == w {
			asking = other
		}
		if changed == o.culprit && a.stillBreaks(o, other, cell) {
			continue
		}
		if better(variant.resolve(asking, kind, cell)) {
			return version
		}
	}
	return ""
}

// variant returns a resolver for the stack with one component at another version alone.
func (a *advisor) variant(w *wish, version string) *resolver {
	key := variantKey{w, version}
	if a.variants[key] == nil {
		other, byName := *w, maps.Clone(a.trials.byName)
		other.version, byName[w.recipe.Name] = version, []*wish{&other}
		a.variants[key] = a.trials.forTrials(byName)
	}
	return a.variants[key]
}

// outward yields a sorted list by distance from a place in it, the newer first on a tie.
func outward[T any](sorted []T, at int, skipAt bool) iter.Seq[T] {
	older, newer := at-1, at
	if skipAt {
		newer++
	}
	return func(yield func(T) bool) {
		for distance := range min(maxDistance, len(sorted)) {
			for _, i := range [...]int{newer + distance, older - distance} {
				if i >= 0 && i < len(sorted) && !yield(sorted[i]) {
					return
				}
			}
		}
	}
}
