package render_test

import (
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/specs"
)

// matrix has every distro and architecture, with a value from each side of the
// conditions that recipes and providers put on the other axes.
const matrix = `
format: 1
name: site
gpu_arch: 75
waive: [driver-without-modules, daemon-without-driver] # so that a part of the driver plans alone
matrix:
  - &all {distro: [%s], arch: [amd64, arm64]}
  - {<<: *all, cuda: [10.1, 11.8, 12.4.1, 13.1]}
  - {<<: *all, cuda: 12.4.1, ofed: [mlnx-4.9-7.1.0.0, doca-3.2.2]}
  - {<<: *all, kernel: latest, driver: 470.256.02, flavor: proprietary, ofed: mlnx-5.4-3.7.5.0}
  - {<<: *all, kernel: latest, driver: 580.95.05, ofed: doca-2.9.3}
components: {%s}
`

type survey struct {
	*testing.T
	catalog *spec.Catalog
	// scripts holds each distinct script, and one job that has it.
	scripts map[script]string
}

type script struct{ shell, text string }

func TestEveryRecipeVersionRendersValidShellWhereverItPlans(t *testing.T) {
	testenv.Need(t, "sh", "bash")
	s := survey{t, builtIn(t), map[script]string{}}
	jobs := 0
	for _, name := range s.catalog.ComponentNames() {
		recipe := s.catalog.Recipes[name]
		versions := recipe.Versions.Keys()
		if recipe.VersionFrom != "" || len(versions) == 0 {
			versions = []string{""}
		}
		for _, version := range versions {
			alone := s.render(name, append(s.companions(recipe, true), request(name, version, ""))...)
			if alone == 0 {
				t.Errorf("%s %s plans nowhere", name, version)
			}
			jobs += alone
		}
		for _, version := range slices.Compact([]string{versions[0], versions[len(versions)-1]}) {
			jobs += s.render(name, append(s.companions(recipe, false), request(name, version, ""))...)
			for _, option := range otherOptions(recipe) {
				jobs += s.render(name, append(s.companions(recipe, true), request(name, version, option))...)
			}
		}
	}
	for script, job := range s.scripts {
		if complaint := syntaxError(t, script); complaint != "" {
			t.Errorf("%s: %s\n%s", job, complaint, script.text)
		}
	}
	t.Logf("%d jobs gave %d distinct scripts", jobs, len(s.scripts))
}

func TestSyntaxCheckSeesBrokenShell(t *testing.T) {
	for _, broken := range []script{{"sh", "if true; then"}, {"sh", "a=(1 2)"}, {"bash", "cat <<END\ntext"}} {
		if syntaxError(t, broken) == "" {
			t.Errorf("%s accepts %q", broken.shell, broken.text)
		}
	}
}

func TestExampleStacksPlanWithNoRefusal(t *testing.T) {
	names, err := fs.Glob(specs.FS, "stacks/*.yaml")
	if err != nil || len(names) == 0 {
		t.Fatalf("no example stacks: %v", err)
	}
	for _, name := range names {
		if err := planStack(t, builtIn(t), name, example(t, name)).Err(true); err != nil {
			t.Error(err)
		}
	}
}

func TestExampleStacksAreRefusedWhereTheirCommentsSay(t *testing.T) {
	for name, change := range map[string][2]string{
		"stacks/centos7-cuda10.yaml": {"gdrcopy: 1.3", "gdrcopy: 2.1"},
	} {
		changed := strings.Replace(example(t, name), change[0], change[1], 1)
		if planStack(t, builtIn(t), name, changed).Err(false) == nil {
			t.Errorf("%s plans with %s", name, change[1])
		}
	}
}

func TestPlannerPicksACompilerThatCUDAAccepts(t *testing.T) {
	for cell, want := range map[string]string{
		"distro: debian12, cuda: 11.8":             "gcc-11",
		"distro: debian12, cuda: 12.8":             "gcc",
		"distro: debian12, cuda: 14.0":             "gcc",
		"distro: ubuntu24.04, cuda: 12.2":          "gcc-12",
		"distro: centos7, cuda: 12.2":              "devtoolset-11-gcc",
		"distro: centos7, cuda: 12.2, arch: arm64": "devtoolset-10-gcc",
		"distro: rocky10, cuda: 12.2":              "",
	} {
		p := planStack(t, builtIn(t), "stack.yaml", "{format: 1, name: site, components: {nccl: 2.29.7}, matrix: {"+cell+"}}")
		got := ""
		for _, job := range p.Jobs {
			rendered := render.New(job, p.Catalog)
			got = rendered.Packages(job.Compiler.Packages)[0]
		}
		if got != want {
			t.Errorf("%s: the compiler is %q, want %q", cell, got, want)
		}
	}
}

func builtIn(t *testing.T) *spec.Catalog {
	t.Helper()
	catalog, err := project.Catalog()
	testenv.Must(t, err)
	return catalog
}

func example(t *testing.T, name string) string {
	t.Helper()
	text, err := specs.FS.ReadFile(name)
	testenv.Must(t, err)
	return string(text)
}

func planStack(t *testing.T, catalog *spec.Catalog, name, text string) *plan.Plan {
	t.Helper()
	stack, _, err := spec.ParseStack(name, []byte(text), func([]spec.Text) (*spec.Catalog, error) { return catalog, nil })
	testenv.Must(t, err)
	p, err := plan.New(stack, catalog, plan.Options{Arch: "amd64"})
	testenv.Must(t, err)
	return p
}

