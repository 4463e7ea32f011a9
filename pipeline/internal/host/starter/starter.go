// Package starter writes a first stack file, with versions that the rules allow.
package starter

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// Options say what the file should be for.
type Options struct {
	// Detect describes the node. Without it the file is for a short first build.
	Detect bool
	// Bootstrap and Conda say that the host has mmdebstrap and a conda client.
	Bootstrap, Conda bool
}

// defaults is specs/node/starter.yaml.
type defaults struct {
	Format          int                    `yaml:"format,required"`
	DefaultDistro   string                 `yaml:"default_distro,required"`
	Clones          yamlfile.Map[string]   `yaml:"clones"`
	CUDA            []string               `yaml:"cuda,required"`
	ProvenCUDA      string                 `yaml:"proven_cuda,required"`
	BootstrapMirror string                 `yaml:"bootstrap_mirror"`
	WithMirror      yamlfile.Map[[]string] `yaml:"with_mirror"`
	WithConda       yamlfile.Map[[]string] `yaml:"with_conda"`
	WithRunfile     yamlfile.Map[[]string] `yaml:"with_runfile"`
	Components      []component            `yaml:"components,required"`
}

// A component is one that the file lists, or shows in a comment.
type component struct {
	Name  string    `yaml:"name,required"`
	When  cond.Expr `yaml:"when"`
	First bool      `yaml:"first"`
	Note  string    `yaml:"note"`
	// It is only offered unless Active holds and, if Found has globs, the node matches one.
	Active cond.Expr `yaml:"active"`
	Found  []string  `yaml:"found"`
}

type writer struct {
	node     *node.Node
	catalog  *spec.Catalog
	opt      Options
	defaults defaults
	file     file
	// mirror is set when the root comes from a distro's archive, which may have sources too.
	mirror string
}

// Write returns the text of a stack file that plans.
func Write(n *node.Node, catalog *spec.Catalog, opt Options) (string, error) {
	w := &writer{node: n, catalog: catalog, opt: opt, file: file{name: "demo", arch: n.Arch}}
	if err := spec.ReadNodeFile("starter.yaml", &w.defaults); err != nil {
		return "", err
	}
	distro, isClone := w.findDistro()
	switch {
	case distro != nil:
		w.file.setAxis(spec.DistroAxis, distro.Name, "")
	case opt.Detect:
		return "", diag.Usage("this node runs %s, which is not in the catalogue", n.OS.Name).
			WithFix("run init without --detect and set the distro to one of: %s",
				strings.Join(vers.Sorted(catalog.DistroNames()), ", "))
	default:
		distro = catalog.Distros[w.defaults.DefaultDistro]
		w.file.setAxis(spec.DistroAxis, distro.Name, "set this to what your nodes run")
	}
	w.chooseProviders(distro)
	if opt.Detect {
		w.describeNode(isClone)
	}
	if err := w.chooseCUDA(); err != nil {
		return "", w.unplannable(err)
	}
	w.chooseComponents()
	if !opt.Detect {
		w.keepFirstBuild()
	}
	if _, err := w.tryPlan(w.file); err != nil {
		return "", w.unplannable(err)
	}
	return w.file.String(), nil
}

func (w *writer) unplannable(err error) error {
	return diag.Usage("no stack plans for this machine: %v", err).
		WithFix("see gdrstack doctor, or start from an example in specs/stacks")
}

func (w *writer) findDistro() (distro *spec.Distro, isClone bool) {
	os := w.node.OS
	original, _ := w.defaults.Clones.Get(os.ID)
	for _, id := range []string{os.ID, original} {
		for _, release := range []string{os.Version, vers.Head(os.Version, 1)} {
			if distro := w.catalog.FindDistro(id + release); distro != nil && id != "" {
				return distro, id != os.ID
			}
		}
	}
	return nil, false
}

func (w *writer) chooseProviders(distro *spec.Distro) {
	add := func(providers yamlfile.Map[[]string], note string) {
		for _, entry := range providers {
			w.file.providers = append(w.file.providers, line{key: entry.Key, value: list(entry.Value), note: note})
		}
	}
	if w.opt.Bootstrap && distro.Bootstrap != nil && distro.Bootstrap.Mirror == w.defaults.BootstrapMirror {
		w.mirror = distro.Bootstrap.Mirror
		w.file.providers = append(w.file.providers,
			line{key: spec.RootInput, value: spec.BootstrapRoot, note: "made by mmdebstrap, so no image is pulled"})
		if !w.opt.Detect {
			add(w.defaults.WithMirror, "")
		}
		if w.opt.Conda {
			add(w.defaults.WithConda, "")
		}
	}
	if w.opt.Detect && w.node.Runfile {
		add(w.defaults.WithRunfile, "NVIDIA's installer put the driver here")
	}
}

func (w *writer) describeNode(isClone bool) {
	n, f := w.node, &w.file
	f.name = "site"
	f.found = []string{n.OS.Name}
	for _, gpu := range n.GPUs {
		f.found = appendNew(f.found, gpu.Model)
	}
	if len(n.GPUs) == 0 {
		f.found = append(f.found, "no NVIDIA GPU")
	}
	for _, adapter := range n.Adapters {
		family, _, _ := strings.Cut(adapter.Name, "_")
		for _, port := range adapter.Ports {
			f.found = appendNew(f.found, port.Layer+" on "+family)
		}
	}
	if len(n.Adapters) == 0 {
		f.found = append(f.found, "no RDMA adapter")
	}
	f.gpuArch = vers.Sorted(n.GPUArchs())
	f.setAxis(spec.ArchAxis, n.Arch, "")

	_, badKernel := w.catalog.CanonicalValue(spec.KernelAxis, spec.Text{Value: n.Kernel})
	switch {
	case n.Driver == "":
		f.suggestAxis(spec.KernelAxis, n.Kernel, "no NVIDIA driver is loaded; give both to build modules")
	case isClone:
		f.suggestAxis(spec.KernelAxis, n.Kernel, "modules for "+f.axes[spec.DistroAxis].value+" need one of its own kernels")
	case badKernel != nil || !n.Has("/lib/modules/"+n.Kernel):
		f.suggestAxis(spec.KernelAxis, n.Kernel, "not an installed kernel, so its headers may be out of reach")
	default:
		f.setAxis(spec.KernelAxis, n.Kernel, "")
	}
	if n.Driver != "" {
		f.setAxis(spec.DriverAxis, n.Driver, "")
		f.setAxis(spec.FlavorAxis, n.Flavor, "")
	}
	value, note := w.ofed()
	f.setAxis(spec.OFEDAxis, value, note)
}

// ofed gives the axis's value for what ofed_info says.
func (w *writer) ofed() (value, note string) {
	n := w.node
	if release, ok := strings.CutPrefix(n.OFED, "MLNX_OFED_LINUX-"); ok {
		return "mlnx-" + release, ""
	}
	if n.DOCA != "" {
		return "doca-" + n.DOCA, ""
	}
	if n.OFED == "" {
		return spec.DefaultOFED, ""
	}
	// DOCA leaves the last part off the version of the MLNX_OFED inside it.
	for _, known := range w.catalog.Known[spec.OFEDAxis] {
		if inside, ok := known.Value.Get("mlnx"); ok &&
			strings.HasPrefix(inside+".", strings.TrimPrefix(n.OFED, "OFED-internal-")+".") {
			return known.Key, ""
		}
	}
	return spec.DefaultOFED, fmt.Sprintf("change this to doca-<version>: the node has %s, of an unknown DOCA release", n.OFED)
}

func appendNew(list []string, text string) []string {
	if slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}
