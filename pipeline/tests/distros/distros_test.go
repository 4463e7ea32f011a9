// Package distros holds the distros that cannot be built here to what can be checked without them.
package distros

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var readmeStack = regexp.MustCompile("(?s)```yaml\n(format: 1\nname: site.*?)```")

// planReadme plans the README's stack with other values for some keys. An empty value removes its key.
func planReadme(t *testing.T, values map[string]string) *plan.Plan {
	t.Helper()
	readme, err := os.ReadFile("../../../README.md")
	testenv.Must(t, err)
	text := string(readmeStack.FindSubmatch(readme)[1])
	for key, value := range values {
		line := regexp.MustCompile(`(?m)^  ` + key + `: .*$`)
		if !line.MatchString(text) {
			t.Fatalf("the README's stack has no %s", key)
		}
		if value != "" {
			value = "  " + key + ": " + value
		}
		text = line.ReplaceAllLiteralString(text, value)
	}
	p, err := project.Parse(filepath.Join(t.TempDir(), "stack.yaml"), []byte(text))
	testenv.Must(t, err)
	planned, err := plan.New(p.Stack, p.Catalog, plan.Options{Arch: "amd64"})
	testenv.Must(t, err)
	testenv.Must(t, planned.Err(true))
	return planned
}

// rendered gives a job the first provider of each input, and returns the addresses of all its repositories.
func rendered(p *plan.Plan, planned *plan.Job) (job *render.Job, addresses []string) {
	job = render.New(planned, p.Catalog)
	repos := slices.Clone(job.Distro.Repos)
	for _, input := range job.Words(job.Spec.Inputs) {
		provider := plan.Providers(p.Stack, p.Catalog, input, job.Values)[0]
		job.Use(input, provider)
		repos = append(repos, provider.Repos...)
	}
	for _, origin := range slices.Backward(job.Recipe.Origins) {
		if origin.When.Holds(job.Values) {
			job.From(origin.Name)
		}
	}
	for _, repo := range repos {
		if repo.When.Holds(job.Values) {
			addresses = append(addresses, job.Words(repo.URL)[0])
		}
	}
	return job, addresses
}

func TestEachDistroPlansTheReadmesStack(t *testing.T) {
	testenv.Need(t, "bash")
	type values = map[string]string
	const cuda, doca = "/compute/cuda/repos/", "/public/repo/doca/"
	scripts := map[string]bool{}
	for _, test := range []struct {
		values values
		// asks are packages, and ends of addresses.
		asks []string
	}{
		{values{"distro": "rhel8", "kernel": "4.18.0-553.89.1.el8_10.x86_64"},
			[]string{"/dist/rhel8/8/x86_64/codeready-builder/os/", "/epel/8/Everything/x86_64/", cuda + "rhel8/x86_64/", doca + "2.9.3/rhel8.10/x86_64/"}},
		{values{"distro": "rhel9"},
			[]string{"/dist/rhel9/9/x86_64/baseos/os/", "kernel-devel-uname-r = 5.14.0-503.40.1.el9_5.x86_64", doca + "2.9.3/rhel9.5/x86_64/"}},
		{values{"distro": "rhel10", "kernel": "6.12.0-55.43.1.el10_0.x86_64", "cuda": "13.0", "ofed": "doca-3.2.2"},
			[]string{"/dist/rhel10/10/x86_64/appstream/os/", cuda + "rhel10/x86_64/", doca + "3.2.2/rhel10/x86_64/", "zlib-ng-compat-devel"}},
		{values{"distro": "oracle8", "kernel": "4.18.0-553.89.1.el8_10.x86_64"},
			[]string{"/OL8/developer/EPEL/x86_64/", cuda + "rhel8/x86_64/", doca + "2.9.3/rhel8.10/x86_64/"}},
		{values{"distro": "oracle9", "kernel": "5.14.0-503.40.1.0.1.el9_5.x86_64"},
			[]string{"/OL9/codeready/builder/x86_64/", "kmod-mlnx-ofa_kernel", doca + "2.9.3/rhel9.5/x86_64/"}},
		{values{"distro": "oracle9", "kernel": "6.12.0-204.92.4.4.el9uek.x86_64", "ofed": "doca-3.2.2"},
			[]string{"/OL9/UEKR8/x86_64/", "kernel-uek-devel-uname-r = 6.12.0-204.92.4.4.el9uek.x86_64", "mlnx-ofa_kernel-dkms"}},
		{values{"distro": "al2023", "kernel": "6.12.113-138.209.amzn2023.x86_64", "ofed": "", "nvidia-peermem": ""},
			[]string{cuda + "amzn2023/x86_64/", "-devel-6.12.113-138.209.amzn2023.x86_64", "rdma-core-devel"}},
		{values{"distro": "ubuntu26.04", "kernel": "7.0.0-38-generic", "driver": "610.43.02", "cuda": "13.3", "ofed": "doca-3.4.0", "gdrcopy": "2.6"},
			[]string{cuda + "ubuntu2604/x86_64/", doca + "3.4.0/ubuntu26.04/x86_64/", "linux-headers-7.0.0-38-generic"}},
	} {
		t.Run(test.values["distro"], func(t *testing.T) {
			p := planReadme(t, test.values)
			if len(p.Nodes()) != 1 {
				t.Fatalf("it has %d nodes", len(p.Nodes()))
			}
			var errs diag.List
			if render.NodeValues(p, p.Nodes()[0], &errs).Get("image_relation") == "" || len(errs) > 0 {
				t.Errorf("its node has no kernel: %v", errs.Err())
			}
			var asked []string
			for _, planned := range p.Jobs {
				job, addresses := rendered(p, planned)
				asked = slices.Concat(asked, addresses, job.Toolchain(), job.Tools())
				scripts[job.Compile(render.Source{IsTree: !job.Spec.NoSource})], scripts[job.Script(job.Distro.Prepare.Select(job.Values)...)] = true, true
				if job.ForDKMS() {
					scripts[job.DKMSBuild()] = true
				}
				testenv.Must(t, job.Err())
			}
			for _, want := range test.asks {
				if !slices.ContainsFunc(asked, func(text string) bool { return strings.HasSuffix(text, want) }) {
					t.Errorf("it does not ask for %s, but for %q", want, slices.Compact(slices.Sorted(slices.Values(asked))))
				}
			}
		})
	}
	for script := range scripts {
		if output, err := exec.CommandContext(t.Context(), "bash", "-n", "-c", script).CombinedOutput(); err != nil || len(output) > 0 {
			t.Errorf("%s\n%s", output, script)
		}
	}
}
