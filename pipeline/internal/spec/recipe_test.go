package spec_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func expand(t *testing.T, words spec.Words, vars cond.Vars) string {
	t.Helper()
	var errs diag.List
	list := words.Expand(vars, &errs)
	testenv.Must(t, errs.Err())
	return strings.Join(list, " ")
}

func TestNamedConditionsStandForTheirText(t *testing.T) {
	catalog := mustLoad(t, tool("conditions: {late: not early, early: version < 2 or ucx}", "make: {when: late and cuda, then: a, else: b}"))
	words := catalog.Recipes["tool"].Jobs[0].Make
	for want, cells := range map[string][]cond.Vars{
		"a": {{"version": "2", "cuda": "12"}},
		"b": {{"version": "1", "cuda": "12"}, {"version": "2", "cuda": "12", "ucx": "1"}, {"version": "2", "late": "true"}},
	} {
		for _, vars := range cells {
			if got := expand(t, words, vars); got != want {
				t.Errorf("%v gives %s", vars, got)
			}
		}
	}
	// The planner finds the axes that a condition reads by its names.
	if names := words[0].When.Names(); !slices.Equal(names, []string{"version", "ucx", "cuda"}) {
		t.Errorf("it reads %v", names)
	}
	if catalog.IsName("late") || catalog.IsName("fits_cuda") {
		t.Error("a condition became a value, which a script with such a variable would have set")
	}
}

func TestFitsCUDA(t *testing.T) {
	fits := mustLoad(t, tool("", "compiler: fits_cuda")).Recipes["tool"].Jobs[0].Compiler
	for gcc, want := range map[string]bool{"5.4": false, "6.1": true, "12.4": true, "13.1": false} {
		if fits.Holds(cond.Vars{"gcc": gcc, "cuda_gcc_min": "6", "cuda_gcc_max": "12"}) != want {
			t.Errorf("gcc %s: want %v", gcc, want)
		}
	}
	if !fits.Holds(cond.Vars{"gcc": "99"}) {
		t.Error("a release with no known limit refuses a compiler")
	}
}

func TestARecipesOwnValueKeepsItsMeaningBesideABuiltInCondition(t *testing.T) {
	s := tool("", "when: fits_cuda and not from_source")
	s["components/tool.yaml"] = strings.Replace(s["components/tool.yaml"], "{1.0: {}}", "{1.0: {vars: {fits_cuda: x, from_source: y}}}", 1)
	when := mustLoad(t, s).Recipes["tool"].Jobs[0].When
	if !slices.Equal(when.Names(), []string{"fits_cuda", "from_source"}) {
		t.Errorf("it reads %v", when.Names())
	}
}

