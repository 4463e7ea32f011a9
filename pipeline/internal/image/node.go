package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/node"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/bootable"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/stock"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

var nodeKind = kind{
	holds: "node package", lackFix: "list a component with kernel modules, and give kernel and driver in the matrix",
	sets: nodeSets, spansCells: true, refuse: refuseNode, withMeta: true, labelsPackages: true, env: []string{defaultPath},
	roles:    []report.Role{report.Runtime, report.Devel, report.Module},
	contents: (*imageBuild).node, inspect: (*imageBuild).inspectNode,
}

// nodeFile is specs/node/image.yaml, whose comments describe each key.
type nodeFile struct {
	Format     int         `yaml:"format,required"`
	Impossible spec.Words  `yaml:"impossible"`
	Packages   spec.Words  `yaml:"packages,required"`
	Configure  spec.Script `yaml:"configure,required"`
}

var nodeSpec = embeddedNodeFile[nodeFile]("image.yaml")

func nodeSets(p *plan.Plan) (sets []plan.Set) {
	for _, n := range p.Nodes() {
		sets = append(sets, plan.Set{Name: p.NodePackage(n), Axes: n.Axes, Jobs: n.Jobs()})
	}
	return sets
}

// plannedNode returns the node of a request for a node image.
func (r Request) plannedNode() *plan.Node {
	nodes := r.plan.Nodes()
	return nodes[slices.IndexFunc(nodes, func(n *plan.Node) bool { return n.Axes == r.Axes })]
}

func refuseNode(r Request) error {
	refuse := func(why, fix string) error {
		return diag.Usage("there can be no node image for %s: %s", r.Axes, why).WithFix("%s, or choose other cells with --cell", fix)
	}
	const ownDriver = "build the whole driver, with the components nvidia-open and nvidia-driver"
	if reasons := bootable.Job(r.plan, r.Axes).Words(nodeSpec.Impossible); len(reasons) > 0 {
		return refuse(reasons[0], ownDriver)
	}
	modules := r.plannedNode().Modules
	if i := slices.IndexFunc(modules, func(job *plan.Job) bool { return !job.IsPrebuiltModule() }); i >= 0 {
		return refuse(modules[i].Recipe.Name+" has no prebuilt modules, and an image has no DKMS", "give that component the option prebuilt: true")
	}
	if i := slices.IndexFunc(modules, func(job *plan.Job) bool { return stock.BringsDKMS(r.plan, job) }); i >= 0 {
		return refuse(modules[i].Recipe.Name+" needs a vendor's DKMS packages, and an image has no DKMS", ownDriver+", on the distro's own RDMA stack")
	}
	return nil
}

// node installs the node package on a bootable root.
func (b *imageBuild) node(ctx context.Context, base *container.System, _ string, log io.Writer) (add contents, err error) {
	root, rootErr := bootable.ReadRoot()
	add, err = b.ownPackages()
	if err = errors.Join(err, rootErr); err != nil {
		return add, err
	}
	advised, err := b.recommendedOnNode(ctx, log)
	if err != nil {
		return add, err
	}
	n, job := b.plannedNode(), bootable.Job(b.plan, b.Axes)
	extra := job.Packages(b.stack.Images.NodePackages)
	kernel, vaults := bootable.Kernel(b.plan, job)
	add.packages = slices.Concat(add.packages, kernel, job.Packages(root.Packages), job.Packages(nodeSpec.Packages), advised, extra)
	add.sources.Stock = true
	add.sources.Others = append(add.sources.Others, stock.Sources(b.plan, b.Jobs), vaults, b.session.Runner.KernelSources(b.distro, job.Values))

	format := pkgfmt.Format(base.Manager.Format())
	if node.HasPin(b.plan, n, format) {
		add.before = []string{base.Manager.Install(b.plan.PinPackage(n))}
	}
	add.choosing = slices.Clone(add.before)
	if streams := stock.Streams(b.plan, b.Jobs); len(streams) > 0 {
		add.choosing = append(add.choosing, base.Manager.EnableStreams(streams...))
	}
	// The repository has these two once for each kernel and driver of their tag.
	add.packages = slices.DeleteFunc(add.packages, func(name string) bool { return name == b.Name })
	add.packages = append(add.packages, atVersion(format, b.plan.DriverPackage(n), n), atVersion(format, b.Name, n))
	add.lines = []string{job.Shell(root.Prepare), job.Shell(nodeSpec.Configure), root.FindBootFiles(job, shell.Quote(b.Axes[spec.KernelAxis]))}
	return add, job.Err()
}

// recommendedOnNode returns what the recipes recommend for running their programs. The compilers that they recommend stay out.
func (b *imageBuild) recommendedOnNode(ctx context.Context, log io.Writer) (names []string, err error) {
	for _, job := range plan.Closure(b.Jobs...) {
		if !job.IsUserSpace() {
			continue
		}
		in, err := b.session.Inputs(ctx, job, log)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", job.ID, err)
		}
		names = append(names, recommended(in, false)...)
		if err := in.Err(); err != nil {
			return nil, err
		}
	}
	return names, nil
}

// atVersion asks the package manager for a package of a node's version, in any release.
func atVersion(format pkgfmt.Format, name string, n *plan.Node) string {
	if format == pkgfmt.Deb {
		return name + "=" + packaging.Version(n.Version) + "-*"
	}
	return name + "-" + packaging.Version(n.Version)
}

// WrittenNodes finds the node images in an output directory, by their nodes' axes. Each is a tar or a
// layout's directory; of both, it is the newer.
func WrittenNodes(p *plan.Plan, out string) map[spec.Axes]string {
	written := map[spec.Axes]string{}
	for _, set := range nodeSets(p) {
		stem := Request{Kind: spec.NodeImage, Set: set, plan: p}.stem(out)
		archive, archiveErr := os.Stat(stem + archiveSuffix)
		if layout, err := os.Stat(stem); err == nil && (archiveErr != nil || layout.ModTime().After(archive.ModTime())) {
			written[set.Axes] = stem
		} else if archiveErr == nil {
			written[set.Axes] = stem + archiveSuffix
		}
	}
	return written
}
