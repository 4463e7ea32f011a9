package verify

import (
	"context"
	"errors"
	"os"
	"slices"

	"gdrstack/pipeline/internal/input/bootable"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// bootNodes runs the guests that were asked for, one test at a time, since each gets all the processors.
func (v *verifier) bootNodes(ctx context.Context, offered []offeredNode) error {
	if !v.opt.bootsNodes() {
		return nil
	}
	offered = slices.DeleteFunc(slices.Clone(offered), func(o offeredNode) bool { return string(o.guide.Format) != o.group[0].Distro.NativeFormat() })
	if len(offered) == 0 {
		none := &node{name: v.plan.Stack.Name.Value}
		none.skip("boot a node", "what is being verified has no whole node package in its distro's own format")
		v.nodes = append(v.nodes, none)
	}
	for _, o := range offered {
		for _, test := range []struct {
			asked bool
			name  string
			run   func(bootedNode, context.Context) error
		}{
			{v.opt.Node, "booted", bootedNode.testNode},
			{v.opt.UpgradeFrom != nil, "upgraded", bootedNode.testUpgrade},
			{v.opt.Cluster, "cluster", bootedNode.testCluster},
		} {
			if !test.asked {
				continue
			}
			err := v.onBootedNode(o, test.name, o.Package, func(b bootedNode) error { return test.run(b, ctx) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// onBootedNode runs a test of that name on a node of its own. subject is the package or the image under test.
func (v *verifier) onBootedNode(o offeredNode, name, subject string, test func(bootedNode) error) error {
	return v.onGuestNode(o.group, pkgfmt.Format(o.group[0].Distro.NativeFormat()), name+" "+o.Package, func(n *node) error {
		n.name += ", " + subject + ", " + name
		b := bootedNode{n, o, n.renderFor(o.planned.Axes)}
		if reasons := b.job.Words(v.guests.Unbootable); len(reasons) > 0 {
			n.skip("boot the node", reasons[0])
			return nil
		}
		return errors.Join(n.recordFailure("the guest keeps running", test(b)), b.job.Err())
	})
}

// A bootedNode is a node package under test in a guest.
type bootedNode struct {
	*node
	offered offeredNode
	// job has the node's values.
	job *render.Job
}

func (b bootedNode) axes() spec.Axes { return b.offered.planned.Axes }

func (b bootedNode) kernel() string { return b.axes()[spec.KernelAxis] }

// shell returns a script of the guests' files, filled in.
func (b bootedNode) shell(script spec.Script) string { return b.job.Shell(script) }

// bootFiles returns shell that names the image and the initramfs of the kernel that a shell word gives, or of the default one.
func (b bootedNode) bootFiles(kernel string) string {
	return b.guests.root.FindBootFiles(b.job, kernel)
}

// prepare returns shell that makes a container's root a guest's, before the stack is installed.
func (b bootedNode) prepare() string {
	return b.shell(b.guests.root.Prepare) + "\n" + b.shell(b.guests.Prepare) + "\n" + b.shell(b.guests.Quiet)
}

// hasOthersModules reports whether the node loads modules that the stack has not built and signed for it.
func (b bootedNode) hasOthersModules() bool {
	hasDriver := slices.ContainsFunc(b.modules(), func(m jobModule) bool { return kmod.NameOf(m.Name) == b.guests.Fake.Module })
	usesDKMS := slices.ContainsFunc(b.offered.planned.Modules, func(job *plan.Job) bool { return !job.IsPrebuiltModule() })
	return !hasDriver || usesDKMS || !b.axes().IsDefault(spec.OFEDAxis)
}

// machinePackages returns what a node has before it gets the stack.
func (b bootedNode) machinePackages() []string {
	names := b.job.Packages(b.guests.root.Packages)
	if b.certificateOf(b.group) != "" {
		names = append(names, keyTool)
	}
	return append(names, b.checkTools()...)
}

// checkTools returns the packages that the recipes' checks need in a guest.
func (b bootedNode) checkTools() (names []string) {
	for _, job := range b.group {
		for _, check := range job.inputs.Checks() {
			if job.Spec.Module == nil && len(check.Inputs) == 0 {
				names = append(names, check.Tools...)
			}
		}
	}
	return names
}

// kernelPackages returns the node's kernel, with its headers if DKMS may need them.
func (b bootedNode) kernelPackages() []string {
	names, _ := bootable.Kernel(b.plan, b.job)
	return append(names, b.headersPackages()...)
}

func (b bootedNode) headersPackages() []string {
	if !b.hasOthersModules() {
		return nil
	}
	headers, _ := b.kernelHeaders(b.job)
	return b.job.Packages(headers.Packages)
}

// withDisk installs the node by the printed lines, runs more lines, and calls use with a disk of that root.
func (b bootedNode) withDisk(ctx context.Context, packages, lines []string, use func(boot.Disk) error) error {
	return b.follow(ctx, b.offered.setup, b.offered.jobs, step{
		name:    "install " + b.offered.Package + " on a disk",
		cell:    b.axes(),
		machine: [][]string{b.machinePackages(), b.kernelPackages(), packages},
		lines: slices.Concat([]string{b.prepare()}, b.asIfRunning(b.kernel(), b.offered.printed()), lines,
			[]string{b.bootFiles(""), boot.CopyRoot, boot.MakeDisk(render.OutDir)}),
		read: func(outDir string) error { return use(boot.Disk{Dir: outDir, Arch: b.axes()[spec.ArchAxis]}) },
	})
}

// maxProcessors is what a guest can use. More only slow an emulated one's start.
const maxProcessors = 4

// systemOptions returns those of one of so many guests that run together.
func (b bootedNode) systemOptions(ctx context.Context, guests int) (opt boot.SystemOptions, err error) {
	opt.Processors = min(b.opt.Jobs/guests, maxProcessors)
	if opt.Setup, err = b.setupFor(ctx, b.axes()); err != nil {
		return opt, err
	}
	if b.opt.Program != "" {
		program, err := os.ReadFile(b.opt.Program)
		opt.Programs = map[string][]byte{programName: program}
		return opt, err
	}
	return opt, nil
}

// start boots a disk. Its console goes to a file with that suffix, until stop is called.
func (b bootedNode) start(ctx context.Context, disk boot.Disk, opt boot.SystemOptions, suffix string) (g guest, stop func(), err error) {
	console, err := b.openConsole(suffix)
	if err != nil {
		return g, nil, err
	}
	g.bootedNode = b
	g.System, stop, err = b.bootTo(ctx, disk, opt, console)
	return g, stop, err
}

// bootTo boots a disk, and closes the console when the guest stops. It does not change the node, so two can run at once.
func (b bootedNode) bootTo(ctx context.Context, disk boot.Disk, opt boot.SystemOptions, console *os.File) (system *boot.System, stop func(), err error) {
	if system, err = b.machine.BootSystem(ctx, disk, opt, console); err != nil {
		return nil, nil, errors.Join(err, console.Close())
	}
	return system, func() { system.Close(); console.Close() }, nil
}

// testNode boots the node once, and checks all of it.
func (b bootedNode) testNode(ctx context.Context) error {
	return b.bootOnce(ctx, func(use func(boot.Disk) error) error { return b.withDisk(ctx, nil, nil, use) }, guest.checkWhole)
}

// bootOnce boots the disk that withDisk makes, with signatures enforced where they can be, and calls check.
func (b bootedNode) bootOnce(ctx context.Context, withDisk func(use func(boot.Disk) error) error, check func(guest) error) error {
	opt, err := b.systemOptions(ctx, 1)
	if err != nil {
		return err
	}
	certificate := b.certificateOf(b.group)
	if !b.hasOthersModules() {
		opt.Certificate = certificate
	}
	return withDisk(func(disk boot.Disk) error {
		b.session.Notice("booting " + b.offered.Package + " in QEMU")
		g, stop, err := b.start(ctx, disk, opt, "")
		if err != nil {
			return err
		}
		defer stop()
		if certificate != opt.Certificate {
			g.NotEnforced = "the node also has modules that the stack does not sign"
		}
		if certificate != "" {
			b.recordSignatures("module signatures", g.NotEnforced)
		}
		return check(g)
	})
}
