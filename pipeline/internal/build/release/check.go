package release

import (
	"context"
	"fmt"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/meta"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/report"
)

// Check refuses outputs that are not together this very release: whole,
// without a failure, and made from the same inputs and key. It compiles nothing.
func (r *Release) Check(ctx context.Context, outputs report.Outputs, key *sign.Key) error {
	for _, out := range outputs {
		if err := checkOutcome(out, key); err != nil {
			return err
		}
		if stale := r.differences(out.Report); len(stale) > 0 {
			return output.Refuse(out.Dir, "does not match the lock", stale).WithFix("run gdrstack build --locked")
		}
	}
	return checkWhole(ctx, outputs, r.missingFrom(outputs))
}

// CheckReports is Check as far as it goes without a stack and a lock.
func CheckReports(ctx context.Context, outputs report.Outputs, key *sign.Key) error {
	var missing []string
	for _, out := range outputs {
		if err := checkOutcome(out, key); err != nil {
			return err
		}
		for _, cell := range out.Cells {
			for _, id := range cell.Jobs {
				if _, _, ok := outputs.Built(id); !ok {
					missing = append(missing, id)
				}
			}
		}
	}
	slices.Sort(missing)
	return checkWhole(ctx, outputs, slices.Compact(missing))
}

func checkOutcome(out report.Output, key *sign.Key) error {
	var failed []string
	for _, job := range out.Jobs {
		if !job.Status.OK() {
			failed = append(failed, fmt.Sprintf("%s: %s", job.ID, job.Status))
		}
	}
	switch {
	case len(failed) > 0:
		return output.Refuse(out.Dir, "has jobs that were not built", failed).WithFix("see their logs, and build again")
	case out.Key != key.Fingerprint():
		return diag.Usage("the build in %s is signed with the key %s, and the configured key is %s", out.Dir, out.Key, key.Fingerprint()).
			WithFix("run gdrstack build --locked with the configured key")
	}
	return nil
}

func checkWhole(ctx context.Context, outputs report.Outputs, missing []string) error {
	if len(missing) > 0 {
		return output.Refuse(outputs[0].Dir, "is only part of the stack; it lacks", missing).WithFix("build without --only, or give every shard with --from")
	}
	for _, out := range outputs {
		if err := output.CheckListed(ctx, out); err != nil {
			return err
		}
	}
	return nil
}

func isBuiltAs(m *meta.Package, pkg report.Package) bool {
	return m.Name == pkg.Name && m.Version == pkg.Version && m.Release == pkg.Release && m.Arch == pkg.Arch
}

// differences lists what a report has that this release would not make.
func (r *Release) differences(built *report.Report) (lines []string) {
	for _, job := range built.Jobs {
		switch pinned := r.byID[job.ID]; {
		case pinned == nil:
			lines = append(lines, job.ID+": no longer in the stack")
		case pinned.Release != job.Release:
			lines = append(lines, fmt.Sprintf("%s: built as release %d, locked as %d", job.ID, job.Release, pinned.Release))
		case pinned.Digest != job.Digest:
			lines = append(lines, job.ID+": built from other inputs")
		}
	}
	for _, pkg := range built.Metas {
		if !slices.ContainsFunc(r.Metas, func(m *meta.Package) bool { return isBuiltAs(m, pkg) }) {
			lines = append(lines, fmt.Sprintf("%s %s-%s: not in the lock", pkg.Name, pkg.Version, pkg.Release))
		}
	}
	return slices.Compact(lines)
}

func (r *Release) missingFrom(outputs report.Outputs) (lines []string) {
	for _, pinned := range r.Jobs {
		if _, _, ok := outputs.Built(pinned.ID); !ok {
			lines = append(lines, pinned.ID)
		}
	}
	if len(lines) > 0 {
		return lines
	}
	for _, m := range r.Metas {
		for _, format := range m.Formats {
			has := func(out report.Output) bool {
				return slices.ContainsFunc(out.Metas, func(pkg report.Package) bool { return isBuiltAs(m, pkg) && pkg.Format == string(format) })
			}
			if !slices.ContainsFunc(outputs, has) {
				lines = append(lines, fmt.Sprintf("%s (%s)", m.Name, format))
			}
		}
	}
	return lines
}
