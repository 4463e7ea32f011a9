package spec_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func like(name, parent, keys string) site {
	return site{"components/" + name + ".yaml": "format: 1\nname: " + name + "\nlike: " + parent + "\n" + keys}
}

func TestLikeChangesOnlyTheKeysThatItGives(t *testing.T) {
	sum := strings.Repeat("a", 64)
	builtIn := mustLoad(t).Recipes["ucx"]
	ucx := mustLoad(t, like("ucx", "ucx", `
versions: {9.9: {}, 1.13.1: {sha256: {debian: `+sum+`}}}
options: {rdmacm: false}
conditions: {has_plugins: version >= 9}
jobs: {kind: library, memory_mb: 7, seconds: 0, varying_macros: []}`)).Recipes["ucx"]

	if want := append(builtIn.Versions.Keys(), "9.9"); !slices.Equal(ucx.Versions.Keys(), want) {
		t.Errorf("versions: %v", ucx.Versions.Keys())
	}
	release, _ := ucx.Versions.Get("1.13.1")
	if debian, _ := release.SHA256.Get("debian"); debian.Value != sum || len(release.SHA256) != 2 {
		t.Errorf("checksums: %v", release.SHA256)
	}
	if option, _ := ucx.Options.Get("rdmacm"); option.Default != "false" || option.Help == "" || len(ucx.Options) != len(builtIn.Options) {
		t.Errorf("options: %v", ucx.Options)
	}
	job := ucx.Jobs[0]
	if len(ucx.Jobs) != 1 || job.MemoryMB != 7 || job.Seconds != 0 || len(job.VaryingMacros) != 0 || job.Style != "autotools" || ucx.Summary != builtIn.Summary {
		t.Errorf("jobs: %+v", ucx.Jobs)
	}
	if job.MustNotNeed[0].When.Holds(cond.Vars{"version": "1.20"}) {
		t.Error("inherited keys still use the old condition")
	}
	if ucx.Proof.Level != "" || release.Proof.Level != "" {
		t.Error("it claims the proof of another recipe")
	}
}

func TestLikeMergesAModuleAndAddsAJob(t *testing.T) {
	recipe := mustLoad(t, like("nvidia-open", "nvidia-open", `jobs:
  - {kind: objects, on_demand: false}
  - {kind: module, module: {modprobe: options nvidia x=1}}
  - {kind: docs, script: "true"}`)).Recipes["nvidia-open"]
	module, dkms := recipe.Job("module").Module, recipe.Job("dkms").Module
	if got := expand(t, module.Modprobe, nil) + "; " + expand(t, dkms.Modprobe, nil); got != "options nvidia x=1; blacklist nouveau" || len(module.Modules) != 4 {
		t.Errorf("got %s, with %d modules", got, len(module.Modules))
	}
	if recipe.Job("objects").OnDemand || recipe.Jobs[len(recipe.Jobs)-1].Kind != "docs" {
		t.Errorf("jobs: %+v", recipe.Jobs)
	}
}

func TestLikeFindsThePatchesAndFilesOfTheOtherRecipe(t *testing.T) {
	s := like("bench", "perftest", "").with("patches/bench/own.patch", "own").
		with("components/fast.yaml", "{format: 1, name: fast, like: nccl}").with("components/fast/version.c", "ours").
		with("components/tests.yaml", "{format: 1, name: tests, like: selftest}")
	catalog := mustLoad(t, s)
	for _, name := range []string{"cuda13-context.patch", "own.patch"} {
		_, err := catalog.Patch("bench", name)
		testenv.Must(t, err)
	}
	var paths []string
	for _, file := range slices.Concat(catalog.Recipes["fast"].Beside, catalog.Recipes["nccl"].Beside) {
		paths = append(paths, file.Path)
	}
	if want := "specs/components/nccl/stable-nvcc site/components/fast/version.c " +
		"specs/components/nccl/stable-nvcc specs/components/nccl/version.c"; strings.Join(paths, " ") != want {
		t.Errorf("files: %v", paths)
	}
	tests := catalog.Recipes["tests"]
	dir, err := fs.Sub(tests.Files, tests.Origins[0].Dir)
	testenv.Must(t, err)
	if sources, err := fs.Glob(dir, "*.c"); err != nil || len(sources) == 0 {
		t.Errorf("its source has %v; %v", sources, err)
	}
}

func TestLikeUnderANewName(t *testing.T) {
	catalog := mustLoad(t, like("copy", "gdrcopy", "jobs: {kind: tools, seconds: 1}"))
	old, renamed := catalog.Recipes["gdrcopy"], catalog.Recipes["copy"]
	if use := renamed.Job("tools").Uses[0]; use.Component != "copy" || use.Alias() != "gdrcopy" {
		t.Errorf("its tools use %s as %s", use.Component, use.Alias())
	}
	if tools := old.Job("tools"); tools.Uses[0].Component != "gdrcopy" || tools.Seconds == 1 || len(tools.Aliases) == 0 || old.Proof.Level == "" {
		t.Errorf("the old recipe changed: %+v", tools)
	}
	if job := renamed.Job("module"); len(job.Aliases) > 0 || job.Module.Exclusive != "gdrcopy" {
		t.Errorf("its module has the aliases %v, and excludes %q", job.Aliases, job.Module.Exclusive)
	}
	for _, rule := range catalog.Rules {
		if slices.Contains(rule.Components, "gdrcopy") != slices.Contains(rule.Components, "copy") {
			t.Errorf("the rule %s is for %v", rule.ID, rule.Components)
		}
	}
	if len(catalog.Feeds["copy"]) == 0 {
		t.Error("it has no feed")
	}
}

func TestLikeFollowsAChainAcrossDirectories(t *testing.T) {
	catalog := mustLoad(t,
		like("ucx", "ucx", "summary: first\nhomepage: first"),
		like("ucx", "ucx", "summary: second").with("components/a.yaml", "{format: 1, name: debug, like: ucx}"))
	if debug := catalog.Recipes["debug"]; debug.Summary != "second" || debug.Homepage != "first" || len(debug.Written) != 4 || debug.Job(spec.MainKind) == nil {
		t.Errorf("got %+v", debug)
	}
}

func TestFaultsInLike(t *testing.T) {
	wantRefused(t, like("a", "uxc", ""), "a.yaml:3:7: unknown component \"uxc\"\n  fix: did you mean \"ucx\"?")
	wantRefused(t, like("uxc", "uxc", ""), "uxc.yaml:3:7: uxc is like itself, and no earlier specs directory has a component of that name\n  fix: did you mean \"ucx\"?")
	wantRefused(t, like("a", "ucx", "").with("components/ucx.yaml", "{format: 1, name: ucx, like: a}"), "a.yaml:3:7: following like from a goes round in a circle: a, ucx, a")
	wantRefused(t, like("ucx", "ucx", "jobs: {kind: librarz, seconds: 1}"), "ucx.yaml:4:14: ucx has no job of kind \"librarz\" to change")
	wantRefused(t, like("ucx", "ucx", "jobs: [{kind: library}, {kind: library}]"), "no other job of ucx has")
	wantRefused(t, like("ucx", "ucx", "jobs: {kind: library, when: has_plugin}"), "site/components/ucx.yaml:4:29: unknown name \"has_plugin\"\n  fix: did you mean \"has_plugins\"?")
}
