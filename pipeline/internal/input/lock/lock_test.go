package lock

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var someSum = strings.Repeat("ab", 32)

// rerun opens the lock at path as a new command would, and saves it afterwards.
func rerun(t *testing.T, path string, whole bool, use func(*Ledger)) *Ledger {
	t.Helper()
	file, err := Read(path)
	testenv.Must(t, err)
	ledger := NewLedger(path, file)
	use(ledger)
	_, err = ledger.Save(whole)
	testenv.Must(t, err)
	return ledger
}

// fromSource returns a user-space job that is packed as a deb.
func fromSource(name, source string) Subject {
	return Subject{
		Name: name, Inputs: map[string]string{"source": source}, Parts: []string{""},
		Outputs: map[pkgfmt.Format][]string{pkgfmt.Deb: {"deb-xz", "userspace"}},
	}
}

func TestOneReleaseMeansOneSetOfInputs(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "stack.lock")
	type state struct {
		inputs  string
		release int
	}
	last := map[string]state{}
	for range 200 {
		key := fmt.Sprint("KEY", random.IntN(10)/9)
		rerun(t, path, true, func(ledger *Ledger) {
			ledger.UseKey(key)
			job, source := fmt.Sprint("job", random.IntN(3)), fmt.Sprint(random.IntN(2))
			want := last[job]
			if want.inputs != key+source {
				want = state{key + source, want.release + 1}
			}
			if got := ledger.Release(fromSource(job, source)).Release; got != want.release {
				t.Fatalf("%s: release %d after %+v, want %+v", job, got, last[job], want)
			}
			last[job] = want
		})
	}
}

func TestTheFirstKeyIsRecordedAndRaisesNothing(t *testing.T) {
	path, job := filepath.Join(t.TempDir(), "stack.lock"), fromSource("job", "a")
	rerun(t, path, true, func(ledger *Ledger) { ledger.Release(job) })
	rerun(t, path, true, func(ledger *Ledger) {
		ledger.UseKey("FIRST")
		if release := ledger.Release(job).Release; release != 1 || len(ledger.Changes()) != 1 {
			t.Errorf("release %d, changes %q", release, ledger.Changes())
		}
	})
	rerun(t, path, true, func(ledger *Ledger) {
		if release := ledger.Release(job).Release; release != 1 || len(ledger.Changes()) != 0 {
			t.Errorf("without the key: release %d, changes %q", release, ledger.Changes())
		}
	})
}

func TestPinsSurviveAndOnlyAWholeRunDropsThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stack.lock")
	packages := Pin{Input: PackagesInput, For: "toolchain", Request: "1", Date: "20260101T000000Z", Packages: []Package{{"gcc", "4:12.2.0-3", "amd64", someSum}}}
	source := Pin{Input: "source", For: "ucx 1.10", Request: "2", Files: []Archive{{Mirror: "debian", Path: "pool/u", SHA256: someSum}}}
	rerun(t, path, true, func(ledger *Ledger) { ledger.Record(source); ledger.Record(packages) })
	rerun(t, path, false, func(ledger *Ledger) { ledger.Record(source) })
	rerun(t, path, true, func(ledger *Ledger) {
		if got, _ := ledger.Find(packages); !reflect.DeepEqual(got, packages) {
			t.Errorf("read back %+v, want %+v", got, packages)
		}
		moved := packages
		moved.Packages = []Package{{"gcc", "4:12.3.0-1", "amd64", someSum}}
		if ledger.Record(moved); !strings.Contains(strings.Join(ledger.Changes(), ""), "now has gcc 4:12.3.0-1") {
			t.Errorf("changes: %q", ledger.Changes())
		}
	})
	rerun(t, path, true, func(ledger *Ledger) {
		if _, found := ledger.Find(source); found {
			t.Error("an unused pin outlived a whole run")
		}
	})
}

func TestDamagedLocksAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                                     "damaged",
		"format: 3\nfuture: 1\n":               "upgrade gdrstack",
		"format: 1\n<<<<<<< HEAD\n":            "damaged",
		"format: 1\nreleases: {a: {}}\n":       "below 1",
		"format: 1\npins: [{packages: [x]}]\n": "name version architecture sha256",
		"format: 1\npins: [{files: [{url: 'https://example.org/a'}]}]\n": "no sha256",
	} {
		path := filepath.Join(t.TempDir(), "stack.lock")
		testenv.Must(t, os.WriteFile(path, []byte(text), 0o644))
		if _, err := Read(path); !diag.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
