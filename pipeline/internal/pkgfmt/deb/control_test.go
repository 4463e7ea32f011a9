package deb

import (
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
)

func collect(in io.Reader) (all []Paragraph, err error) {
	for fields, err := range Paragraphs(in) {
		if err != nil {
			return all, err
		}
		all = append(all, fields)
	}
	return all, nil
}

func TestParagraphs(t *testing.T) {
	all, err := collect(strings.NewReader(
		"# alone\n\n\nTypes: deb\r\nURIs: a\n# between\n\tb\n \nSigned-By:\n key\n .\n  more\nenabled: yes\nEnabled:no"))
	want := []Paragraph{
		{{"Types", "deb"}, {"URIs", "a\n\tb"}},
		{{"Signed-By", "\n key\n .\n  more"}, {"enabled", "yes"}, {"Enabled", "no"}},
	}
	if err != nil || !reflect.DeepEqual(all, want) {
		t.Fatalf("got %q, %v", all, err)
	}
	if got := all[1].Get("ENABLED"); got != "no" {
		t.Errorf("of a repeated field, got %q", got)
	}
}

func TestParagraphsEndAtAnError(t *testing.T) {
	if all, err := collect(strings.NewReader("A: 1\n\n<html>\n\nB: 2\n")); len(all) != 1 || err == nil {
		t.Errorf("a stray line gave %q, %v", all, err)
	}
	all, err := collect(io.MultiReader(strings.NewReader("A: 1\n\nB: hal"), iotest.ErrReader(io.ErrClosedPipe)))
	if len(all) != 1 || !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failed read gave %q, %v", all, err)
	}
}

func TestAControlFileCannotAddAnEntry(t *testing.T) {
	for _, text := range []string{"", "A: 1\n\nPackage: b", "A: 1\n\r\nPackage: b", "A: 1\n \nB: 2", "A: 1\na: 2", "no colon", "-----BEGIN: x", "# only\n x"} {
		if fields, err := ParseParagraph(text); err == nil {
			t.Errorf("%q gives %q", text, fields)
		}
	}
}

func FuzzParagraph(f *testing.F) {
	f.Add("Package: a\nDescription: b\n c\n .\nEmpty:\n# comment\n")
	f.Fuzz(func(t *testing.T, text string) {
		fields, err := ParseParagraph(text)
		if err != nil {
			return
		}
		if again, err := ParseParagraph(fields.String()); err != nil || len(again) != len(fields) || strings.Contains(fields.String(), "\n\n") {
			t.Errorf("%q is written as %q: %v", text, fields.String(), err)
		}
	})
}
