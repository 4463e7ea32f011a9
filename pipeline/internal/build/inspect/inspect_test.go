package inspect

import (
	"debug/elf"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestScan(t *testing.T) {
	testenv.Need(t, "gcc")
	dir, source := t.TempDir(), t.TempDir()+"/a.c"
	testenv.WriteFile(t, source, "#include <stdio.h>\nvoid a(void) { puts(\"a\"); }\n")
	testenv.WriteFile(t, dir+"/p/script", "#! /usr/bin/env  perl\nprint 1;\n")
	testenv.Must(t, os.Chmod(dir+"/p/script", 0o755))
	testenv.Must(t, os.Symlink(source, dir+"/p/link"))
	testenv.Run(t, "gcc", "-g", "-shared", "-fPIC", source, "-o", dir+"/p/new.so", "-Wl,-soname,liba.so.1,--enable-new-dtags,-rpath,$ORIGIN:/x")
	testenv.Run(t, "gcc", "-shared", "-fPIC", source, "-o", dir+"/p/old.so", "-Wl,--disable-new-dtags,-rpath,/old")

	tree, err := Scan(dir)
	testenv.Must(t, err)
	got := tree.lookup("/p/new.so").ELF
	if got.Type != elf.ET_DYN || got.Soname != "liba.so.1" || !got.HasDebug || !slices.Equal(got.RunPath, []string{"$ORIGIN", "/x"}) {
		t.Errorf("got %+v", got)
	}
	if libc := got.Needed[0]; libc.Soname != "libc.so.6" || len(libc.Versions) != 1 || !slices.Contains(got.Imports, Import{"puts", libc.Versions[0]}) {
		t.Errorf("needs %v and imports %v", got.Needed, got.Imports)
	}
	if old := tree.lookup("/p/old.so").ELF; old.HasDebug || !slices.Equal(old.RunPath, []string{"/old"}) {
		t.Errorf("got %+v", old)
	}
	if script, link := tree.lookup("/p/script"), tree.lookup("/p/link"); !slices.Equal(script.Interpreter, []string{"/usr/bin/env", "perl"}) || link.Target != source || link.Size != 0 {
		t.Errorf("got %+v and %+v", script, link)
	}

	testenv.Must(t, os.Truncate(dir+"/p/old.so", 100))
	if _, err := Scan(dir); err == nil || !strings.Contains(err.Error(), "/p/old.so: damaged ELF") {
		t.Errorf("a truncated library gave %v", err)
	}
	alias := t.TempDir() + "/root"
	testenv.Must(t, os.Symlink(t.TempDir(), alias))
	if _, err := Scan(alias); err == nil {
		t.Error("followed a link in place of the tree")
	}
}

func library(name, soname string, runPath []string, needs ...string) Entry {
	entry := Entry{Path: name, Mode: 0o755, ELF: &ELF{Type: elf.ET_DYN, Machine: elf.EM_X86_64, Soname: soname, RunPath: runPath}}
	for _, soname := range needs {
		entry.ELF.Needed = append(entry.ELF.Needed, Needed{Soname: soname})
	}
	return entry
}

func link(name, target string) Entry {
	return Entry{Path: name, Mode: fs.ModeSymlink | 0o777, Target: target}
}

// Each rule must report every path with "bad" in it, and no other.
func TestRules(t *testing.T) {
	machine := func(name string, machine elf.Machine) Entry { return Entry{Path: name, ELF: &ELF{Machine: machine}} }
	runPath := func(name string, entries ...string) Entry { return library(name, "", entries) }
	for name, c := range map[string]struct {
		rule    func(*Tree) []Finding
		entries []Entry
	}{
		"run paths": {func(tree *Tree) []Finding { return RunPaths(tree, "/p", "/q") }, []Entry{
			runPath("/p/bin/good", "$ORIGIN/../lib", "${ORIGIN}", "/q/lib"), runPath("/p/bad-empty", "/q", ""),
			runPath("/p/bad-relative", "lib"), runPath("/p/bad-stubs", "$ORIGIN/stubs"), runPath("/p/bad-build", "/build/.libs"),
			runPath("/p/bad-escape", "$ORIGIN/../tmp"), runPath("/p/bad-neighbour", "/qq"), runPath("/p/bad-name", "$ORIGINAL"),
		}},
		"unresolved": {func(tree *Tree) []Finding {
			return Unresolved(tree, func(soname string, _ []string) bool { return soname == "libc.so.6" })
		}, []Entry{
			library("/p/lib/liba.so.1.0", "liba.so.1", nil, "libc.so.6"), link("/p/lib/liba.so.1", "liba.so.1.0"),
			library("/p/good", "", []string{"$ORIGIN/lib"}, "liba.so.1"), library("/p/bad-no-path", "", nil, "liba.so.1"),
			library("/p/bad-absent", "", []string{"$ORIGIN/lib"}, "libb.so.1"),
		}},
		"machine": {func(tree *Tree) []Finding { return WrongMachine(tree, "arm64") }, []Entry{
			machine("/good", elf.EM_AARCH64), machine("/a.cubin", elf.EM_CUDA), machine("/lib/firmware/gsp.bin", elf.EM_RISCV), machine("/bad", elf.EM_X86_64),
		}},
		"must not need": {func(tree *Tree) []Finding {
			return MustNotNeed(tree, "/p", []string{"lib/*.so"}, []string{"libcud*"})
		}, []Entry{
			library("/p/lib/good.so", "good.so", nil, "good.so", "libc.so.6"), library("/p/lib/plugins/cuda.so", "cuda.so", nil, "libcudart.so.12"),
			library("/p/lib/bad.so.1", "", nil, "libcuda.so.1"), link("/p/lib/alias.so", "bad.so.1"), library("/p/lib/bad-indirect.so", "", nil, "cuda.so"),
		}},
		"driver stubs": {DriverStubs, []Entry{
			library("/libcudart.so.12", "libcudart.so.12", nil), library("/bad-renamed", "libcuda.so.1", nil), link("/bad/libnvidia-ml.so.1", "x"),
		}},
		"links": {func(tree *Tree) []Finding { return Links(tree, "/p", "/q") }, []Entry{
			{Path: "/p/a/b/file"}, {Path: "/p/a/b", Mode: fs.ModeDir}, link("/p/dir", "a/b"), link("/p/through", "dir/../b/file"),
			link("/p/absolute", "/p/dir/file"), link("/p/sibling", "../q/x"), link("/p/bad-dangling", "a/file"),
			link("/p/bad-escape", "../../usr"), link("/p/bad-loop", "bad-loop"),
		}},
		"modes": {func(tree *Tree) []Finding { return Modes(tree) }, []Entry{
			{Path: "/good", Mode: 0o775}, link("/link", "good"), {Path: "/bad-setuid", Mode: fs.ModeSetuid | 0o755},
			{Path: "/bad-setgid", Mode: fs.ModeSetgid}, {Path: "/bad-dir", Mode: fs.ModeDir | 0o777}, {Path: "/bad-pipe", Mode: fs.ModeNamedPipe},
		}},
		"outside": {func(tree *Tree) []Finding { return Outside(tree, "/opt/p") }, []Entry{
			{Path: "/opt", Mode: fs.ModeDir}, {Path: "/opt/p/good"}, {Path: "/opt/p2/bad"}, link("/etc/bad", "x"),
		}},
	} {
		var got, want []string
		tree := newTree(c.entries...)
		for _, entry := range tree.Entries {
			if strings.Contains(entry.Path, "bad") {
				want = append(want, entry.Path)
			}
		}
		findings := c.rule(tree)
		for _, finding := range findings {
			got = append(got, finding.Path)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: found %v, want %q", name, findings, want)
		}
	}
}

func newTree(entries ...Entry) *Tree {
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Path, b.Path) })
	return &Tree{Entries: entries}
}

func TestGlobsThatMatchNothingAreFindings(t *testing.T) {
	tree := newTree(Entry{Path: "/p/lib/x/a.so"}, Entry{Path: "/p/dir", Mode: fs.ModeDir}, link("/p/dangling", "none"))
	for glob, want := range map[string]int{"lib/**/{a,b}.so": 0, "lib/*.so": 1, "dir": 1, "dangling": 1, "lib/[": 1, "/p/lib/x/a.so": 1} {
		if got := Missing(tree, "/p", []string{glob}); len(got) != want {
			t.Errorf("%s: %v", glob, got)
		}
	}
	if got := MustNotNeed(tree, "/p", []string{"lib64/*"}, []string{"libcuda*"}); len(got) != 1 {
		t.Errorf("a rule with nothing to check gave %v", got)
	}
}
