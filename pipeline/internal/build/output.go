package build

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

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// RepoDir is the repository's directory in the output.
const RepoDir = "repo"

func (b *Build) report(started time.Time) *report.Report {
	r := report.New(b.plan)
	r.Gdrstack, r.Started, r.Key = buildinfo.Version, started, b.opt.Key.Fingerprint()
	if info, ok := b.session.Engine.Started(); ok {
		r.Engine = &report.Engine{Name: info.Name, IsolatesNetwork: info.IsolatesNetwork}
	}
	if shard := b.opt.Shard; shard.Count > 0 {
		r.Shard = fmt.Sprintf("%d/%d", shard.Index, shard.Count)
	}
	for _, u := range b.units {
		r.Jobs = append(r.Jobs, u.record())
	}
	return r
}

// writeOutput puts the packages in place, and makes the repository hold exactly them.
func (b *Build) writeOutput(ctx context.Context, r, previous *report.Report) error {
	built := map[string]bool{}
	for _, job := range r.Jobs {
		built[job.ID] = job.Status.OK()
	}
	packages, err := b.packMetas(ctx, func(job *plan.Job) bool { return built[job.ID] })
	if err != nil {
		return err
	}
	for _, pkg := range packages {
		r.Metas = append(r.Metas, pkg.Package)
	}
	tarballs, err := b.packTarballs(ctx, r)
	if err != nil {
		return err
	}
	packages = append(packages, tarballs...)
	for _, u := range b.units {
		if u.err == nil {
			packages = append(packages, u.packages...)
		}
	}
	for _, pkg := range packages {
		if err := place(pkg.source(), filepath.Join(b.opt.Out, pkg.Path), pkg.SHA256); err != nil {
			return err
		}
	}

	var inputs []repo.Input
	for _, pkg := range r.Packages() {
		if pkg.Format != string(pkgfmt.Tar) {
			inputs = append(inputs, repo.Input{Path: filepath.Join(b.opt.Out, pkg.Path), Distro: pkg.Distro, SHA256: pkg.SHA256})
		}
	}
	if _, err := os.Stat(filepath.Join(b.opt.Out, RepoDir)); err == nil || len(inputs) > 0 {
		if err := b.writeRepo(ctx, inputs); err != nil {
			return err
		}
		if err := b.attest(ctx, r, packages); err != nil {
			return err
		}
	}
	return b.clearAway(previous.Files(), r.Files())
}

// clearAway removes what an earlier build put in the output and this one did not. The cache still has it.
func (b *Build) clearAway(earlier, current []string) error {
	slices.Sort(current)
	for _, name := range earlier {
		if _, kept := slices.BinarySearch(current, name); kept || !filepath.IsLocal(name) {
			continue
		}
		if err := os.Remove(filepath.Join(b.opt.Out, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if dir := path.Dir(name); path.Dir(dir) == sourcesDir {
			_ = os.Remove(filepath.Join(b.opt.Out, dir)) // it goes with its last file
		}
	}
	return nil
}

func (b *Build) writeRepo(ctx context.Context, inputs []repo.Input) error {
	opt := repo.Options{Key: b.opt.Key, Name: b.plan.Stack.Name.Value, Time: buildTime}
	for _, job := range b.plan.Jobs {
		if arch := job.Axes[spec.ArchAxis]; !slices.Contains(opt.Arches, arch) {
			opt.Arches = append(opt.Arches, arch)
		}
	}
	change, err := repo.Replace(ctx, filepath.Join(b.opt.Out, RepoDir), inputs, opt)
	for _, warning := range change.Warnings {
		b.session.Notice("warning: " + warning)
	}
	return err
}

// keepOthers carries over what an earlier build made for the jobs that this one leaves out.
func (b *Build) keepOthers(r, previous *report.Report) {
	planned := map[string]bool{}
	for _, job := range b.plan.Jobs {
		planned[job.ID] = true
	}
	for _, job := range previous.Jobs {
		lost := slices.ContainsFunc(job.Packages, func(pkg report.Package) bool {
			_, err := os.Stat(filepath.Join(b.opt.Out, pkg.Path))
			return err != nil
		})
		if planned[job.ID] && b.byID[job.ID] == nil && job.Status.OK() && previous.Key == r.Key && !lost {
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
			err = fmt.Errorf("%s is %w\n  fix: remove its directory, or run gdrstack cache prune --all", from, cache.ErrCorrupt)
		}
		return errors.Join(err, os.Chtimes(partial.Name(), want.ModTime(), want.ModTime()))
	})
}
