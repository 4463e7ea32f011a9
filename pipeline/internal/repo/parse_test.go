package repo

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/repo/index"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

type member struct{ name, content string }

func tarOf(t *testing.T, header tar.Header, content string) string {
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	header.Mode, header.Size = 0o644, int64(len(content))
	testenv.Must(t, files.WriteHeader(&header))
	_, err := files.Write([]byte(content))
	testenv.Must(t, errors.Join(err, files.Close()))
	return archive.String()
}

func controlText(fields string) string {
	return "Package: odd\nVersion: 1\nArchitecture: all\nMaintainer: Test team\n" + fields + "\nDescription: odd\n"
}

// handPacked returns the members of a deb that no tool has checked.
func handPacked(t *testing.T, control string) []member {
	return []member{{"debian-binary", "2.0\n"}, {"control.tar", tarOf(t, tar.Header{Name: "./control"}, control)},
		{"data.tar", tarOf(t, tar.Header{Name: "./odd"}, "odd")}}
}

func writeDeb(t *testing.T, members []member) string {
	text, file := deb.Magic, filepath.Join(t.TempDir(), "odd.deb")
	for _, m := range members {
		text += fmt.Sprintf("%-16s%-12d%-6d%-6d%-8d%-10d`\n%s%s", m.name, 0, 0, 0, 644, len(m.content), m.content, "\n"[:len(m.content)%2])
	}
	testenv.WriteFile(t, file, text)
	return file
}

// clientsTake reports whether apt reads a package's fields in an index, and dpkg unpacks it.
func clientsTake(t *testing.T, control, file string) bool {
	root := repotest.Apt(t).Root
	testenv.WriteFile(t, root+"/Packages", control+"\n")
	apt := exec.CommandContext(t.Context(), "apt-cache", "--with-source", root+"/Packages", "show", "odd")
	apt.Env = []string{"APT_CONFIG=" + root + "/apt.conf", "PATH=" + os.Getenv("PATH")}
	return apt.Run() == nil &&
		exec.CommandContext(t.Context(), "dpkg", "--root="+root, "--log=/dev/null", "--force-unsafe-io", "--force-depends", "--unpack", file).Run() == nil
}

func TestControlFieldsAreRefusedJustWhenAptOrDpkgRefusesThem(t *testing.T) {
	cases := []string{
		"Depends: libc6 >= 2.34", "Depends: a (>= 1", "Depends: a,,b", "Depends: a,", "Depends: a |", "Depends:", "Depends: a (1.0)",
		"Depends: a (=1)", "Depends: a (=1), b", "Depends: a (> 1)", "Depends: a (== 1)", "Depends: a (>= abc)", "Depends: a (>= 1_2)",
		"Depends: a (>= x:1)", "Depends: a (>= 1:2:3-4-5)", "Depends: a (>= 1-)", "Depends: a(>=1)", "Depends: a\n (>= 1),\n b | c",
		"depends: a [amd64]", "Pre-Depends: a <!nocheck>", "Depends: a:any (<< 2~rc1)", "Depends: a:", "Depends: A_b", "Depends: ${misc:Depends}",
		"Recommends: libc.so.6()(64bit)", "Conflicts: a | b", "Enhances: a | b", "Provides: a (= 1", "Suggests: a b", "Built-Using: a (",
		"Multi-Arch: same", "Multi-Arch: foreign", "Essential: maybe", "Status: install ok installed", "Priority: odd",
		"X-Long: a" + strings.Repeat("\n "+strings.Repeat("b", 98), 9_000), "X-Long: a" + strings.Repeat("\n "+strings.Repeat("b", 98), 14_000),
	}
	random, pieces := rand.New(rand.NewPCG(7, 7)), []string{"a", "b1", " ", " ", ", ", " | ", " (>= 1.0)", " (= 1-1)", "(", ")", ":", "<<", "1"}
	for range 40 {
		field := "Depends: a"
		for range 1 + random.IntN(4) {
			field += pieces[random.IntN(len(pieces))]
		}
		cases = append(cases, field)
	}
	for _, fields := range cases {
		control := controlText(fields)
		paragraph, err := deb.ParseParagraph(control)
		testenv.Must(t, err)
		if fault, taken := paragraph.Check(), clientsTake(t, control, writeDeb(t, handPacked(t, control))); taken != (fault == nil) {
			t.Errorf("%.60q: apt and dpkg take it: %t; we say: %v", fields, taken, fault)
		}
	}
}

