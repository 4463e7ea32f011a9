package cond

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	maxNesting = 32
	maxLength  = 4096
)

var (
	token     = regexp.MustCompile(`[(),~]|[<>=!]+|[^\s(),~<>=!]+`)
	operators = []string{"==", "!=", "<", "<=", ">", ">=", "~", "has"}
	reserved  = append([]string{"", "(", ")", ",", "and", "or", "not", "in"}, operators...)
)

// Parse reads a condition.
func Parse(source string) (Expr, error) {
	if len(source) > maxLength {
		return Expr{}, fmt.Errorf("a condition is past the limit of %d characters", maxLength)
	}
	p := &parser{tokens: token.FindAllString(source, -1)}
	root := p.either()
	if len(p.tokens) > 0 {
		p.fail(`"and", "or" or a comparison`)
	}
	if p.err != nil {
		return Expr{}, fmt.Errorf("bad condition %q: %w", source, p.err)
	}
	return Expr{source: source, root: root, names: p.names}, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Expr) UnmarshalText(text []byte) (err error) {
	*e, err = Parse(string(text))
	return err
}

type parser struct {
	tokens []string
	names  []string
	depth  int
	err    error
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

func (p *parser) take() string {
	word := p.peek()
	if word != "" {
		p.tokens = p.tokens[1:]
	}
	return word
}

func (p *parser) accept(word string) bool {
	return p.peek() == word && p.take() != ""
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.fail(fmt.Sprintf("%q", word))
	}
}

func (p *parser) fail(wanted string) {
	if p.peek() == "" {
		p.stop(fmt.Errorf("it ends where %s should follow", wanted))
		return
	}
	p.stop(fmt.Errorf("found %q where %s should be", p.peek(), wanted))
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err = err
	}
	p.tokens = nil
}

func (p *parser) either() node {
	terms := anyOf{p.both()}
	for p.accept("or") {
		terms = append(terms, p.both())
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return terms
}

func (p *parser) both() node {
	terms := allOf{p.term()}
	for p.accept("and") {
		terms = append(terms, p.term())
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return terms
}

func (p *parser) term() node {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxNesting:
		p.stop(errors.New("it nests too deeply"))
		return nil
	case p.accept("not"):
		return negation{p.term()}
	case p.accept("("):
		inner := p.either()
		p.expect(")")
		return inner
	case p.peek() == "true" || p.peek() == "false":
		return constant(p.take() == "true")
	case slices.Contains(reserved, p.peek()) || !isName(p.peek()):
		p.fail("a name")
		return nil
	}
	name := p.take()
	p.use(name)
	if p.accept("in") {
		p.expect("(")
		choices := anyOf{p.comparison(name, "==")}
		for p.accept(",") {
			choices = append(choices, p.comparison(name, "=="))
		}
		p.expect(")")
		return choices
	}
	if slices.Contains(operators, p.peek()) {
		return p.comparison(name, p.take())
	}
	return isSet(name)
}

func (p *parser) comparison(name, op string) node {
	if slices.Contains(reserved, p.peek()) {
		p.fail("a value")
		return nil
	}
	value := p.take()
	if other, ok := reference(value); ok {
		p.use(other)
		return comparison{name: name, op: op, other: other}
	}
	// Each of these would make a comparison that is quietly false.
	if strings.ContainsAny(value, `"'${}<>=!`) {
		p.stop(fmt.Errorf("%s is not a value; write it with no quotes, or write ${name} alone", value))
	}
	if _, err := path.Match(value, ""); op == "~" && err != nil {
		p.stop(fmt.Errorf("%q: %w", value, err))
	}
	if (op[0] == '<' || op[0] == '>') && !isVersion(value) {
		p.stop(fmt.Errorf("%q is not a version; write ${%s} for another value", value, value))
	}
	return comparison{name: name, op: op, literal: value}
}

func (p *parser) use(name string) {
	if !slices.Contains(p.names, name) {
		p.names = append(p.names, name)
	}
}
