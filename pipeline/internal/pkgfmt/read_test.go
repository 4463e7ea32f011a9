package pkgfmt_test

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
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
		pkg, err := pkgfmt.Read(iotest.OneByteReader(bytes.NewReader(file)), nil)
		testenv.Must(t, err)
		if pkg.Name != "tool" || pkg.Version != "1.0~rc1-1" || pkg.Size != int64(len(file)) ||
			!reflect.DeepEqual(pkg.Needs()[0], pkgfmt.Relation{Name: "lib", Op: "<", Version: "2"}) {
			t.Errorf("read %+v, needing %v", pkg, pkg.Needs())
		}
		var invalid *pkgfmt.InvalidError
		for size := range file {
			_, err := pkgfmt.Read(bytes.NewReader(file[:size]), nil)
			if !errors.As(err, &invalid) || size > 8 && err.Error() != "the package is cut short" {
				t.Fatalf("%s cut to %d of %d bytes: %v", pkg.Format, size, len(file), err)
			}
		}
		if _, err := pkgfmt.Read(io.MultiReader(bytes.NewReader(file[:200]), iotest.ErrReader(io.ErrClosedPipe)), nil); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("a failed read: %v", err)
		}
	}
}

// dpkg-deb compresses the control archive too, which Write does only with gzip.
func TestReadDebsMadeByDpkg(t *testing.T) {
	testenv.Need(t, "dpkg-deb")
	const control = "Package: tool\nVersion: 1:2-3\nArchitecture: all\nMaintainer: A <a@example.org>\nDescription: b\n  c\n .\n d\n"
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/tool/DEBIAN/control", control)
	for _, compression := range []string{"none", "gzip", "xz", "zstd"} {
		testenv.Run(t, "dpkg-deb", "-Z"+compression, "--build", dir+"/tool", dir+"/tool.deb")
		file := repotest.Read(t, dir+"/tool.deb")
		if pkg, err := pkgfmt.Read(strings.NewReader(file), nil); err != nil || pkg.Control.String() != control {
			t.Errorf("%s: read %+v, %v", compression, pkg, err)
		}
		for size := len(deb.Magic); size < len(file); size += 7 {
			if _, err := pkgfmt.Read(strings.NewReader(file[:size]), nil); err == nil || err.Error() != "the package is cut short" {
				t.Fatalf("%s, cut to %d bytes: %v", compression, size, err)
			}
		}
	}
}

func TestNeedsOfADebAreFirstChoices(t *testing.T) {
	pkg := pkgfmt.Info{Control: deb.Paragraph{
		{Name: "Depends", Value: "a (>> 1:2-3) | b,\n python3:any, (broken, c(<=1)"}, {Name: "Pre-Depends", Value: "first"},
	}}
	want := []pkgfmt.Relation{{Name: "first"}, {Name: "a", Op: ">", Version: "1:2-3"}, {Name: "python3"}, {Name: "c", Op: "<=", Version: "1"}}
	if got := pkg.Needs(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSigningChangesTheSignerAndNothingElse(t *testing.T) {
	file := samples(t)[1]
	unsigned, err := pkgfmt.Read(bytes.NewReader(file), nil)
	testenv.Must(t, err)
	keys := []*sign.Key{repotest.Key(t, "main"), repotest.Key(t, "other")}
	ring := sign.Keyring{keys[0].PublicKey, keys[1].PublicKey}
	for _, key := range keys {
		signature, err := rpm.Sign(bytes.NewReader(file), func(data io.Reader) ([]byte, error) { return key.Detached(data, repotest.Time) })
		testenv.Must(t, err)
		signed, err := signature.Apply(bytes.NewReader(file))
		testenv.Must(t, err)
		file, _ = io.ReadAll(signed)
		if pkg, err := pkgfmt.Read(bytes.NewReader(file), ring); err != nil || pkg.RPM.Signer != key.Fingerprint() || pkg.Content != unsigned.Content {
			t.Fatalf("after signing: %+v, %v", pkg, err)
		}
	}
	for i := int(unsigned.Size - unsigned.RPM.HeaderStart); i > 0; i -= 7 {
		changed := bytes.Clone(file)
		changed[len(file)-i] ^= 1
		if _, err := pkgfmt.Read(bytes.NewReader(changed), ring); err == nil {
			t.Fatalf("a bit %d bytes from the end went unnoticed", i)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, file := range samples(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		pkg, err := pkgfmt.Read(bytes.NewReader(file), nil)
		if err == nil && (pkg.Size != int64(len(file)) || strings.ContainsAny(pkg.Name+pkg.Version+pkg.Arch, "/ \n")) {
			t.Errorf("accepted %+v", pkg)
		}
	})
}
