package yamlfile

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// condition stands for a value that is parsed, as a recipe's "when" is.
type condition struct{ text string }

func (c *condition) UnmarshalText(text []byte) error {
	c.text = string(text)
	return nil
}

type step struct {
	Text string    `yaml:"text,short"`
	When condition `yaml:"when"`
	Then []step    `yaml:"then"`
}

type textFile struct {
	Format int         `yaml:"format"`
	Words  []string    `yaml:"words"`
	Named  Map[string] `yaml:"named"`
	Script []step      `yaml:"script,script"`
}

var (
	utf16LE = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	utf16BE = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
)

func encode(t *testing.T, charset encoding.Encoding, text string) string {
	t.Helper()
	data, err := charset.NewEncoder().String(text)
	testenv.Must(t, err)
	return data
}

// pasted turns each ~ into a no-break space.
func pasted(text string) string { return strings.ReplaceAll(text, "~", "\u00A0") }

func decodeTextFile(name, data string) (f textFile, err error) {
	_, errs := Decode(name, []byte(data), 1, &f)
	return f, errs.Err()
}

func loadTextFile(t *testing.T, name string) (textFile, error) {
	t.Helper()
	data, err := Read(name)
	testenv.Must(t, err)
	return decodeTextFile(name, string(data))
}

// runFix runs the command that an error ends with.
func runFix(t *testing.T, err error, wantMessage string) {
	t.Helper()
	if !diag.IsInput(err) || !strings.Contains(err.Error(), wantMessage) {
		t.Fatalf("got %v, want %q", err, wantMessage)
	}
	_, command, _ := strings.Cut(err.Error(), "\n  fix: run: ")
	testenv.Run(t, "sh", "-c", command)
}

const sampleText = "format: 1\nwords: [größe, 日本🙂]\nscript: |+\n  make\n\n"

var sample = textFile{Format: 1, Words: []string{"größe", "日本🙂"}, Script: []step{{Text: "make\n\n"}}}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	crlf := strings.ReplaceAll(sampleText, "\n", "\r\n")
	for name, data := range map[string]string{
		"UTF-8 with a mark":    "\uFEFF" + sampleText,
		"UTF-16LE":             encode(t, utf16LE, crlf),
		"UTF-16BE":             encode(t, utf16BE, sampleText),
		"CRLF":                 crlf,
		"CR":                   strings.ReplaceAll(sampleText, "\n", "\r"),
		"^Z":                   crlf + "\x1a",
		"YAML 1.2":             "# site\n%YAML 1.2 # current\n\n# more\n---\n" + sampleText,
		"joined files":         "\uFEFF# one\n\uFEFF" + sampleText,
		"a Latin-1 comment":    "\uFEFF# Gr\xf6\xdfe \x1b \u0085 x: y\n" + sampleText,
		"tabs before comments": "\t\n\t # note\n" + sampleText,
	} {
		if got, err := decodeTextFile("f", data); err != nil || !reflect.DeepEqual(got, sample) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	if got, err := decodeTextFile("f", "words: 'needs\n%YAML 1.2'\n"); err != nil || got.Words[0] != "needs %YAML 1.2" {
		t.Errorf("a directive's text in a value: got %q, %v", got.Words, err)
	}
}

func TestOtherEncodingsGetACommandThatConvertsThem(t *testing.T) {
	testenv.Need(t, "iconv")
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		charset encoding.Encoding
		want    string
	}{
		{utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "UTF-32"},
		{utf32.UTF32(utf32.BigEndian, utf32.UseBOM), "UTF-32"},
		{utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), "UTF-32"},
		{utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), "UTF-32"},
		{unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "UTF-16 with no byte order mark"},
		{unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), "UTF-16 with no byte order mark"},
	} {
		for _, name := range []string{"stack.yaml", "-o.yaml", `my site/it's "$t" 100%d *.yaml`, "~/größe\n`x`;.yaml"} {
			// The file is private, large and behind a link; all three must survive.
			target := filepath.Join(t.TempDir(), "target")
			testenv.Must(t, os.WriteFile(target, []byte(encode(t, c.charset, strings.Repeat("# コメント\n", 9000)+sampleText)), 0o600))
			testenv.Must(t, os.MkdirAll(filepath.Dir(name), 0o755))
			testenv.Must(t, os.Symlink(target, name))

			_, err := loadTextFile(t, name)
			runFix(t, err, name+":1:1: the file is "+c.want+";")
			if got, err := loadTextFile(t, target); err != nil || !reflect.DeepEqual(got, sample) {
				t.Errorf("%v in %q: got %+v, %v", c.charset, name, got, err)
			}
			if info, err := os.Stat(name); err != nil || info.Mode() != 0o600 {
				t.Errorf("%q lost its mode: %v, %v", name, info, err)
			}
			testenv.Must(t, os.Remove(name))
		}
	}
}

