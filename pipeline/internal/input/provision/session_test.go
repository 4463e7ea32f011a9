package provision

import (
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/rootfs"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestARootReadOnlyForItsMirrorStaysOutOfTheLock(t *testing.T) {
	root, _ := testenv.DebianRoot(t)
	want, err := rootfs.AptMirror(root)
	testenv.Must(t, err)
	file := filepath.Join(t.TempDir(), "stack.yaml")
	testenv.WriteFile(t, file, "{format: 1, name: site, matrix: {distro: rocky9}, providers: {root: bootstrap}, components: {ucx: 1.13.1}}")
	loaded, err := project.Load(file)
	testenv.Must(t, err)
	store, err := cache.Open(testenv.SharedCache(t))
	testenv.Must(t, err)
	defer store.Close()

	for _, locked := range []bool{false, true} {
		session := Open(loaded, Options{Cache: store, Pinning: pinning.Options{Locked: locked}})
		if got, err := session.Runner.DefaultMirror(t.Context(), "debian"); err != nil || got != want {
			t.Errorf("locked %v: the mirror is %q, %v; want %q", locked, got, err, want)
		}
		if changes := session.Ledger.Changes(); len(changes) > 0 {
			t.Errorf("locked %v: the lock changed: %q", locked, changes)
		}
	}
}
