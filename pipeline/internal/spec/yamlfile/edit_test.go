package yamlfile

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

type editedFile struct {
	Note string `yaml:"note"`
	A    []Text `yaml:"a"`
	B    []Text `yaml:"b"`
}

// editOld puts 2.0 after the value 1.10 under a, or in its place.
func editOld(data []byte, replace bool) (edited []byte, found bool, err error) {
	var file editedFile
	_, errs := Decode("f", data, 1, &file)
	i := slices.IndexFunc(file.A, func(text Text) bool { return text.Value == "1.10" })
	if i < 0 || len(errs) > 0 {
		return nil, false, errs.Err()
	}
	edited, err = Edit("f", data, []Change{{At: file.A[i].Pos, Values: []string{"2.0"}, Replace: replace}})
	return edited, true, err
}

var editCases = []struct{ before, after string }{
	{"a: 1.10", "a: [1.10, 2.0]"},
	{"# é\na:    '1.10'   # why\n\n", "# é\na:    ['1.10', '2.0']   # why\n\n"},
	{"{note: déjà, a: [\"1.10\" , 3]}\n", "{note: déjà, a: [\"1.10\", \"2.0\" , 3]}\n"},
	{"a: [\n  1.10, # old\n]\n", "a: [\n  1.10, 2.0, # old\n]\n"},
	{"a:\n  -   1.10 # old\n  # next\n  - 3\n", "a:\n  -   1.10 # old\n  -   2.0\n  # next\n  - 3\n"},
	{"a:\n- 1.10", "a:\n- 1.10\n- 2.0"},
	{"a:\n- - 1.10\n", "a:\n- - [1.10, 2.0]\n"},
	{"b: [3, &x 1.10]\na: *x\n", "b: [3, &x [1.10, 2.0]]\na: *x\n"},
	{"a: &x # shared\n  1.10\n", "a: &x # shared\n  [1.10, 2.0]\n"},
	{"note:\u00a0'x\u00a0y z'\na:\n\u00a0-\u00a01.10\n", "note:\u00a0'x\u00a0y z'\na:\n\u00a0-\u00a01.10\n\u00a0-\u00a02.0\n"},
	{"---\na:\u00a01.10\n...\n", "---\na:\u00a0[1.10, 2.0]\n...\n"},
}

func TestEditChangesOnlyTheValue(t *testing.T) {
	for name, charset := range map[string]encoding.Encoding{
		"UTF-8": unicode.UTF8, "UTF-8 with a mark": unicode.UTF8BOM,
		"UTF-16LE": utf16LE, "UTF-16BE": utf16BE,
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			encode := func(text string) []byte {
				data, _ := charset.NewEncoder().Bytes([]byte(strings.ReplaceAll(text, "\n", end)))
				return data
			}
			for _, c := range editCases {
				if got, _, err := editOld(encode(c.before), false); string(got) != string(encode(c.after)) {
					t.Errorf("%s, %q: %q gave %q, %v", name, end, c.before, got, err)
				}
				if got, _, err := editOld(encode(c.before), true); string(got) != string(encode(strings.ReplaceAll(c.before, "1.10", "2.0"))) {
					t.Errorf("%s, %q: replacing in %q gave %q, %v", name, end, c.before, got, err)
				}
			}
		}
	}
}

func TestEditKeepsBytesThatAreNotUTF8(t *testing.T) {
	comment, _ := charmap.ISO8859_1.NewEncoder().String("# für alle\n")
	if got, _, err := editOld([]byte(comment+"a:\n- 1.10\x1a"), false); string(got) != comment+"a:\n- 1.10\n- 2.0\x1a" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEditRefusesWhatItCannotKeep(t *testing.T) {
	for _, text := range []string{"a: >-\n  1.10\n", `a: "1\x2e10"`} {
		if got, _, err := editOld([]byte(text), false); err == nil || !strings.HasPrefix(err.Error(), "f:1:4: cannot edit") {
			t.Errorf("%q gave %q, %v", text, got, err)
		}
	}
}

func FuzzEdit(f *testing.F) {
	for _, c := range editCases {
		f.Add([]byte(c.before))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		edited, found, err := editOld(data, true)
		if !found || err != nil {
			return
		}
		var file editedFile
		if _, errs := Decode("f", edited, 1, &file); len(errs) == 0 && !slices.Contains(Values(file.A), "2.0") {
			t.Errorf("%q became %q", data, edited)
		}
	})
}
