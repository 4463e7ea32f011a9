package lock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
)

// A Release counts the changes to the inputs of a job or a meta package.
type Release struct {
	Release int `yaml:"release"`
	// Reason goes into the packages' changelog.
	Reason string `yaml:"reason,omitempty"`
	// Sum guards the entry. Two branches that raise one release both change this line, so their merge conflicts.
	Sum string `yaml:"sum,omitempty"`
	// Inputs holds a digest for each kind of input, to tell which one changed.
	Inputs map[string]string `yaml:"inputs"`
	// Outputs holds those of buildinfo.Outputs that its packages were written by.
	Outputs map[string]int `yaml:"outputs,omitempty,flow"`
	// BuiltOn holds the release of each job below, which its packages require.
	BuiltOn map[string]int `yaml:"built_on,omitempty"`
	// Parts holds the suffix of every package that the job ever had, since nodes may still have it.
	Parts []string `yaml:"parts,omitempty,flow"`
}

// Keys of Release.Inputs that are no digests. Only an entry of format 1 has gdrstack's version.
const (
	keyInput     = "key"
	versionInput = "gdrstack"
)

const firstReason = "first release"

func (r Release) isFormat1() bool { return r.Inputs[versionInput] != "" }

func (r Release) hashed(name string) digest.Release {
	return digest.Release{Name: name, Inputs: r.Inputs, Outputs: r.Outputs, BuiltOn: r.BuiltOn, Parts: r.Parts}
}

func (r Release) sum(name string) string { return r.hashed(name).Entry(r.Release, r.Reason) }

// A Subject is a job or a meta package as this run would make it.
type Subject struct {
	Name   string
	Inputs digest.Inputs
	// Outputs names, for each of its formats, the counters of buildinfo.Outputs that apply.
	Outputs map[pkgfmt.Format][]string
	BuiltOn map[string]int
	Parts   []string
	// Published holds its packages in the repositories that the lock must follow.
	Published []Published
}

// Stamp returns what the subject's packages carry in one format, as the given release.
// The key is left out, since a lock's first key must change no deb.
func (s Subject) Stamp(r Release, format pkgfmt.Format) pkgfmt.Stamp {
	hashed := r.hashed(s.Name)
	hashed.Inputs, hashed.Outputs = maps.Clone(r.Inputs), map[string]int{}
	delete(hashed.Inputs, keyInput)
	for _, kind := range s.Outputs[format] {
		hashed.Outputs[kind] = r.Outputs[kind]
	}
	return pkgfmt.Stamp{Reason: r.Reason, Inputs: hashed.Stamp()}
}

// Release returns the subject's entry: the locked one while its packages would be the same, else the next.
func (l *Ledger) Release(s Subject) Release {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, found := l.old.Releases[s.Name]
	next := l.entry(s, old)
	var change string
	switch changed := changesBetween(old, next); {
	case !found:
		next.Release, next.Reason = 1, firstReason
		change = s.Name + ": new, release 1"
	case slices.Equal(changed, []string{keyInput}) && old.Inputs[keyInput] == "":
		// Nothing can have been published without a key.
		change = "the signing key: new"
	case len(changed) > 0:
		next.Release, next.Reason = old.Release+1, "a change in: "+strings.Join(changed, ", ")
		change = fmt.Sprintf("%s: release %d, for %s", s.Name, next.Release, next.Reason)
	}
	if after, why := s.after(next); why != "" {
		next, change = after, fmt.Sprintf("%s: release %d, %s", s.Name, after.Release, why)
	}
	if change != "" {
		l.changes = append(l.changes, change)
	}
	if found && next.Release != old.Release && (l.isOlder() || lowersOutput(old, next)) {
		l.backwards = append(l.backwards, s.Name)
	}
	next.Sum = next.sum(s.Name)
	l.releases[s.Name] = next
	return next
}

