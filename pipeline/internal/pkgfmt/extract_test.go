package pkgfmt

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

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
	testenv.Need(t, "ar")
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
		dir := t.TempDir()
		testenv.WriteFile(t, dir+"/data.tar.gz", data.String())
		deb := mustWrite(t, samplePackage(t), Options{Format: Deb}).Path
		testenv.Run(t, "ar", "r", deb, dir+"/data.tar.gz")

		if err := Extract(deb, filepath.Join(outside, name)); err == nil || !strings.Contains(err.Error(), path.Base(headers[0].Name)) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := os.Stat(outside + "/escaped"); err == nil {
			t.Fatalf("%s: wrote outside the directory", name)
		}
	}
}