func TestADebThatNodesRefuseIsNotListed(t *testing.T) {
	control := controlText("Section: misc")
	good := handPacked(t, control)
	packed := index.Compress([]byte(good[2].content))
	packed[len(packed)/2] ^= 1
	for want, members := range map[string][]member{
		`Depends: "libc6 >= 2.34" is not`: handPacked(t, controlText("Depends: libc6 >= 2.34")),
		"data.tar.gz: ":                   {good[0], good[1], {"data.tar.gz", string(packed)}},
		"data.tar: ":                      {good[0], good[1], {"data.tar", strings.Repeat("x", 1024)}},
		"no such compression":             {good[0], good[1], {"data.tar.lz4", good[2].content}},
		"PAX":                             {good[0], good[1], {"data.tar", tarOf(t, tar.Header{Name: "./odd", PAXRecords: map[string]string{"a.b": "c"}}, "")}},
		"is not format 2":                 {{"debian-binary", "3.0\n"}, good[1], good[2]},
		"expects another member":          {good[0], good[1], {"notes", "x"}, good[2]},
	} {
		s, file := newSite(t), writeDeb(t, members)
		if clientsTake(t, control, file) {
			t.Errorf("%s: dpkg takes the package", want)
		}
		s.must(s.Add(t.Context(), inputs(writeDeb(t, handPacked(t, strings.Replace(control, "odd", "even", 1)))), s.opt))
		s.refuses(want, func() (Change, error) { return s.Add(t.Context(), inputs(file), s.opt) })
		forced := s.opt
		forced.AllowBroken = true
		if s.must(s.Add(t.Context(), inputs(file), forced)); !strings.Contains(s.problems(), want) {
			t.Errorf("want %q, and check finds %q", want, s.problems())
		}
		if s.must(s.remove("odd")); s.problems() != "" {
			t.Errorf("after the remove: %s", s.problems())
		}
	}
}

func TestOneVersionIsNotListedForAllAndForOneArchitecture(t *testing.T) {
	s, native := newSite(t), tool("1")
	native.Arch = "amd64"
	s.add(tool("1"))
	s.refuses("has the name and version of a package for all", func() (Change, error) { return s.Add(t.Context(), both(t, native), s.opt) })
}

func TestRichDependenciesAreRefusedJustWhenRpmRefusesThem(t *testing.T) {
	testenv.Need(t, "rpmspec")
	for _, text := range []string{
		"(a or b)", "(a >= 1 with a < 2)", "(a and (b or c) and d)", "(a if b else c)", "(libc.so.6()(64bit) or b = 1:2-3)", "(a without b)", "(a)",
		"(a or b", "(a or)", "(a b)", "()", "(a or b and c)", "(a else b)", "(a >= )", "(a if b if c)", "(a xor b)", "(a without b without c)",
	} {
		spec := filepath.Join(t.TempDir(), "odd.spec")
		testenv.WriteFile(t, spec, "Name: odd\nVersion: 1\nRelease: 1\nSummary: odd\nLicense: MIT\nRequires: "+text+"\n%description\nodd\n")
		taken := exec.CommandContext(t.Context(), "rpmspec", "-q", spec).Run() == nil
		entry := index.RPMEntry(&pkgfmt.Info{RPM: &rpm.Info{Requires: []pkgfmt.Relation{{Name: text}}}}, "")
		if _, fault := entry.Relations(pkgfmt.RPM); taken != (fault == nil) {
			t.Errorf("%s: rpm takes it: %t; we say: %v", text, taken, fault)
		}
	}
}
