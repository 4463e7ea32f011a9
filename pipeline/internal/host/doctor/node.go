package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// An exam is one look at a node.
type exam struct {
	*node.Node
	findings
	modules []*module
}

// Node says why GPUDirect does or does not work on the machine. The catalogue names the modules.
func Node(ctx context.Context, n *node.Node, catalog *spec.Catalog) []Finding {
	e := &exam{Node: n}
	e.add("system", OK, "%s, kernel %s, %s", n.OS.Name, cmp.Or(n.Kernel, "unknown"), n.Arch)
	hasGPU := e.checkGPUs()
	if hasGPU {
		e.findModules(catalog)
		e.checkDriver()
		e.checkModules()
		e.checkDevices()
		e.checkSecureBoot()
		e.checkBAR1()
	}
	hasRDMA := e.checkPorts()
	if hasRDMA {
		e.checkMemlock()
	}
	if hasGPU {
		e.checkRDMAPath()
		e.checkPeerToPeer()
	}
	e.checkMPI(ctx)
	return e.findings
}

func (e *exam) checkGPUs() bool {
	if len(e.GPUs) == 0 && e.Driver != "" {
		e.add("gpu", Failed, "the driver is loaded, and no GPU is in sight").fix("look for NVRM lines in dmesg; in a container, pass the GPUs in")
		return true
	}
	if len(e.GPUs) == 0 {
		e.add("gpu", Skipped, "there is no NVIDIA GPU, so the driver, its modules and the PCI bus are not checked")
		return false
	}
	var kinds []string
	counts := map[string]int{}
	for _, gpu := range e.GPUs {
		kind := gpu.Model
		if gpu.Arch != "" {
			kind += " (sm_" + gpu.Arch + ")"
		}
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		e.add("gpu", OK, "%d x %s", counts[kind], kind)
	}
	return true
}

// driverModule is the name that the kernel knows NVIDIA's driver by.
const driverModule = "nvidia"

func (e *exam) checkDriver() {
	for _, gpu := range e.GPUs {
		switch {
		case gpu.Address == "" || gpu.Driver == driverModule || gpu.Driver == "" && e.Driver == "":
		case gpu.Driver == "":
			e.add("driver", Failed, "the driver did not take the GPU at %s", gpu.Address).fix("look for NVRM lines in dmesg; this release or flavour may not serve that GPU")
		default:
			e.add("driver", Failed, "%s has the GPU at %s", gpu.Driver, gpu.Address).fix("blacklist %s in /etc/modprobe.d, rebuild the initramfs and reboot", gpu.Driver)
		}
	}
	installed := e.module(driverModule)
	switch {
	case e.Driver == "" && installed.file == nil:
		detail, fix := e.whyAbsent(installed)
		e.add("driver", Failed, "it is not loaded: %s", detail).fix("%s", fix)
	case e.Driver == "":
		e.add("driver", Failed, "%s is installed and not loaded", installed.path).fix("mend what else is listed here, then run modprobe %s and read dmesg", driverModule)
	case e.DriverLibrary != "" && e.DriverLibrary != e.Driver:
		e.add("driver", Failed, "the loaded module is %s, and libcuda is %s", e.Driver, e.DriverLibrary).fix("reboot if the driver was upgraded; else install the user space of %s", e.Driver)
	default:
		e.add("driver", OK, "%s, %s", e.Driver, e.Flavor)
	}
	if installed.file == nil {
		return
	}
	release := installed.file.Field("version")
	if e.Driver != "" && release != e.Driver {
		e.add("driver", Warning, "%s is loaded, and the next boot loads %s", e.Driver, release).fix("reboot, or install the modules of %s again", e.Driver)
	}
	if firmware := "/lib/firmware/nvidia/" + release; flavorOf(installed) == spec.DefaultFlavor && !e.hasFirmware(release) {
		e.add("driver", Failed, "the open modules start a GPU only with their own release's firmware, and %s has none", firmware).fix("install the GSP firmware of exactly %s", release)
	}
}

func (e *exam) hasFirmware(release string) bool {
	return len(e.Glob("/lib/firmware/nvidia/"+release+"/gsp*"))+len(e.Glob("/lib/firmware/updates/nvidia/"+release+"/gsp*")) > 0
}

// checkRDMAPath says how an adapter reaches GPU memory: through a peer-memory module, or DMA-BUF.
func (e *exam) checkRDMAPath() {
	const check = "gpudirect rdma"
	var loaded, installed []string
	for _, m := range e.modules {
		if m.isPeerMemory() && e.Loaded(m.name) {
			loaded = append(loaded, m.name)
		} else if m.isPeerMemory() && m.file != nil && !m.faulty {
			installed = append(installed, m.name)
		}
	}
	obstacle := e.dmaBufObstacle()
	switch {
	case e.Driver == "":
		e.add(check, Skipped, "the driver is not loaded")
	case len(e.Adapters) == 0:
		e.add(check, Skipped, "there is no RDMA adapter; with one, %s", cmp.Or(obstacle, "the kernel, the driver and the GPU would allow DMA-BUF"))
	case len(loaded) > 1:
		e.add(check, Warning, "both %s are loaded", strings.Join(loaded, " and ")).fix("keep only the one that came with the driver")
	case len(loaded) == 1:
		e.add(check, OK, "through peer memory (%s)", loaded[0])
	case obstacle == "":
		e.add(check, OK, "through DMA-BUF, for programs that ask for it; no peer-memory module is loaded")
	case len(installed) > 0:
		e.add(check, Failed, "%s is not loaded, and %s", installed[0], obstacle).fix("run modprobe %s, and list it in /etc/modules-load.d", installed[0])
	default:
		e.add(check, Failed, "no peer-memory module is loaded, and %s", obstacle).fix("install MLNX_OFED or DOCA and a peer-memory module built for it, or give DMA-BUF what it needs")
	}
}

func (e *exam) dmaBufObstacle() string {
	archs := e.GPUArchs()
	old := slices.IndexFunc(archs, func(arch string) bool { return vers.Compare(arch, "75") < 0 })
	switch {
	case old >= 0:
		return fmt.Sprintf("DMA-BUF needs Turing or later, not sm_%s", archs[old])
	case e.Flavor != spec.DefaultFlavor:
		return "DMA-BUF needs the open modules"
	case vers.CompareTo(e.Kernel, "5.12") < 0:
		return "DMA-BUF needs Linux 5.12 or later"
	}
	return ""
}
