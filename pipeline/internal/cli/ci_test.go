package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const repositoryTop = "../../.."

func ciFiles(t *testing.T, pattern string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(repositoryTop, "ci", pattern))
	if len(files) == 0 {
		t.Fatalf("ci/ has no %s: %v", pattern, err)
	}
	return files
}

// ciScripts returns the shell of each step of a workflow, or of each GitLab job.
func ciScripts(t *testing.T, file string) (scripts []string) {
	t.Helper()
	data, err := os.ReadFile(file)
	testenv.Must(t, err)
	var document yaml.Node
	testenv.Must(t, yaml.Unmarshal(data, &document))
	var visit func(node *yaml.Node)
	visit = func(node *yaml.Node) {
		for i, child := range node.Content {
			visit(child)
			if node.Kind != yaml.MappingNode || i%2 == 0 {
				continue
			}
			switch key := node.Content[i-1].Value; {
			case key == "run" && child.Kind == yaml.ScalarNode:
				scripts = append(scripts, child.Value)
			case strings.HasSuffix(key, "script"):
				var lines []string
				testenv.Must(t, child.Decode(&lines))
				scripts = append(scripts, strings.Join(lines, "\n"))
			}
		}
	}
	visit(&document)
	return scripts
}

func TestWorkflowsPassActionlint(t *testing.T) {
	testenv.Need(t, "actionlint", "shellcheck")
	testenv.Run(t, "actionlint", ciFiles(t, "github/*.yml")...)
}

func TestGitLabJobsPassShellcheck(t *testing.T) {
	testenv.Need(t, "shellcheck")
	for _, script := range ciScripts(t, ciFiles(t, "gitlab/*.yml")[0]) {
		check := exec.CommandContext(t.Context(), "shellcheck", "--shell=bash", "-")
		check.Stdin = strings.NewReader(script)
		if output, err := check.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	}
}

func TestWorkflowsPasteNothingIntoShell(t *testing.T) {
	for _, file := range ciFiles(t, "*/*.yml") {
		for _, script := range ciScripts(t, file) {
			if strings.Contains(script, "${{") {
				t.Errorf("%s has an expression in shell; pass it through env:\n%s", file, script)
			}
		}
	}
}

var (
	ciCommandLine = regexp.MustCompile(`(?m)(?:^\s*|\$\(|then |sudo (?:-E )?)gdrstack ([^|);\n]*)`)
	// ciArray is a shell array of flags, which is filled with +=( ).
	ciArray = regexp.MustCompile(`"\$\{(\w+)\[@\]\}"`)
)

// accepts reports why the CLI would refuse a command line, without running it.
func accepts(line string) error {
	words := strings.Fields(line)
	for i, word := range words {
		if strings.Contains(word, "$") {
			words[i] = "1"
		}
	}
	root := Commands()
	command, args, err := root.Find(words)
	if err != nil || command.HasSubCommands() {
		return fmt.Errorf("no such command: %w", err)
	}
	if err := command.ParseFlags(args); err != nil {
		return err
	}
	if err := command.ValidateArgs(command.Flags().Args()); err != nil {
		return err
	}
	return command.ValidateRequiredFlags()
}

func TestWorkflowsUseRealCommands(t *testing.T) {
	for _, bad := range []string{"wach", "watch --upgrade", "watch now", "repo", "repo pubish", "plan --github-matrix"} {
		if accepts(bad) == nil {
			t.Errorf("gdrstack %s is accepted", bad)
		}
	}
	for file, want := range map[string]string{
		"github/gdrstack.yml": "watch cache lock cache plan build verify build verify repo image",
		"github/examples.yml": "keygen build verify",
		"github/release.yml":  "version",
		"gitlab/gdrstack.yml": "watch cache lock cache build verify build verify repo image",
	} {
		var commands []string
		for _, script := range ciScripts(t, ciFiles(t, file)[0]) {
			for _, match := range ciCommandLine.FindAllStringSubmatch(strings.ReplaceAll(script, "\\\n", ""), -1) {
				line := ciArray.ReplaceAllStringFunc(match[1], func(use string) string {
					_, flags, _ := strings.Cut(script, ciArray.FindStringSubmatch(use)[1]+"+=(")
					flags, _, _ = strings.Cut(flags, ")")
					return flags
				})
				if err := accepts(line); err != nil {
					t.Errorf("%s: gdrstack %s: %v", file, line, err)
				}
				commands = append(commands, strings.Fields(line)[0])
			}
		}
		if got := strings.Join(commands, " "); got != want {
			t.Errorf("%s runs %s, want %s", file, got, want)
		}
	}
}

func TestJobsShowTheReportsAndPushImagesOnlyOnRequest(t *testing.T) {
	read := func(file string, into any) {
		data, err := os.ReadFile(ciFiles(t, file)[0])
		testenv.Must(t, err)
		testenv.Must(t, yaml.Unmarshal(data, into))
	}
	type step struct{ If, Run string }
	var github struct {
		Jobs map[string]struct {
			Steps []step
		}
	}
	read("github/gdrstack.yml", &github)
	if !slices.Contains(github.Jobs["publish"].Steps, step{"vars.PUSH_IMAGES == 'true'", "sudo -E gdrstack image --push"}) {
		t.Error("GitHub does not push images on request")
	}
	if !slices.ContainsFunc(github.Jobs["build"].Steps, func(s step) bool {
		return strings.Contains(s.Run, "cat out/"+report.MarkdownFile+` >>"$GITHUB_STEP_SUMMARY"`) && s.If == "${{ !cancelled() }}"
	}) {
		t.Error("GitHub does not show the summary of a failed build")
	}

	var gitlab struct {
		Build struct {
			Artifacts struct {
				When    string
				Reports struct{ JUnit string }
			}
		}
		Publish struct{ Script []string }
	}
	read("gitlab/gdrstack.yml", &gitlab)
	if !slices.Contains(gitlab.Publish.Script, `if [ "${PUSH_IMAGES-}" = true ]; then gdrstack image --push; fi`) {
		t.Error("GitLab does not push images on request")
	}
	if got := gitlab.Build.Artifacts; got.When != "always" || got.Reports.JUnit != "shards/*/"+report.JUnitFile {
		t.Errorf("GitLab's artifacts are %+v", got)
	}
}

