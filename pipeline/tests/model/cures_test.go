package model

import (
	"maps"
	"regexp"
	"strings"
)

// maxRefusals allows for the longest chain of cures: a lock, a build, a higher release, and what else must be listed.
const maxRefusals = 6

var (
	fixLine = regexp.MustCompile(`(?m)^\s*fix: (.*)$`)
	// uninstallable finds the packages that a refusal says would not resolve.
	uninstallable = regexp.MustCompile(`(?m)^\s+(tiny\S+) (\S+) \(\S+ \S+, debian12\) (?:requires|needs) `)
	lockAfter     = regexp.MustCompile("gdrstack lock --after ([^ `,]+)")
)

// change runs a repo command that writes to a repository. A refusal must leave that as it was, and the cure that
// it names must lead to success.
func (w *world) change(target *repository, args ...string) result {
	for refusals := 0; ; refusals++ {
		before := target.files(w.t)
		var r result
		if command := append([]string{"repo"}, args...); w.killing {
			r = w.kill(func(string) bool { return isBeingWritten(target) }, command...)
		} else {
			r = w.run(command...)
		}
		if wasKilled := w.killing && r.code == -1; r.code == 0 || wasKilled {
			// One that was killed may have been about to warn.
			target.warned = target.warned || wasKilled || strings.Contains(r.output, "a node takes the newest version of each package")
			target.orphans = target.orphans || wasKilled || strings.Contains(r.output, "nodes that have one keep it")
			return r
		}
		if r.code != 2 || refusals == maxRefusals {
			w.t.Fatalf("after %d cures, gdrstack repo %s: %s", refusals, args[0], r)
		}
		if !maps.Equal(before, target.files(w.t)) {
			w.t.Fatalf("gdrstack repo %s changed the repository, and then refused with %s", args[0], r)
		}
		reason, _, _ := strings.Cut(r.output, "\n")
		w.note("  %s", reason)
		killing := w.killing
		w.killing = false
		args = w.cure(target, args, r)
		if w.killing = killing; args == nil {
			return r
		}
	}
}

// cure does what a refusal says, and returns the command to try next, or nil if there is nothing left to do.
func (w *world) cure(target *repository, args []string, refusal result) []string {
	if strings.Contains(refusal.output, "has no earlier revision") {
		return nil
	}
	fix := fixLine.FindStringSubmatch(refusal.output)
	if fix == nil {
		w.t.Fatalf("the refusal names no cure: %s", refusal)
	}
	var broken []string
	for _, match := range uninstallable.FindAllStringSubmatch(refusal.output, -1) {
		broken = append(broken, match[1]+"="+match[2])
	}
	rebuild := func(flags ...string) {
		if w.source.broken { // No cure gets past an error in the source.
			w.note("mend the program")
			mend.run(w)
			w.must("lock")
		}
		w.must(append([]string{"build"}, flags...)...)
	}
	switch says := func(text string) bool { return strings.Contains(fix[1], text) }; {
	case lockAfter.MatchString(fix[1]) && args[0] == "publish":
		w.must("lock", "--after", lockAfter.FindStringSubmatch(fix[1])[1])
		rebuild()
	case says("run gdrstack lock,"):
		w.must("lock")
	case says("gdrstack build --locked"):
		rebuild("--locked")
	case says("gdrstack build"), says("build again"):
		rebuild()
	case says("add what they require") && args[0] == "publish":
		w.change(target, append([]string{"promote", "--repo", target.dir, "--from", w.out.dir}, broken...)...)
	case says("unlist them too") && args[0] == "remove":
		return append(args, broken...)
	case says("--keep-required") && w.random.IntN(2) == 0:
		return append(args, "--keep-required")
	case says("unlist them too") && args[0] == "prune":
		w.change(target, append([]string{"remove", "--repo", target.dir}, broken...)...)
	case says("roll back to a snapshot or a later revision"):
		return nil // The present revision is one.
	default:
		w.t.Fatalf("the model cannot follow this cure for gdrstack repo %s: %s", args[0], refusal)
	}
	return args
}