func TestFeaturesGiveBothArguments(t *testing.T) {
	job := mustLoad(t, tool("", `configure:
  - --plain
  - {with: cuda-runtime, at: "${cuda_home}"}
  - {with: slurm, when: ucx, then: --more, else: --less}
  - {enable: nccl}
  - {when: cuda, then: {define: USE_UCX, when: ucx}}`)).Recipes["tool"].Jobs[0]
	for want, vars := range map[string]cond.Vars{
		"--plain --without-cuda-runtime --without-slurm --less --disable-nccl":               {},
		"--plain --without-cuda-runtime --without-slurm --less --disable-nccl -DUSE_UCX=OFF": {"cuda": "12"},
		"--plain --with-cuda-runtime=/c --with-slurm --more --enable-nccl -DUSE_UCX=ON": {
			"cuda": "12", "cuda_runtime": "12", "cuda_home": "/c", "ucx": "1", "nccl": "2",
		},
	} {
		if got := expand(t, job.Configure.Words(), vars); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAScriptWritesAnyTextFileExactly(t *testing.T) {
	testenv.Need(t, "bash")
	random := rand.New(rand.NewPCG(1, 1))
	pieces := []string{"END", "END_", "\n", "\n", "\nEND\n", "\r", "\t", " ", "$prefix", "${version}", "`false`", "'", `"`, `\`, "é", "\u00a0"}
	s, want := site{}, map[string]string{}
	var steps []string
	for i := range 200 {
		var text string
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		name := fmt.Sprintf("file %d", i)
		s["components/tool/sub/"+name], want[name] = text, text
		if text != "" && !strings.HasSuffix(text, "\n") {
			want[name] += "\n"
		}
		steps = append(steps, "{file: sub/"+name+"}")
	}
	steps = append(steps, "{file: sub/file 0, to: '$keep/\"odd\" `name`'}")
	want["\"odd\" `name`"] = want["file 0"]
	s.with("components/tool.yaml", tool("", "script: ["+strings.Join(steps, ", ")+"]")["components/tool.yaml"])

	dir := t.TempDir()
	run := exec.CommandContext(t.Context(), "bash", "-euc", strings.Join(mustLoad(t, s).Recipes["tool"].Jobs[0].Script.Select(cond.Vars{}), "\n"))
	run.Dir, run.Env = dir, append(os.Environ(), "keep="+dir)
	if output, err := run.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for name, text := range want {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != text {
			t.Errorf("%s: got %q, want %q; %v", name, got, text, err)
		}
	}
}

func TestASiteReplacesAFileBesideABuiltInRecipe(t *testing.T) {
	prepare := mustLoad(t, site{"components/nccl/stable-nvcc": "our wrapper\n"}).Recipes["nccl"].Jobs[0].Prepare
	if script := strings.Join(prepare.Select(cond.Vars{}), "\n"); !strings.Contains(script, "cat >/build/bin/stable-nvcc <<'END'\nour wrapper\nEND\n") {
		t.Error(script)
	}
}

func TestTheDriversPackageNamesComeFromItsProviders(t *testing.T) {
	vars := cond.Vars{"node_driver": "nvidia", "distro_format": "rpm", "driver": "550.1"}
	for want, s := range map[string]site{
		"nvidia-kmod (= 3:550.1)": {"providers/own.yaml": "format: 1\ninput: node-driver\nproviders: {name: nvidia, vars: {node_driver: nvidia}}"},
		"site-kmod (= 550.1)":     {"providers/own.yaml": "format: 1\ninput: node-driver\nrelations: {modules: 'site-kmod (= ${driver})'}"},
	} {
		if got := expand(t, mustLoad(t, s).Recipes["nvidia-interface"].Job("symbols").Module.UsersDepend, vars); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestFaultsInARecipeAreToldWithTheirPlace(t *testing.T) {
	doubling := "conditions: {c0: cuda"
	for i := range 60 {
		doubling += fmt.Sprintf(", c%d: c%d and c%[2]d", i+1, i)
	}
	for _, c := range []struct {
		site site
		want string
	}{
		{tool("conditions: {early: version < 2}", "when: erly"), "tool.yaml:9:11: unknown name \"erly\"\n  fix: did you mean \"early\"?"},
		{tool("conditions: {early: vrsion < 2}", "when: early"), `tool.yaml:6:14: unknown name "vrsion"`},
		{tool("", "when: from_source"), `tool.yaml:9:11: unknown name "from_source"`},
		{tool("conditions: {a: b, b: cuda and a}", ""), "tool.yaml:6:14: the condition a depends on itself"},
		{tool("conditions: {a: cuda}", "when: a == true"), "tool.yaml:9:11: a is a condition, so it has no value"},
		{tool("conditions: {a: cuda}", "make: ${a}"), "tool.yaml:9:11: a is a condition, so it has no value"},
		{tool("conditions: {prefix: cuda}", ""), "prefix is already the name of a value"},
		{tool("conditions: {ucx: cuda}", "uses: ucx"), "ucx is already the name of a value"},
		{tool("conditions: {opt_x: cuda}", ""), "names that start with opt_ are kept for values"},
		{tool("conditions: {from-source: cuda}", ""), `"from-source" cannot name a condition`},
		{tool("conditions: {and: cuda}", ""), `"and" cannot name a condition`},
		{tool("conditions: {a: }", ""), "the condition a is empty"},
		{tool(doubling+"}", ""), "with its named conditions written out, it is past the limit"},

		{tool("", "configure: {with: slurm}"), `tool.yaml:9:23: unknown name "slurm"`},
		{tool("", "configure: {define: USE_UCX}"), "nothing says when USE_UCX is on"},
		{tool("", "configure: {with: --with-ucx}"), "is not the name of a feature"},
		{tool("", "configure: {with: ucx, enable: ucx}"), "only one of text, with, enable and define"},
		{tool("", "configure: {enable: ucx, at: /usr}"), "tool.yaml:9:34: at belongs to with"},

		{tool("", "script: {file: a.c}"), "tool.yaml:9:20: cannot read components/tool/a.c"},
		{tool("", "script: {file: ../nccl/version.c}"), "is not a path inside components/tool/"},
		{tool("", "script: {to: a.c}"), "to belongs to file"},
		{tool("", "script: {file: a.c, text: b}"), "text or a file, not both"},
		{tool("", "script: {file: a.o}").with("components/tool/a.o", "\x7fELF\x00"), "site/components/tool/a.o is not UTF-8 text"},
		{tool("", "script: {file: a.c}").with("components/tool/a.c", strings.Repeat("x", 40_000)), "at most 32 KiB"},

		{tool("", "module: {depends: node-driver/firmwar}"), `did you mean "firmware"?`},
		{site{"providers/a.yaml": "format: 1\ninput: node-drivr\nrelations: {modules: a}"}, `did you mean "node-driver"?`},
		{site{"providers/a.yaml": "format: 1\ninput: cuda"}, `a.yaml:1:1: the file needs a value for "providers"`},
		{site{"components/a.yaml": "format: 1\nname: a\nsummary: s"}, `a.yaml:1:1: the file needs a value for "license"`},
	} {
		wantRefused(t, c.site, c.want)
	}
}

func TestTheKindsOfOFEDAreThoseOfItsKnownValues(t *testing.T) {
	catalog := mustLoad(t, site{"axes/ofed.yaml": "format: 1\naxis: ofed\nvalues: {acme-1.2-3: {}}"})
	for text, want := range map[string]string{"ACME_OFED-1.2": "acme-1.2-3", "MLNX_OFED_LINUX-5.8": "mlnx-5.8-7.0.6.1", "doca 9": "doca-9"} {
		if got, err := catalog.CanonicalValue(spec.OFEDAxis, spec.Text{Value: text}); got != want || err != nil {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	if _, err := catalog.CanonicalValue(spec.OFEDAxis, spec.Text{Value: "other-1"}); err == nil ||
		err.Fix != "use inbox, mlnx-<version>, doca-<version> or acme-<version>" {
		t.Errorf("got %v", err)
	}
}
