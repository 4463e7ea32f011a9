package pkgfile

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// samples returns a deb and an rpm.
func samples(t testing.TB) [][]byte {
	pkg := repotest.Package("tool", "1.0~rc1", "content")
	pkg.Depends = []pkgfmt.Relation{{Name: "lib", Op: "<", Version: "2"}}
	var files [][]byte
	for _, path := range repotest.Write(t, pkg) {
		files = append(files, []byte(repotest.Read(t, path)))
	}
	return files
}

func TestReadTellsBadContentFromFailedReading(t *testing.T) {
	for _, file := range samples(t) {
		pkg, err := Read(iotest.OneByteReader(bytes.NewReader(file)), nil)
		testenv.Must(t, err)
		if pkg.Name != "tool" || pkg.Version != "1.0~rc1-1" || pkg.Size != int64(len(file)) || !slices.Contains(pkg.Needs(), Relation{Name: "lib", Op: "<", Version: "2"}) {
			t.Errorf("read %+v, needing %v", pkg, pkg.Needs())
		}
		var invalid *InvalidError
		for size := range file {
			if _, err := Read(bytes.NewReader(file[:size]), nil); !errors.As(err, &invalid) {
				t.Fatalf("%s cut to %d of %d bytes: %v", pkg.Format, size, len(file), err)
			}
		}
		if _, err := Read(io.MultiReader(bytes.NewReader(file[:200]), iotest.ErrReader(io.ErrClosedPipe)), nil); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("a failed read: %v", err)
		}
	}
}

func TestSigningChangesTheSignerAndNothingElse(t *testing.T) {
	file := samples(t)[1]
	unsigned, err := Read(bytes.NewReader(file), nil)
	testenv.Must(t, err)
	keys := []*sign.Key{repotest.Key(t, "main"), repotest.Key(t, "other")}
	ring := sign.Keyring{keys[0].PublicKey, keys[1].PublicKey}
	for _, key := range keys {
		signature, err := SignRPM(bytes.NewReader(file), key, repotest.Time)
		testenv.Must(t, err)
		signed, err := signature.Apply(bytes.NewReader(file))
		testenv.Must(t, err)
		file, _ = io.ReadAll(signed)
		if pkg, err := Read(bytes.NewReader(file), ring); err != nil || pkg.RPM.Signer != key.Fingerprint() || pkg.Content != unsigned.Content {
			t.Fatalf("after signing: %+v, %v", pkg, err)
		}
	}
	for i := int(unsigned.Size - unsigned.RPM.HeaderStart); i > 0; i -= 7 {
		changed := bytes.Clone(file)
		changed[len(file)-i] ^= 1
		if _, err := Read(bytes.NewReader(changed), ring); err == nil {
			t.Fatalf("a bit %d bytes from the end went unnoticed", i)
		}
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

func FuzzRead(f *testing.F) {
	for _, file := range samples(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		pkg, err := Read(bytes.NewReader(file), nil)
		if err == nil && (pkg.Size != int64(len(file)) || strings.ContainsAny(pkg.Name+pkg.Version+pkg.Arch, "/ \n")) {
			t.Errorf("accepted %+v", pkg)
		}
	})
}