func TestBrokenTextIsAnErrorWithItsPlace(t *testing.T) {
	loneSurrogate := strings.Replace(encode(t, utf16LE, "format: 1\nwords: [a, b@c]\n"), "@\x00", "\x00\xD8", 1)
	for data, want := range map[string]string{
		"format: 1\nwords: [a, gr\xf6\xdfe]":               "f:2:12: \"gr\uFFFD\uFFFDe\" holds a character that is not UTF-8 text",
		"\uFEFFwords: 'caf\xe9'":                           "f:1:8: \"caf\uFFFD\" holds",
		"named:\n  caf\xe9: x":                             "f:2:3: \"caf\uFFFD\" holds",
		"script: |\n  echo\xa0x\n":                         "f:1:9: \"echo\uFFFDx\\n\" holds",
		loneSurrogate:                                      "f:2:12: \"b\uFFFDc\" holds",
		encode(t, utf16BE, "words: ab")[:19]:               "f:1:8: \"a\uFFFD\" holds",
		"\x00\x01\x00\x02 a binary format":                 "f:1:1: the file holds a zero byte",
		"format: 1\n" + encode(t, utf16LE, "words: a"):     "f:2:4: the file holds a zero byte",
		encode(t, utf16LE, "format: 1\nwords: a\x00 more"): "f:2:9: the file holds a zero byte",
	} {
		if _, err := decodeTextFile("f", data); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", data, err, want)
		}
	}
	for data, want := range map[string]string{"a\r\n# caf\xe9": "f:2:6: ", loneSurrogate: "f:2:13: "} {
		if _, err := UTF8("f", []byte(data)); !diag.IsInput(err) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("UTF8 of %q: got %v, want %s", data, err, want)
		}
	}
	if text, err := UTF8("f", []byte(encode(t, utf16BE, sampleText))); err != nil || string(text) != sampleText {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestNoBreakSpacesAreSpacesOutsideScriptsAndQuotes(t *testing.T) {
	for text, want := range map[string]string{
		"words:~[a,~b~]~#~note":                          "a|b",
		"words:\n~~-~a~\n~ - b":                          "a|b",
		"words:~HPC~team":                                "HPC team",
		"words: a~b\n~~c":                                "a b c",
		`words:~["a~b", '~it''s~', "\"~\~"]~#~'`:         `a~b|~it's~|"~ `,
		"words: &a !!str # '\n  'a~b~\n~ c~d'":           "a~b c~d",
		"words: >-\n~ a~b\n~ c":                          "a~b c",
		"script: echo a~b~#~note":                        "echo a~b",
		"script:\n-~when:~a~b\n~~then: [x~y, \"z~\"]":    "when a b|x~y|z~",
		"script: |~#~note\n~~echo 'a~b'~\n\n~~true\n":    "echo 'a~b'~\n\ntrue\n",
		"script: |\n  cat <<E\n  ~~x\n  ~\n  E\n":        "cat <<E\n~~x\n~\nE\n",
		"script: |\n~ if x; then\n~ ~ y\n~ fi\n":         "if x; then\n  y\nfi\n",
		"script: |2\n    a~b\n  c~d\nwords:~e":           "e|  a~b\nc~d\n",
		"words: &s a~b\nscript: *s":                      "a b|a~b",
		"named:~{a~b:~c, 'd~e': f}":                      "a b|d~e",
		"%YAML~1.2\n~\n---\n\t~#~x\nwords: [größe~é,~x]": "größe é|x",
	} {
		f, err := decodeTextFile("f", pasted(text))
		if got := strings.Join(f.values(), "|"); err != nil || got != pasted(want) {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func (f textFile) values() []string {
	values := slices.Concat(f.Words, f.Named.Keys())
	for _, s := range f.Script {
		if s.Then == nil {
			values = append(values, s.Text)
			continue
		}
		values = slices.Concat(values, []string{"when " + s.When.text}, textFile{Script: s.Then}.values())
	}
	return values
}

func TestAPastedScriptGetsACommandThatMendsIt(t *testing.T) {
	testenv.Need(t, "iconv", "sed")
	name := filepath.Join(t.TempDir(), "it's pasted.yaml")
	for text, place := range map[string]string{
		"script:~|\n~~true\n~~make~à\n~~make~install\nwords:~'a~b'\n": ":3:7: ",
		"script:\n-~make~install":                                     ":2:7: ",
		"words:~\"a~b\"\n":                                            ":1:10: ",
	} {
		want, err := decodeTextFile(name, strings.ReplaceAll(text, "~", " "))
		testenv.Must(t, err)
		for _, charset := range []encoding.Encoding{unicode.UTF8, utf16LE, utf16BE} {
			testenv.WriteFile(t, name, encode(t, charset, pasted(text)))
			_, err := loadTextFile(t, name)
			runFix(t, err, place+"every space on this line is a no-break space")
			if got, err := loadTextFile(t, name); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q as %v: got %+v, %v", text, charset, got, err)
			}
		}
	}
}

// Wherever no-break spaces stand, the file keeps its structure and its words.
func TestNoBreakSpacesChangeNothingElse(t *testing.T) {
	const text = `words: [a b, "c \" \  d ", 'e '' f', &x g  h, *x ] # i
named:
  j k: !!str l m
    n o
  ? p q
  : " r
     s "
script:
  - echo t  u
  - |+ # v

     w x 
       y
     
  - >2
      z
    a b

    c
  - {when: d e, then: f g}
`
	want, err := decodeTextFile("f", text)
	testenv.Must(t, err)
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		changed := strings.Map(func(r rune) rune {
			if r == ' ' && random.IntN(3) == 0 {
				return nbsp
			}
			return r
		}, text)
		got, err := decodeTextFile("f", changed)
		if err != nil && strings.Contains(err.Error(), "every space on this line") {
			continue
		}
		words := func(f textFile) []string { return strings.Fields(strings.Join(f.values(), " | ")) }
		if err != nil || !slices.Equal(words(got), words(want)) {
			t.Fatalf("%q: got %q, %v", changed, got.values(), err)
		}
	}
}
