package build

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// CheckRelease refuses outputs that are not together this very build: whole,
// without a failure, and made from the same inputs and key. It compiles nothing.
func (b *Build) CheckRelease(ctx context.Context, outputs report.Outputs) error {
	for _, output := range outputs {
		var failed []string
		for _, job := range output.Jobs {
			if !job.Status.OK() {
				failed = append(failed, fmt.Sprintf("%s: %s", job.ID, job.Status))
			}
		}
		switch {
		case len(failed) > 0:
			return refuseRelease(output.Dir, "has jobs that were not built", failed).WithFix("see their logs, and build again")
		case output.Key != b.opt.Key.Fingerprint():
			return diag.Usage("the build in %s is signed with the key %s, and the configured key is %s", output.Dir, output.Key, b.opt.Key.Fingerprint()).
				WithFix("run gdrstack build --locked with the configured key")
		}
		if stale := b.differences(output.Report); len(stale) > 0 {
			return refuseRelease(output.Dir, "does not match the lock", stale).WithFix("run gdrstack build --locked")
		}
	}
	if missing := b.missingFrom(outputs); len(missing) > 0 {
		return refuseRelease(outputs[0].Dir, "is only part of the stack; it lacks", missing).WithFix("build without --only, or give every shard with --from")
	}
	for _, output := range outputs {
		if err := CheckListed(ctx, output); err != nil {
			return err
		}
	}
	return nil
}

func refuseRelease(dir, what string, lines []string) *diag.Error {
	return diag.Usage("the build in %s %s:%s", dir, what, listSome(lines, 10))
}

// listSome puts the first lines below a message, and counts the rest.
func listSome(lines []string, shown int) string {
	if len(lines) > shown {
		lines = append(lines[:shown:shown], fmt.Sprintf("and %d more", len(lines)-shown))
	}
	return "\n    " + strings.Join(lines, "\n    ")
}

func (m *meta) is(pkg report.Package) bool {
	return m.Name == pkg.Name && m.Version == pkg.Version && m.Release == pkg.Release && m.Arch == pkg.Arch
}

// differences lists what a report has that this build would not make.
func (b *Build) differences(r *report.Report) (lines []string) {
	for _, job := range r.Jobs {
		switch u := b.byID[job.ID]; {
		case u == nil:
			lines = append(lines, job.ID+": no longer in the stack")
		case u.release != job.Release:
			lines = append(lines, fmt.Sprintf("%s: built as release %d, locked as %d", job.ID, job.Release, u.release))
		case u.digest != job.Digest:
			lines = append(lines, job.ID+": built from other inputs")
		}
	}
	for _, pkg := range r.Metas {
		if !slices.ContainsFunc(b.metas, func(m *meta) bool { return m.is(pkg) }) {
			lines = append(lines, fmt.Sprintf("%s %s-%s: not in the lock", pkg.Name, pkg.Version, pkg.Release))
		}
	}
	return slices.Compact(lines)
}

func (b *Build) missingFrom(outputs report.Outputs) (lines []string) {
	for _, u := range b.units {
		if _, _, ok := outputs.Built(u.job.ID); !ok {
			lines = append(lines, u.job.ID)
		}
	}
	if len(lines) > 0 {
		return lines
	}
	for _, m := range b.metas {
		for _, format := range Formats(b.plan.Stack, b.plan.Catalog.Distros[m.target[spec.DistroAxis]]) {
			has := func(output report.Output) bool {
				return slices.ContainsFunc(output.Metas, func(pkg report.Package) bool { return m.is(pkg) && pkg.Format == string(format) })
			}
			if (m.only == "" || m.only == format) && !slices.ContainsFunc(outputs, has) {
				lines = append(lines, fmt.Sprintf("%s (%s)", m.Name, format))
			}
		}
	}
	return lines
}

// CheckListed catches a repository that an interrupted build or a later command left unlike the report.
func CheckListed(ctx context.Context, output report.Output) error {
	packages := slices.DeleteFunc(output.Packages(), func(pkg report.Package) bool { return pkg.Role == report.Bundle })
	if len(packages) == 0 {
		return nil
	}
	listed, err := repo.InDir(filepath.Join(output.Dir, RepoDir)).List(ctx, "")
	if err != nil {
		return err
	}
	sums := map[string]bool{}
	for _, pkg := range listed {
		sums[pkg.SHA256] = true
	}
	var missing []string
	for _, pkg := range packages {
		if !sums[pkg.SHA256] {
			missing = append(missing, pkg.Path)
		}
	}
	if len(missing) > 0 {
		return refuseRelease(output.Dir, "has packages that its repository lacks", missing).WithFix("run gdrstack build again")
	}
	return nil
}
