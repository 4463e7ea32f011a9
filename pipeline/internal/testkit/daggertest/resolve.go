package daggertest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/vektah/gqlparser/v2/ast"
	traces "go.opentelemetry.io/proto/otlp/trace/v1"
)

// An object answers for one of the API's types. A field's value is another
// object if it has a selection, and else a scalar.
type object interface {
	resolve(c *call) (any, error)
}

type request struct {
	*Server
	ctx  context.Context
	span *traces.Span
}

// A call is one field of a request. It notes which arguments were read.
type call struct {
	request
	field *ast.Field
	read  []string
	err   error
}

var errNotModelled = errors.New("the stand-in does not model this")

// selectFields goes backwards, as Dagger promises no order among siblings.
func (r request) selectFields(parent object, selections ast.SelectionSet) (map[string]any, error) {
	data := map[string]any{}
	for _, selection := range slices.Backward(selections) {
		field, ok := selection.(*ast.Field)
		if !ok {
			return nil, fmt.Errorf("fragment: %w", errNotModelled)
		}
		value, err := r.resolve(parent, field)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field.Name, err)
		}
		if child, ok := value.(object); ok {
			if value, err = r.selectFields(child, field.SelectionSet); err != nil {
				return nil, err
			}
		}
		data[field.Alias] = value
	}
	return data, nil
}

func (r request) resolve(parent object, field *ast.Field) (any, error) {
	if field.Name == "id" {
		return r.identify(parent), nil
	}
	c := &call{request: r, field: field}
	value, err := parent.resolve(c)
	if err := errors.Join(c.err, err); err != nil {
		return nil, err
	}
	for _, argument := range field.Arguments {
		if !slices.Contains(c.read, argument.Name) {
			return nil, fmt.Errorf("argument %s: %w", argument.Name, errNotModelled)
		}
	}
	return value, nil
}

// identify returns a new ID each time, so that none can serve as a hash.
func (s *Server) identify(value object) string {
	id := rand.Text()
	s.objects.Store(id, value)
	return id
}

// argument returns the zero value for one that is absent.
func argument[T any](c *call, name string) (result T) {
	c.read = append(c.read, name)
	given := c.field.Arguments.ForName(name)
	if given == nil {
		return result
	}
	value, err := given.Value.Value(nil)
	result, ok := value.(T)
	if err != nil || !ok {
		c.err = fmt.Errorf("argument %s is not a %T", name, result)
	}
	return result
}

func stringsArgument(c *call, name string) (words []string) {
	for _, word := range argument[[]any](c, name) {
		words = append(words, fmt.Sprint(word))
	}
	return words
}

// objectArgument checks an ID's type, which the schema leaves to run time.
func objectArgument[T object](c *call, name string) T {
	found, _ := c.objects.Load(argument[string](c, name))
	result, ok := found.(T)
	if !ok {
		c.err = fmt.Errorf("argument %s is not the ID of a %T in this session", name, result)
	}
	return result
}

// keyOf derives a call's cache key from its parent's, its field and its arguments.
func keyOf(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts)))
}
