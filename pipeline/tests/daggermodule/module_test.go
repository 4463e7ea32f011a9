// Package daggermodule checks the Dagger module at the top of the repository, with Dagger's SDK and no engine.
package daggermodule

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/cli"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/daggertest"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/watch"
)

// A call is a chain of functions, and what it must do.
type call struct {
	// constructor has the arguments beside the source. Each of functions is a name and its arguments.
	constructor string
	functions   []string
	// runs is gdrstack's command line. returns is a text, or what follows that command in the result.
	runs, returns string
	// secrets maps each variable and file to its secret.
	secrets map[string]string
	fails   string
}

const (
	failing     = `withVariable "name":"` + failVariable + `","value":"1"`
	wholeOutput = `directory("/out") withoutFiles(["exit-code","gdrstack.log"])`
	withFailure = wholeOutput + ` withNewFile("exit-code" "1\n") withNewFile("gdrstack.log" "the combinedOutput")`
)

var signed = map[string]string{sign.KeyVariable: "KEY"}

var calls = []call{
	{functions: []string{`binary`}},
	{functions: []string{`plan "stack":"STACK"`}, runs: "plan --file=stack.yaml", returns: "the stdout"},
	{
		functions: []string{`plan "stack":"STACK","file":"-x y.yaml","only":["ucx","nccl"],"shard":"1/2","strict":true,"asJson":true`},
		runs:      "plan --file=-x y.yaml --only=ucx --only=nccl --shard=1/2 --strict --json", returns: "the stdout",
	},
	{
		functions: []string{`lock "stack":"STACK","key":"KEY","file":"a/[b].yml","update":["kernel","root"],"after":["s3://b/p"]`},
		runs:      "lock --file=a/[b].yml --update=kernel --update=root --after=s3://b/p --out=/out",
		returns:   `directory("/stack") filter(["a/\\[b\\].lock"])`, secrets: signed,
	},
	{functions: []string{`build "stack":"STACK"`}, runs: "build --file=stack.yaml --out=/out", returns: wholeOutput},
	{
		constructor: `"settings":"SETTINGS","passphrase":"PHRASE","caFile":"CA","goImage":"a","baseImage":"b","condaImage":"c"`,
		functions: []string{
			`withSecretVariable "name":"MIRROR_TOKEN","secret":"TOKEN"`, `withSecretFile "path":"/run/secrets/modules.key","secret":"BOOT"`,
			`build "stack":"STACK","key":"KEY","file":"site.yaml","locked":true,"only":["ucx"],"shard":"2/4","strict":true,"jobs":8,` +
				`"cacheFrom":["oci://r.example.org/c:1"],"cacheTo":"oci://r.example.org/c:2"`,
		},
		runs: "build --file=site.yaml --locked --only=ucx --shard=2/4 --strict --jobs=8 " +
			"--cache-from=oci://r.example.org/c:1 --cache-to=oci://r.example.org/c:2 --out=/out",
		returns: wholeOutput,
		secrets: map[string]string{
			sign.KeyVariable: "KEY", sign.PassphraseVariable: "PHRASE", "MIRROR_TOKEN": "TOKEN",
			"/run/secrets/settings.yaml": "SETTINGS", "/run/secrets/modules.key": "BOOT",
		},
	},
	{functions: []string{failing, `build "stack":"STACK"`}, runs: "build --file=stack.yaml --out=/out", fails: "exit code: 1"},
	{functions: []string{failing, `build "stack":"STACK","allowFailure":true`}, runs: "build --file=stack.yaml --out=/out", returns: withFailure},
	{
		functions: []string{`verify "stack":"STACK","out":"OUT","file":"site.yaml","only":["ucx"],"boot":true,"dkms":true,"node":true,"cluster":true,"upgradeFrom":"s3://b/p"`},
		runs:      "verify --file=site.yaml --only=ucx --boot --dkms --node --cluster --upgrade-from=s3://b/p --out=/out", returns: wholeOutput,
	},
	{
		functions: []string{failing, `verify "stack":"STACK","out":"OUT","key":"KEY","reproduce":true,"allowFailure":true`},
		runs:      "verify --file=stack.yaml --reproduce --out=/out", returns: withFailure, secrets: signed,
	},
	{
		functions: []string{`image "stack":"STACK","out":"OUT","file":"site.yaml","kind":["runtime"],"cell":"distro=rocky9,cuda=12.8"`},
		runs:      "image --file=site.yaml --kind=runtime --cell=distro=rocky9,cuda=12.8 --out=/out",
		returns:   `directory("/out/images") withDirectory("." directory("/stack") filter(["site.lock"]))`,
	},
	{
		constructor: `"dockerConfig":"LOGINS"`, functions: []string{`image "stack":"STACK","out":"OUT","repository":"r.example.org/i","push":true,"locked":true`},
		runs: "image --file=stack.yaml --repository=r.example.org/i --push --locked --out=/out", returns: `directory("/stack") filter(["stack.lock"])`,
		secrets: map[string]string{"/root/.docker/config.json": "LOGINS"},
	},
	{
		constructor: `"awsCredentials":"AWS"`,
		functions:   []string{`publish "stack":"STACK","out":"OUT","key":"KEY","destination":"s3://b/p","url":"https://example.org","file":"site.yaml"`},
		runs:        "repo publish --file=site.yaml --url=https://example.org s3://b/p --out=/out", returns: "the stdout",
		secrets: map[string]string{sign.KeyVariable: "KEY", "/root/.aws/credentials": "AWS"},
	},
	{
		constructor: `"githubToken":"TOKEN"`, functions: []string{`watch "stack":"STACK","file":"site.yaml","asJson":true`},
		runs: "watch --file=site.yaml --json --out=/out", returns: "the stdout", secrets: map[string]string{watch.TokenVariable: "TOKEN"},
	},
	{
		functions: []string{`update "stack":"STACK","file":"site.yaml"`},
		runs:      "watch --file=site.yaml --update --out=/out", returns: `directory("/stack") filter(["site.yaml","site.lock"])`,
	},

	{functions: []string{`publish "stack":"STACK","out":"OUT","key":"KEY","destination":"/srv/repo"`}, fails: "/srv/repo is not a remote address"},
	{functions: []string{`lock "stack":"STACK","after":["file:///srv/repo"]`}, fails: "not a remote address"},
	{functions: []string{`build "stack":"STACK","cacheTo":"../cache"`}, fails: "not a remote address"},
	{functions: []string{`verify "stack":"STACK","out":"OUT","upgradeFrom":"old"`}, fails: "not a remote address"},
	{functions: []string{`withSecretFile "path":"modules.key","secret":"BOOT"`}, fails: "must be an absolute path"},
}

