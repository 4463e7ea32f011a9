package output

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// OwnRepo returns a build's repository as a container's package manager sees
// it, with every signature check on, and the mount that puts it there.
func OwnRepo(outDir string, d *spec.Distro, arch string, format pkgfmt.Format) (pkgmgr.Repo, engine.Mount, error) {
	const target = "/inputs/repo"
	dir, err := filepath.Abs(filepath.Join(outDir, RepoDir))
	if err != nil {
		return pkgmgr.Repo{}, engine.Mount{}, err
	}
	key, err := os.ReadFile(filepath.Join(dir, sign.PublicFile))
	ours := pkgmgr.Repo{Name: "built", Keys: [][]byte{key}, SignedIndex: true}
	if format == pkgfmt.Deb {
		ours.URL, ours.Suite, ours.Components = "file:"+target, d.Name, []string{"main"}
		return ours, engine.Mount{Source: filepath.Join(dir, "apt"), Target: target}, err
	}
	ours.URL = "file://" + target
	return ours, engine.Mount{Source: filepath.Join(dir, "yum", d.Name, spec.Machines[arch]), Target: target}, err
}

func (d Dir) writeRepo(ctx context.Context, inputs []repo.Input) error {
	opt := repo.Options{Key: d.Key, Name: d.Plan.Stack.Name.Value, Time: packaging.Time}
	for _, job := range d.Plan.Jobs {
		if arch := job.Axes[spec.ArchAxis]; !slices.Contains(opt.Arches, arch) {
			opt.Arches = append(opt.Arches, arch)
		}
	}
	change, err := repo.Replace(ctx, filepath.Join(d.Path, RepoDir), inputs, opt)
	for _, warning := range change.Warnings {
		d.Session.Notice("warning: " + warning)
	}
	return err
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
		return Refuse(output.Dir, "has packages that its repository lacks", missing).WithFix("run gdrstack build again")
	}
	return nil
}

// Refuse returns the error for an output that is not what it should be, with the first of some lines that say how.
func Refuse(dir, what string, lines []string) *diag.Error {
	return diag.Usage("the build in %s %s:%s", dir, what, diag.Below(diag.Some(lines, 10)))
}