// The end-to-end tests run GitLab's jobs in a public project.
func TestGitHubNamesACacheOnlyInAPrivateRepository(t *testing.T) {
	testenv.Need(t, "bash")
	naming := slices.DeleteFunc(ciScripts(t, ciFiles(t, "github/gdrstack.yml")[0]), func(script string) bool { return !strings.Contains(script, "oci://") })
	if len(naming) != 1 {
		t.Fatalf("%d steps name a cache", len(naming))
	}
	const cache = "cache=oci://ghcr.io/team/stack/cache\n"
	for settings, want := range map[string]string{"private ": cache, "public ": "", "internal ": "", "public true": cache} {
		visibility, keep, _ := strings.Cut(settings, " ")
		output := filepath.Join(t.TempDir(), "output")
		testenv.Run(t, "env", "GITHUB_REPOSITORY=Team/Stack", "GITHUB_OUTPUT="+output, "KEEP_CACHE="+keep,
			"bash", "-euc", "gh() { echo "+visibility+"; }\n"+naming[0])
		if got, _ := os.ReadFile(output); string(got) != want {
			t.Errorf("%s: got %q, want %q", settings, got, want)
		}
	}
}

func TestJobsInstallADebOrABareBinary(t *testing.T) {
	testenv.Need(t, "bash", "curl", "dpkg-deb")
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/tree/DEBIAN/control", "Package: gdrstack\nVersion: 1\nArchitecture: all\n")
	testenv.Run(t, "dpkg-deb", "--nocheck", "--build", dir+"/tree", dir+"/deb")
	testenv.WriteFile(t, dir+"/binary", "program")
	// What would change this machine is only printed.
	const stubs = `sudo() { "$@"; }; apt-get() { echo "apt-get $*"; }; install() { echo "install $*"; }` + "\n"
	asDeb, asBinary := regexp.MustCompile(`(?m)^apt-get install .* /\S+\.deb$`), regexp.MustCompile(`(?m)^install \S+ /usr/local/bin/gdrstack$`)
	for _, file := range ciFiles(t, "*/gdrstack.yml") {
		scripts := slices.DeleteFunc(ciScripts(t, file), func(script string) bool { return !strings.Contains(script, "GDRSTACK_URL") })
		if len(scripts) == 0 {
			t.Errorf("%s installs no gdrstack", file)
		}
		for _, script := range scripts {
			for _, kind := range []string{"deb", "binary"} {
				sum := strings.Fields(testenv.Run(t, "sha256sum", dir+"/"+kind))[0]
				did := testenv.Run(t, "env", "RUNNER_TEMP="+dir, "TMPDIR="+dir, "GDRSTACK_URL=file://"+dir+"/"+kind, "GDRSTACK_SHA256="+sum,
					"bash", "-euo", "pipefail", "-c", stubs+script)
				if asDeb.MatchString(did) != (kind == "deb") || asBinary.MatchString(did) != (kind == "binary") {
					t.Errorf("%s, given a %s:\n%s", file, kind, did)
				}
			}
		}
	}
}

func TestJobsRehearseTheUpgradeBeforeTheyPublish(t *testing.T) {
	rehearsed := regexp.MustCompile(`(?s)qemu-system-x86.*gdrstack build --locked [^\n]*warm.*gdrstack verify --node --upgrade\n.*gdrstack repo publish`)
	for _, file := range ciFiles(t, "*/gdrstack.yml") {
		data, err := os.ReadFile(file)
		testenv.Must(t, err)
		if !rehearsed.Match(data) {
			t.Errorf("%s does not install QEMU, join the shards, rehearse and publish, in that order", file)
		}
	}
}

func TestExamplesWorkflowHasEveryELAndUbuntuStack(t *testing.T) {
	data, err := os.ReadFile(ciFiles(t, "github/examples.yml")[0])
	testenv.Must(t, err)
	var workflow struct {
		Jobs map[string]struct {
			Strategy struct{ Matrix struct{ Stack []string } }
		}
	}
	testenv.Must(t, yaml.Unmarshal(data, &workflow))
	files, err := filepath.Glob(filepath.Join(repositoryTop, "specs/stacks/*.yaml"))
	testenv.Must(t, err)
	var want []string
	for _, file := range files {
		p, err := project.Load(file)
		testenv.Must(t, err)
		for _, block := range p.Stack.Matrix {
			for _, distro := range block.Distro {
				if family, _ := p.Catalog.Distros[distro.Value].Facts.Get("family"); family != "debian" {
					want = append(want, strings.TrimSuffix(filepath.Base(file), ".yaml"))
				}
			}
		}
	}
	if got, want := workflow.Jobs["build"].Strategy.Matrix.Stack, slices.Compact(want); !slices.Equal(got, want) {
		t.Errorf("the workflow builds %q, want %q", got, want)
	}
}
