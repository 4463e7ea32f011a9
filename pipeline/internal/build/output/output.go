// Package output writes a build's directory: its packages, its repository, and the record of what went in.
package output

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
)

// Where things go in the output.
const (
	RepoDir = pack.RepoDir
	LogsDir = "logs"
)

// A Dir is the output directory of one build.
type Dir struct {
	Path    string
	Session *provision.Session
	// Results is the cache of the build's results.
	Results *cache.Store
	Plan    *plan.Plan
	Key     *sign.Key

	// Previous is the report of the build before, or an empty one. Claim sets it.
	Previous *report.Report
}

// Write puts the packages in place, and makes the repository hold exactly the report's.
// If jobs have failed and that would take a package from nodes, the repository stays as it is.
func (d *Dir) Write(ctx context.Context, r *report.Report, jobs []*packaging.Job, packages []pack.File) error {
	return d.withJournal(ctx, func(j *journal) error {
		found, err := d.repo().Occupant(ctx, d.Plan.Stack.Name.Value)
		if err != nil {
			return err
		}
		stays := r.Count(report.Failed) > 0 && dropsAny(found.Listed, r)
		hasRepo := found.Name != "" || len(sumsOf(r)) > 0
		var records []record
		if hasRepo && !stays {
			if records, err = d.attest(ctx, r, jobs, packages); err != nil {
				return err
			}
		}
		j.Files = append(j.Files, r.Files()...)
		if err := j.write(d.Path); err != nil {
			return err
		}
		for _, pkg := range packages {
			if err := place(pkg.Source(), filepath.Join(d.Path, pkg.Path), pkg.SHA256); err != nil {
				return err
			}
		}
		if stays {
			return d.keepRepo(j, r)
		}
		for _, record := range records {
			if err := record.write(filepath.Join(d.Path, record.name)); err != nil {
				return err
			}
		}
		if hasRepo {
			if err := d.writeRepo(ctx, j, r); err != nil {
				return err
			}
		}
		j.Held = held(r)
		current := setOf(r.Files())
		return j.sweep(d.Path, func(name string) bool { return current[name] })
	})
}

func dropsAny(listed []repo.Package, r *report.Report) bool {
	sums := setOf(slices.Collect(maps.Values(sumsOf(r))))
	return slices.ContainsFunc(listed, func(pkg repo.Package) bool { return !sums[pkg.SHA256] })
}

func setOf(list []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range list {
		set[item] = true
	}
	return set
}

// keepRepo ends a failed build that leaves the repository alone. The packages of
// that repository stay in the output too, for a later build of only some components.
func (d *Dir) keepRepo(j *journal, r *report.Report) error {
	d.Session.Notice(fmt.Sprintf("%s still holds the build before, since jobs have failed", filepath.Join(d.Path, RepoDir)))
	last := cmp.Or(j.Held, &report.Report{})
	inRepo, placed := sumsOf(last), sumsOf(r)
	for _, packages := range append(digest.Map(r.Jobs, func(job report.Job) []report.Package { return job.Packages }), r.Metas) {
		for i, pkg := range packages {
			if inRepo[pkg.Path] != pkg.SHA256 {
				packages[i].SBOM = "" // it would lie in the repository
			}
		}
	}
	kept := setOf(append(r.Files(), last.Files()...))
	// With no lock, a new file takes the name of the old one.
	last.Jobs = slices.DeleteFunc(last.Jobs, func(job report.Job) bool {
		return slices.ContainsFunc(job.Packages, func(pkg report.Package) bool { return cmp.Or(placed[pkg.Path], pkg.SHA256) != pkg.SHA256 })
	})
	return j.sweep(d.Path, func(name string) bool { return kept[name] || strings.HasPrefix(name, RepoDir+"/") })
}

// KeepOthers carries over what the repository holds of the jobs that this build leaves out.
func (d *Dir) KeepOthers(r *report.Report) error {
	j, _, err := readJournal(d.Path)
	if err != nil || j.Held == nil || j.Held.Key != r.Key {
		return err
	}
	leftOut := map[string]bool{}
	for _, job := range d.Plan.Jobs {
		leftOut[job.ID] = true
	}
	for _, job := range r.Jobs {
		delete(leftOut, job.ID)
	}
	for _, job := range j.Held.Jobs {
		lost := slices.ContainsFunc(job.Packages, func(pkg report.Package) bool {
			_, err := os.Stat(filepath.Join(d.Path, pkg.Path))
			return err != nil
		})
		if leftOut[job.ID] && !lost {
			r.Jobs = append(r.Jobs, job)
		}
	}
	return nil
}

// place copies a file out of the cache, checking it on the way. A copy with
// the original's size and time is taken to be in place already.
func place(from, to, sum string) error {
	want, err := os.Stat(from)
	if err != nil {
		return err
	}
	if have, err := os.Stat(to); err == nil && have.Size() == want.Size() && have.ModTime().Equal(want.ModTime()) {
		return nil
	}
	if err := copyChecked(from, to, sum); err != nil {
		return err
	}
	return os.Chtimes(to, want.ModTime(), want.ModTime())
}

func copyChecked(from, to, sum string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	return disk.Replace(to, filepath.Dir(to), func(partial *os.File) error {
		_, err := io.Copy(partial, cache.CheckedReader(source, sum))
		if wrong := new(cache.WrongSumError); errors.As(err, &wrong) {
			err = diag.WithFix(fmt.Errorf("%s is %w", from, cache.ErrCorrupt), "remove its directory, or run gdrstack cache prune --all")
		}
		return err
	})
}
