package verify

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	driverpkg "gdrstack/pipeline/internal/build/node"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// publishedMount is where a node sees its copy of the published repository.
const publishedMount = "/inputs/published"

// upgradeTimeout allows for DKMS, which compiles a driver in the guest.
const upgradeTimeout = 6 * boot.Timeout

// The files in which the step that makes the disk tells of the published node.
const (
	oldKernelFile    = "old-kernel"
	notInstalledFile = "not-installed"
)

// An upgrade takes a node from a published package to this build's.
type upgrade struct {
	bootedNode
	from  repo.Offer
	guide repo.Guide
	// commands are what the admin types.
	commands []string
	// changed are the published packages whose names and versions this build has with other contents.
	changed []repo.Package
}

// testUpgrade boots a node with the published packages, upgrades it, and reboots it into each kernel.
// Where there is no such node, it boots a new one.
func (b bootedNode) testUpgrade(ctx context.Context) error {
	err := b.upgradePublished(ctx)
	if none := new(noPublishedNode); errors.As(err, &none) {
		b.record(Result{Check: "upgrade from what is published", Passed: true, Skipped: true, Detail: none.why, Output: none.lines})
		if b.opt.Node {
			return nil
		}
		return b.testNode(ctx)
	}
	return err
}

// noPublishedNode says why an upgrade has nothing to start from.
type noPublishedNode struct {
	why   string
	lines []string
}

func (e *noPublishedNode) Error() string { return e.why }

func (b bootedNode) upgradePublished(ctx context.Context) error {
	dir, err := b.session.Cache.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	to := b.offered
	setup, err := b.opt.UpgradeFrom.CopyForNodes(ctx, dir, "file://"+publishedMount, Managers(b.plan.Catalog), to.guide, to.Arch)
	if err != nil {
		return err
	}
	guide, from, found := startingPoint(setup, to.guide, to.Offer)
	if !found {
		return &noPublishedNode{why: fmt.Sprintf("%s has no node package for %s", b.opt.UpgradeFrom, plan.Target(b.axes()))}
	}
	u := upgrade{bootedNode: b, from: from, guide: guide, commands: to.guide.Install(to.Offer)}
	if from.Driver == to.Driver && from.Pin == to.Pin {
		u.commands = b.guests.Upgrade.Command.Select(b.job.Values)
	}
	if u.changed, err = b.opt.UpgradeFrom.ChangedInPlace(ctx, b.builtRepo(), to.guide, to.Arch); err != nil {
		return err
	}
	opt, err := b.systemOptions(ctx, 1)
	if err != nil {
		return err
	}
	opt.Writes = true
	return b.follow(ctx, to.setup, to.jobs, step{
		name:    fmt.Sprintf("install %s %s on a disk, and upgrade a copy", from.Package, from.Version),
		machine: [][]string{b.machinePackages(), b.headersPackages()},
		lines:   u.diskLines(),
		mounts:  []engine.Mount{{Source: dir, Target: publishedMount}},
		read: func(outDir string) error {
			out, err := os.OpenRoot(outDir)
			if err != nil {
				return err
			}
			defer out.Close()
			// A distro drops old kernels. That must not block the build which replaces one.
			if _, err := out.Stat(notInstalledFile); err == nil {
				return &noPublishedNode{fmt.Sprintf("the published %s %s no longer installs on a new node", from.Package, from.Version), b.excerpt()}
			}
			kernel, err := out.ReadFile(oldKernelFile)
			if err != nil {
				return err
			}
			return u.run(ctx, boot.Disk{Dir: outDir, Arch: to.Arch}, opt, strings.TrimSpace(string(kernel)))
		},
	})
}

// startingPoint returns the published offer of the same driver package, or else the first for that architecture.
func startingPoint(published repo.Setup, like repo.Guide, to repo.Offer) (_ repo.Guide, from repo.Offer, found bool) {
	for _, guide := range published.Guides {
		if guide.Distro != like.Distro || guide.Format != like.Format {
			continue
		}
		for _, offer := range guide.Offers {
			if offer.Arch == to.Arch && (!found || offer.Driver == to.Driver && from.Driver != to.Driver) {
				from, found = offer, true
			}
		}
		return guide, from, found
	}
	return repo.Guide{}, from, false
}

