// Package enginetest holds the conformance suite that every engine passes, and
// gives tests real engines to run on.
package enginetest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// shared is the test binary's one embedded engine, open while any test uses it.
var shared struct {
	sync.Mutex
	engine *buildkit.Engine
	users  int
}

// Embedded returns the embedded engine, with a cache that is kept between runs
// of this test binary. It is closed after the last test that uses it.
func Embedded(t testing.TB) engine.Engine {
	t.Helper()
	return Privileged(t, nil)
}

// Privileged is Embedded with all of root's powers for the chosen commands.
func Privileged(t testing.TB, chosen func(engine.Command) bool) engine.Engine {
	t.Helper()
	testenv.NeedRoot(t)
	testenv.Need(t, "runc")
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		opened, err := buildkit.Embed(t.Context(), stateDir(t), func(text string) { t.Log(text) })
		testenv.Must(t, err)
		shared.engine = opened
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			testenv.Must(t, shared.engine.Close())
		}
	})
	return borrowed{shared.engine.WithPrivileged(chosen)}
}

// Root returns a minimal Debian 12 as a step's root.
func Root(t testing.TB) engine.RootArchive {
	t.Helper()
	path, sum := testenv.DebianRoot(t)
	return engine.RootArchive{Path: path, SHA256: sum}
}

// packageDir is read before any test changes directory. It tells apart
// packages, and checkouts, whose test binaries have the same name.
var packageDir, _ = os.Getwd()

func stateDir(t testing.TB) string {
	t.Helper()
	base, err := os.UserCacheDir()
	testenv.Must(t, err)
	sum := sha256.Sum256([]byte(packageDir))
	return filepath.Join(base, "gdrstack-test", "engines", fmt.Sprintf("%s-%x", filepath.Base(os.Args[0]), sum[:4]))
}

// borrowed is an engine that its user may close without ending it for others.
type borrowed struct{ engine.Engine }

func (borrowed) Close() error { return nil }
