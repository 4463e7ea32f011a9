package output

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/base/outdir"
	"gdrstack/pipeline/internal/report"
)

const journalFormat = 1

// A journal says what builds have put in an output. Unlike the report, it outlasts builds that fail.
type journal struct {
	Format int `json:"format"`
	// Files are noted before they are written, so that a kill strands none.
	Files []string `json:"files"`
	// Held is the build that the repository holds: its key, and its jobs and files.
	Held *report.Report `json:"held,omitempty"`
}

// readJournal returns an empty journal in place of one that is missing or damaged.
func readJournal(dir string) (j *journal, exists bool, err error) {
	pos := diag.Pos{File: filepath.Join(dir, outdir.Journal)}
	text, err := os.ReadFile(pos.File)
	if errors.Is(err, fs.ErrNotExist) {
		return &journal{}, false, nil
	} else if err != nil {
		return nil, false, err
	}
	j = &journal{}
	if damaged := json.Unmarshal(text, j) != nil; j.Format > journalFormat {
		return nil, true, diag.At(pos, "this output has format %d, and this gdrstack reads format %d", j.Format, journalFormat).
			WithFix("upgrade gdrstack, or name another directory with --out")
	} else if damaged {
		j = &journal{}
	}
	return j, true, nil
}

func (j *journal) write(dir string) error {
	j.Format, j.Files = journalFormat, slices.Compact(slices.Sorted(slices.Values(j.Files)))
	text, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return writeIfChanged(filepath.Join(dir, outdir.Journal), append(text, '\n'))
}

// withJournal calls use while no other build changes the output.
func (d *Dir) withJournal(ctx context.Context, use func(*journal) error) error {
	dir, err := os.Open(d.Path)
	if err != nil {
		return err
	}
	defer dir.Close()
	err = disk.Lock(ctx, dir, syscall.LOCK_EX, time.Second, func() { d.Session.Notice("waiting for another build to finish writing " + d.Path) })
	// Some network file systems cannot lock a directory. The repository has a lock of its own.
	if err != nil && ctx.Err() != nil {
		return err
	}
	j, _, err := readJournal(d.Path)
	if err != nil {
		return err
	}
	// The first release kept no journal, and may have built here since.
	j.Files = append(j.Files, d.Previous.Files()...)
	if j.Held == nil && len(d.Previous.Jobs) > 0 && j.Format == 0 {
		j.Held = held(d.Previous)
	}
	return use(j)
}

// held returns the part of a report that the journal keeps. It has no times, so that equal builds write equal journals.
func held(r *report.Report) *report.Report {
	kept := &report.Report{Key: r.Key, Provenance: r.Provenance, Metas: r.Metas, Tarballs: r.Tarballs}
	for _, job := range r.Jobs {
		if job.Status.OK() {
			job.Status, job.Started, job.Finished = report.Cached, time.Time{}, time.Time{}
			kept.Jobs = append(kept.Jobs, job)
		}
	}
	return kept
}

// sweep removes the files that builds have put in the output, but for those that keep picks. The cache still has them.
func (j *journal) sweep(dir string, keep func(name string) bool) error {
	var kept []string
	written := map[string]bool{}
	for _, name := range j.Files {
		if !filepath.IsLocal(name) {
			continue
		}
		written[withoutNumber(name)] = true
		if keep(name) {
			kept = append(kept, name)
		} else if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	dirs := map[string]bool{}
	for name := range written {
		dirs[path.Dir(name)] = true
	}
	for inner := range dirs {
		// A write that was killed leaves a dot, the file's name and a number.
		entries, _ := os.ReadDir(filepath.Join(dir, inner))
		for _, entry := range entries {
			if name, partial := strings.CutPrefix(entry.Name(), "."); partial && name != withoutNumber(name) && written[path.Join(inner, withoutNumber(name))] {
				_ = os.Remove(filepath.Join(dir, inner, entry.Name()))
			}
		}
		if path.Dir(inner) == sourcesDir {
			_ = os.Remove(filepath.Join(dir, inner)) // it goes with its last file
		}
	}
	j.Files = kept
	return j.write(dir)
}

func withoutNumber(name string) string { return strings.TrimRight(name, "0123456789") }