func (c call) chain() []invocation {
	chain := []invocation{{Args: json.RawMessage("{" + strings.TrimSuffix(`"source":"SOURCE",`+c.constructor, ",") + "}")}}
	for _, function := range c.functions {
		name, args, _ := strings.Cut(function, " ")
		chain = append(chain, invocation{Name: name, Args: json.RawMessage("{" + args + "}")})
	}
	return chain
}

func TestModule(t *testing.T) {
	if testing.Short() {
		t.Skip("installs Dagger's SDK, which -short leaves out")
	}
	testenv.Need(t, "node", "npm")
	var manifest struct{ Name, EngineVersion string }
	testenv.Must(t, json.Unmarshal(read(t, top+"/dagger.json"), &manifest))
	if sdk := fmt.Sprintf(`"@dagger.io/dagger": %q`, strings.TrimPrefix(manifest.EngineVersion, "v")); !strings.Contains(string(read(t, "testdata/package.json")), sdk) {
		t.Errorf("testdata/package.json lacks %s, which dagger.json asks for", sdk)
	}

	r := &recorder{t: t, schemas: daggertest.Schemas(t)}
	var chains [][]invocation
	for _, c := range calls {
		chains = append(chains, c.chain())
	}
	functions, results := invoke(t, compile(t), manifest.Name, r, chains)

	t.Run("QueriesWereValidated", func(t *testing.T) {
		if len(r.schemas) == 0 {
			t.Skipf("needs Dagger's published schemas in %s", daggertest.SchemaVariable)
		}
		t.Logf("%d queries, each against %d schemas", r.queries, len(r.schemas))
	})
	t.Run("EveryArgumentIsTried", func(t *testing.T) { wantAllTried(t, functions, slices.Concat(chains...)) })
	t.Run("SourceIsWhole", func(t *testing.T) { wantWholeSource(t, functions[""].Args[0].Ignore, r) })
	nonces := map[string]bool{}
	for i, c := range calls {
		name := chains[i][len(chains[i])-1].Name
		t.Run(name, func(t *testing.T) {
			c.check(t, r, r.ran[i], results[i])
			if c.runs == "" || name == "plan" {
				return
			}
			nonce := r.ran[i].pairs("withEnvVariable", "name", "value")["GDRSTACK_CALL"]
			if functions[name].Cache != "never" || nonce == "" || nonces[nonce] {
				t.Errorf("Dagger could answer from its cache: the policy is %q, and the call is %q", functions[name].Cache, nonce)
			}
			nonces[nonce] = true
			if text(r.ran[i].exec(), "experimentalPrivilegedNesting") != "true" {
				t.Error("gdrstack cannot reach the engine")
			}
		})
	}
}