// diskLines make the disk of the published node. The guest has no network, so the container then
// upgrades its own root, and the disk gets the indexes and the downloads of that.
func (u upgrade) diskLines() []string {
	how := u.guests.Upgrade
	set := shell.Quote(driverpkg.SetPath(u.from.Stack()))
	return slices.Concat(
		[]string{u.prepare(), u.shell(how.KeepFiles)},
		u.guide.AddSource(),
		[]string{strings.Join(u.guide.Install(u.from), " && ") + " || exec touch " + path.Join(render.OutDir, notInstalledFile)},
		how.Command.Select(u.job.Values),
		[]string{u.bootFiles("$(sed -n 's/^kernel //p' " + set + ")"), `echo "$KERNEL" >` + path.Join(render.OutDir, oldKernelFile)},
		u.offered.guide.AddSource(),
		[]string{boot.CopyRoot},
		u.commands,
		[]string{
			u.shell(how.KeepSources), boot.CopyLater(shell.Join(append(u.job.Words(how.Files), repoMount)...)),
			boot.MakeDisk(render.OutDir),
		})
}

// with returns the node's values for another kernel and driver.
func (u upgrade) with(kernel, driver string) *render.Job {
	axes := u.axes()
	axes[spec.KernelAxis], axes[spec.DriverAxis] = kernel, driver
	return u.renderFor(axes)
}

func (u upgrade) run(ctx context.Context, disk boot.Disk, opt boot.SystemOptions, oldKernel string) error {
	oldDriver, _, _ := strings.Cut(u.from.Version, "+")
	old := u.with(oldKernel, oldDriver)
	if err := u.addHelpers(ctx, &opt.Setup, old.Axes); err != nil {
		return err
	}
	stage := func(name string, check func(guest) error) error {
		u.session.Notice("booting " + u.offered.Package + " in QEMU, " + name)
		g, stop, err := u.start(ctx, disk, opt, "-"+strings.ReplaceAll(name, " ", "-"))
		if err != nil {
			return err
		}
		defer stop()
		g.stage = name
		return check(g)
	}
	upgraded := false
	err := stage("before the reboot", func(g guest) (err error) {
		if upgraded, err = u.apply(g); !upgraded {
			return err
		}
		return inTurn(
			func() error { return g.checkVersions(u.changed) },
			func() error { return u.checkOldDriver(g, old) },
			func() error { return g.runProbes(probesOf(u.job, u.guests.NextBoot)...) },
			g.checkLog,
			func() error { return g.Reboot(u.bootFiles("")) })
	})
	if err != nil || !upgraded {
		return err
	}
	const previous = "on the previous kernel"
	whyNot := ""
	if oldKernel == u.kernel() {
		whyNot = "the upgrade kept the kernel"
	} else if u.changesVendorsDriver(old) {
		whyNot = "a vendor's driver has one release at a time, so that kernel has none"
	}
	err = stage("after the reboot", func(g guest) error {
		if err := g.checkWhole(); err != nil || whyNot != "" {
			return err
		}
		return g.Reboot(u.bootFiles(shell.Quote(oldKernel)))
	})
	if err != nil {
		return err
	} else if whyNot != "" {
		u.skip(previous, whyNot)
		return nil
	}
	return stage(previous, func(g guest) error {
		// DKMS has built the new release for that kernel too.
		if !slices.ContainsFunc(u.offered.planned.Modules, (*plan.Job).IsPrebuiltModule) {
			old = u.with(oldKernel, u.axes()[spec.DriverAxis])
		}
		return inTurn(func() error { return g.checkRunning(old) }, g.checkLog)
	})
}

// apply upgrades the guest, and reports whether that worked.
func (u upgrade) apply(g guest) (bool, error) {
	typed := strings.ReplaceAll(strings.Join(u.commands, " && "), "sudo ", "")
	p := jobProbe{probe: render.Probe{
		Name:   fmt.Sprintf("%s takes %s from %s to %s", typed, u.from.Package, u.from.Version, u.offered.Version),
		Script: strings.Join(append([]string{u.shell(u.guests.Upgrade.Offline)}, u.commands...), "\n"),
	}}
	return g.passes(p, upgradeTimeout)
}

func (u upgrade) changesVendorsDriver(old *render.Job) bool {
	return len(u.offered.planned.Driver) == 0 && old.Axes[spec.DriverAxis] != u.axes()[spec.DriverAxis]
}

// checkOldDriver checks that jobs can still run on the driver that is loaded.
func (u upgrade) checkOldDriver(g guest, old *render.Job) error {
	if u.changesVendorsDriver(old) {
		g.skip("the running driver still serves", "a vendor's packages replace its user space at once, so the node must be drained")
		return g.runProbes(probesOf(old, u.guests.Booted)...)
	}
	return g.checkRunning(old)
}
