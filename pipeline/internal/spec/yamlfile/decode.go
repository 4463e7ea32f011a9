package yamlfile

import (
	"encoding"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/diag"
)

// maxErrors keeps a file of nonsense from burying its first faults.
const maxErrors = 100

// Decode fills the struct that into points to. The file's "format" key must be
// between 1 and newestFormat. It returns the names that the file's conditions
// and templates use, for the caller to check.
func Decode(name string, data []byte, newestFormat int, into any) (references []Text, errs diag.List) {
	root, err := Parse(name, data)
	if err != nil {
		return nil, diag.List{err}
	}
	d := &decoder{file: name}
	if d.checkFormat(root, newestFormat) {
		d.decode(root, reflect.ValueOf(into).Elem(), field{name: "the file"})
	}
	return d.references, d.errs
}

type decoder struct {
	file         string
	errs         diag.List
	references   []Text
	depth, nodes int
	stopped      bool
}

func (d *decoder) pos(node *yaml.Node) diag.Pos {
	return diag.Pos{File: d.file, Line: node.Line, Column: node.Column}
}

// checkFormat runs first, since a newer file's keys would all look like typos.
func (d *decoder) checkFormat(root *yaml.Node, newest int) bool {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		value := root.Content[i+1]
		format, err := strconv.Atoi(value.Value)
		switch {
		case root.Content[i].Value != "format" || err != nil:
		case format > newest:
			d.errs.Add(d.pos(value), "format %d is newer than this gdrstack, which reads format %d", format, newest).WithFix("upgrade gdrstack")
			return false
		case format < 1:
			d.errs.Add(d.pos(value), "there is no format %d", format).WithFix("write format: %d", newest)
		}
	}
	return true
}

// enter follows an alias and enforces the limits. Pair it with leave.
func (d *decoder) enter(node *yaml.Node) (*yaml.Node, bool) {
	d.depth++
	d.nodes++
	if node.Kind == yaml.AliasNode {
		d.nodes += len(node.Alias.Value) / bytesPerNode
	}
	switch {
	case d.stopped:
	case d.depth > maxDepth:
		d.errs.Add(d.pos(node), tooDeep, maxDepth)
	case d.nodes > maxNodes:
		d.errs.Add(d.pos(node), "with its aliases expanded, the file is past the limit of %d values", maxNodes)
	case len(d.errs) >= maxErrors:
		d.errs.Add(d.pos(node), "too many errors; the rest of the file was not read")
	case strings.ContainsRune(node.Value, unreadable):
		d.errs.Add(d.pos(node), "%s holds a character that is not UTF-8 text", describe(node)).WithFix("save the file as UTF-8")
	case node.Tag != "" && !strings.HasPrefix(node.Tag, "!!"):
		d.errs.Add(d.pos(node), "YAML reads %s as a tag, and gdrstack has none", node.Tag).WithFix("put quotes around a value that starts with !")
	default:
		if node.Kind == yaml.AliasNode {
			node = node.Alias
		}
		return node, true
	}
	d.stopped = true
	return nil, false
}

func (d *decoder) leave() { d.depth-- }

func (d *decoder) decode(node *yaml.Node, into reflect.Value, f field) {
	node, ok := d.enter(node)
	defer d.leave()
	switch t := into.Type(); {
	case !ok:
	case t.Kind() == reflect.Pointer:
		into.Set(reflect.New(t.Elem()))
		d.decode(node, into.Elem(), f)
	case isNull(node):
	case isScalar(t):
		d.decodeScalar(node, into, f)
	case t.Implements(mapType):
		for _, p := range d.pairs(node, f) {
			entry := reflect.New(t.Elem()).Elem()
			entry.FieldByName("Key").SetString(p.key.Value)
			entry.FieldByName("Pos").Set(reflect.ValueOf(d.pos(p.key)))
			d.decode(p.value, entry.FieldByName("Value"), field{name: p.key.Value})
			into.Set(reflect.Append(into, entry))
		}
	case t.Kind() == reflect.Slice:
		d.decodeList(node, into, f)
	default:
		d.decodeStruct(node, into, f)
	}
}

func (d *decoder) decodeScalar(node *yaml.Node, into reflect.Value, f field) {
	pos, text := d.pos(node), node.Value
	if node.Kind != yaml.ScalarNode {
		d.errs.Add(pos, "%s takes a single value, not %s", f.name, describe(node))
		return
	}
	if len(f.enum) > 0 {
		if text = strings.ReplaceAll(strings.ToLower(text), "_", "-"); !slices.Contains(f.enum, text) {
			d.errs.Add(pos, "%q is not a value for %s", node.Value, f.name).Suggest(text, f.enum)
			return
		}
	}
	if target, ok := into.Addr().Interface().(encoding.TextUnmarshaler); ok {
		if err := target.UnmarshalText([]byte(text)); err != nil {
			d.errs.Add(pos, "%v", err)
		}
	} else {
		d.setScalar(into, Text{text, pos}, f)
	}
	if user, ok := into.Interface().(interface{ Names() []string }); ok {
		for _, name := range user.Names() {
			d.references = append(d.references, Text{name, pos})
		}
	}
}

