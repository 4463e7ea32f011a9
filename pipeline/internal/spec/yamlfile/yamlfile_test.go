package yamlfile

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/diag"
)

type part struct {
	Version string `yaml:"version,short"`
	Static  bool   `yaml:"static"`
	Parts   []part `yaml:"parts"`
}

type file struct {
	Format int       `yaml:"format,required"`
	Name   Text      `yaml:"name"`
	Grade  string    `yaml:"grade" enum:"firm stand-in"`
	Words  []string  `yaml:"words"`
	Parts  []part    `yaml:"parts"`
	Named  Map[part] `yaml:"named"`
}

func decode(text string) (file, error) {
	var f file
	_, errs := Decode("f.yaml", []byte(text), 1, &f)
	return f, errs.Err()
}

func TestDecode(t *testing.T) {
	got, err := decode(`format: 1
name: 560.35.03
grade: Stand_In
words: [&w [12.10, 0x10, 1e3], no, *w]
parts: 010
named:
  a: &a {version: 1.0, static: Yes}
  b: {version: 2.0, <<: [*a, {static: no, parts: 3}]}
  c:
`)
	at := func(line, column int) diag.Pos { return diag.Pos{File: "f.yaml", Line: line, Column: column} }
	want := file{
		Format: 1, Name: Text{"560.35.03", at(2, 7)}, Grade: "stand-in", Words: strings.Fields("12.10 0x10 1e3 no 12.10 0x10 1e3"), Parts: []part{{Version: "010"}},
		Named: Map[part]{{"a", at(7, 3), part{"1.0", true, nil}}, {"b", at(8, 3), part{"2.0", true, []part{{Version: "3"}}}}, {"c", at(9, 3), part{}}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestGivenHasTheKeysWithValues(t *testing.T) {
	type entry struct {
		Given   Given
		Version string `yaml:"version,short"`
		Static  bool   `yaml:"static"`
	}
	var f struct {
		Parts []entry `yaml:"parts"`
	}
	_, errs := Decode("f", []byte("parts:\n- &v 1\n- {version: *v, static: }\n- <<: {static: no}\n"), 1, &f)
	version, static := diag.Pos{File: "f", Line: 2, Column: 3}, diag.Pos{File: "f", Line: 4, Column: 16}
	want := []entry{{Given{"version": version}, "1", false}, {Given{"version": version}, "1", false}, {Given{"static": static}, "", false}}
	if len(errs) > 0 || !reflect.DeepEqual(f.Parts, want) {
		t.Errorf("got %+v, %v", f.Parts, errs.Err())
	}
}

func TestErrorsHaveAPlaceAndACause(t *testing.T) {
	bomb := "words:\n- &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("- &a%d [*a%d, *a%[2]d]\n", i+1, i)
	}
	mergeBomb := "parts:\n- &a0 {static: no}\n"
	for i := range 25 {
		mergeBomb += fmt.Sprintf("- &a%d {<<: [*a%d, *a%[2]d]}\n", i+1, i)
	}
	const format = "format: 1\n"
	for _, test := range [][2]string{
		{"", "f.yaml:1:1: the file is empty"},
		{"# only a comment\n---\n", "f.yaml:1:1: the file is empty"},
		{"[1, 2]", "f.yaml:1:1: the file takes keys and values, not a list"},
		{"name: x", `f.yaml:1:1: the file needs a value for "format"`},
		{"later: x\nformat: 2", "f.yaml:2:9: format 2 is newer than this gdrstack, which reads format 1\n  fix: upgrade gdrstack"},
		{"format: 99999999999999999999", "f.yaml:1:9: format"},
		{"format: 0", "f.yaml:1:9: there is no format 0"},
		{format + "namr: x", "f.yaml:2:1: unknown key \"namr\" in the file\n  fix: did you mean \"name\"?"},
		{format + "name: a\nname: b", `f.yaml:3:1: duplicate key "name"; it is already on line 2`},
		{format + "named:\n  a: 1\n  a: 2", `f.yaml:4:3: duplicate key "a"`},
		{format + "named:\n\ta: 1", "f.yaml:3:1: this line is indented with a tab"},
		{format + "named:\n  a: 1\n\tb: 2", "f.yaml:4:1: this line is indented with a tab"},
		{format + "words:\r\n  - a\r\n \t- b", "f.yaml:4:2: this line is indented with a tab"},
		{format + "name: [a]", "f.yaml:2:7: name takes a single value, not a list"},
		{format + "grade: frim", `f.yaml:2:8: "frim" is not a value for grade`},
		{format + "parts: {static: 2}", "f.yaml:2:17: static takes true or false"},
		{format + "words:\n- a\n-\n", "f.yaml:4:2: this entry of words is empty"},
		{format + "words: *none", "f.yaml:2:8: no anchor &none"},
		{format + "name: !site", "f.yaml:2:7: YAML reads !site as a tag"},
		{format + "name: caf\xe9", "f.yaml:2:7: \"caf\uFFFD\" holds a character that is not UTF-8 text"},
		{format + "name: a\x00", "f.yaml:2:8: the file holds a zero byte"},
		{format + "---\n" + format, "f.yaml:3:1: a second YAML document"},
		{"```yaml\n" + format + "```", "f.yaml:1:1: this line is a Markdown code fence"},
		{format + "name: a: b", "f.yaml:2:1: bad YAML"},
		{format + "name: x\nwords: [a\nparts: 1", "f.yaml:3:1: bad YAML"},
		{format + "name: x\nwords:\n  - a\n b: 1", "f.yaml:5:1: bad YAML"},
		{format + "words: &a [*a]", "deeper than the limit"},
		{format + "parts: &a {<<: *a}", "deeper than the limit"},
		{format + "words: " + strings.Repeat("[", 100) + strings.Repeat("]", 100), "deeper than the limit"},
		{format + "words: " + strings.Repeat("[", 1_000_000), "deeper than the limit"},
		{format + bomb, "past the limit of 500000 values"},
		{format + mergeBomb, "past the limit of 500000 values"},
		{format + "words: [&a " + strings.Repeat("x", 1<<20) + strings.Repeat(", *a", 100) + "]", "past the limit of 500000 values"},
		{format + strings.Repeat("# padding\n", MaxBytes/10), "f.yaml:1:1: the file is larger than the limit of 2 MiB"},
		{format + "words: [" + strings.Repeat("{}, ", 1000) + "]", "too many errors"},
	} {
		if _, err := decode(test[0]); !diag.IsInput(err) || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%.60q: got %.300v\nwant %s", test[0], err, test[1])
		}
	}
}

func TestWhatYAMLWritesReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"1", "0", ".", "e", "-", " ", ": ", "#", "'", `"`, "\\", "\n", "\t", "null", "~", "no", "<<", "*", "&", "!", "[", "é", "日本", "🙂"}
	var randomParts func(depth int) []part
	randomParts = func(depth int) (parts []part) {
		for range random.IntN(depth + 1) {
			p := part{Static: random.IntN(2) == 0, Parts: randomParts(depth - 1)}
			for range random.IntN(4) {
				p.Version += pieces[random.IntN(len(pieces))]
			}
			parts = append(parts, p)
		}
		return parts
	}
	var nodeOf func(parts []part) *yaml.Node
	nodeOf = func(parts []part) *yaml.Node {
		list := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle * yaml.Style(random.IntN(2))}
		scalar := func(text string) *yaml.Node {
			return &yaml.Node{Kind: yaml.ScalarNode, Value: text, Style: yaml.DoubleQuotedStyle}
		}
		for _, p := range parts {
			entry := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar("version"), scalar(p.Version), scalar("static"), scalar(fmt.Sprint(p.Static))}}
			if p.Parts != nil {
				entry.Content = append(entry.Content, scalar("parts"), nodeOf(p.Parts))
			} else if !p.Static {
				entry = scalar(p.Version)
			}
			list.Content = append(list.Content, entry)
		}
		return list
	}
	for range 1000 {
		want := append(randomParts(3), part{Version: "last"})
		text, err := yaml.Marshal(map[string]*yaml.Node{"format": {Kind: yaml.ScalarNode, Value: "1"}, "parts": nodeOf(want)})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := decode(string(text)); err != nil || !reflect.DeepEqual(got.Parts, want) {
			t.Fatalf("%s\ngot %+v, %v", text, got.Parts, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("format: 1\nnamed: {a: &a {parts: [1, 2]}, b: {<<: *a}}\nwords: |\n  x\n")
	f.Add("format:\u00a01\nwords:\n- &a 'a\u00a0b'\n- \"c\u00a0d\"\n- e\u00a0f\n- |\n\u00a0 g\u00a0h\n")
	f.Add("\xff\xfef\x00:\x00")
	f.Fuzz(func(t *testing.T, text string) {
		var into file
		_, errs := Decode("f.yaml", []byte(text), 1, &into)
		for _, err := range errs {
			if err.Pos.Line < 1 || err.Pos.Column < 1 {
				t.Errorf("no place: %v", err)
			}
		}
		if len(errs) == 0 && into.Format != 1 {
			t.Errorf("format %d was accepted", into.Format)
		}
	})
}