// Count adds up the release counters. None is ever dropped, so it rises with each change to the stack.
func (l *Ledger) Count() (sum int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, release := range l.releases {
		sum += release.Release
	}
	return sum
}

// entry returns the subject's entry with the old one's number and reason.
func (l *Ledger) entry(s Subject, old Release) Release {
	next := Release{
		Release: old.Release, Reason: old.Reason, Inputs: map[string]string{}, Outputs: map[string]int{},
		BuiltOn: s.BuiltOn, Parts: union(old.Parts, s.Parts),
	}
	for kind, sum := range s.Inputs {
		next.Inputs[kind] = digest.Short(sum)
	}
	if l.key != "" {
		next.Inputs[keyInput] = l.key
	}
	// A format that the stack drops keeps its counter, for the day that it comes back.
	maps.Copy(next.Outputs, old.Outputs)
	for _, kinds := range s.Outputs {
		for _, kind := range kinds {
			next.Outputs[kind] = l.outputs[kind]
		}
	}
	return next
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// changesBetween names what differs, in order. A counter that the old entry lacks belongs to a format that is new.
func changesBetween(old, next Release) (changed []string) {
	for _, kind := range union(slices.Collect(maps.Keys(old.Inputs)), slices.Collect(maps.Keys(next.Inputs))) {
		if old.Inputs[kind] != next.Inputs[kind] {
			changed = append(changed, kind)
		}
	}
	if old.isFormat1() {
		return changed
	}
	for kind, counter := range old.Outputs {
		if next.Outputs[kind] != counter {
			changed = append(changed, versionInput)
		}
	}
	if !maps.Equal(old.BuiltOn, next.BuiltOn) {
		changed = append(changed, "uses")
	}
	if !slices.Equal(old.Parts, next.Parts) {
		changed = append(changed, "packaging")
	}
	return union(changed, nil)
}

func lowersOutput(old, next Release) bool {
	for kind, counter := range old.Outputs {
		if next.Outputs[kind] < counter {
			return true
		}
	}
	return false
}

// isOlder reports whether a newer gdrstack wrote the lock. Its built-in recipes may be newer too.
func (l *Ledger) isOlder() bool {
	return pkgfmt.CompareVersions(pkgfmt.Deb, l.old.Gdrstack, l.version) > 0
}

// Downgrade lets this gdrstack raise releases in the lock of a newer one.
func (l *Ledger) Downgrade() { l.downgrade = true }

// AcceptEdits takes the entries that were edited as they are. It is for a run that checks them against a repository.
func (l *Ledger) AcceptEdits() {
	for _, name := range l.edited {
		release := l.releases[name]
		release.Sum = release.sum(name)
		l.releases[name] = release
		l.changes = append(l.changes, name+": its edited entry is accepted")
	}
	l.edited = nil
}

// editedEntries names those that no gdrstack wrote as they are.
func (f *File) editedEntries() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(f.Releases)) {
		if r := f.Releases[name]; r.Sum != r.sum(name) && (r.Sum != "" || !r.isFormat1()) {
			names = append(names, name)
		}
	}
	return names
}

// Refusal returns why the releases that were counted may not be used, or nil.
func (l *Ledger) Refusal() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	pos := diag.Pos{File: l.path}
	switch {
	case len(l.edited) > 0:
		return diag.At(pos, "the lock is damaged: these releases were edited or merged by hand:%s", diag.Below(diag.Some(l.edited, 5))).
			WithFix("restore it from version control, or check it against what you published with gdrstack lock --after REPO")
	case len(l.backwards) > 0 && !l.downgrade:
		return diag.At(pos, "a newer gdrstack (%s) wrote this lock, and this one (%s) would raise the release of:%s",
			l.old.Gdrstack, l.version, diag.Below(diag.Some(l.backwards, 5))).
			WithFix("upgrade gdrstack, or go back to this one with gdrstack lock --downgrade")
	}
	return nil
}
