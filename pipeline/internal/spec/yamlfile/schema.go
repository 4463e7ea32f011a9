package yamlfile

import (
	"cmp"
	"reflect"
	"regexp"
	"strings"
	"unicode"
)

// A Schema is the part of JSON Schema 2020-12 that describes what Decode reads.
type Schema struct {
	Dialect     string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Ref         string `json:"$ref,omitempty"`

	Type     []string  `json:"type,omitempty"`
	Enum     []string  `json:"enum,omitempty"`
	Examples []string  `json:"examples,omitempty"`
	Pattern  string    `json:"pattern,omitempty"`
	Minimum  int       `json:"minimum,omitempty"`
	Maximum  int       `json:"maximum,omitempty"`
	AnyOf    []*Schema `json:"anyOf,omitempty"`
	Not      *Schema   `json:"not,omitempty"`
	Items    *Schema   `json:"items,omitempty"`

	Properties    map[string]*Schema `json:"properties,omitempty"`
	PropertyNames *Schema            `json:"propertyNames,omitempty"`
	Required      []string           `json:"required,omitempty"`
	// Others is false, or the schema of the keys that Properties lacks.
	Others any `json:"additionalProperties,omitempty"`

	Defs map[string]*Schema `json:"$defs,omitempty"`
}

// SchemaOf describes the files that Decode reads into a T, which has a "format" key.
func SchemaOf[T any](title string, newestFormat int) *Schema {
	g := schemaMaker{defs: map[string]*Schema{}}
	root := g.object(reflect.TypeFor[T]())
	root.Dialect, root.Title, root.Defs = "https://json-schema.org/draft/2020-12/schema", title, g.defs
	format := root.Properties["format"]
	format.Minimum, format.Maximum = 1, newestFormat
	return root
}

type schemaMaker struct{ defs map[string]*Schema }

// value describes what may stand where a t belongs, other than null.
func (g schemaMaker) value(t reflect.Type, f field) *Schema {
	switch {
	case t.Kind() == reflect.Pointer:
		return g.value(t.Elem(), f)
	case isScalar(t):
		return scalarSchema(t, f)
	case t.Implements(mapType):
		entry, _ := t.Elem().FieldByName("Value")
		return &Schema{Type: []string{"object"}, Others: orNull(g.value(entry.Type, field{}))}
	case t.Kind() == reflect.Slice:
		name := defName(t.Elem()) + "List"
		if len(f.enum) > 0 {
			name = f.name + name
		}
		return g.define(name, func(self *Schema) *Schema {
			return &Schema{AnyOf: []*Schema{{Type: []string{"array"}, Items: self}, g.value(t.Elem(), f)}}
		})
	}
	return g.define(defName(t), func(*Schema) *Schema {
		object := g.object(t)
		for _, f := range fieldsOf(t) {
			if f.short {
				short := g.value(f.typ, f)
				short.Not = &Schema{Type: []string{"object"}}
				return &Schema{AnyOf: []*Schema{object, short}}
			}
		}
		return object
	})
}

// define returns a reference to a named schema, which may refer to itself.
func (g schemaMaker) define(name string, describe func(self *Schema) *Schema) *Schema {
	ref := "#/$defs/" + name
	if _, started := g.defs[name]; !started {
		g.defs[name] = nil
		g.defs[name] = describe(&Schema{Ref: ref})
	}
	return &Schema{Ref: ref}
}

func (g schemaMaker) object(t reflect.Type) *Schema {
	object := &Schema{Type: []string{"object"}, Properties: map[string]*Schema{}, Others: false}
	for _, f := range fieldsOf(t) {
		property := g.value(f.typ, f)
		if f.required {
			object.Required = append(object.Required, f.name)
		} else {
			property = orNull(property)
		}
		property.Description = f.help
		object.Properties[f.name] = property
	}
	return object
}

func scalarSchema(t reflect.Type, f field) *Schema {
	switch {
	case len(f.enum) > 0:
		return &Schema{AnyOf: []*Schema{{Enum: f.enum}, {Type: []string{"string"}, Pattern: AnyCase(f.enum)}}}
	case reflect.PointerTo(t).Implements(unmarshalerType):
	case t.Kind() == reflect.Bool:
		return &Schema{Type: []string{"boolean", "string"}, Pattern: AnyCase(append(trueWords[:], falseWords[:]...))}
	case t.Kind() == reflect.Int:
		return &Schema{Type: []string{"integer", "string"}, Pattern: `^[-+]?[0-9]+$`}
	}
	// An editor reads 12.8 as a number, where Decode keeps the text.
	return &Schema{Type: []string{"string", "number", "boolean"}}
}

func orNull(s *Schema) *Schema {
	if len(s.Type) > 0 {
		s.Type = append(s.Type, "null")
		return s
	}
	return &Schema{AnyOf: []*Schema{s, {Type: []string{"null"}}}}
}

// AnyCase returns a pattern for the words in any case, and with _ for -.
// JSON Schema has no flag for that.
func AnyCase(words []string) string {
	patterns := make([]string, len(words))
	for i, word := range words {
		for _, r := range word {
			switch {
			case unicode.IsLetter(r):
				patterns[i] += "[" + string(r) + string(unicode.ToUpper(r)) + "]"
			case r == '-':
				patterns[i] += "[-_]"
			default:
				patterns[i] += regexp.QuoteMeta(string(r))
			}
		}
	}
	return "^(" + strings.Join(patterns, "|") + ")$"
}

var typeNoise = regexp.MustCompile(`[\w/]+\.|\W`)

// defName turns a name such as Item[pkg/cond.Template] into ItemTemplate.
func defName(t reflect.Type) string {
	return typeNoise.ReplaceAllString(cmp.Or(t.Name(), t.String()), "")
}