func syntaxError(t *testing.T, s script) string {
	command := exec.CommandContext(t.Context(), s.shell, "-n")
	command.Stdin = strings.NewReader(s.text)
	output, err := command.CombinedOutput()
	if err != nil {
		return fmt.Sprint(err, ": ", string(output))
	}
	return string(output)
}

func request(name, version, option string) string {
	if version != "" {
		version = "version: " + version + ", "
	}
	return fmt.Sprintf("%s: {%soptions: {%s}}", name, version, option)
}

// otherOptions returns each setting that is not a default.
func otherOptions(recipe *spec.Recipe) []string {
	var settings []string
	for _, option := range recipe.Options {
		values := option.Value.Values
		if option.Value.IsSwitch() {
			values = []string{"true", "false"}
		}
		for _, value := range values {
			if value != option.Value.Default {
				settings = append(settings, option.Key+": "+value)
			}
		}
	}
	return settings
}

// companions lists the newest version of each component that the recipe can use, or of each that it always must.
func (s survey) companions(recipe *spec.Recipe, onlyRequired bool) []string {
	requests := map[string]bool{}
	for _, job := range recipe.Jobs {
		for _, use := range job.Uses {
			used := s.catalog.Recipes[use.Component]
			if used == recipe || used.Internal || onlyRequired && (!use.Required || !use.When.IsZero()) {
				continue
			}
			version := ""
			if used.VersionFrom == "" {
				version = used.Versions[len(used.Versions)-1].Key
			}
			requests[request(used.Name, version, "")] = true
		}
	}
	return slices.Sorted(maps.Keys(requests))
}

// render renders the jobs of one component and of the internal ones that it
// uses, with each provider and origin, and returns how many there were.
func (s survey) render(component string, requests ...string) (jobs int) {
	text := fmt.Sprintf(matrix, strings.Join(s.catalog.DistroNames(), ", "), strings.Join(requests, ", "))
	p := planStack(s.T, s.catalog, "stack.yaml", text)
	for _, planned := range p.Jobs {
		if planned.Recipe.Name != component && !planned.Recipe.Internal {
			continue
		}
		if !planned.Recipe.Internal {
			jobs++
		}
		for choice := 0; s.renderChoice(p, planned, choice); choice++ {
		}
	}
	return jobs
}

// renderChoice takes the same place in each list of providers and of origins,
// and reports whether any list has more.
func (s survey) renderChoice(p *plan.Plan, planned *plan.Job, choice int) (more bool) {
	job := render.New(planned, s.catalog)
	pick := func(count int) int {
		more = more || choice+1 < count
		return min(choice, count-1)
	}
	for _, input := range job.Words(job.Spec.Inputs) {
		providers := plan.Providers(p.Stack, s.catalog, input, job.Values)
		if len(providers) == 0 {
			s.Fatalf("%s plans, and no provider has its input %s", job.ID, input)
		}
		provider := providers[pick(len(providers))]
		job.Use(input, provider)
		s.fillRepos(job, provider.Repos)
		for _, archive := range provider.Archives {
			fillOrigin(job, archive)
		}
	}
	origins := slices.DeleteFunc(slices.Clone(job.Recipe.Origins), func(o spec.Origin) bool { return !o.When.Holds(job.Values) })
	if len(origins) > 0 {
		origin := origins[pick(len(origins))]
		job.From(origin.Name)
		fillOrigin(job, origin)
	} else if !job.Spec.NoSource {
		s.Errorf("%s plans, and has no origin", job.ID)
	}
	s.fillRepos(job, job.Distro.Repos)
	job.Toolchain()
	job.Tools()
	s.collectScripts(job)
	testenv.Must(s, job.Err())
	return more
}

func (s survey) collectScripts(job *render.Job) {
	// Steps run under bash, which only the kernel side's helpers need.
	shell := "sh"
	if job.Spec.Module != nil {
		shell = "bash"
	}
	add := func(text string) { s.scripts[script{shell, text}] = job.ID }

	var patches []render.Patch
	required := job.Words(job.Spec.Patches)
	for i, name := range append(required, job.Words(job.Spec.OptionalPatches)...) {
		_, err := s.catalog.Patch(job.Recipe.Name, name)
		testenv.Must(s, err)
		patches = append(patches, render.Patch{Name: name, Optional: i >= len(required)})
	}
	add(job.Compile(render.Source{IsTree: !job.Spec.NoSource, Patches: patches}))
	add(job.Script(job.Spec.Finish.Select(job.Values)...))
	add(job.Script(job.Distro.Prepare.Select(job.Values)...))
	if job.ForDKMS() {
		add(job.DKMSBuild())
	}
	for _, feature := range job.Features() {
		add(feature.Probe.Script)
	}
	for _, check := range job.Checks() {
		add(check.Script)
	}
}

func (s survey) fillRepos(job *render.Job, repos []spec.Repo) {
	for _, repo := range repos {
		if !repo.When.Holds(job.Values) {
			continue
		}
		if len(job.Words(repo.URL)) == 0 && repo.Mirror == "" {
			s.Errorf("%s: the repository %s has no address", job.ID, repo.Name)
		}
		for _, key := range repo.Keys {
			if key.When.Holds(job.Values) {
				job.Expand(key.URL+key.Fingerprint, repo.Pos)
			}
		}
	}
}

func fillOrigin(job *render.Job, origin spec.Origin) {
	if !origin.When.Holds(job.Values) {
		return
	}
	job.Words(slices.Concat(origin.URL, origin.Path, origin.Conda))
	if origin.Redist != nil {
		job.Expand(origin.Redist.Manifest, origin.Pos)
		job.Words(origin.Redist.Platform)
	}
}
