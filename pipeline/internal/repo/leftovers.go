package repo

import (
	"maps"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
)

// Superseded indexes of one suite may take indexBudget, or keptWrites times what the current ones do.
const (
	indexBudget = 64 << 20
	keptWrites  = 3
)

// readingTime is how long a client may need an index after it read the top file. apt fetches them at
// once, and yum fetches the file lists when it first needs them.
var readingTime = map[pkgfmt.Format]time.Duration{pkgfmt.Deb: time.Minute, pkgfmt.RPM: time.Hour}

// updateLeftovers notes the files that this write supersedes, and marks old indexes for deletion.
// Packages stay until they are pruned, as a rollback may need them.
func (tx *transaction) updateLeftovers(before map[string]bool) {
	now, live := time.Now().UTC().Truncate(time.Second), tx.next.live()
	for name, since := range tx.next.Leftovers {
		// The top files that a stopped write left may have referred to it until now.
		if tx.interrupted && tx.tops.differ || since.After(now) {
			tx.next.Leftovers[name] = now
		}
	}
	for name := range before {
		if !live[name] {
			tx.next.Leftovers[name] = now
		}
	}
	tx.toDelete = append(tx.toDelete, tx.next.spentIndexes(now, indexBudget)...)
	slices.Sort(tx.toDelete)
	tx.toDelete = slices.DeleteFunc(slices.Compact(tx.toDelete), func(name string) bool { return live[name] })
	maps.DeleteFunc(tx.next.Leftovers, func(name string, _ time.Time) bool {
		_, toDelete := slices.BinarySearch(tx.toDelete, name)
		return toDelete || live[name]
	})
}

// spentIndexes returns the superseded indexes that are past the grace period, or that no client still
// reads and that a suite's budget has no room for.
func (c *catalog) spentIndexes(now time.Time, budget int64) (names []string) {
	for name, since := range c.Leftovers {
		if !isPackageFile(name) && now.Sub(since) > Grace {
			names = append(names, name)
		}
	}
	for _, s := range c.Suites {
		size := int64(1)
		for _, file := range slices.Concat(s.Indexes, s.Plain) {
			size += file.Size
		}
		byWrite, prefix := map[int64][]string{}, s.dir()+"/"
		for name, since := range c.Leftovers {
			if strings.HasPrefix(name, prefix) {
				byWrite[since.Unix()] = append(byWrite[since.Unix()], name)
			}
		}
		writes := slices.Sorted(maps.Keys(byWrite))
		slices.Reverse(writes)
		for newer, at := range writes {
			if now.Sub(time.Unix(at, 0)) > readingTime[s.Format] && int64(newer) >= max(keptWrites, budget/size) {
				names = append(names, byWrite[at]...)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
