package lock

import (
	"path/filepath"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestImagePinsOutliveOtherRuns(t *testing.T) {
	path := filepath.Join(t.TempDir(), "stack.lock")
	_, err := (&File{Format: 1, Gdrstack: "0.1.0", Pins: []Pin{{Input: "root", For: "a", Request: "1"}}}).Write(path)
	testenv.Must(t, err)
	// after runs a command on the lock, and checks the pins that it leaves.
	after := func(command func(*Ledger) (bool, error), want ...string) *File {
		t.Helper()
		file, err := Read(path)
		testenv.Must(t, err)
		_, err = command(NewLedger(path, file))
		testenv.Must(t, err)
		file, err = Read(path)
		testenv.Must(t, err)
		var got []string
		for _, pin := range file.Pins {
			got = append(got, pin.id())
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the lock has %q, want %q", got, want)
		}
		return file
	}
	image := func(label, request string) func(*Ledger) (bool, error) {
		return func(l *Ledger) (bool, error) {
			l.Record(Pin{Input: "root", For: "b", Request: "1"})
			l.Record(Pin{Input: ImagesInput, For: label, Request: request})
			return l.SaveImagePins()
		}
	}
	if file := after(image("devel", "1"), "images devel 1", "root a 1"); file.Format != 1 || file.Gdrstack != "0.1.0" {
		t.Errorf("an image made it a lock of format %d, by %s", file.Format, file.Gdrstack)
	}
	after(image("runtime", "1"), "images devel 1", "images runtime 1", "root a 1")
	after(image("devel", "2"), "images devel 2", "images runtime 1", "root a 1")
	after(func(l *Ledger) (bool, error) { return l.Save(true) }, "images devel 2", "images runtime 1")
	after(func(l *Ledger) (bool, error) {
		l.DropImagePins(func(pin Pin) bool { return pin.For == "devel" })
		return l.Save(true)
	}, "images runtime 1")
}
