package image

import (
	"cmp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A Choice overrides the stack's images.kinds and images.when with the fields that are set.
type Choice struct {
	Kinds []string
	// Cell has the values that a cell must have.
	Cell spec.Axes
}

// A Request is an image to make.
type Request struct {
	Kind spec.ImageKind
	plan.Set
	// Facts are what the conditions under images read.
	Facts cond.Lookup
	plan  *plan.Plan
	// tag and helm are set where the kind names its images.
	tag  string
	helm *HelmValues
}

// Tag depends on the image alone, so that it stays the same when the matrix grows.
func (r Request) Tag() string {
	if r.tag != "" {
		return r.tag
	}
	words := slices.Concat([]string{string(r.Kind), r.Axes[spec.DistroAxis]}, plan.AxisWords(r.Axes), []string{r.Axes[spec.ArchAxis]})
	return strings.NewReplacer("+", "_", "~", "_").Replace(strings.Join(words, "-"))
}

// Choose returns the images of the chosen cells. Cells that differ only in
// axes that an image does not depend on share it.
func Choose(p *plan.Plan, choice Choice) ([]Request, error) {
	settings := p.Stack.Images
	names := choice.Kinds
	if len(names) == 0 {
		names = yamlfile.Values(settings.Kinds)
	}
	if len(names) == 0 {
		names = []string{string(spec.RuntimeImage), string(spec.DevelImage)}
	}
	byFlag := choice.Cell != spec.Axes{}
	cells := slices.DeleteFunc(slices.Clone(p.Cells), func(cell *plan.Cell) bool {
		if byFlag {
			return !choice.Cell.Within(cell.Axes)
		}
		return !settings.When.Holds(p.CellFacts(cell))
	})
	if len(cells) == 0 && byFlag {
		return nil, diag.Usage("--cell: no cell of the matrix has these values").WithFix("see the cells with gdrstack plan")
	} else if len(cells) == 0 {
		return nil, diag.At(settings.Pos, "no cell of the matrix meets the condition %s", settings.When).WithFix("see the cells with gdrstack plan")
	}

	var requests []Request
	for i, kind := range names {
		if !slices.Contains(spec.ImageKinds, kind) {
			return nil, diag.Usage("--kind: %q is not a kind of image", kind).Suggest(kind, spec.ImageKinds)
		}
		if slices.Contains(names[:i], kind) {
			continue
		}
		of := kinds[spec.ImageKind(kind)]
		before := len(requests)
		for _, set := range of.sets(p) {
			if !slices.ContainsFunc(cells, func(cell *plan.Cell) bool { return belongsTo(set, cell) || of.spansCells && set.Axes.Within(cell.Axes) }) {
				continue
			}
			request := Request{Kind: spec.ImageKind(kind), Set: set, Facts: p.Facts(set.Axes), plan: p}
			if of.refuse != nil {
				if err := of.refuse(request); err != nil {
					return nil, err
				}
			}
			if of.name != nil {
				if err := request.takeName(of, requests); err != nil {
					return nil, err
				}
			}
			requests = append(requests, request)
		}
		if len(requests) == before {
			return nil, diag.Usage("there can be no %s image: the chosen cells have no %s", kind, of.holds).
				WithFix("%s", cmp.Or(of.lackFix, "choose other kinds, with --kind or images.kinds"))
		}
	}
	return requests, nil
}

// takeName lets the kind name the image. Such a tag need not have every axis, so another image may have it already.
func (r *Request) takeName(of kind, others []Request) (err error) {
	if r.tag, r.helm, err = of.name(*r); err != nil {
		return err
	}
	for _, other := range others {
		if other.tag == r.tag {
			return diag.Usage("the %s images for %s and for %s would both have the tag %s", r.Kind, other.Axes, r.Axes, r.tag).
				WithFix("make them one at a time with --cell, each with its own --repository and --out")
		}
	}
	return nil
}

// belongsTo compares the jobs as well as the axes. By axes alone, a set without CUDA would match a cell with it.
func belongsTo(set plan.Set, cell *plan.Cell) bool {
	if !set.Axes.Within(cell.Axes) {
		return false
	}
	installed := cell.Installs()
	return !slices.ContainsFunc(set.Jobs, func(job *plan.Job) bool { return !slices.Contains(installed, job) })
}
