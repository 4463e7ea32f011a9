package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
)

// A Problem is a refusal, which leaves a combination out, or a warning about one that is built all the same.
type Problem struct {
	Component string `json:"component"`
	Version   string `json:"version"`
	// Kind is set when only one of the component's kinds of job is refused.
	Kind   string    `json:"kind,omitempty"`
	Axes   spec.Axes `json:"axes"`
	Reason string    `json:"reason"`
	Fix    string    `json:"fix"`
	Rule   string    `json:"rule,omitempty"`
	// Pos is the place in the stack file to change.
	Pos diag.Pos `json:"-"`
}

// UnmarshalJSON reads a problem from a plan or a report.
func (p *Problem) UnmarshalJSON(data []byte) error {
	type fields Problem // without this method
	read := struct {
		*fields
		Axes map[string]string `json:"axes"`
	}{fields: (*fields)(p)}
	err := json.Unmarshal(data, &read)
	p.Axes = AxesOf(read.Axes)
	return err
}

func (p *Problem) compare(other *Problem) int {
	if p.Component != other.Component {
		return strings.Compare(p.Component, other.Component)
	}
	return cmp.Or(
		strings.Compare(p.Version, other.Version),
		strings.Compare(p.Reason, other.Reason),
		slices.Compare(p.Axes[:], other.Axes[:]),
	)
}

// Label names a component's version for people.
func Label(component, version string) string { return strings.TrimSpace(component + " " + version) }

// Err is the error of a plan that must not be built: one with a listed version
// that is refused everywhere or, when strict, with any refusal.
func (p *Plan) Err(strict bool) error {
	var errs diag.List
	// A refused cell is reported once, not once for each component.
	labels := map[diag.Error][]string{}
	var causes []diag.Error
	for _, refusal := range p.RefusedEverywhere {
		cause := diag.Error{Pos: refusal.Pos, Message: refusal.Reason, Fix: refusal.Fix}
		if labels[cause] == nil {
			causes = append(causes, cause)
		}
		labels[cause] = append(labels[cause], Label(refusal.Component, refusal.Version))
	}
	for _, cause := range causes {
		errs.Add(cause.Pos, "refused everywhere (%s): %s", strings.Join(labels[cause], ", "), cause.Message).
			WithFix("%s", cause.Fix)
	}
	if strict && len(errs) == 0 && len(p.Refused) > 0 {
		errs.Add(diag.Pos{File: p.Stack.Pos.File}, "--strict allows no refusal, and this plan has %d", len(p.Refused)).
			WithFix("follow the fix of each, or leave those cells out with exclude")
	}
	return errs.Err()
}

// RefusalsBesideErr returns the refusals that add something to what Err says. It leaves out those
// that Err gives and, unless their cause also refuses another version, their repeats for other kinds and cells.
func (p *Plan) RefusalsBesideErr() []*Problem {
	if len(p.RefusedEverywhere) == 0 {
		return p.Refused
	}
	cause := func(refusal *Problem) diag.Error { return diag.Error{Pos: refusal.Pos, Message: refusal.Reason} }
	message := func(refusal *Problem) Problem {
		m := *refusal
		m.Kind, m.Axes = "", spec.Axes{}
		return m
	}
	inErr, saysMore := map[Problem]bool{}, map[diag.Error]bool{}
	for _, refusal := range p.RefusedEverywhere {
		inErr[message(refusal)] = true
	}
	for _, refusal := range p.Refused {
		if !inErr[message(refusal)] {
			saysMore[cause(refusal)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Refused), func(refusal *Problem) bool {
		return !saysMore[cause(refusal)] || slices.Contains(p.RefusedEverywhere, refusal)
	})
}

// Abridge shortens a list of a plan's values to limit entries, of which the last is "+N more".
// It is the terse form of diag.Some, for lists that share a line with others.
func Abridge(texts []string, limit int) []string {
	if len(texts) <= limit {
		return texts
	}
	return append(slices.Clip(texts[:limit-1]), fmt.Sprintf("+%d more", len(texts)-limit+1))
}