func (d *decoder) setScalar(into reflect.Value, text Text, f field) {
	switch into.Kind() {
	case reflect.String:
		into.SetString(text.Value)
	case reflect.Int:
		number, err := strconv.Atoi(text.Value)
		if err != nil {
			d.errs.Add(text.Pos, "%s takes a whole number, not %q", f.name, text.Value)
		}
		into.SetInt(int64(number))
	case reflect.Bool:
		value, ok := Bool(text.Value)
		if !ok {
			d.errs.Add(text.Pos, "%s takes true or false, not %q", f.name, text.Value)
		}
		into.SetBool(value)
	default:
		into.Set(reflect.ValueOf(text))
	}
}

// Bool reads the ways in which people write true and false.
func Bool(text string) (value, ok bool) {
	text = strings.ToLower(text)
	value = slices.Contains(trueWords[:], text)
	return value, value || slices.Contains(falseWords[:], text)
}

var trueWords, falseWords = [...]string{"true", "yes", "on"}, [...]string{"false", "no", "off"}

// decodeList flattens nested lists, so that aliases of lists can be joined.
func (d *decoder) decodeList(node *yaml.Node, into reflect.Value, f field) {
	if node.Kind != yaml.SequenceNode {
		element := reflect.New(into.Type().Elem()).Elem()
		d.decode(node, element, f)
		into.Set(reflect.Append(into, element))
		return
	}
	if into.IsNil() {
		into.Set(reflect.MakeSlice(into.Type(), 0, len(node.Content)))
	}
	for _, child := range node.Content {
		if isNull(child) && !d.stopped {
			d.errs.Add(d.pos(child), "this entry of %s is empty", f.name)
		}
		d.decode(child, into, f)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, into reflect.Value, parent field) {
	if pos := into.FieldByName("Pos"); pos.IsValid() && pos.Type() == posType {
		pos.Set(reflect.ValueOf(d.pos(node)))
	}
	fields := fieldsOf(into.Type())
	if short := slices.IndexFunc(fields, func(f field) bool { return f.short }); short >= 0 && node.Kind != yaml.MappingNode {
		d.decode(node, into.FieldByIndex(fields[short].index), fields[short])
		return
	}
	given := map[string]bool{}
	for _, p := range d.pairs(node, parent) {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == p.key.Value })
		if i >= 0 {
			given[p.key.Value] = !isNull(p.value)
			d.decode(p.value, into.FieldByIndex(fields[i].index), fields[i])
		} else if len(d.errs) < maxErrors {
			names := make([]string, len(fields))
			for i, f := range fields {
				names[i] = f.name
			}
			d.errs.Add(d.pos(p.key), "unknown key %q in %s", p.key.Value, parent.name).Suggest(p.key.Value, names)
		}
	}
	for _, f := range fields {
		if f.required && !given[f.name] && node.Kind == yaml.MappingNode && !d.stopped {
			d.errs.Add(d.pos(node), "%s needs a value for %q", parent.name, f.name)
		}
	}
}

type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's entries, with merge keys applied.
func (d *decoder) pairs(node *yaml.Node, f field) []pair {
	if node.Kind != yaml.MappingNode {
		d.errs.Add(d.pos(node), "%s takes keys and values, not %s", f.name, describe(node))
		return nil
	}
	var pairs, merged []pair
	lines := map[string]int{}
	for i := 0; i < len(node.Content) && !d.stopped; i += 2 {
		key, ok := d.enter(node.Content[i])
		switch value := node.Content[i+1]; {
		case !ok:
		case key.Tag == "!!merge":
			merged = append(merged, d.merge(value)...)
		case key.Kind != yaml.ScalarNode:
			d.errs.Add(d.pos(key), "a key must be text, not %s", describe(key))
		case lines[key.Value] != 0:
			d.errs.Add(d.pos(key), "duplicate key %q; it is already on line %d", key.Value, lines[key.Value]).WithFix("keep one of the two")
		default:
			lines[key.Value] = key.Line
			pairs = append(pairs, pair{key, value})
		}
		d.leave()
	}
	for _, p := range merged {
		if lines[p.key.Value] == 0 {
			lines[p.key.Value] = p.key.Line
			pairs = append(pairs, p)
		}
	}
	return pairs
}

func (d *decoder) merge(node *yaml.Node) []pair {
	node, ok := d.enter(node)
	defer d.leave()
	if !ok {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		return d.pairs(node, field{name: "<<"})
	}
	var pairs []pair
	for _, child := range node.Content {
		pairs = append(pairs, d.merge(child)...)
	}
	return pairs
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	const longest = 60
	if runes := []rune(node.Value); len(runes) > longest {
		return strconv.Quote(string(runes[:longest]) + "...")
	}
	return strconv.Quote(node.Value)
}
