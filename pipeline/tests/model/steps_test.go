package model

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A step is one thing that an admin does, or that happens to one.
type step struct {
	name string
	run  func(*world)
}

// edit makes a step that changes the source. number has not been used before.
func edit(name string, change func(s *source, number int)) step {
	return step{name, func(w *world) {
		w.edits++
		change(&w.source, w.edits)
		w.source.write(w.t, w.dir, w.manager)
	}}
}

var (
	editLibrary = edit("edit the library", func(s *source, number int) { s.library = number })
	editProgram = edit("edit the program", func(s *source, number int) { s.program = number })
	newSymbol   = edit("use a new symbol", func(s *source, number int) { s.symbol = number })
	moveFile    = edit("move a file to the other part", func(s *source, _ int) { s.moved, s.noPart = !s.moved, false })
	dropPart    = edit("drop a part, or bring it back", func(s *source, _ int) { s.noPart = !s.noPart })
	mend        = edit("mend the program", func(s *source, _ int) { s.broken = false })
	breakSource = edit("break the program", func(s *source, _ int) { s.broken = true })
)

var revert = step{"revert the source and the lock", func(w *world) {
	// The last commit is that of the last publication, so it is left out unless it is the only one.
	i := w.random.IntN(max(1, len(w.commits)-1))
	w.note("back to publication %d", i+1)
	w.source = w.commits[i].source
	w.source.write(w.t, w.dir, w.manager)
	testenv.WriteFile(w.t, w.lockFile(), w.commits[i].lock)
}}

var loseLock = step{"lose the lock", func(w *world) { testenv.Must(w.t, os.RemoveAll(w.lockFile())) }}

var lock = step{"lock", func(w *world) { w.must("lock") }}

var build = step{"build", func(w *world) {
	if !w.source.broken {
		w.must("build")
		return
	}
	if r := w.run("build"); r.code != 1 {
		w.t.Fatalf("a build that cannot compile ended with %s", r)
	}
	w.checkOutput()
}}

var fail = step{"fail a build", func(w *world) {
	breakSource.run(w)
	build.run(w)
}}

var killBuild = step{"kill a build", func(w *world) {
	// Either while it compiles, or as it rewrites its repository.
	lines, atWrite := 1+w.random.IntN(4), w.random.IntN(2) == 0
	w.kill(func(printed string) bool {
		return atWrite && isBeingWritten(w.out) || !atWrite && strings.Count(printed, "\n") >= lines
	}, "build")
	w.checkOutput()
}}

// killed makes a step whose command dies as it writes its repository.
func killed(s step) step {
	return step{s.name + ", and be killed", func(w *world) {
		w.killing = true
		s.run(w)
		w.killing = false
	}}
}

func isBeingWritten(r *repository) bool {
	_, err := os.Stat(filepath.Join(r.dir, ".pending"))
	return err == nil
}

var publish = step{"publish", func(w *world) {
	r := w.change(w.testing, "publish")
	if r.code == 0 {
		w.commits = append(w.commits, commit{w.source, repotest.Read(w.t, w.lockFile())})
		w.checkPublished(r)
	}
}}

var promoteAll = step{"promote everything", func(w *world) {
	from := w.testing.dir
	if w.random.IntN(2) == 0 {
		name := fmt.Sprint("line-", len(w.history))
		w.must("repo", "snapshot", "--repo", from, name)
		from += "/snapshots/" + name
	}
	if len(w.testing.listed) > 0 {
		w.change(w.stable, "promote", "--repo", w.stable.dir, "--from", from)
	}
}}

var promoteOne = step{"promote one package", func(w *world) {
	lacking := slices.DeleteFunc(slices.Clone(w.testing.listed), func(p pkg) bool { return slices.Contains(w.stable.listed, p) })
	if chosen, ok := w.anyOf(lacking); ok {
		w.change(w.stable, "promote", "--repo", w.stable.dir, "--from", w.testing.dir, chosen.String())
	}
}}

var rollback = step{"roll back", func(w *world) {
	r := w.anyRepository()
	args := []string{"rollback", "--repo", r.dir}
	if w.random.IntN(2) == 0 {
		var history repo.History
		testenv.Must(w.t, json.Unmarshal([]byte(w.must("repo", "history", "--repo", r.dir, "--json").output), &history))
		args = append(args, fmt.Sprint("@", 1+w.random.IntN(max(1, len(history.Revisions)-1))))
	}
	w.change(r, args...)
}}

var prune = step{"prune", func(w *world) {
	r := w.anyRepository()
	w.change(r, "prune", "--repo", r.dir, "--keep", fmt.Sprint(1+w.random.IntN(2)), "--grace", []string{"0", "7d"}[w.random.IntN(2)])
}}

var remove = step{"remove a package", func(w *world) {
	r := w.anyRepository()
	if chosen, ok := w.anyOf(r.listed); ok {
		w.change(r, "remove", "--repo", r.dir, chosen.String())
	}
}}

func (w *world) anyRepository() *repository {
	if w.random.IntN(3) == 0 && w.stable.listed != nil {
		return w.stable
	}
	return w.testing
}

func (w *world) anyOf(packages []pkg) (pkg, bool) {
	if len(packages) == 0 {
		return pkg{}, false
	}
	return packages[w.random.IntN(len(packages))], true
}
