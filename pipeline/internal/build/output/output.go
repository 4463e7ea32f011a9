// Package output writes a build's directory: its packages, its repository, and the record of what went in.
package output

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
)

// RepoDir is the repository's directory in the output.
const RepoDir = pack.RepoDir

// A Dir is the output directory of one build.
type Dir struct {
	Path    string
	Session *provision.Session
	Plan    *plan.Plan
	Key     *sign.Key
}

// Previous returns the report of the build before, which is empty if there was
// none or it is damaged. One that cannot be read, such as a newer gdrstack's, is an error.
func Previous(dir string, notice func(string)) (*report.Report, error) {
	if _, err := os.Stat(filepath.Join(dir, report.File)); errors.Is(err, fs.ErrNotExist) {
		return &report.Report{}, nil
	}
	previous, err := report.Read(dir)
	if unreadable := new(fs.PathError); err == nil || diag.IsInput(err) || errors.As(err, &unreadable) {
		return previous, err
	}
	notice(fmt.Sprintf("warning: %v; a new report takes its place, and the files of the build before stay", err))
	return &report.Report{}, nil
}

// Write puts the packages in place, and makes the repository hold exactly the report's.
func (d Dir) Write(ctx context.Context, r, previous *report.Report, jobs []*packaging.Job, packages []pack.File) error {
	for _, pkg := range packages {
		if err := place(pkg.Source(), filepath.Join(d.Path, pkg.Path), pkg.SHA256); err != nil {
			return err
		}
	}

	var inputs []repo.Input
	for _, pkg := range r.Packages() {
		if pkg.Format != string(pkgfmt.Tar) {
			inputs = append(inputs, repo.Input{Path: filepath.Join(d.Path, pkg.Path), Distro: pkg.Distro, SHA256: pkg.SHA256})
		}
	}
	if _, err := os.Stat(filepath.Join(d.Path, RepoDir)); err == nil || len(inputs) > 0 {
		if err := d.writeRepo(ctx, inputs); err != nil {
			return err
		}
		if err := d.attest(ctx, r, jobs, packages); err != nil {
			return err
		}
	}
	return d.removeOld(previous.Files(), r.Files())
}

// removeOld removes what an earlier build put in the output and this one did not. The cache still has it.
func (d Dir) removeOld(earlier, current []string) error {
	slices.Sort(current)
	for _, name := range earlier {
		if _, kept := slices.BinarySearch(current, name); kept || !filepath.IsLocal(name) {
			continue
		}
		if err := os.Remove(filepath.Join(d.Path, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if dir := path.Dir(name); path.Dir(dir) == sourcesDir {
			_ = os.Remove(filepath.Join(d.Path, dir)) // it goes with its last file
		}
	}
	return nil
}

// KeepOthers carries over what an earlier build made for the jobs that this one leaves out.
func (d Dir) KeepOthers(r, previous *report.Report) {
	leftOut := map[string]bool{}
	for _, job := range d.Plan.Jobs {
		leftOut[job.ID] = true
	}
	for _, job := range r.Jobs {
		delete(leftOut, job.ID)
	}
	for _, job := range previous.Jobs {
		lost := slices.ContainsFunc(job.Packages, func(pkg report.Package) bool {
			_, err := os.Stat(filepath.Join(d.Path, pkg.Path))
			return err != nil
		})
		if leftOut[job.ID] && job.Status.OK() && previous.Key == r.Key && !lost {
			job.Status, job.Started, job.Finished = report.Cached, time.Time{}, time.Time{}
			r.Jobs = append(r.Jobs, job)
		}
	}
}

// place copies a file out of the cache, checking it on the way. A copy with
// the original's size and time is taken to be in place already.
func place(from, to, sum string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	want, err := source.Stat()
	if err != nil {
		return err
	}
	if have, err := os.Stat(to); err == nil && have.Size() == want.Size() && have.ModTime().Equal(want.ModTime()) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return disk.Replace(to, filepath.Dir(to), func(partial *os.File) error {
		_, err := io.Copy(partial, cache.CheckedReader(source, sum))
		if wrong := new(cache.WrongSumError); errors.As(err, &wrong) {
			err = diag.WithFix(fmt.Errorf("%s is %w", from, cache.ErrCorrupt), "remove its directory, or run gdrstack cache prune --all")
		}
		return errors.Join(err, os.Chtimes(partial.Name(), want.ModTime(), want.ModTime()))
	})
}
