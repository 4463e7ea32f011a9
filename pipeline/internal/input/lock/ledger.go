package lock

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/diag"
)

// A Ledger answers from the lock on disk, and notes what one run
// used and changed. It is safe for concurrent use.
type Ledger struct {
	path string
	old  *File
	// version and outputs are this gdrstack's.
	version   string
	outputs   map[string]int
	downgrade bool

	mu       sync.Mutex
	key      string
	pins     map[string]Pin
	releases map[string]Release
	changes  []string
	// dropped holds the ids of the images' pins that are to go.
	dropped []string
	// edited names the entries that fail their sum, and backwards those that an older gdrstack would raise.
	edited, backwards []string
}

// NewLedger starts from the lock at path; old is nil when there is none.
func NewLedger(path string, old *File) *Ledger {
	l := &Ledger{path: path, old: old, version: buildinfo.Version, outputs: buildinfo.Outputs, pins: map[string]Pin{}, releases: map[string]Release{}}
	if old == nil {
		l.old = &File{}
	}
	l.key, l.edited = l.old.Key, l.old.editedEntries()
	maps.Copy(l.releases, l.old.Releases)
	return l
}

// Exists reports whether there is a lock on disk.
func (l *Ledger) Exists() bool { return l.old.Format > 0 }

func (p Pin) id() string { return p.Label() + " " + p.Request }

// Find returns the locked answer to a request.
func (l *Ledger) Find(request Pin) (Pin, bool) {
	i := slices.IndexFunc(l.old.Pins, func(pin Pin) bool {
		return pin.Request == request.Request && pin.Input == request.Input && pin.For == request.For
	})
	if i < 0 {
		return Pin{}, false
	}
	return l.old.Pins[i], true
}

// Missing says why the lock has no answer to a request.
func (l *Ledger) Missing(request Pin) string {
	if slices.ContainsFunc(l.old.Pins, func(pin Pin) bool { return pin.Label() == request.Label() }) {
		return request.Label() + ": the stack or the catalogue asks for something else now"
	}
	return request.Label() + ": new"
}

// Record notes that the run used a pin.
func (l *Ledger) Record(pin Pin) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pins[pin.id()] = pin
	if old, found := l.Find(pin); !found {
		l.changes = append(l.changes, l.Missing(pin))
	} else if moved := pin.difference(old); moved != "" {
		l.changes = append(l.changes, pin.Label()+": "+moved)
	} else {
		l.pins[pin.id()] = old // its date stays
	}
}

func (p Pin) lines() []string {
	lines := append([]string{p.Provider, p.Value}, p.Bootstrap...)
	for _, file := range p.Downloads() {
		lines = append(lines, fmt.Sprintf("%s (%.12s)", file.FileName(), file.SHA256))
	}
	for _, pkg := range p.Packages {
		lines = append(lines, fmt.Sprintf("%s %s (%.12s)", pkg.Name, pkg.Version, pkg.SHA256))
	}
	return lines
}

func (p Pin) difference(old Pin) string {
	now, before := p.lines(), old.lines()
	if slices.Equal(now, before) {
		return ""
	}
	added := slices.DeleteFunc(now, func(line string) bool { return slices.Contains(before, line) })
	if len(added) == 0 {
		return "now has fewer files"
	}
	return "now has " + diag.SomeInLine(added, 3)
}

// UseKey records the configured signing key. A key that gdrstack made up is
// not recorded: it cannot publish, and must not raise releases.
func (l *Ledger) UseKey(fingerprint string) { l.key = fingerprint }

// Changes lists how the run differs from the lock on disk.
func (l *Ledger) Changes() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Compact(slices.Sorted(slices.Values(l.changes)))
}

// Stale returns the error for a run that may not change the lock.
func (l *Ledger) Stale(changes ...string) error {
	message := "the lock is out of date:" + diag.Below(changes)
	if !l.Exists() {
		message = "there is no lock"
	}
	return diag.At(diag.Pos{File: l.path}, "%s", message).WithFix("run gdrstack lock, and commit the result")
}

// Pins returns those that the run used.
func (l *Ledger) Pins() []Pin {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.SortedFunc(maps.Values(l.pins), func(a, b Pin) int { return strings.Compare(a.id(), b.id()) })
}

// Save writes the lock. After a run over the whole stack, whole drops the pins that it did not use, but for the images'.
func (l *Ledger) Save(whole bool) (changed bool, err error) {
	file := &File{Format: Format, Gdrstack: l.version, Key: l.key, Releases: l.releases, Pins: l.Pins()}
	if l.isOlder() && !l.downgrade {
		file.Gdrstack = l.old.Gdrstack
	}
	for _, old := range l.old.Pins {
		kept := !whole || old.Input == ImagesInput && !slices.Contains(l.dropped, old.id())
		if _, used := l.pins[old.id()]; !used && kept {
			file.Pins = append(file.Pins, old)
		}
	}
	return file.Write(l.path)
}
