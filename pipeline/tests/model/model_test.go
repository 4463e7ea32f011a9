// Package model runs random histories of the gdrstack command on the tiny stack, and after each step asks real
// nodes whether its repositories still work.
//
// A failure prints its seed and its history. GDRSTACK_TEST_SEED runs that seed alone, and GDRSTACK_TEST_BINARY
// tests another gdrstack. The seed fixes every choice but the instant at which a kill lands.
package model

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gdrstack/pipeline/command"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// asCommand makes the test binary act as gdrstack, which saves linking it.
const asCommand = "GDRSTACK_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(command.Main())
	}
	os.Exit(m.Run())
}

func TestQuickHistories(t *testing.T) {
	t.Run("apt", func(t *testing.T) { runHistories(t, apt, []uint64{1}, everyStepOnce) })
	t.Run("dnf", func(t *testing.T) { runHistories(t, dnf, []uint64{1}, packagingSteps) })
}

func TestLongHistories(t *testing.T) {
	testenv.NeedFull(t)
	t.Run("apt", func(t *testing.T) { runHistories(t, apt, []uint64{1, 2, 3, 4, 5, 6}, anySteps(80)) })
	t.Run("dnf", func(t *testing.T) { runHistories(t, dnf, []uint64{7, 8}, anySteps(50)) })
}

func runHistories(t *testing.T, m *manager, seeds []uint64, plan func(*rand.Rand) []step) {
	if text := os.Getenv("GDRSTACK_TEST_SEED"); text != "" {
		seed, err := strconv.ParseUint(text, 10, 64)
		testenv.Must(t, err)
		seeds = []uint64{seed}
	}
	for _, seed := range seeds {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) {
			w := newWorld(t, m, rand.New(rand.NewPCG(seed, 0)))
			defer func() { t.Logf("GDRSTACK_TEST_SEED=%d gave this history:\n%s", seed, strings.Join(w.history, "\n")) }()
			for i, next := range slices.Concat([]step{lock, build, publish}, plan(w.random)) {
				w.history = append(w.history, fmt.Sprintf("%d. %s", i+1, next.name))
				next.run(w)
				w.check()
			}
		})
	}
}

func shuffled[T any](random *rand.Rand, items ...T) []T {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

// everyStepOnce deals each kind of step into a few rounds, each of which changes the stack, builds and publishes.
func everyStepOnce(random *rand.Rand) []step {
	// Going back comes last, when there is something to go back from.
	rounds := append(shuffled(random, []step{newSymbol, moveFile}, []step{dropPart, editProgram}), shuffled(random, []step{revert}, []step{loseLock, editLibrary})...)
	mishaps := shuffled(random, []step{fail, mend, build}, []step{killBuild, build}, []step{build, killed(publish)}, []step{lock, build})
	upkeep := shuffled(random, []step{promoteAll, remove}, []step{rollback}, []step{promoteOne}, []step{prune, promoteAll})
	var steps []step
	for i, changes := range rounds {
		steps = slices.Concat(steps, changes, mishaps[i], []step{publish}, upkeep[i])
	}
	return steps
}

// packagingSteps are those in which the package managers differ.
func packagingSteps(random *rand.Rand) []step {
	return slices.Concat([]step{newSymbol, moveFile, build, publish, dropPart, build, publish}, shuffled(random, rollback, promoteOne, prune))
}

// anySteps follows no order, so most commands meet a state that they have to refuse.
func anySteps(count int) func(*rand.Rand) []step {
	kinds := []step{editLibrary, editProgram, newSymbol, moveFile, dropPart, revert, loseLock, lock, build, build, fail, mend,
		killBuild, killed(publish), killed(promoteAll), killed(rollback), killed(prune),
		publish, publish, publish, publish, publish, promoteAll, promoteOne, promoteOne, rollback, rollback, prune, remove}
	return func(random *rand.Rand) (steps []step) {
		for len(steps) < count {
			steps = append(steps, shuffled(random, slices.Clone(kinds)...)...)
		}
		return steps[:count]
	}
}
