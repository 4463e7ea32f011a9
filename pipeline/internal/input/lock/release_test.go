package lock

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A gdrstack is a binary of some version and counters.
type gdrstack struct {
	version string
	raised  []string
}

// count runs it on the lock at path, which it saves unless it refuses.
func (g gdrstack) count(t *testing.T, path string, prepare func(*Ledger), subjects ...Subject) (releases []int, err error) {
	t.Helper()
	file, err := Read(path)
	testenv.Must(t, err)
	ledger := NewLedger(path, file)
	ledger.version, ledger.outputs = g.version, maps.Clone(buildinfo.Outputs)
	for _, kind := range g.raised {
		ledger.outputs[kind]++
	}
	if prepare != nil {
		prepare(ledger)
	}
	for _, s := range subjects {
		releases = append(releases, ledger.Release(s).Release)
	}
	if err := ledger.Refusal(); err != nil {
		return nil, err
	}
	_, err = ledger.Save(true)
	return releases, err
}

func (g gdrstack) want(t *testing.T, path string, want []int, subjects ...Subject) {
	t.Helper()
	if got, err := g.count(t, path, nil, subjects...); err != nil || !slices.Equal(got, want) {
		t.Fatalf("%+v counted %v, %v; want %v", g, got, err, want)
	}
}

func (g gdrstack) refuses(t *testing.T, path, fix string, subjects ...Subject) {
	t.Helper()
	if _, err := g.count(t, path, nil, subjects...); !diag.IsInput(err) || !strings.Contains(err.Error(), fix) {
		t.Fatalf("%+v said %v, want a refusal that names %s", g, err, fix)
	}
}

func TestANewGdrstackRaisesOnlyWhatItWritesDifferently(t *testing.T) {
	path, library := filepath.Join(t.TempDir(), "stack.lock"), fromSource("library", "a")
	module := Subject{Name: "module", Outputs: map[pkgfmt.Format][]string{pkgfmt.Deb: {"deb-xz", "module"}}}
	gdrstack{"1.0.0", nil}.want(t, path, []int{1, 1}, library, module)
	gdrstack{"1.1.0", nil}.want(t, path, []int{1, 1}, library, module)
	gdrstack{"1.2.0", []string{"rpm-xz", "deb-zstd", "dkms"}}.want(t, path, []int{1, 1}, library, module)
	gdrstack{"1.3.0", []string{"module"}}.want(t, path, []int{1, 2}, library, module)
	newest := gdrstack{"1.4.0", []string{"module", "deb-xz"}}
	newest.want(t, path, []int{2, 3}, library, module)

	// A second format raises nothing, but its counter is remembered while the stack goes without it.
	both := fromSource("library", "a")
	both.Outputs[pkgfmt.RPM] = []string{"rpm-xz", "userspace"}
	newest.want(t, path, []int{2}, both)
	newest.raised = append(newest.raised, "rpm-xz")
	newest.want(t, path, []int{2}, library)
	newest.want(t, path, []int{3}, both)
}

func TestAnOlderGdrstackRaisesNothingUnlessTold(t *testing.T) {
	path, job := filepath.Join(t.TempDir(), "stack.lock"), fromSource("job", "a")
	older := gdrstack{"1.9.0", nil}
	gdrstack{"1.10.0", nil}.want(t, path, []int{1}, job)
	older.want(t, path, []int{1}, job)
	older.refuses(t, path, "--downgrade", fromSource("job", "b"))

	// Between releases, two binaries have one version.
	gdrstack{"1.10.0", []string{"userspace"}}.want(t, path, []int{2}, job)
	gdrstack{"1.10.0", nil}.refuses(t, path, "--downgrade", job)
	if got, err := older.count(t, path, (*Ledger).Downgrade, job); err != nil || got[0] != 3 {
		t.Fatalf("when allowed: %v, %v", got, err)
	}
	older.want(t, path, []int{4}, fromSource("job", "b"))
}

func TestAJobRisesWithTheReleaseBelowIt(t *testing.T) {
	path, job, g := filepath.Join(t.TempDir(), "stack.lock"), fromSource("job", "a"), gdrstack{version: "1"}
	for i, below := range []int{1, 3} {
		job.BuiltOn = map[string]int{"library": below}
		g.want(t, path, []int{i + 1}, job)
	}
}

