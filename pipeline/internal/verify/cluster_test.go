package verify

import (
	"path/filepath"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/verify/boot"
)

func TestWhatEitherGuestOfAClusterFindsIsAResult(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "logs")
	n := &node{verifier: &verifier{machine: boot.NewMachine(true)}, logPath: filepath.Join(dir, "cluster.log")}
	testenv.WriteFile(t, n.logPath, "")
	// No QEMU starts on an empty disk, and the guests can still record.
	guests, stop, err := bootedNode{node: n}.startPair(t.Context(), boot.Disk{Dir: t.TempDir()}, boot.SystemOptions{})
	stop()
	if err == nil {
		t.Fatal("an empty disk booted")
	}
	guests[0].record(Result{Check: "first"})
	guests[1].record(Result{Check: "second"})
	n.record(Result{Check: "both"})

	var got []string
	for _, r := range n.results {
		got = append(got, r.Check+" "+r.Console)
	}
	want := []string{"first logs/cluster-node1.console.log", "second logs/cluster-node2.console.log", "both logs/cluster-node1.console.log"}
	if !slices.Equal(got, want) {
		t.Errorf("the results are %q, want %q", got, want)
	}
}
