package doctor

import (
	"maps"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// peerMemorySymbol is what a peer-memory module needs of the RDMA core.
const peerMemorySymbol = "ib_register_peer_memory_client"

// rdmaCore are the modules that may export it.
var rdmaCore = []string{"ib_core", "ib_uverbs"}

// A module is one that the catalogue builds, or that those need, as this kernel would load it.
type module struct {
	name string
	want spec.KernelModule
	// path is empty when it is not installed, and file nil also when it cannot be read.
	path    string
	file    *kmod.Module
	readErr error
	faulty  bool
}

func (m *module) isPeerMemory() bool { return slices.Contains(m.want.Imports, peerMemorySymbol) }

func (e *exam) module(name string) *module {
	if i := slices.IndexFunc(e.modules, func(m *module) bool { return m.name == name }); i >= 0 {
		return e.modules[i]
	}
	return &module{name: name}
}

func (e *exam) findModules(catalog *spec.Catalog) {
	wants := map[string]spec.KernelModule{driverModule: {}}
	for _, name := range rdmaCore {
		wants[name] = spec.KernelModule{}
	}
	for _, recipe := range catalog.Recipes {
		for _, job := range recipe.Jobs {
			if job.Module == nil {
				continue
			}
			for _, want := range job.Module.Modules {
				// Those for displays have no part in GPUDirect, and are not loaded at boot.
				if want.Load {
					wants[kmod.NameOf(want.Name)] = want
				}
			}
		}
	}
	paths := e.moduleIndex(e.Kernel)
	for _, name := range slices.Sorted(maps.Keys(wants)) {
		m := &module{name: name, want: wants[name], path: paths[name]}
		if e.modules = append(e.modules, m); m.path == "" {
			continue
		}
		var content []byte
		if content, m.readErr = e.Read(m.path); m.readErr == nil {
			m.file, m.readErr = kmod.Read(name+".ko", content)
		}
	}
}

// moduleIndex returns the file that modprobe would take for each module of a kernel.
func (e *exam) moduleIndex(kernel string) map[string]string {
	dir := path.Join("/lib/modules", kernel)
	paths := map[string]string{}
	for line := range strings.Lines(e.Text(dir + "/modules.dep")) {
		file, _, _ := strings.Cut(line, ":")
		name := kmod.NameOf(file)
		plain := name
		for _, infix := range e.Known.ModuleInfixes {
			plain = strings.Replace(plain, infix, "", 1)
		}
		// A file with the plain name wins over a distro's renamed one.
		if plain == name || paths[plain] == "" {
			paths[plain] = path.Join(dir, file)
		}
	}
	return paths
}

// whyAbsent says why the running kernel has no file for a module.
func (e *exam) whyAbsent(m *module) (detail, fix string) {
	if m.path != "" {
		return m.path + " cannot be read", "install its package again"
	}
	if e.hasDKMS(m.name) {
		if !e.Has("/lib/modules/" + e.Kernel + "/build") {
			return "DKMS has the source of " + m.name + ", and kernel " + e.Kernel + " has no headers", "install the kernel's headers, then run dkms autoinstall"
		}
		return "DKMS has not built " + m.name + " for kernel " + e.Kernel, "run dkms autoinstall, and read the make.log that it names"
	}
	if others := e.otherKernelsWith(m.name); len(others) > 0 {
		return m.name + " is installed for " + strings.Join(others, ", ") + ", and not for " + e.Kernel, "add kernel " + e.Kernel + " to the stack and install its module package, or boot one of those"
	}
	return m.name + " is not installed", "install its package for kernel " + e.Kernel
}

func (e *exam) otherKernelsWith(name string) (kernels []string) {
	for _, dir := range e.Glob("/lib/modules/*") {
		if kernel := path.Base(dir); kernel != e.Kernel && e.moduleIndex(kernel)[name] != "" {
			kernels = append(kernels, kernel)
		}
	}
	return kernels
}

func (e *exam) hasDKMS(name string) bool {
	for _, conf := range e.Glob("/usr/src/*/dkms.conf") {
		for line := range strings.Lines(e.Text(conf)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
			if strings.HasPrefix(key, "BUILT_MODULE_NAME") && kmod.NameOf(strings.Trim(value, `"'`)) == name {
				return true
			}
		}
	}
	return false
}

func flavorOf(driver *module) string {
	if driver.file.Field("license") == "NVIDIA" {
		return "proprietary"
	}
	return spec.DefaultFlavor
}

// checkModules looks in each installed file for what would keep it from loading.
func (e *exam) checkModules() {
	const check = "modules"
	var sound []string
	before := len(e.findings)
	for _, m := range e.modules {
		// The driver always brings a peer-memory module, which many nodes have no use
		// for. Whether this one does is the matter of the check of GPUDirect RDMA.
		status := Failed
		if m.isPeerMemory() || e.Loaded(m.name) {
			status = Warning
		}
		if m.readErr != nil {
			e.add(check, Warning, "%v", m.readErr).fix("run doctor as root, or install the module's package again")
		}
		if m.file == nil || slices.Contains(rdmaCore, m.name) {
			continue
		}
		if problem, fix := e.faultOf(m); problem != "" {
			m.faulty = true
			e.add(check, status, "%s: %s", m.path, problem).fix("%s", fix)
			continue
		}
		sound = append(sound, m.name)
		if e.Driver != "" && !e.Loaded(m.name) && !m.isPeerMemory() && m.want.Device == "" {
			e.add(check, Warning, "%s is installed and not loaded", m.name).fix("run modprobe %s, and list it in /etc/modules-load.d", m.name)
		}
	}
	if len(sound) > 0 {
		e.add(check, OK, "these fit the kernel and each other: %s", strings.Join(sound, ", "))
	} else if len(e.findings) == before {
		e.add(check, Skipped, "/lib/modules/%s has none of the driver's files", e.Kernel)
	}
}

func (e *exam) faultOf(m *module) (problem, fix string) {
	rebuild := "build it again for this node's kernel, driver and OFED; gdrstack init --detect writes them down"
	// weak-updates holds links to modules of other kernels that were found to fit.
	if built := m.file.Kernel(); built != e.Kernel && !strings.Contains(m.path, "/weak-updates/") {
		return "it was built for kernel " + built, rebuild
	}
	for _, symbol := range m.want.Imports {
		if !slices.ContainsFunc(m.file.Imports, func(i kmod.Import) bool { return i.Name == symbol }) {
			return "it is an empty shell that cannot load: it was built without " + symbol, "if this node needs it, install OFED and then " + rebuild
		}
	}
	var others []*kmod.Module
	for _, other := range e.modules {
		if other.file != nil && other != m {
			others = append(others, other.file)
		}
	}
	exported := slices.ContainsFunc(others, func(other *kmod.Module) bool { _, ok := other.Exports[peerMemorySymbol]; return ok })
	if m.isPeerMemory() && !exported && e.module(rdmaCore[0]).file != nil {
		return "it needs " + peerMemorySymbol + ", which this kernel's RDMA modules do not export", "install the OFED that it was built for, or use DMA-BUF"
	}
	if faults := kmod.CheckInstalled(m.file, others); len(faults) > 0 {
		return faults[0].Problem, rebuild
	}
	if driver := e.module(driverModule); driver.file != nil {
		values := cond.Vars{"version": m.file.Field("version"), "flavor": flavorOf(driver)}
		for _, info := range m.want.Info.Expand(values, new(diag.List)) {
			if field, text, _ := strings.Cut(info, "="); !strings.Contains(m.file.Field(field), text) {
				return "it was not built for the " + flavorOf(driver) + " driver: its " + field + " lacks " + text, rebuild
			}
		}
	}
	return "", ""
}