func (c call) check(t *testing.T, r *recorder, ran chain, got result) {
	if (got.Error == "") != (c.fails == "") || !strings.Contains(got.Error, c.fails) {
		t.Fatalf("the error is %q, want %q", got.Error, c.fails)
	}
	if (ran == nil) != (c.runs == "") {
		t.Fatalf("it ran a command: %t", ran != nil)
	} else if ran == nil {
		return
	}
	args := words(ran.exec(), "args")
	if line := strings.Join(args, " "); line != "gdrstack "+c.runs {
		t.Errorf("it ran %s, want %s", line, c.runs)
	}
	if err := accepts(t, args[1:]); err != nil {
		t.Errorf("gdrstack refuses %q: %v", args, err)
	}
	if mounts := ran.pairs("withMountedDirectory", "path", "source"); r.given(mounts[text(ran.all("withWorkdir")[0], "path")]) != "STACK" {
		t.Errorf("no stack is in its working directory: %v", mounts)
	}
	// Without --key, gdrstack keeps its own key there.
	if ran.pairs("withMountedCache", "path", "cache")["/root/.config/gdrstack"] == "" {
		t.Error("its configuration directory does not last")
	}

	secrets := ran.pairs("withSecretVariable", "name", "secret")
	maps.Copy(secrets, ran.pairs("withMountedSecret", "path", "source"))
	for place, id := range secrets {
		secrets[place] = r.given(id)
	}
	if !maps.Equal(secrets, c.secrets) {
		t.Errorf("its secrets are %v, want %v", secrets, c.secrets)
	}

	if c.fails != "" {
		return
	}
	var returned string
	testenv.Must(t, json.Unmarshal(got.Value, &returned))
	if r.given(returned) == "" {
		// An argument that is an object shows as its ID.
		returned = regexp.MustCompile(`"\d+"`).ReplaceAllStringFunc(r.object(returned).after(), func(id string) string {
			return r.object(strings.Trim(id, `"`)).after()
		})
	}
	if returned != c.returns {
		t.Errorf("it returned %s, want %s", returned, c.returns)
	}
}

// accepts has the real command line read the arguments. With --help, it then runs nothing.
func accepts(t *testing.T, args []string) error {
	var said strings.Builder
	if cli.Run(t.Context(), append(slices.Clone(args), "--help"), &said, &said) != 0 {
		return fmt.Errorf("%s", &said)
	}
	end := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if usage := "Usage:\n  gdrstack " + strings.Join(args[:end], " ") + " "; !strings.Contains(said.String(), usage) {
		return fmt.Errorf("no such command: %q", args[:end])
	}
	return nil
}

func TestAWrongCommandLineIsNoticed(t *testing.T) {
	for _, line := range []string{"build --lock", "build --jobs=many", "bild --locked", "repo pubish --file=a", "watch --shard=1/2"} {
		if accepts(t, strings.Fields(line)) == nil {
			t.Errorf("gdrstack %s is accepted", line)
		}
	}
}

// wantAllTried makes a new function or argument fail until calls has it.
func wantAllTried(t *testing.T, functions map[string]function, invocations []invocation) {
	for _, name := range []string{"plan", "lock", "build", "verify", "image", "publish", "watch"} {
		if functions[name].Description == "" {
			t.Errorf("the module has no function %s with a description", name)
		}
	}
	for name, f := range functions {
		tried := map[string]json.RawMessage{}
		for _, invoked := range invocations {
			if invoked.Name == name {
				testenv.Must(t, json.Unmarshal(invoked.Args, &tried))
			}
		}
		for _, arg := range f.Args {
			if tried[arg.Name] == nil {
				t.Errorf("no call gives %s to %q", arg.Name, name)
			}
			if arg.Name == "stack" && !slices.Contains(arg.Ignore, "**/"+sign.PrivateFile) {
				t.Errorf("%s would upload a key that lies beside the stack", name)
			}
		}
	}
}

// wantWholeSource checks that the module gives the compiler all that it needs.
func wantWholeSource(t *testing.T, ignore []string, r *recorder) {
	const format = `{{if and .Module .Module.Main}}{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{range .EmbedFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	root, err := filepath.Abs(top)
	testenv.Must(t, err)
	for file := range strings.Lines(testenv.Run(t, "go", "list", "-deps", "-f", format, "gdrstack/cmd/gdrstack")) {
		if first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(file), root+"/"), "/"); !slices.Contains(ignore, "!"+first) {
			t.Errorf("the module's source lacks %s", file)
		}
	}
	image := "golang:" + string(regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindSubmatch(read(t, top+"/go.mod"))[1])
	if !slices.ContainsFunc(r.objects, func(object chain) bool { _, ok := object.pairs("from", "address", "")[image]; return ok }) {
		t.Errorf("the module does not compile with %s, which go.mod asks for", image)
	}
}
