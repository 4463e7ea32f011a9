// Package packaging holds what the two kinds of packager, for user space and
// for kernel modules, share with the build that calls them.
package packaging

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// FullSuffix names the meta package that installs all of a user-space job but its debug symbols.
const FullSuffix = "full"

// Time is that of every packaged file and every signature.
var Time = time.Unix(render.Epoch, 0).UTC()

// A Job is a planned job, with what is known of it so far.
type Job struct {
	*plan.Job
	Stack *spec.Stack
	// Used holds the jobs of Uses, in that order.
	Used []*Job
	// Err says why it has no packages.
	Err error

	// These are set when it is pinned.
	Inputs   *provision.Inputs
	Packager Packager
	// Script compiles it in one step. A job that has a Core runs that instead.
	Script string
	Core   *render.Core
	// CompileKey covers all that the compiler sees, and Digest all that reaches a package.
	CompileKey, Digest string
	Release            int
	// Stamps holds what its packages carry, by format.
	Stamps map[pkgfmt.Format]pkgfmt.Stamp
	// EverParts holds the suffix of each package that this or an earlier release could have.
	EverParts []string

	// These are set when it is built.
	CompiledDir string
	// FinishedDir is the tree that is packed.
	FinishedDir string
	Inspection  Inspection
}

// A Packager turns a job's compiled tree into packages.
type Packager interface {
	// Describe returns all that decides the packages, beside the compiled tree and their base.
	Describe() digest.Packaging
	// Output names its counter in buildinfo.Outputs. It is empty for a job with no packages.
	Output() string
	// Parts returns the suffix of each package that the job's files may go to. It is nil if there is only ever one.
	Parts() []string
	// Declared returns a package with only the relations that are known before the job is built.
	Declared() pkgfmt.Package
	// InspectionKey covers all else that decides the inspection.
	InspectionKey() string
	Inspect(ctx context.Context, steps *Steps) (Inspection, error)
	Packages(format pkgfmt.Format) ([]Package, error)
	// CheckFile looks at one of the packages once it is written.
	CheckFile(path string) error
}

// A Package is described in full, and not yet written.
type Package struct {
	pkgfmt.Package
	Role report.Role
}

// An Inspection is what a job passed, kept so that a rerun need not look again.
type Inspection struct {
	// Tree is the key of the finished tree, if that is not the compiled one.
	Tree      string
	Checks    []string
	Libraries map[string]layout.SiblingLibrary
	// Warnings name the features that it may lack and does, and the faults of a vendor's files.
	Warnings []string
	// Parts holds the suffixes of the packages that have files.
	Parts []string
	// SystemPackages are the distro's that its debs depend on.
	SystemPackages []string
	// Parameters holds the names of each kernel module's options.
	Parameters map[string][]string
}

// InspectionError returns the error of an inspection that found problems, or nil.
func InspectionError(problems ...string) error {
	if len(problems) == 0 {
		return nil
	}
	return errors.New("inspection failed:" + diag.Below(diag.Some(problems, 20)))
}

// FinishedKey names the tree that is packed.
func (j *Job) FinishedKey() string { return cmp.Or(j.Inspection.Tree, j.CompileKey) }

// Below returns every job that this one is built on, each after those that it uses.
func (j *Job) Below() []*Job {
	var below []*Job
	for _, used := range j.Used {
		for _, job := range append(used.Below(), used) {
			if !slices.Contains(below, job) {
				below = append(below, job)
			}
		}
	}
	return below
}

// IsOurs reports whether a package's name is one of the stack's.
func (j *Job) IsOurs(name string) bool { return strings.HasPrefix(name, j.Stack.Name.Value+"-") }

// UnreleasedBase returns what all packages of the job share, but for the release.
func (j *Job) UnreleasedBase() pkgfmt.Package {
	return pkgfmt.Package{
		Name: j.Package, Version: Version(j.Version), Arch: j.Axes[spec.ArchAxis],
		Summary:     j.Recipe.Summary,
		Description: fmt.Sprintf("%s %s, built by gdrstack for %s.", j.Recipe.Summary, j.Version, j.Axes),
		License:     strings.Join(j.Inputs.Words(j.Recipe.License), " AND "),
		Homepage:    j.Recipe.Homepage, Maintainer: Maintainer(j.Stack),
	}
}

// Base returns what all packages of the job share.
func (j *Job) Base() pkgfmt.Package {
	base := j.UnreleasedBase()
	base.Release = Release(j.Release, j.Distro)
	return base
}

// Destdir returns the directory that the job's compile installed into.
func (j *Job) Destdir() (string, error) {
	dir, ok := Subdirectory(j.CompiledDir, render.RootDir)
	if !ok {
		return "", errors.New("the build left no $destdir")
	}
	return dir, nil
}

// LicenseFiles returns the source's licence files, to be installed in dir.
func (j *Job) LicenseFiles(dir string) ([]pkgfmt.File, error) {
	from, ok := Subdirectory(j.CompiledDir, render.LicenseDir)
	if !ok {
		return nil, nil
	}
	entries, err := os.ReadDir(from)
	if err != nil {
		return nil, err
	}
	var files []pkgfmt.File
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			files = append(files, pkgfmt.File{Path: path.Join(dir, entry.Name()), Source: filepath.Join(from, entry.Name())})
		}
	}
	return files, nil
}

// Formats returns the package formats that a stack wants for a distro. A deb
// needs dpkg's record of the build root, so other distros get their own format in its place.
func Formats(stack *spec.Stack, distro *spec.Distro) []pkgfmt.Format {
	wanted := yamlfile.Values(stack.Formats)
	native := pkgfmt.Format(distro.NativeFormat())
	var formats []pkgfmt.Format
	if len(wanted) == 0 || slices.Contains(wanted, string(pkgfmt.Deb)) {
		formats = append(formats, native)
	}
	if slices.Contains(wanted, string(pkgfmt.RPM)) {
		formats = append(formats, pkgfmt.RPM)
	}
	return slices.Compact(formats)
}

// Maintainer returns the stack's, or one made from its name.
func Maintainer(stack *spec.Stack) string {
	return cmp.Or(stack.Maintainer.Value, stack.Name.Value+" <root@localhost>")
}

// Version spells a version as rpm accepts it too.
func Version(version string) string { return strings.ReplaceAll(version, "-", ".") }

// Release spells a release counter, such as 1.debian12.
func Release(counter int, distro *spec.Distro) string {
	return fmt.Sprintf("%d.%s", counter, distro.Name)
}

// Relations returns a relation to any version of each name.
func Relations(names ...string) []pkgfmt.Relation {
	var list []pkgfmt.Relation
	for _, name := range names {
		list = append(list, pkgfmt.Relation{Name: name})
	}
	return list
}

// ParseRelations reads relations that the catalogue has written.
func ParseRelations(texts []spec.Text, errs *diag.List) []pkgfmt.Relation {
	var list []pkgfmt.Relation
	for _, text := range texts {
		relation, err := pkgfmt.ParseRelation(text.Value)
		if err != nil {
			errs.Add(text.Pos, "%v", err).WithFix("write it as: a (>= 1) | b")
		}
		list = append(list, relation)
	}
	return list
}
