package repo

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/repo/index"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// debianPackages returns packages from Debian's archive.
func debianPackages(t *testing.T) []string {
	testenv.Need(t, "apt-get")
	dir := testenv.Cached(t, "debian-packages", func(dir string) {
		testenv.Must(t, os.MkdirAll(dir, 0o755))
		download := exec.CommandContext(t.Context(), "apt-get", "download", "zlib1g", "libstdc++6", "libc6", "bsdutils", "tzdata",
			"base-files", "dpkg", "debconf", "libgcc-s1", "libattr1", "mawk", "libibverbs1", "ibverbs-providers", "dkms")
		download.Dir = dir
		if output, err := download.CombinedOutput(); err != nil {
			giveUp := t.Skipf
			if os.Getenv("GDRSTACK_TEST_STRICT") != "" {
				giveUp = t.Fatalf
			}
			giveUp("cannot download Debian's packages (`apt-get update` may help): %v\n%s", err, output)
		}
	})
	files, _ := filepath.Glob(dir + "/*.deb")
	return files
}

// paragraphs maps each Filename to its fields. It shares no code with the writer.
func paragraphs(text string) map[string]map[string]string {
	all := map[string]map[string]string{}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(text), "\n\n") {
		fields := map[string]string{}
		for field := range strings.SplitSeq(strings.ReplaceAll(paragraph, "\n ", "\x00 "), "\n") {
			name, value, _ := strings.Cut(field, ":")
			fields[name] += value
		}
		all[fields["Filename"]] = fields
	}
	return all
}

func TestAptIndexAgreesWithAptFtparchive(t *testing.T) {
	testenv.Need(t, "apt-ftparchive", "dpkg-deb")
	files := debianPackages(t)
	for i, compression := range []string{"none", "gzip", "xz", "zstd"} {
		dir := t.TempDir()
		testenv.WriteFile(t, dir+"/root/DEBIAN/control", fmt.Sprintf(`Package: odd+name
Version: %d:1.0~rc1+dfsg-2
Architecture: all
Maintainer: Tëst team <test@example.org>
Depends: a (>= 1:2) | b:any, c (<< 3~)
Filename: pool/elsewhere.deb
SHA256: 00
X-Folded:
 one
 two
Description: short
 long
 .
   indented
`, i+1))
		testenv.Run(t, "dpkg-deb", "-Z"+compression, "--build", dir+"/root", dir+"/odd.deb")
		files = append(files, dir+"/odd.deb")
	}
	s := newSite(t)
	s.must(s.Add(t.Context(), inputs(files...), s.opt))
	listed, _ := filepath.Glob(s.dir + "/apt/dists/os1/main/*/Packages")
	ours := paragraphs(repotest.Read(t, listed[0]))
	theirs := paragraphs(testenv.Run(t, "env", "-C", s.dir+"/apt", "apt-ftparchive", "--no-md5", "--no-sha1", "--no-sha512", "packages", "pool"))
	if len(ours) != len(files) || len(theirs) != len(files) {
		t.Fatalf("%d files, %d entries of ours, %d of apt-ftparchive's", len(files), len(ours), len(theirs))
	}
	for file, want := range theirs {
		if !maps.Equal(ours[file], want) {
			t.Errorf("%s:\n got %q\nwant %q", file, ours[file], want)
		}
	}
}

// elements flattens an index: for each package, a line for each element, attribute list and text.
func elements(t *testing.T, dir, name string) []string {
	files, _ := filepath.Glob(dir + "/repodata/*-" + name + ".xml.gz")
	text, err := index.Decompress([]byte(repotest.Read(t, files[0])))
	testenv.Must(t, err)
	packages := []string{""}
	for decoder := xml.NewDecoder(strings.NewReader(string(text))); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			slices.Sort(packages)
			return packages
		}
		testenv.Must(t, err)
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == "package" {
				packages = append(packages, "")
			}
			packages[len(packages)-1] += fmt.Sprintln(token.Name, token.Attr)
		case xml.CharData:
			if strings.TrimSpace(string(token)) != "" {
				packages[len(packages)-1] += fmt.Sprintf("%q\n", token)
			}
		}
	}
}

func TestYumIndexAgreesWithCreaterepo(t *testing.T) {
	testenv.Need(t, "rpmbuild", "rpmkeys", "createrepo_c")
	top := t.TempDir()
	for i, payload := range []string{"w.ufdio", "w9.gzdio", "w9.bzdio", "w2.xzdio", "w3.zstdio"} {
		testenv.Run(t, "env", fmt.Sprint("SOURCE_DATE_EPOCH=", repotest.Time.Unix()), "rpmbuild", "--quiet", "-ba", "-D", "_topdir "+top,
			"-D", "use_source_date_epoch_as_buildtime 1", "-D", "_binary_payload "+payload, "-D", fmt.Sprint("serial ", i), "testdata/rich.spec")
	}
	built, _ := filepath.Glob(top + "/RPMS/*/*.rpm")
	sources, _ := filepath.Glob(top + "/SRPMS/*.rpm")
	s := newSite(t)
	s.must(s.Add(t.Context(), append(inputs(append(built, sources...)...), both(t, tool("1"))[1]), s.opt))
	if problems := s.problems(); problems != "" {
		t.Fatal(problems)
	}
	testenv.Run(t, "rpmkeys", "--dbpath", top+"/db", "--import", s.dir+"/signing.pub")

	roots, _ := filepath.Glob(s.dir + "/yum/os1/*")
	compared := 0
	for _, root := range roots {
		for name := range repotest.Tree(t, root+"/Packages") {
			file := filepath.Join(root, "Packages", name)
			testenv.Must(t, os.Chtimes(file, time.Time{}, repotest.Time)) // We give the build time as the file's.
			if output := testenv.Run(t, "rpmkeys", "--dbpath", top+"/db", "--checksig", file); !strings.Contains(output, "digests signatures OK") {
				t.Error(output)
			}
		}
		reference := t.TempDir()
		testenv.Run(t, "createrepo_c", "--quiet", "--no-database", "--general-compress-type=gz", "--outputdir", reference, root)
		for _, document := range index.Yum {
			ours, theirs := elements(t, root, document.Name), elements(t, reference, document.Name)
			if len(ours) != len(theirs) {
				t.Fatalf("%s: %d packages, want %d", document.Name, len(ours), len(theirs))
			}
			for i := range ours {
				if ours[i] != theirs[i] {
					t.Fatalf("%s:\n got %s\nwant %s", document.Name, ours[i], theirs[i])
				}
			}
			compared += len(ours) - 1
		}
	}
	if want := 3 * (len(built) + len(sources) + 1); compared != want || len(built) != 10 {
		t.Errorf("compared %d entries of %d, from %d binary rpms", compared, want, len(built))
	}
}