func TestAnEditedEntryIsRefused(t *testing.T) {
	job, g := fromSource("job", "aaa"), gdrstack{version: "1"}
	for _, edit := range [][2]string{{"release: 1", "release: 7"}, {"source: aaa", "source: bbb"}, {"first release", "other"}, {"    sum: ", "    #"}} {
		path := filepath.Join(t.TempDir(), "stack.lock")
		g.want(t, path, []int{1}, job)
		testenv.WriteFile(t, path, strings.Replace(readText(t, path), edit[0], edit[1], 1))
		g.refuses(t, path, "--after", job)
		accepted, err := g.count(t, path, (*Ledger).AcceptEdits, job)
		testenv.Must(t, err)
		g.want(t, path, accepted, job)
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(text)
}

func TestALockThatIsCutAnywhereIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stack.lock")
	rerun(t, path, true, func(ledger *Ledger) {
		ledger.Release(fromSource("job", "a"))
		ledger.Record(Pin{Input: PackagesInput, For: "toolchain", Request: "1", Packages: []Package{{"gcc", "12", "amd64", someSum}, {"make", "4", "amd64", someSum}}})
	})
	whole := strings.TrimSpace(readText(t, path))
	for size := range len(whole) {
		testenv.WriteFile(t, path, whole[:size])
		if _, err := Read(path); !diag.IsInput(err) {
			t.Fatalf("got %v for:\n%s", err, whole[:size])
		}
	}
}

func TestBranchesConflictOnlyIfTheyRaiseOneRelease(t *testing.T) {
	testenv.Need(t, "git")
	dir, g := t.TempDir(), gdrstack{version: "1"}
	job := func(name, source, packaging string) Subject {
		s := fromSource(name, source)
		s.Inputs["packaging"], s.Inputs["patches"], s.Inputs["recipe"] = packaging, "p", "r"
		return s
	}
	branch := func(name string, changed ...Subject) string {
		path := filepath.Join(dir, name)
		g.want(t, path, []int{1, 1}, job("a", "1", "1"), job("b", "1", "1"))
		_, err := g.count(t, path, nil, changed...)
		testenv.Must(t, err)
		return path
	}
	base, theirs := branch("base"), branch("theirs", job("a", "2", "1"))

	apart := branch("apart", job("b", "1", "2"))
	testenv.Run(t, "git", "merge-file", apart, base, theirs)
	g.want(t, apart, []int{2, 2}, job("a", "2", "1"), job("b", "1", "2"))

	same := branch("same", job("a", "1", "2"))
	if exec.Command("git", "merge-file", same, base, theirs).Run() == nil {
		t.Fatalf("git saw no conflict:\n%s", readText(t, same))
	}
	if _, err := Read(same); !diag.IsInput(err) || !strings.Contains(err.Error(), "conflict") || !strings.Contains(err.Error(), "--after") {
		t.Errorf("got %v", err)
	}
}

// A shelf is a repository as the lock sees it. Its bytes are the stamps and the parts.
type shelf []Published

func (s shelf) refuses(subject Subject, r Release) bool {
	return slices.ContainsFunc(s, func(p Published) bool {
		return p.Listed && p.Release > r.Release || p.Release == r.Release && p.Stamp != subject.Stamp(r, p.Format)
	})
}

func TestAfterMakesAnyHistoryPublishable(t *testing.T) {
	for seed := range uint64(10) {
		random, path := rand.New(rand.NewPCG(seed, 4)), filepath.Join(t.TempDir(), "stack.lock")
		var repo shelf
		var locks []string
		count := func(s Subject) (r Release) {
			rerun(t, path, true, func(ledger *Ledger) { r = ledger.Release(s) })
			return r
		}
		for step := range 25 {
			switch event := random.IntN(6); {
			case step == 0:
			case event == 0:
				testenv.Must(t, os.Remove(path))
			case event == 1:
				testenv.WriteFile(t, path, locks[random.IntN(len(locks))])
			case event == 2:
				to := repo[random.IntN(len(repo))].Release
				for i := range repo {
					repo[i].Listed = repo[i].Release <= to
				}
			}
			job := fromSource("job", fmt.Sprint(random.IntN(3)))
			job.Parts = []string{"", fmt.Sprint("part", random.IntN(8)/7)}
			before := count(job)
			known := slices.ContainsFunc(repo, func(p Published) bool { return p.Release == before.Release })
			job.Published = repo
			after := count(job)
			switch {
			case repo.refuses(job, after), after.Release < before.Release:
				t.Fatalf("seed %d, step %d: %+v became %+v after %+v", seed, step, before, after, repo)
			case known && !repo.refuses(job, before) && after.Sum != before.Sum:
				t.Fatalf("seed %d, step %d: %+v was published, and became %+v", seed, step, before, after)
			}
			for _, p := range repo {
				if p.Release < after.Release && p.Listed && !known && !slices.Contains(after.Parts, *p.Part) && !slices.ContainsFunc(repo, func(q Published) bool { return q.Release == after.Release }) {
					t.Fatalf("seed %d, step %d: %+v has forgotten the part %s", seed, step, after, *p.Part)
				}
			}
			for _, part := range job.Parts {
				repo = append(repo, Published{after.Release, pkgfmt.Deb, &part, job.Stamp(after, pkgfmt.Deb), true})
			}
			job.Published = nil
			if again := count(job); again.Sum != after.Sum {
				t.Fatalf("seed %d, step %d: a plain run made %+v of %+v", seed, step, again, after)
			}
			locks = append(locks, readText(t, path))
		}
	}
}
