package image

import (
	"context"
	"fmt"
	"io"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

var (
	runtimeKind = kind{holds: "user space", sets: (*plan.Plan).UserSpaces, roles: []report.Role{report.Runtime}, contents: (*imageBuild).userSpace}
	develKind   = kind{holds: "user space", sets: (*plan.Plan).UserSpaces, roles: []report.Role{report.Runtime, report.Devel}, contents: (*imageBuild).userSpace}
)

// develTools are in every devel image, by the names that distros translate.
var develTools = []string{"c-compiler", "c++-compiler", "make", "pkg-config"}

func (b *imageBuild) userSpace(ctx context.Context, _ *container.System, _ string, log io.Writer) (add contents, err error) {
	if add, err = b.ownPackages(); err != nil {
		return add, err
	}
	names := add.packages
	var errs diag.List
	facts, devel := b.Facts, b.Kind == spec.DevelImage
	more := b.stack.Images.Packages.Expand(facts, &errs)
	if devel {
		more = slices.Concat(more, develTools, b.stack.Images.DevelPackages.Expand(facts, &errs))
	}
	for _, job := range plan.Closure(b.Jobs...) {
		in, err := b.session.Inputs(ctx, job, log)
		if err != nil {
			return add, fmt.Errorf("%s: %w", job.ID, err)
		}
		add.sources.Others = append(add.sources.Others, in.Sources)
		names = append(names, recommended(in, devel)...)
		if slices.Contains(b.Jobs, job) {
			// Some names depend on the job's compiler.
			names = append(names, b.distro.PackageNames(more, in.Values, &errs)...)
		}
		errs = append(errs, in.Errs...)
	}
	add.packages, add.lines = names, []string{b.configureLoader()}
	return add, errs.Err()
}

// recommended returns what a job's recipe recommends, which is needed in practice: mpirun does not start without ssh.
func recommended(in *provision.Inputs, devel bool) (names []string) {
	for _, part := range in.Spec.Packages {
		if part.When.Holds(in.Values) && (devel || !part.Devel) {
			names = append(names, in.Packages(part.Recommends)...)
		}
	}
	return names
}

// configureLoader puts our libraries first in the loader's cache, for a process that has lost the image's environment, as one under sshd has.
func (b *imageBuild) configureLoader() string {
	file := shell.Quote("/etc/ld.so.conf.d/00-" + b.stack.Name.Value + ".conf")
	return b.inEnvironment(`printf '%s\n' "${LD_LIBRARY_PATH-}" | tr : '\n'`) + " >" + file + "\nchmod 644 " + file + "\n/sbin/ldconfig -X"
}
