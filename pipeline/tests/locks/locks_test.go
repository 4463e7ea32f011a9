// Package locks holds today's code to the digests in released locks.
package locks

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/cli"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const released = "testdata/format1"

// lostPin matches a request that the lock cannot answer. A new choice under aliases asks nobody.
var lostPin = regexp.MustCompile(`(?m)asks for something else|^ +(root|packages|source|latest|cuda|rdma|cmake|\S*kernel) .*: new$`)

// corrected has the file of the catalogue that a lock is still read with, because no real lock has the pin that it gave.
// DOCA 3.2 has no finished modules, which the placeholders in current.lock pretend.
var corrected = map[string]string{"current": "providers/kernel-ofed.yaml"}

// withoutNVTX leaves out an input that no released lock has, since only the network could pin it.
const withoutNVTX = `format: 1
name: nvshmem
like: nvshmem
jobs: {kind: library, inputs: [cuda, rdma, {when: from_source, then: cmake}]}
`

func eachStack(t *testing.T, test func(t *testing.T, name string)) {
	stacks, err := filepath.Glob(filepath.Join(released, "*.yaml"))
	if err != nil || len(stacks) == 0 {
		t.Fatalf("no stacks in %s: %v", released, err)
	}
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("GDRSTACK_SIGNING_KEY", "")
	for _, stack := range stacks {
		name := strings.TrimSuffix(filepath.Base(stack), ".yaml")
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// relock runs gdrstack lock on a copy of a released stack, and returns its lock before and after.
// It is refused every download and container, so it can only answer from the lock.
func relock(t *testing.T, name string, releasedCatalog bool) (before, after *lock.File, output string) {
	t.Helper()
	dir := t.TempDir()
	testenv.Must(t, os.CopyFS(dir, os.DirFS(released)))
	stack, lockFile := filepath.Join(dir, name+".yaml"), filepath.Join(dir, name+".lock")
	if file := corrected[name]; releasedCatalog || file != "" {
		testenv.Need(t, "tar")
		extract := []string{"-xzf", filepath.Join(dir, "catalog.tar.gz"), "-C", dir, "--one-top-level=specs"}
		if !releasedCatalog {
			extract = append(extract, "--wildcards", "*"+file)
		}
		testenv.Run(t, "tar", extract...)
	}
	if !releasedCatalog {
		testenv.WriteFile(t, filepath.Join(dir, "specs/components/nvshmem.yaml"), withoutNVTX)
	}
	text, err := os.ReadFile(stack)
	testenv.Must(t, err)
	testenv.WriteFile(t, stack, string(text)+"specs: specs\n")
	before, err = lock.Read(lockFile)
	testenv.Must(t, err)

	run := func(args ...string) (int, string) {
		var output bytes.Buffer
		args = append(args, "-f", stack, "--cache", filepath.Join(dir, "cache"), "--engine", "unix://"+filepath.Join(dir, "no-engine"))
		return cli.Run(t.Context(), args, &output, &output), output.String()
	}
	// With --locked, a request that the lock lacks is named, and is not looked up.
	if _, text := run("build", "--locked", "--offline", "--out", filepath.Join(dir, "out")); lostPin.MatchString(text) {
		t.Fatalf("the lock has lost pins:\n%s", text)
	}
	code, output := run("lock")
	if code != 0 {
		t.Fatalf("lock ended with %d:\n%s", code, output)
	}
	after, err = lock.Read(lockFile)
	testenv.Must(t, err)
	kept := slices.DeleteFunc(after.Pins, func(pin lock.Pin) bool { return pin.Input == "aliases" && strings.Contains(pin.For, "-node ") })
	if !reflect.DeepEqual(before.Pins, kept) {
		t.Errorf("the pins moved:\n%s", output)
	}
	return before, after, output
}

func TestAReleasedLockKeepsEveryPin(t *testing.T) {
	eachStack(t, func(t *testing.T, name string) {
		_, _, output := relock(t, name, false)
		t.Log(output)
	})
}

// Recipes may change, and then rightly raise releases. With the recipes of that time, each rises once, for gdrstack's own changes.
func TestReleasesRiseOnlyForTheNewVersion(t *testing.T) {
	eachStack(t, func(t *testing.T, name string) {
		before, after, output := relock(t, name, true)
		want := map[string]lock.Release{}
		for id, release := range before.Releases {
			release.Release++
			release.Inputs = maps.Clone(release.Inputs)
			delete(release.Inputs, "gdrstack")
			want[id] = release
		}
		for id, release := range want {
			got := after.Releases[id]
			// A package's scripts, settings and modulefiles are gdrstack's own, and have changed.
			if got.Inputs["recipe"] != "" {
				release.Inputs["packaging"] = got.Inputs["packaging"]
				// So have those of the jobs that it uses.
				if len(got.BuiltOn) > 0 {
					release.Inputs["uses"] = got.Inputs["uses"]
				}
			}
			// The scripts of these two held the compiler wrappers of varying_macros.
			if strings.HasPrefix(id, "ucx-") || strings.HasPrefix(id, "openmpi-") {
				release.Inputs["recipe"] = got.Inputs["recipe"]
			}
			if got.Release != release.Release || !maps.Equal(got.Inputs, release.Inputs) {
				t.Errorf("%s is %v, want %v:\n%s", id, got, release, output)
			}
		}
	})
}
