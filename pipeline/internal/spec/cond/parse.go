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
func Parse(source string) (Expr, error) { return parse(source, nil) }

// Inline returns the condition with each name that stands alone, and that
// named knows, replaced by that condition in brackets.
func (e Expr) Inline(named func(name string) (Expr, bool)) (Expr, error) {
	if e.IsZero() {
		return e, nil
	}
	return parse(e.source, named)
}

// IsName reports whether a condition can test a value of this name.
func IsName(text string) bool {
	return isName(text) && !slices.Contains(reserved, text) && text != "true" && text != "false"
}

func parse(source string, named func(string) (Expr, bool)) (Expr, error) {
	if len(source) > maxLength {
		return Expr{}, fmt.Errorf("a condition is past the limit of %d characters", maxLength)
	}
	// Text pasted from a web page has no-break spaces.
	p := &parser{tokens: token.FindAllString(strings.ReplaceAll(source, "\u00A0", " "), -1), named: named, length: len(source)}
	root := p.either()
	if len(p.tokens) > 0 {
		p.fail(`"and", "or" or a comparison`)
	}
	if p.err != nil {
		return Expr{}, fmt.Errorf("bad condition %q: %w", source, p.err)
	}
	return Expr{source: source, root: root, names: p.names, length: p.length}, nil
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (e *Expr) UnmarshalText(text []byte) (err error) {
	*e, err = Parse(string(text))
	return err
}

type parser struct {
	tokens []string
	names  []string
	named  func(string) (Expr, bool)
	length int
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
	if p.peek() != "in" && !slices.Contains(operators, p.peek()) {
		return p.test(name)
	}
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
	return p.comparison(name, p.take())
}

// test returns what a name means when it stands alone.
func (p *parser) test(name string) node {
	if p.named != nil {
		if named, ok := p.named(name); ok {
			return p.inline(named)
		}
	}
	p.use(name)
	return isSet(name)
}

func (p *parser) inline(named Expr) node {
	// Conditions that each name the next one twice would double the work at every step.
	if p.length += named.length; p.length > maxLength {
		p.stop(fmt.Errorf("with its named conditions written out, it is past the limit of %d characters", maxLength))
	}
	for _, name := range named.names {
		p.use(name)
	}
	if named.IsZero() {
		return constant(true)
	}
	return named.root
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
