package pkgfmt

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/rpmhead"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestExtract(t *testing.T) {
	forEachEncoding(t, func(t *testing.T, opt Options) {
		pkg, dir := samplePackage(t), t.TempDir()
		written := mustWrite(t, pkg, opt)
		for range 2 {
			testenv.Must(t, Extract(written.Path, dir))
			checkInstalled(t, dir, pkg.Files)
		}
		testenv.Must(t, os.Truncate(written.Path, written.Size-6))
		if Extract(written.Path, t.TempDir()) == nil {
			t.Error("a truncated package was extracted")
		}
	})
}

func TestExtractStaysInside(t *testing.T) {
	outside := t.TempDir()
	for name, headers := range map[string][]tar.Header{
		"dots": {{Name: "../escaped"}},
		"link": {{Name: "./link", Typeflag: tar.TypeSymlink, Linkname: outside}, {Name: "./link/escaped"}},
	} {
		var data bytes.Buffer
		zipped := gzip.NewWriter(&data)
		archive := tar.NewWriter(zipped)
		for _, header := range headers {
			testenv.Must(t, archive.WriteHeader(&header))
		}
		testenv.Must(t, errors.Join(archive.Close(), zipped.Close()))
		deb := bytes.NewBufferString(DebMagic)
		testenv.Must(t, writeArMember(deb, "data.tar.gz", bytes.NewReader(data.Bytes()), fixedTime))
		path := filepath.Join(t.TempDir(), "bad.deb")
		testenv.WriteFile(t, path, deb.String())

		if Extract(path, filepath.Join(outside, name)) == nil {
			t.Errorf("%s: no error", name)
		}
		if _, err := os.Stat(outside + "/escaped"); err == nil {
			t.Fatalf("%s: wrote outside the directory", name)
		}
	}
}

func FuzzReadHead(f *testing.F) {
	for _, format := range []Format{Deb, RPM} {
		seed, err := skeleton(Package{Name: "aa", Version: "1", Release: "1", Arch: ArchAll}, nil, Options{Format: format, Time: fixedTime})
		testenv.Must(f, err)
		f.Add(seed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if part, err := openDebPart(bytes.NewReader(data), "control.tar"); err == nil {
			_, _ = io.CopyN(io.Discard, part, 1<<20)
			part.Close()
		}
		if head, err := rpmhead.Read(bytes.NewReader(data)); err == nil {
			again, err := rpmhead.ReadHeader(bytes.NewReader(head.Main.EncodeMain()))
			if err != nil || !bytes.Equal(again.EncodeMain(), head.Main.EncodeMain()) {
				t.Errorf("a header did not survive encoding: %v", err)
			}
		}
	})
}

func TestWriteTar(t *testing.T) {
	testenv.Need(t, "tar")
	second := Package{Name: "site-y", Files: []File{
		{Path: "/opt/site", Kind: Dir},
		{Path: "/opt/site/x/lib", Kind: Dir},
		{Path: "/opt/site/y/lib", Kind: Symlink, Target: "/opt/site/x/lib"},
		{Path: "/opt/site-other/file"},
	}}
	write := func(packages ...Package) (Written, error) {
		return WriteTar(packages, "/opt/site", Options{Time: fixedTime}, filepath.Join(t.TempDir(), "stack-1.tar.gz"))
	}
	written, err := write(samplePackage(t), second)
	testenv.Must(t, err)
	if again, _ := write(second, samplePackage(t)); again.SHA256 != written.SHA256 {
		t.Error("the order of packages changes the bytes")
	}
	dir := t.TempDir()
	listing := testenv.Run(t, "tar", "-xvf", written.Path, "-C", dir)
	if strings.Count("\n"+listing, "\nstack-1/") != strings.Count(listing, "\n") || strings.Contains(listing, "conf") || strings.Contains(listing, "other") {
		t.Errorf("the archive holds:\n%s", listing)
	}
	if got := string(readFile(t, dir+"/stack-1/y/lib/libx.so")); got != "library\n" {
		t.Errorf("the moved link leads to %q", got)
	}

	second.Files = append(second.Files, File{Path: "/opt/site/x/lib-notes", Content: []byte("new")})
	if _, err := write(samplePackage(t), second); err == nil || !strings.Contains(err.Error(), "site-x and site-y hold different files") {
		t.Errorf("a clash gave %v", err)
	}
}
