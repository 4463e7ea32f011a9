package daggermodule

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

const top = "../../.."

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	return data
}

func copyTestdata(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		testenv.WriteFile(t, filepath.Join(dir, name), string(read(t, filepath.Join("testdata", name))))
	}
}

// installSDK returns a node_modules with the packages of the lock.
func installSDK(t *testing.T) string {
	t.Helper()
	sum := sha256.Sum256(read(t, "testdata/package-lock.json"))
	return filepath.Join(testenv.Cached(t, fmt.Sprintf("dagger-sdk-%x", sum[:6]), func(dir string) {
		copyTestdata(t, dir, "package.json", "package-lock.json")
		testenv.Run(t, "npm", "ci", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund")
		// The introspector looks for the API's types in a source file, which Dagger generates for each module.
		api := filepath.Join(dir, "node_modules/@dagger.io/dagger/dist/src/api")
		testenv.WriteFile(t, filepath.Join(api, "client.gen.ts"), string(read(t, filepath.Join(api, "client.gen.d.ts"))))
	}), "node_modules")
}

// compile type-checks a copy of the module, and returns its directory.
func compile(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	testenv.Must(t, os.CopyFS(filepath.Join(dir, "src"), os.DirFS(top+"/dagger/src")))
	testenv.Must(t, os.Symlink(installSDK(t), filepath.Join(dir, "node_modules")))
	copyTestdata(t, dir, "package.json", "tsconfig.json", "call.mjs")
	testenv.Run(t, "node", filepath.Join(dir, "node_modules/typescript/bin/tsc"), "--strict", "--project", dir)
	return dir
}

// An invocation is one function of a chain. The constructor's name is empty.
type invocation struct {
	Name string `json:"name"`
	// Args is a JSON object. A directory, a file or a secret is given as its ID.
	Args json.RawMessage `json:"args"`
}

type function struct {
	Cache, Description string
	Args               []struct {
		Name, Type string
		Ignore     []string
	}
}

type result struct {
	Value json.RawMessage
	Error string
}

// invoke has the SDK introspect the module, and call each chain with the recorder as its session.
func invoke(t *testing.T, dir, module string, r *recorder, chains [][]invocation) (map[string]function, []result) {
	t.Helper()
	server := httptest.NewServer(r)
	defer server.Close()
	input, err := json.Marshal(chains)
	testenv.Must(t, err)
	node := exec.CommandContext(t.Context(), "node", "call.mjs", module)
	node.Dir, node.Stdin = dir, bytes.NewReader(input)
	node.Env = []string{"DAGGER_SESSION_TOKEN=token", fmt.Sprint("DAGGER_SESSION_PORT=", server.Listener.Addr().(*net.TCPAddr).Port)}
	if output, err := node.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var answer struct {
		Functions map[string]function
		Results   []result
	}
	testenv.Must(t, json.Unmarshal(read(t, filepath.Join(dir, "answer.json")), &answer))
	return answer.Functions, answer.Results
}
