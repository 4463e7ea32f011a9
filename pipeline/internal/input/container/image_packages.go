package container

import (
	"context"
	"fmt"
	"io"
	"slices"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/plan/render"
)

// An Installation is what an image installs.
type Installation struct {
	Label string
	// Own names packages of the build, which Sources.Ready have, and System names the others.
	Own, System []string
	// Needs are what those of the build require of the system. They stand for them in
	// the lock, so that a new version with the same needs moves no system package.
	Needs []string
	// IsOwn, if set, reports whether a package is the build's.
	IsOwn   func(name string) bool
	Sources Sources
	// Choosing is shell that steers the package manager's choice.
	Choosing []string
}

// PinInstallation pins the system packages of an installation.
func (r *Runner) PinInstallation(ctx context.Context, base *System, in Installation, log io.Writer) (Layer, error) {
	if len(in.System)+len(in.Needs) == 0 {
		return Layer{}, nil
	}
	question, err := r.packagesQuestion(base, in.Label, slices.Concat(in.System, in.Needs, in.Choosing), in.Sources)
	if err != nil {
		return Layer{}, err
	}
	question.Input, question.Earlier = lock.ImagesInput, nil
	// lock --update can only drop this pin, so an answer that this machine remembers would undo the update.
	question.Fresh = r.config.Pinner.WritesLock()
	in.Sources.first = in.Choosing
	pin, err := r.config.Pinner.Ask(question, func() (lock.Pin, error) {
		r.config.Fetcher.Noticef("choosing packages for the image")
		packages, err := r.choose(ctx, base, slices.Concat(in.Own, in.System), in.Sources, log)
		packages = slices.DeleteFunc(packages, func(pkg lock.Package) bool { return in.IsOwn != nil && in.IsOwn(pkg.Name) })
		return lock.Pin{Packages: packages, Date: today()}, err
	})
	return Layer{pin, in.Sources}, err
}

// InstallCommand returns a command that installs the pinned packages and the build's, between some shell. They go in
// together, since either may require the other. It has no network, so that nothing gets in which is not pinned.
func (r *Runner) InstallCommand(ctx context.Context, base *System, in Installation, pinned Layer, log io.Writer, before, after []string) (command engine.Command, err error) {
	manager := base.Manager
	prelude, secrets, err := pkgmgr.ConfigureLocal(manager, in.Sources.Ready)
	if err != nil {
		return command, err
	}
	install, mounts := manager.Install(in.Own...), slices.Clone(in.Sources.Mounts)
	if len(pinned.Packages) > 0 {
		dir, err := r.gather(ctx, base, pinned, log)
		if err != nil {
			return command, err
		}
		install += fmt.Sprintf(" %s/*.%s", packagesMount, manager.Format())
		mounts = append(mounts, engine.Mount{Source: dir, Target: packagesMount, Content: digest.List(pinned.lines())})
	} else if len(in.Own) == 0 {
		install = ""
	}
	keepDocs, asBefore := manager.KeepDocs()
	start := []string{prelude, keepDocs}
	if len(in.Sources.Ready) > 0 {
		start = append(start, manager.Refresh())
	}
	lines := slices.Concat(start, before, []string{install, asBefore}, after)
	command = Shell(render.Script(r.config.Project.Catalog, in.Sources.varsOr(base), lines...))
	command.Secrets, command.Mounts = secrets, mounts
	return command, nil
}
