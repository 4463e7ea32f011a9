package app

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// ExplainOptions are the flags of gdrstack plan --explain.
type ExplainOptions struct {
	// Cell holds AXIS=VALUE pairs that leave one cell.
	Cell   string
	Strict bool
}

// An Explained is one cell of a plan.
type Explained struct {
	Plan *plan.Plan
	Cell *plan.Cell
	// Jobs are the cell's, and all that they need.
	Jobs []*plan.Job
}

// Explain finds one cell. If the plan must not be built, the cell comes back beside the error.
func Explain(env Env, opt ExplainOptions) (*Explained, error) {
	planned, planErr := Plan(env, PlanOptions{Strict: opt.Strict})
	if planned == nil {
		return nil, planErr
	}
	cell, err := findCell(planned.Plan, opt.Cell)
	if err != nil {
		return nil, err
	}
	return &Explained{planned.Plan, cell, plan.Closure(cell.Jobs...)}, planErr
}

func findCell(p *plan.Plan, selector string) (*plan.Cell, error) {
	wanted, err := parseSelector(p.Catalog, "--explain", selector)
	if err != nil {
		return nil, err
	}
	cells := p.Cells
	for axis := range spec.AxisCount {
		if wanted[axis] == "" {
			continue
		}
		matching := slices.DeleteFunc(slices.Clone(cells), func(cell *plan.Cell) bool { return cell.Axes[axis] != wanted[axis] })
		if len(matching) == 0 {
			return nil, diag.Usage("--explain: the matrix has no such cell with %s=%s", axis, wanted[axis]).
				WithFix("%s is %s", axis, valuesOn(cells, axis))
		}
		cells = matching
	}
	// A selector cannot say "no kernel", so a cell that lacks every axis that is still open is the one meant.
	varying := plan.VaryingAxes(cells)
	if i := slices.IndexFunc(cells, func(cell *plan.Cell) bool { return cell.Axes.Only(varying) == spec.Axes{} }); i >= 0 {
		return cells[i], nil
	}
	var open []string
	for axis := range spec.AxisCount {
		if varying.Has(axis) {
			open = append(open, fmt.Sprintf("%s (%s)", axis, valuesOn(cells, axis)))
		}
	}
	return nil, diag.Usage("--explain: %d cells match", len(cells)).WithFix("also name %s", strings.Join(open, ", "))
}

func valuesOn(cells []*plan.Cell, axis spec.Axis) string {
	const shown = 8
	values := make([]string, len(cells))
	for i, cell := range cells {
		values[i] = cmp.Or(cell.Axes[axis], "absent")
	}
	slices.Sort(values)
	return strings.Join(plan.Abridge(slices.Compact(values), shown), " or ")
}

// parseSelector reads a flag's AXIS=VALUE pairs.
func parseSelector(catalog *spec.Catalog, flag, selector string) (wanted spec.Axes, err error) {
	for _, pair := range strings.FieldsFunc(selector, func(r rune) bool { return r == ',' || r == ' ' }) {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			return wanted, diag.Usage("%s: %q is not AXIS=VALUE", flag, pair).WithFix("write it like distro=rocky9,cuda=12.8")
		}
		var axis spec.Axis
		if axis.UnmarshalText([]byte(name)) != nil {
			return wanted, diag.Usage("%s: %q is not an axis", flag, name).Suggest(name, spec.AxisNames[:])
		}
		value, bad := catalog.CanonicalValue(axis, spec.Text{Value: text})
		if bad != nil {
			return wanted, fmt.Errorf("%s: %w", flag, bad)
		}
		wanted[axis] = value
	}
	return wanted, nil
}
