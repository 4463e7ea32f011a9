// Package bootable knows how a container's root becomes a node's: verify boots such roots, and image ships them.
package bootable

import (
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// PackageLabel starts the name of a node image's label for each of the stack's packages in it. The value is the package's sha256.
const PackageLabel = "gdrstack.package."

// Root is specs/node/root.yaml, whose comments describe each key.
type Root struct {
	Format    int         `yaml:"format,required"`
	Packages  spec.Words  `yaml:"packages,required"`
	Prepare   spec.Script `yaml:"prepare,required"`
	BootFiles spec.Script `yaml:"boot_files,required"`
}

// ReadRoot reads that file.
func ReadRoot() (root Root, err error) {
	err = spec.ReadNodeFile("root.yaml", &root)
	return root, err
}

// Job returns a job with no recipe and all of a node's axes, by which those files are filled in.
func Job(p *plan.Plan, axes spec.Axes) *render.Job {
	job := &plan.Job{Axes: axes, Spec: &spec.JobRecipe{}, Distro: p.Catalog.Distros[axes[spec.DistroAxis]], Vars: p.Facts(axes)}
	return render.New(job, p.Catalog).OnNode(p.Stack)
}

// FindBootFiles returns shell that sets $BOOT_IMAGE and $BOOT_INITRAMFS for the kernel that a shell word
// gives, or for the default one. It makes an initramfs that is missing.
func (r Root) FindBootFiles(job *render.Job, kernel string) string {
	return "KERNEL=" + kernel + "\n" + job.Shell(r.BootFiles)
}

// Kernel returns the packages of a job's kernel, and the repositories that keep it once the distro's own have dropped it.
func Kernel(p *plan.Plan, job *render.Job) (names []string, sources container.Sources) {
	providers := plan.Providers(p.Stack, p.Catalog, spec.KernelImageInput, job.Values)
	if len(providers) == 0 {
		return nil, sources
	}
	return job.Packages(providers[0].Packages), container.Sources{Repos: providers[0].Repos, Vars: job.Values}
}
