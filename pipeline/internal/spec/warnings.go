package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
)

// Warnings returns, in file order, the names in the catalogue and the stack
// that can have no value where they stand. Such a name makes a condition false
// and a shell variable empty. They are not errors, since format 1 accepts them.
func (c *Catalog) Warnings(stack *Stack) diag.List {
	w := &warner{Catalog: c}
	// A test checks the built-in catalogue, so a stack that adds nothing to it need not wait for that.
	if len(c.layers) > 1 {
		w.checkCatalogNames()
	}
	w.checkStackNames(stack)
	slices.SortFunc(w.found, func(a, b *diag.Error) int {
		return cmp.Or(strings.Compare(a.Pos.File, b.Pos.File), a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column,
			strings.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(w.found, func(a, b *diag.Error) bool { return *a == *b })
}

// WarningText returns one of Warnings as people read it.
func WarningText(warning *diag.Error) string {
	return fmt.Sprintf("%s: warning: %s%s", warning.Pos, warning.Message, diag.FixLine(warning.Fix))
}

type warner struct {
	*Catalog
	found diag.List
}

// A scope is the jobs for which some part of a file is read.
type scope struct {
	jobs []recipeJob
	// assigned holds the shell variables that their scripts set by themselves.
	assigned nameSet
	visible  map[view]nameSet
}

func newScope(jobs ...recipeJob) *scope {
	s := &scope{jobs: jobs, assigned: nameSet{}, visible: map[view]nameSet{}}
	for _, j := range jobs {
		visit(j.job, func(value any, _ place) {
			if step, ok := value.(*Step); ok {
				s.assigned.add("", assignedIn(step.Text)...)
			}
		})
	}
	return s
}

// check warns of the names in one value that its view lacks.
func (w *warner) check(s *scope, sees view, value any, at place) {
	for _, name := range namesIn(value) {
		if s.visible[sees] == nil {
			s.visible[sees] = w.visible(s.jobs, sees)
		}
		if _, isShell := value.(*Step); w.names[name] && !s.visible[sees][name] && (!isShell || !s.assigned[name]) {
			why, fix := w.whyAbsent(name, s.jobs, sees)
			w.add(name, value, at, why, fix)
		}
	}
}

func (w *warner) add(name string, value any, at place, why, fix string) {
	switch value := value.(type) {
	case *Step:
		name, at.pos = "$"+name, cmp.Or(value.Given["text"], value.Given["to"])
	case *cond.Expr:
		if written, _ := cond.Parse(value.String()); !slices.Contains(written.Names(), name) {
			name += ", which a named condition reads,"
		}
	}
	w.found.Add(at.pos, "%s never has a value here: %s", name, why).WithFix("%s", fix)
}

func (w *warner) checkCatalogNames() {
	for _, recipe := range w.Recipes {
		w.checkRecipeNames(recipe)
	}
	w.checkRuleNames()
	for _, distro := range w.Distros {
		w.checkSharedNames(distro)
	}
	for _, providers := range w.Providers {
		w.checkSharedNames(&providers)
	}
}

func (w *warner) checkRecipeNames(recipe *Recipe) {
	// A condition that came with "like" may be false now because the site wants it so.
	isOptionalAndInherited := func(at place) bool {
		return at.conditional && slices.ContainsFunc(recipe.Written[1:], func(file File) bool { return file.Path == at.pos.File })
	}
	jobs := jobsOf(recipe)
	whole := newScope(jobs...)
	visit(recipe, func(value any, at place) {
		if len(at.keys) > 0 && !at.under("jobs") && !at.under("conditions") && !isOptionalAndInherited(at) {
			w.check(whole, recipeView(at.keys[0]), value, at)
		}
	})
	for _, j := range jobs {
		own := newScope(j)
		visit(j.job, func(value any, at place) {
			if step, ok := value.(*Step); ok {
				at.conditional = at.conditional || !step.When.IsZero()
			}
			if len(at.keys) > 0 && !isOptionalAndInherited(at) {
				w.check(own, jobView(j.job, at), value, at)
			}
		})
	}
}

func (w *warner) checkRuleNames() {
	for i := range w.Rules {
		rule := &w.Rules[i]
		// A built-in rule that a site's own recipe has left idle is no fault of that site.
		if path.Dir(rule.Pos.File) == path.Join(w.layers[0].Name, "rules") {
			continue
		}
		s := newScope()
		for _, name := range slices.Sorted(maps.Keys(w.Recipes)) {
			if slices.Contains(rule.Components, name) || slices.Contains(rule.Components, EveryComponent) {
				s.jobs = append(s.jobs, jobsOf(w.Recipes[name])...)
			}
		}
		visit(rule, func(value any, at place) { w.check(s, planned|seesCell, value, at) })
	}
}

// checkSharedNames checks a distro or providers. Any job may read them, so only the names that no such job has are faults.
func (w *warner) checkSharedNames(root any) {
	visit(root, func(value any, at place) {
		for _, name := range namesIn(value) {
			if name == FormatName || name == lockedAtName && !at.under("vaults") {
				why, fix := w.whyAbsent(name, nil, 0)
				w.add(name, value, at, why, fix)
			}
		}
	})
}

func (w *warner) checkStackNames(stack *Stack) {
	for _, entry := range stack.Components {
		recipe := w.Recipes[entry.Key]
		own, withSource := newScope(jobsOf(recipe)...), newScope(jobsOf(recipe)...)
		for _, other := range w.Recipes {
			if mayList(other.SourceOf, recipe.Name) {
				withSource.jobs = append(withSource.jobs, jobsOf(other)...)
			}
		}
		visit(&entry.Value, func(value any, at place) {
			switch {
			case at.under("overrides"):
				w.check(own, choosingJob, value, at)
			case at.under("configure"):
				w.check(own, building, value, at)
			case at.under("patches"):
				w.check(withSource, building, value, at)
			case at.under("source"):
				w.check(withSource, recipeView("origins"), value, at)
			}
		})
	}
	cell := newScope()
	visit(&stack.Images, func(value any, at place) { w.check(cell, seesCell|seesStack, value, at) })
}

var (
	shellUse = regexp.MustCompile(`\\.|\$\{?([a-z][a-z0-9_]*)\b`)
	// shellAssignment finds name=, for name, and the names after read or local.
	shellAssignment = regexp.MustCompile(`(?:^|[\s;&|({])(?:(\w+)\+?=|for\s+(\w+)|(?:read|local)((?:[ \t]+[-\w]+)+))`)
)

// namesIn returns the names that a condition, a template or a step of a script reads.
func namesIn(value any) []string {
	switch value := value.(type) {
	case *cond.Expr:
		return value.Names()
	case *cond.Template:
		return value.Names()
	case *Step:
		var names []string
		for _, match := range shellUse.FindAllStringSubmatch(value.Text+"\n"+value.To, -1) {
			if match[1] != "" {
				names = append(names, match[1])
			}
		}
		return names
	}
	return nil
}

func assignedIn(script string) []string {
	var names []string
	for _, match := range shellAssignment.FindAllStringSubmatch(script, -1) {
		names = append(names, strings.Fields(match[1]+match[2]+match[3])...)
	}
	return names
}
