package connect

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestTwoDaemonsAreUsedAndOneMayDie(t *testing.T) {
	root := enginetest.Root(t)
	doomed, kill := enginetest.StartBuildkitd(t)
	survivor, _ := enginetest.StartBuildkitd(t)
	absent := "unix://" + t.TempDir() + "/absent"
	var notices []string
	both, err := Open(t.Context(), Options{Addresses: []string{doomed, absent, survivor}, Notice: func(text string) { notices = append(notices, text) }})
	testenv.Must(t, err)
	defer both.Close()

	// Each daemon has its own cache, where the first step names it.
	const name = "test -e /cache/name || cat /proc/sys/kernel/random/uuid >/cache/name; cp /cache/name /out\n"
	run := func(script string, log *enginetest.Watcher) string {
		command := enginetest.Shell(name + script)
		command.Caches = []engine.Cache{{Key: "name", Target: "/cache"}}
		dir := t.TempDir()
		if err := both.Run(t.Context(), engine.Step{Root: root, Run: command, Output: "/out"}, dir, log); err != nil {
			t.Error(err)
		}
		ranOn, _ := os.ReadFile(dir + "/name")
		return strings.TrimSpace(string(ranOn))
	}
	first, second := run("", enginetest.Watch("")), run("", enginetest.Watch(""))
	if first == second {
		t.Fatalf("both steps ran on %q", first)
	}

	var steps sync.WaitGroup
	var once sync.Once
	for range 4 {
		log := enginetest.Watch("halfway")
		go func() {
			select {
			case <-log.Seen:
				once.Do(kill)
			case <-t.Context().Done():
			}
		}()
		steps.Go(func() {
			if ranOn := run(fmt.Sprintf("if grep -q %s /cache/name; then echo halfway; sleep 600; fi", first), log); ranOn != second {
				t.Errorf("a step ended on %q, want %q", ranOn, second)
			}
		})
	}
	steps.Wait()
	if len(notices) != 2 || !strings.Contains(notices[0], absent) || !strings.Contains(notices[1], doomed+" was lost") {
		t.Errorf("the notices are %q", notices)
	}
}
