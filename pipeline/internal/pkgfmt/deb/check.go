package deb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt/model"
)

// maxParagraph stays below the mebibyte at which apt gives up on a whole index.
const maxParagraph = 1000 << 10

// relationFields says of each field that holds relations whether it may have alternatives.
var relationFields = map[string]bool{
	"depends": true, "pre-depends": true, "recommends": true, "suggests": true, "enhances": true,
	"conflicts": false, "breaks": false, "replaces": false, "provides": false,
}

// wordFields lists the values of the fields that have few.
var wordFields = map[string][]string{
	"essential": {"", "yes", "no"}, "protected": {"", "yes", "no"}, "multi-arch": {"", "no", "same", "foreign", "allowed"},
}

// statusFields belong to dpkg's own database.
var statusFields = []string{"status", "config-version", "conffiles", "triggers-pending", "triggers-awaited"}

// Check returns why apt or dpkg would refuse a package's control fields. One
// paragraph that apt cannot parse stops it for every source that a node has.
func (p Paragraph) Check() error {
	size := 0
	for _, field := range p {
		size += len(field.Name) + len(": \n") + len(field.Value)
		name := strings.ToLower(field.Name)
		if words, few := wordFields[name]; few && !slices.Contains(words, strings.ToLower(field.Value)) {
			return fmt.Errorf("%s: %.60q is not one of %s", field.Name, field.Value, strings.Join(words[1:], ", "))
		}
		if slices.Contains(statusFields, name) && field.Value != "" {
			return fmt.Errorf("%s: only dpkg's own database may have this field", field.Name)
		}
		if _, relates := relationFields[name]; relates {
			if _, err := p.Relations(field.Name); err != nil {
				return err
			}
		}
	}
	if size > maxParagraph {
		return fmt.Errorf("its control fields have %d bytes, and apt reads about a million", size)
	}
	if err := checkVersion(p.Get("Version")); err != nil {
		return fmt.Errorf("its version: %w", err)
	}
	if p.Get("Architecture") == "all" && strings.EqualFold(p.Get("Multi-Arch"), "same") {
		return errors.New("a package for all architectures cannot be Multi-Arch: same")
	}
	return nil
}

// Relations parses a field such as Depends as strictly as apt and dpkg together do.
// A name loses its architecture, and is in lower case.
func (p Paragraph) Relations(field string) ([]model.Relation, error) {
	value := p.Get(field)
	if value == "" {
		return nil, nil
	}
	var relations []model.Relation
	for item := range strings.SplitSeq(value, ",") {
		var choices []model.Relation
		for text := range strings.SplitSeq(item, "|") {
			choice, err := parseChoice(text)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", field, err)
			}
			choices = append(choices, choice)
		}
		if len(choices) > 1 && !relationFields[strings.ToLower(field)] {
			return nil, fmt.Errorf("%s: %.60q has alternatives, which this field cannot have", field, strings.TrimSpace(item))
		}
		choices[0].Or = choices[1:]
		relations = append(relations, choices[0])
	}
	// apt wants four characters between the last bracket's opening and the end of the field.
	if open := strings.LastIndexByte(value, '('); open >= 0 && len(strings.TrimSpace(value[open+1:])) < 4 {
		return nil, fmt.Errorf("%s: apt reads %q only with an operator, a space and a version", field, value[open:])
	}
	return relations, nil
}

var (
	choiceForm = regexp.MustCompile(
		`^\s*([[:alnum:]][\w+.-]*)(?::[[:alnum:]][[:alnum:]-]*)?\s*(\(\s*(<<|<=|<|=|>=|>>|>)?\s*([^\s()]*)\s*\))?\s*$`)
	upstreamForm = regexp.MustCompile(`^[0-9][[:alnum:].+~:-]*$`)
	revisionForm = regexp.MustCompile(`^[[:alnum:].+~]+$`)

	// A bare < or > is an old spelling that includes the version itself.
	dpkgOperators = map[string]string{"<<": "<", "<": "<=", "<=": "<=", "": "=", "=": "=", ">=": ">=", ">": ">=", ">>": ">"}
)

func parseChoice(text string) (model.Relation, error) {
	match := choiceForm.FindStringSubmatch(text)
	if match == nil {
		return model.Relation{}, fmt.Errorf("%.60q is not NAME or NAME (>= VERSION)", strings.TrimSpace(text))
	}
	choice := model.Relation{Name: strings.ToLower(match[1])}
	if match[2] == "" {
		return choice, nil
	}
	choice.Op, choice.Version = dpkgOperators[match[3]], match[4]
	return choice, checkVersion(choice.Version)
}

func checkVersion(text string) error {
	rest, valid := text, true
	if epoch, after, found := strings.Cut(text, ":"); found {
		number, err := strconv.ParseInt(epoch, 10, 32)
		rest, valid = after, err == nil && number >= 0
	}
	if dash := strings.LastIndexByte(rest, '-'); dash >= 0 {
		rest, valid = rest[:dash], valid && revisionForm.MatchString(rest[dash+1:])
	}
	if !valid || !upstreamForm.MatchString(rest) {
		return fmt.Errorf("%.60q is not a version to dpkg", text)
	}
	return nil
}
