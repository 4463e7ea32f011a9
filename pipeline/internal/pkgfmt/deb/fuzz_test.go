package deb

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A control file is copied into an index between others, where it must read as itself and change no neighbour.
func FuzzControlInAnIndex(f *testing.F) {
	f.Add("Package: a\nVersion: 1:2-3\nDescription: b\n c\n .\n\td\nEmpty:\nLate:\n e\n# comment\n")
	f.Fuzz(func(t *testing.T, text string) {
		var fields Paragraph
		var err error
		testenv.Allocates(t, 8<<20+200*len(text), func() { fields, err = ParseParagraph(text) })
		if err != nil {
			return
		}
		if again, err := ParseParagraph(fields.String()); err != nil || !slices.Equal(again, fields) {
			t.Fatalf("%q reads back as %q: %v", fields, again, err)
		}
		all, err := collect(strings.NewReader("Before: 1\n\n" + fields.String() + "\nAfter: 2\n"))
		if err != nil || len(all) != 3 || all[0].String() != "Before: 1\n" || all[2].String() != "After: 2\n" {
			t.Fatalf("an index with %q reads as %q: %v", fields, all, err)
		}
		// An index is read by lines, which may end in CR LF.
		same := func(a, b Field) bool { return a.Name == b.Name && strings.ReplaceAll(a.Value, "\r\n", "\n") == b.Value }
		if !slices.EqualFunc(fields, all[1], same) {
			t.Errorf("in an index, %q reads as %q", fields, all[1])
		}
	})
}

func FuzzRelations(f *testing.F) {
	f.Add("libc6 (>= 2.34), a (<< 1:2~b-3) | b:any | c (= 1), d (>> 2),\n e (<= 3)")
	f.Fuzz(func(t *testing.T, field string) {
		var relations []model.Relation
		var err error
		testenv.Allocates(t, 8<<20+1000*len(field), func() { relations, err = ParseRelations(field) })
		if err == nil && len(relations) != strings.Count(field, ",")+1 {
			t.Fatalf("%q gives %d relations and no error", field, len(relations))
		}
		for _, relation := range relations {
			text := formatRelation(relation)
			if again, err := ParseRelations(text); err != nil || len(again) != 1 || !reflect.DeepEqual(again[0], relation) {
				t.Errorf("%+v is written as %q, which reads as %+v: %v", relation, text, again, err)
			}
		}
		// The strict parser judges what a repository takes. What it reads must mean the same when it is written.
		strict, err := Paragraph{{"Depends", field}}.Relations("Depends")
		if err != nil {
			return
		}
		var texts []string
		for _, relation := range strict {
			texts = append(texts, formatRelation(relation))
		}
		// apt cannot read a field that ends in a version of one character.
		again, err := Paragraph{{"Depends", strings.Join(append(texts, "last (>= 1)"), ", ")}}.Relations("Depends")
		if err != nil || len(strict) > 0 && !reflect.DeepEqual(again[:len(strict)], strict) {
			t.Errorf("%+v is written as %q, which reads as %+v: %v", strict, texts, again, err)
		}
	})
}

// containers returns a deb with each compression, and one with none, in which a change gets past the checksums.
func containers(f *testing.F) (files [][]byte) {
	date := time.Unix(1.7e9, 0)
	pkg := model.Package{Name: "aa", Version: "1", Release: "1", Arch: model.ArchAll, Summary: "s", Maintainer: "m <m@example.org>",
		Files: []model.File{{Path: "/file", Content: []byte("content")}, {Path: "/link", Kind: model.Symlink, Target: "file"}}}
	for _, compression := range slices.Sorted(maps.Keys(payload.Codecs)) {
		spool, err := os.Create(filepath.Join(f.TempDir(), "spool"))
		testenv.Must(f, err)
		var file bytes.Buffer
		testenv.Must(f, errors.Join(Write(&file, pkg, model.Options{Compression: compression, Time: date}, spool), spool.Close()))
		files = append(files, file.Bytes())
	}
	members, err := payload.Members([]model.File{{Path: "/control", Content: []byte(controlFields(pkg, nil).String())}})
	testenv.Must(f, err)
	var plain bytes.Buffer
	_, err = payload.WriteTar(&plain, members, ".", date)
	testenv.Must(f, err)
	// The last two are only headers, which ask for 1 GiB and 512 MiB of history.
	for _, data := range [][2]string{{"", plain.String()},
		{".lzma", "\x5d\x00\x00\x00\x40" + strings.Repeat("\xff", 8) + "\x00\x00\x00\x00\x00"}, {".zst", "\x28\xb5\x2f\xfd\x00\x98\x08\x00\x00a"}} {
		var file bytes.Buffer
		testenv.Must(f, writeAr(&file, date, arMember{"debian-binary", strings.NewReader("2.0\n")},
			arMember{"control.tar", bytes.NewReader(plain.Bytes())}, arMember{"data.tar" + data[0], strings.NewReader(data[1])}))
		files = append(files, file.Bytes())
	}
	return files
}

func FuzzContainer(f *testing.F) {
	for _, file := range containers(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if !bytes.HasPrefix(file, []byte(Magic)) {
			return
		}
		read := func(file []byte, visit model.Visitor) (control Paragraph, err error) {
			testenv.Allocates(t, 320<<20, func() { control, err = Read(bufio.NewReader(bytes.NewReader(file)), visit) })
			return control, err
		}
		var examined Paragraph
		testenv.Allocates(t, 320<<20, func() { examined, _, _ = Examine(bufio.NewReader(bytes.NewReader(file))) })
		_ = examined.Check()
		whole, err := read(file, func(model.File, io.Reader) error { return nil })
		if err != nil {
			return
		}
		if len(whole) == 0 {
			t.Fatal("a deb with no control file was accepted")
		}
		if quick, err := read(file, nil); err != nil || !slices.Equal(quick, whole) || !slices.Equal(examined, whole) {
			t.Errorf("with a visitor it reads as %q, and without as %q: %v", whole, quick, err)
		}
		if _, err := read(file[:len(file)-2], nil); err == nil {
			t.Error("it was accepted without its last two bytes")
		}
	})
}
