package output

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/outdir"
	"gdrstack/pipeline/internal/report"
)

// Claim makes the directory this build's, before anything is written there. Unless
// overwrite is set, it refuses one in which a build would destroy what no build made.
// undo takes the claim back, if nothing has been written since.
func (d *Dir) Claim(ctx context.Context, overwrite bool) (undo func(), err error) {
	last, journalled, err := readJournal(d.Path)
	if err != nil {
		return nil, err
	}
	damage, err := d.readPrevious()
	if err != nil {
		return nil, err
	}
	if !overwrite {
		if err := d.refuseForeign(ctx, journalled || d.Previous.Gdrstack != ""); err != nil {
			return nil, err
		}
	}
	if damage != nil {
		d.Session.Notice(fmt.Sprintf("warning: %v; a new report takes its place", damage))
	}
	if last.Format > 0 {
		return func() {}, nil
	}
	_, missing := os.Stat(d.Path)
	if err := os.MkdirAll(d.Path, 0o755); err != nil {
		return nil, err
	}
	undo = func() {
		if _, err := os.Stat(filepath.Join(d.Path, LogsDir)); err != nil && !journalled {
			_ = os.Remove(filepath.Join(d.Path, outdir.Journal))
			if missing != nil {
				_ = os.Remove(d.Path)
			}
		}
	}
	return undo, d.withJournal(ctx, func(j *journal) error { return j.write(d.Path) })
}

// Create makes an output directory that does not exist yet, marked as one, so that
// it counts as no part of a source that it lies in. One that exists is left as it is.
func Create(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(path, 0o755); err != nil {
		return err
	}
	return new(journal).write(path)
}

// readPrevious reads the report of the build before, which is empty if there was none or it
// is damaged. One that cannot be read, such as a newer gdrstack's, is an error.
func (d *Dir) readPrevious() (damage, err error) {
	d.Previous = &report.Report{}
	if _, err := os.Stat(filepath.Join(d.Path, report.File)); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	previous, err := report.Read(d.Path)
	if unreadable := new(fs.PathError); diag.IsInput(err) || errors.As(err, &unreadable) {
		return nil, err
	}
	if err == nil && previous.Gdrstack != "" {
		d.Previous = previous
	}
	return err, nil
}

// refuseForeign looks for what is somebody else's. isOutput says that a build has written here before.
func (d *Dir) refuseForeign(ctx context.Context, isOutput bool) error {
	const fix = "name another directory with --out, or move that away; --overwrite lets the build destroy it"
	name := d.Plan.Stack.Name.Value
	found, err := d.repo().Occupant(ctx, name)
	if err != nil {
		return err
	}
	sameName, sameKey := found.Name == strings.ReplaceAll(name, "+", "-"), found.Signer == d.Key.Fingerprint()
	// A stack may be renamed, or get another key. A copy of its repository has no report beside it.
	ours := found.Built && (sameName && sameKey || isOutput && (sameName || sameKey))
	if found.Name != "" && !ours {
		return diag.Usage("%s holds the repository %s, signed by %s, which is not this stack's output, and a build would replace it",
			filepath.Join(d.Path, RepoDir), found.Name, found.Signer).WithFix(fix)
	}
	var foreign []string
	for _, file := range found.Foreign {
		foreign = append(foreign, filepath.Join(d.Path, RepoDir, file))
	}
	if !isOutput && !ours {
		foreign = append(foreign, d.foreignFiles()...)
	}
	if len(foreign) > 0 {
		return diag.Usage("%s holds files that no build made, and that a build would delete, replace or publish:%s",
			d.Path, diag.Below(diag.Some(slices.Compact(slices.Sorted(slices.Values(foreign))), 10))).WithFix(fix)
	}
	return nil
}

var reportStart = regexp.MustCompile(`^\s*(\{\s*"format": \d+,\s*"(stack|j)|$)`)

// foreignFiles lists what is in the way in a directory that is not known as an output.
func (d *Dir) foreignFiles() (files []string) {
	// A report that is cut short still tells whose it is.
	if text, err := os.ReadFile(filepath.Join(d.Path, report.File)); err == nil && !json.Valid(text) && reportStart.Match(text) {
		return nil
	}
	for _, top := range slices.Concat(outdir.Reports, []string{RepoDir + "/", "packages/"}) {
		_ = filepath.WalkDir(d.Path+"/"+top, func(name string, entry fs.DirEntry, err error) error {
			// A first build that was killed leaves packages, and nothing else to know it by.
			isPlaceholder := err == nil && slices.Contains([]string{".gitkeep", ".gitignore", ".keep"}, entry.Name())
			if err == nil && !entry.IsDir() && !isPlaceholder && !strings.HasPrefix(strings.TrimPrefix(entry.Name(), "."), d.Plan.Stack.Name.Value+"-") {
				files = append(files, filepath.Clean(name))
			}
			return nil
		})
	}
	return files
}
