package output

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/report"
)

// MemoryRecord is the kind of the cache's records of what outputs have offered to nodes.
const MemoryRecord = "output"

// A memory is what nodes have seen in an output. The cache keeps it, since it must outlast the directory.
type memory struct {
	// Date and Content are those of the last repository.
	Date    time.Time
	Content string
	// Sums holds the sha256 of each package file by its path, which has its name and version.
	Sums map[string]string
}

func (d *Dir) memoryKey() string {
	absolute, _ := filepath.Abs(d.Path)
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		absolute = resolved
	}
	return digest.Of(absolute)
}

// recall takes the journal's word over the cache's, which another cache may have overtaken.
func (d *Dir) recall(j *journal) (m memory, err error) {
	if _, err := d.Results.Get(MemoryRecord, d.memoryKey(), &m); err != nil {
		return m, err
	}
	if m.Sums == nil {
		m.Sums = map[string]string{}
	}
	if j.Held != nil {
		maps.Copy(m.Sums, sumsOf(j.Held))
	}
	return m, nil
}

func sumsOf(r *report.Report) map[string]string {
	sums := map[string]string{}
	for _, pkg := range r.Packages() {
		if pkg.Role != report.Bundle {
			sums[pkg.Path] = pkg.SHA256
		}
	}
	return sums
}

// date returns the repository's date, which must rise: apt and yum ignore an index that is older
// than theirs. It is not the clock's, since one lock gives everyone the same bytes.
func (m memory) date(releases int, content string) time.Time {
	byLock, byMemory := packaging.Time.Add(time.Duration(releases)*time.Minute), m.Date
	if content != m.Content {
		byMemory = byMemory.Add(time.Second)
	}
	// A date in the future came from a wrong clock.
	if byMemory.After(byLock) && time.Until(byMemory) < time.Minute {
		return byMemory
	}
	return byLock
}

// changedVersions returns a warning if packages have other bytes than they had under the same version.
func (m memory) changedVersions(sums map[string]string, hasLock bool) string {
	var changed []string
	for name, sum := range sums {
		if before, seen := m.Sums[name]; seen && before != sum {
			changed = append(changed, path.Base(name))
		}
	}
	if len(changed) == 0 {
		return ""
	}
	fix := "there is no lock to count releases; run gdrstack lock before the next change"
	if hasLock {
		fix = "if nodes have them, raise their releases with gdrstack lock --after REPO, where REPO is where they were published"
	}
	slices.Sort(changed)
	return "warning: these packages changed and their versions did not, so a node that has them will not upgrade:" +
		diag.Below(diag.Some(changed, 5)) + diag.FixLine(fix)
}
