package spec

import (
	"reflect"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A place is where in a file a value stands.
type place struct {
	pos diag.Pos
	// keys lead to it from where the visit started, as "module", "depends", "when".
	keys []string
	// conditional is set inside anything that has a "when".
	conditional bool
}

// under reports whether the place's path starts with the keys.
func (p place) under(keys ...string) bool {
	return len(p.keys) >= len(keys) && slices.Equal(p.keys[:len(keys)], keys)
}

// visit calls see with a pointer to every value that was read into *root, each
// before those inside it. So a new key needs no code to have its conditions
// resolved and its names checked. see may change the value.
func visit(root any, see func(value any, at place)) {
	visitValue(reflect.ValueOf(root), place{}, see)
}

func visitValue(v reflect.Value, at place, see func(any, place)) {
	if v.Kind() == reflect.Pointer {
		if !v.IsNil() {
			visitValue(v.Elem(), at, see)
		}
		return
	}
	if v.IsZero() {
		return
	}
	see(v.Addr().Interface(), at)
	switch v.Kind() {
	case reflect.Slice:
		for i := range v.Len() {
			visitValue(v.Index(i), at, see)
		}
	case reflect.Struct:
		visitFields(v, at, see)
	}
}

func visitFields(v reflect.Value, at place, see func(any, place)) {
	if pos, ok := fieldOf[diag.Pos](v, "Pos"); ok {
		at.pos = pos
	}
	if when, ok := fieldOf[cond.Expr](v, "When"); ok && !when.IsZero() && len(at.keys) > 0 {
		at.conditional = true
	}
	given := givenOf(v)
	for i := range v.NumField() {
		field, inner := v.Type().Field(i), at
		if key := keyOf(field); key != "" {
			inner.keys = append(slices.Clip(at.keys), key)
			if pos, ok := given[key]; ok {
				inner.pos = pos
			}
		} else if field.Name != "Value" { // that of a map's entry
			continue
		}
		visitValue(v.Field(i), inner, see)
	}
}

func fieldOf[T any](v reflect.Value, name string) (value T, ok bool) {
	if field := v.FieldByName(name); field.IsValid() {
		value, ok = field.Interface().(T)
	}
	return value, ok
}

func givenOf(v reflect.Value) yamlfile.Given {
	given, _ := fieldOf[yamlfile.Given](v, "Given")
	return given
}

// keyOf returns a field's key in YAML, or "".
func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return key
}
