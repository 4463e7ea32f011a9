package verify

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// imageMount is where the step that makes a disk sees the image's layout.
const imageMount = "/inputs/image"

// bootImages boots each node image whose jobs are all in built.
func (v *verifier) bootImages(ctx context.Context, built []builtJob) error {
	if len(v.opt.NodeImages) == 0 {
		return nil
	}
	for _, planned := range v.plan.Nodes() {
		path, name := v.opt.NodeImages[planned.Axes], v.plan.NodePackage(planned)
		o := offeredNode{planned: planned, jobs: planned.Jobs(), group: among(built, planned.Jobs())}
		if path == "" || o.group == nil {
			why := "it has not been written to " + v.opt.Out
			if path != "" {
				why = "what is being verified lacks some of its packages"
			}
			none := &node{name: name + " for " + planned.Axes.String()}
			none.skip("boot its image", why)
			v.nodes = append(v.nodes, none)
			continue
		}
		o.Offer = repo.Offer{Package: name, Driver: v.plan.DriverPackage(planned), Version: packaging.Version(planned.Version), Arch: planned.Axes[spec.ArchAxis]}
		err := v.onBootedNode(o, "image", filepath.Base(path), func(b bootedNode) error { return b.testImage(ctx, path) })
		if err != nil {
			return err
		}
	}
	return nil
}

// testImage boots an image's own kernel and initramfs, and checks it as it would an installed node.
func (b bootedNode) testImage(ctx context.Context, path string) error {
	scratch, err := b.session.Cache.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	image, err := openImage(path, scratch)
	if err != nil {
		return fmt.Errorf("cannot read the image %s: %w", path, err)
	}
	withDisk := func(use func(boot.Disk) error) error { return b.withImageDisk(ctx, image, use) }
	return b.bootOnce(ctx, withDisk, func(g guest) error {
		g.lateTools = true
		g.record(image.compareWith(g.report.Packages()))
		return inTurn(func() error { return g.runProbes(probesOf(g.job, g.guests.Image)...) }, g.checkWhole)
	})
}

// withImageDisk calls use with a disk that has the image's files and the harness.
func (b bootedNode) withImageDisk(ctx context.Context, image nodeImage, use func(boot.Disk) error) error {
	runner, tools := b.session.Runner, b.checkTools()
	system, err := runner.Base(ctx, b.axes(), b.log)
	if err == nil {
		names := slices.Concat(b.job.Packages(b.guests.DiskTools), tools)
		system, err = runner.Extend(ctx, system, "verify", slices.Compact(slices.Sorted(slices.Values(names))), b.vendorSources(), b.log)
	}
	if err != nil {
		return err
	}
	lines := []string{boot.UnpackImage(imageMount, image.layers), boot.InRoot(b.shell(b.guests.Quiet) + "\n" + b.shell(b.guests.Provision))}
	if len(tools) > 0 {
		lines = append(lines, boot.SetToolsAside)
	}
	lines = append(lines, boot.BootFilesOfRoot(b.guests.root.FindBootFiles(b.job, "")), boot.MakeDisk(render.OutDir))
	command := container.Shell(b.job.Script(lines...))
	command.Mounts = []engine.Mount{{Source: image.dir, Target: imageMount}}
	name := "put " + image.name + " on a disk"
	fmt.Fprintln(b.log, render.PhaseMark+name)
	return runner.RunInTemp(ctx, system, name, command, b.log, func(out *os.Root) error {
		return use(boot.Disk{Dir: out.Name(), Arch: b.axes()[spec.ArchAxis]})
	})
}
