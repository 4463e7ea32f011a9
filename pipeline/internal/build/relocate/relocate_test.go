package relocate

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func pathsFor(release string) Paths {
	short := strings.Join(strings.Split(release, ".")[:2], ".")
	return Paths{
		Prefix:   "/opt/site/openmpi/5.0.7-cuda" + release + "-ucx1.13.1",
		Varying:  []string{"/usr/local/cuda-" + short, "/opt/site/ucx/1.13.1-cuda" + release},
		Fixed:    []string{"/opt/site/pmix/5.0.7"},
		Releases: []string{release, short},
	}
}

// files maps a name to its content, or to "-> target" for a link.
type files map[string]string

func (f files) tar(t *testing.T, mtime int64) *bytes.Buffer {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for name, content := range f {
		header := &tar.Header{Name: name, Mode: 0o644, ModTime: time.Unix(mtime, 0), Size: int64(len(content))}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, target, 0, ""
		}
		testenv.Must(t, writer.WriteHeader(header))
		_, err := io.WriteString(writer, content)
		testenv.Must(t, err)
	}
	testenv.Must(t, writer.Close())
	return &out
}

func filesOf(t *testing.T, in io.Reader) files {
	found := files{}
	for reader := tar.NewReader(in); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return found
		}
		testenv.Must(t, err)
		content, err := io.ReadAll(reader)
		testenv.Must(t, err)
		if found[header.Name] = string(content); header.Linkname != "" {
			found[header.Name] = "-> " + header.Linkname
		}
	}
}

// randomTree gives the same tree for one seed, but for the paths.
func randomTree(seed uint64, p Paths) files {
	random, tree := rand.New(rand.NewPCG(seed, 0)), files{}
	words := slices.Concat([]string{p.Prefix, "\x00", "\xff", "/lib", " 12.2 ", "x", "×", "\n"}, p.Varying, p.Fixed)
	for i := range 1 + random.IntN(5) {
		var content strings.Builder
		for range random.IntN(12) {
			content.WriteString(words[random.IntN(len(words))])
		}
		tree[fmt.Sprintf("out%s/%s%d", p.Prefix, strings.Repeat("long/", random.IntN(30)), i)] = content.String()
		tree[fmt.Sprint("link", i)] = "-> " + p.Varying[random.IntN(len(p.Varying))]
	}
	return tree
}

func TestOneReleasesTreeBecomesAnothers(t *testing.T) {
	for seed := range uint64(200) {
		pair := [][2]string{{"12.2", "12.8"}, {"12.8.1", "13.0.2"}, {"9.0", "9.2"}}[seed%3]
		first, second := pathsFor(pair[0]), pathsFor(pair[1])
		var masked, moved bytes.Buffer
		key, err := first.Mask(&masked, randomTree(seed, first).tar(t, 1))
		testenv.Must(t, err)
		other, err := second.Mask(io.Discard, randomTree(seed, second).tar(t, 1))
		testenv.Must(t, errors.Join(err, second.Unmask(&moved, &masked)))
		if got, want := filesOf(t, &moved), randomTree(seed, second); key != other || !maps.Equal(got, want) {
			t.Fatalf("seed %d: keys %s and %s\n got %q\nwant %q", seed, key, other, got, want)
		}
	}
}

func TestTheDigestCoversAllThatMakeReads(t *testing.T) {
	digestOf := func(tree files, mtime int64) string {
		sum, err := pathsFor("12.2").Mask(io.Discard, tree.tar(t, mtime))
		testenv.Must(t, err)
		return sum
	}
	tree := files{"config.h": "#define HAVE_FABRIC 0", "link": "-> config.h", "config.status": "/usr/local/cu\\\nda-12.2"}
	base := digestOf(tree, 1)
	if digestOf(tree, 2) == base {
		t.Error("it ignores the times of files")
	}
	for _, c := range []struct {
		name, content string
		counts        bool
	}{
		{"config.h", "#define HAVE_FABRIC 1", true},
		{"link", "-> other.h", true},
		{"empty", "", true},
		{"config.status", "/usr/local/cu\\\nda-12.8", false},
		{"sub/config.log", "today", false},
		{"sub/autom4te.cache/requests", "any order", false},
	} {
		changed := maps.Clone(tree)
		changed[c.name] = c.content
		if counts := digestOf(changed, 1) != base; counts != c.counts {
			t.Errorf("%s changes the digest: %v", c.name, counts)
		}
	}
}

// link returns a library that the host's gcc has made with a prefix.
func link(t *testing.T, source, prefix string) string {
	testenv.Need(t, "gcc")
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "a.c"), source)
	testenv.Run(t, "gcc", "-O2", "-g", "-shared", "-fPIC", "-fdebug-prefix-map="+dir+"=.", "-Wl,--build-id=sha1,-rpath,"+prefix+"/lib",
		`-DPREFIX="`+prefix+`"`, "-o", filepath.Join(dir, "a.so"), filepath.Join(dir, "a.c"))
	data, err := os.ReadFile(filepath.Join(dir, "a.so"))
	testenv.Must(t, err)
	return string(data)
}

func TestAnUnmaskedLibraryEqualsOneLinkedForTheRelease(t *testing.T) {
	p := Paths{Prefix: "/opt/site/ucx/1.13.1-cuda12.8", Releases: []string{"12.8"}}
	const source = `char zeros[64]; const char *dirs[] = {PREFIX, PREFIX "/etc", "x"};`
	var moved bytes.Buffer
	testenv.Must(t, p.Unmask(&moved, files{"a.so": link(t, source, p.mask(p.Prefix))}.tar(t, 1)))
	if filesOf(t, &moved)["a.so"] != link(t, source, p.Prefix) {
		t.Error("the libraries differ")
	}
}

func TestACoreThatWouldKeepAMaskIsUnfit(t *testing.T) {
	p := pathsFor("12.8")
	masked := p.mask(p.Prefix)
	cases := map[string]files{
		"make configured src/sub again": {"src/sub/config.log": ""},
		"tag holds a part":              {"tag": filepath.Base(masked)},
		"toolkit holds a part":          {"toolkit": filepath.Base(p.mask(p.Varying[0]))},
		"cut holds a part":              {"cut": masked[:30] + "\\\n" + masked[30:]},
	}
	// Only this processor has instructions that hold eight bytes of a string.
	if runtime.GOARCH == "amd64" {
		source := `__attribute__((target("no-sse"))) void copy(char *to) { __builtin_strcpy(to, PREFIX); }`
		cases["a.so holds a part"] = files{"a.so": link(t, source, masked)}
	}
	for want, tree := range cases {
		if err := p.Unmask(io.Discard, tree.tar(t, 1)); !errors.Is(err, ErrUnfit) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestADamagedLibraryIsLeftAlone(t *testing.T) {
	library, random := []byte(link(t, "int a;", "/opt")), rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		damaged := slices.Clone(library)
		// The headers are at the two ends.
		at := (len(damaged) + random.IntN(2000) - 1900) % len(damaged)
		damaged[at] = byte(random.Uint32())
		renewed := slices.Clone(damaged)
		renewBuildID(renewed)
		changed := 0
		for i := range renewed {
			if renewed[i] != damaged[i] {
				changed++
			}
		}
		if changed > 20 {
			t.Fatalf("with byte %d damaged, %d others changed", at, changed)
		}
	}
}
