package yamlfile

import (
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// All text that an error takes from the file passes through this file, so that
// DecodeSecret can withhold it.

func (d *decoder) unlessSecret(text, instead string) string {
	if d.secret {
		return instead
	}
	return text
}

func (d *decoder) describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return "keys and values"
	case yaml.SequenceNode:
		return "a list"
	}
	const longest = 60
	text := node.Value
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	return d.unlessSecret(strconv.Quote(text), "this value")
}

// found ends a sentence that says what a key takes.
func (d *decoder) found(node *yaml.Node) string {
	if d.secret && node.Kind == yaml.ScalarNode {
		return ""
	}
	return ", not " + d.describe(node)
}

// keyName cuts a secret file's key at its first colon. What follows may be a
// value typed with no space before it, or the login in an address.
func (d *decoder) keyName(key *yaml.Node) string {
	name, _, _ := strings.Cut(key.Value, ":")
	return d.unlessSecret(key.Value, name)
}

// entryName names the value of a Map's key, which may be an address with a login.
func (d *decoder) entryName(key *yaml.Node) string {
	if d.secret && strings.Contains(key.Value, "@") {
		return "this key"
	}
	return key.Value
}

func (d *decoder) unknownKey(mapping *yaml.Node, p pair, parent field, fields []field) {
	known := make([]string, len(fields))
	for i, f := range fields {
		known[i] = f.name
	}
	name := d.keyName(p.key)
	// Between braces, a comma in a password makes a key of the rest of it.
	if d.secret && mapping.Style&yaml.FlowStyle != 0 && isNull(p.value) && !slices.Contains(known, name) {
		d.errs.Add(d.pos(p.key), "unknown key in %s", parent.name).WithFix("put quotes around a value that holds a comma")
		return
	}
	d.errs.Add(d.pos(p.key), "unknown key %q in %s", name, parent.name).Suggest(p.key.Value, known)
}
