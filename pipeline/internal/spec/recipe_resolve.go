package spec

import (
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
)

// A resolver replaces what a recipe refers to (named conditions, files, lists
// of packages) with the things themselves, so that planning pays nothing for them.
type resolver struct {
	*Catalog
	recipe *Recipe
	errs   *diag.List
	// conditions holds those that the recipe can name.
	conditions map[string]*namedCondition
}

type namedCondition struct {
	expr          cond.Expr
	pos           diag.Pos
	started, done bool
}

func (c *Catalog) resolve(recipe *Recipe, errs *diag.List) {
	r := resolver{Catalog: c, recipe: recipe, errs: errs, conditions: map[string]*namedCondition{}}
	own := recipe.ownNames()
	for _, entry := range c.conditions {
		if !own[entry.Key] {
			r.conditions[entry.Key] = &namedCondition{expr: entry.Value, pos: entry.Pos}
		}
	}
	for _, entry := range recipe.Conditions {
		if checkCondition(entry, own, errs) {
			r.conditions[entry.Key] = &namedCondition{expr: entry.Value, pos: entry.Pos}
		}
	}
	for _, entry := range recipe.Conditions {
		r.condition(entry.Key)
	}
	for i := range recipe.Jobs {
		if m := recipe.Jobs[i].Module; m != nil {
			for _, list := range []Words{m.Depends, m.Recommends, m.Provides, m.Conflicts, m.UsersDepend} {
				r.fillRelations(list)
			}
		}
	}
	visit(recipe, func(value any, at place) {
		switch value := value.(type) {
		case *Flag:
			value.complete(errs)
		case *Step:
			c.readStepFile(recipe, value, errs)
		case *cond.Template:
			r.checkNames(value.Names(), at.pos)
		case *cond.Expr:
			if !at.under("conditions") {
				*value = r.inline(*value, at.pos)
			}
		}
	})
}

// checkCondition reports whether a condition can be defined, given the names that are taken.
func checkCondition(entry Condition, taken map[string]bool, errs *diag.List) bool {
	name := entry.Key
	_, ofAxis := AxisOf(name)
	switch {
	case !cond.IsName(name):
		errs.Add(entry.Pos, "%q cannot name a condition", name).
			WithFix("use lower-case letters, digits and _, and no word of the language")
	case taken[name] || slices.Contains(builtinNames, name):
		errs.Add(entry.Pos, "%s is already the name of a value", name).WithFix("give the condition another name")
	case ofAxis || strings.HasPrefix(name, "opt_") || strings.HasPrefix(name, "with_"):
		head, _, _ := strings.Cut(name, "_")
		errs.Add(entry.Pos, "names that start with %s_ are kept for values", head).WithFix("give the condition another name")
	case entry.Value.IsZero():
		errs.Add(entry.Pos, "the condition %s is empty", name).WithFix("write one, such as: cuda and version >= 1.18")
	default:
		return true
	}
	return false
}

// condition returns a named condition, with those that it names inlined.
func (r resolver) condition(name string) (cond.Expr, bool) {
	named := r.conditions[name]
	switch {
	case named == nil:
		return cond.Expr{}, false
	case named.done:
	case named.started:
		r.errs.Add(named.pos, "the condition %s depends on itself", name).WithFix("write out what it should test")
		return cond.Expr{}, true
	default:
		named.started = true
		named.expr = r.inline(named.expr, named.pos)
		named.done = true
	}
	return named.expr, true
}

func (r resolver) inline(expr cond.Expr, pos diag.Pos) cond.Expr {
	inlined, err := expr.Inline(r.condition)
	if err != nil {
		r.errs.Add(pos, "%v", err)
		return cond.Expr{}
	}
	// Only its own names count: a fault inside a named condition is reported where that is defined.
	wasReplaced := func(name string) bool { return !slices.Contains(inlined.Names(), name) }
	r.checkNames(slices.DeleteFunc(slices.Clone(expr.Names()), wasReplaced), pos)
	return inlined
}

// checkNames catches a mistyped name, which would make a condition quietly false.
func (r resolver) checkNames(names []string, pos diag.Pos) {
	for _, name := range names {
		switch {
		case len(*r.errs) >= maxErrors:
		case r.conditions[name] != nil:
			r.errs.Add(pos, "%s is a condition, so it has no value to compare or fill in", name).
				WithFix("write it alone, as in when: %s", name)
		case !r.names[name]:
			unknownName(Text{Value: name, Pos: pos}, slices.AppendSeq(r.recipe.Conditions.Keys(), maps.Keys(r.names)), r.errs)
		}
	}
}

// fillRelations replaces each <input>/<key> with that list from the input's providers file.
func (r resolver) fillRelations(items Words) {
	for i := range items {
		item := &items[i]
		r.fillRelations(item.Then)
		r.fillRelations(item.Else)
		input, key, found := strings.Cut(string(item.Text), "/")
		if !found || r.Providers[input] == nil {
			continue
		}
		list, ok := r.relations[input].Get(key)
		if !ok {
			r.errs.Add(item.Pos, "the providers of %s have no list %q under relations", input, key).
				Suggest(key, r.relations[input].Keys())
		}
		item.Text, item.Then = "", append(cloneItems(list), item.Then...)
	}
}

func cloneItems(items Words) Words {
	items = slices.Clone(items)
	for i := range items {
		items[i].Then, items[i].Else = cloneItems(items[i].Then), cloneItems(items[i].Else)
	}
	return items
}
