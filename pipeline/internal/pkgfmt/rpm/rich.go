package rpm

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt/model"
)

// maxNesting bounds the brackets of a rich dependency.
const maxNesting = 64

// ParseRich parses a rich dependency, such as "(a >= 1 or b)", and returns the plain requirements that
// follow from it. A condition or a nested alternative implies none.
func ParseRich(text string) ([]model.Relation, error) {
	p := richParser{rest: text}
	needs, ok := p.term(0)
	if !ok || strings.TrimSpace(p.rest) != "" {
		return nil, fmt.Errorf("%.80q is not a rich dependency", text)
	}
	return needs, nil
}

type richParser struct{ rest string }

var richOperators = map[string]string{"<": "<", "<=": "<=", "=<": "<=", "=": "=", "==": "=", ">=": ">=", "=>": ">=", ">": ">"}

// word takes the next word, which may hold pairs of brackets, as libc.so.6()(64bit) does.
func (p *richParser) word() string {
	p.rest = strings.TrimLeft(p.rest, " ")
	end := 0
	for depth := 0; end < len(p.rest) && p.rest[end] != ' ' && (p.rest[end] != ')' || depth > 0); end++ {
		switch p.rest[end] {
		case '(':
			depth++
		case ')':
			depth--
		}
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *richParser) take(bracket string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimLeft(p.rest, " "), bracket)
	return found
}

func (p *richParser) term(depth int) (needs []model.Relation, ok bool) {
	if !p.take("(") {
		return p.plain()
	}
	if depth == maxNesting {
		return nil, false
	}
	needs, ok = p.term(depth + 1)
	for last := ""; ok && !p.take(")"); {
		joint := p.word()
		if !mayFollow(last, joint) {
			return nil, false
		}
		var more []model.Relation
		more, ok = p.term(depth + 1)
		switch last = joint; {
		case joint == "and" || joint == "with":
			needs = append(needs, more...)
		case joint == "or" && len(needs) == 1 && len(more) == 1:
			needs[0].Or = append(needs[0].Or, more[0])
		case joint != "without":
			needs = nil
		}
	}
	return needs, ok
}

// mayFollow reports whether one word may join terms after another has, with no brackets between.
func mayFollow(last, joint string) bool {
	switch last {
	case "":
		return slices.Contains([]string{"and", "or", "with", "without", "if", "unless", "else"}, joint)
	case "if", "unless":
		return joint == "else"
	}
	return joint == last && joint != "else" && joint != "without"
}

func (p *richParser) plain() ([]model.Relation, bool) {
	need := model.Relation{Name: p.word()}
	before := p.rest
	if need.Op = richOperators[p.word()]; need.Op == "" {
		p.rest = before
	} else if need.Version = p.word(); need.Version == "" {
		return nil, false
	}
	return []model.Relation{need}, need.Name != ""
}
