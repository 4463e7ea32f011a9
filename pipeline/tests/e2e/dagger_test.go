//go:build linux

package e2e

import (
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/daggertest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestUnderDaggerRun(t *testing.T) {
	testenv.NeedFull(t)
	s, engine := fixtureSite(t), daggertest.NewServer(t, daggertest.Options{})
	// run returns the names of a command's steps, as Dagger's UI shows them.
	run := func(args ...string) (steps []string) {
		session := engine.NextSession(t)
		s.engine, s.env = "", session.Env()
		s.run(args...)
		for _, command := range session.Commands() {
			if !command.Shown || len(command.Path) != 4 {
				t.Errorf("%s: %q is not a step's command below the caller's span", args[0], command.Path)
			}
			steps = append(steps, command.Path[0])
		}
		return steps
	}
	wantStep := func(steps []string, prefix string) {
		if !slices.ContainsFunc(steps, func(step string) bool { return strings.HasPrefix(step, prefix) }) {
			t.Errorf("no step of %q is %s", steps, prefix)
		}
	}
	run("lock")
	wantStep(run("build", "--locked"), greeterJob+": compile")
	first := engine.Uploaded()
	wantStep(run("verify", "--reproduce"), greeterJob+": compile")
	if again := engine.Uploaded() - first; first == 0 || again != 0 {
		t.Errorf("the first build uploaded %d bytes, and the second %d", first, again)
	}
	wantStep(run("verify"), "run the recipes' checks")
	t.Logf("the first build uploaded %d bytes", first)
}
