package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

// A checker runs the checks of one node, and gathers their findings.
type checker struct {
	*node.Node
	findings
	modules []*module
}

// Node says why GPUDirect does or does not work on the machine. The catalogue names the modules.
func Node(ctx context.Context, n *node.Node, catalog *spec.Catalog) []Finding {
	c := &checker{Node: n}
	c.add("system", OK, "%s, kernel %s, %s", n.OS.Name, cmp.Or(n.Kernel, "unknown"), n.Arch)
	hasGPU := c.checkGPUs()
	if hasGPU {
		c.findModules(catalog)
		c.checkDriver()
		c.checkModules()
		c.checkDevices()
		c.checkSecureBoot()
		c.checkBAR1()
	}
	hasRDMA := c.checkPorts()
	if hasRDMA {
		c.checkMemlock()
	}
	if hasGPU {
		c.checkRDMAPath()
		c.checkPeerToPeer()
	}
	c.checkMPI(ctx)
	return c.findings
}

func (c *checker) checkGPUs() bool {
	if len(c.GPUs) == 0 && c.Driver != "" {
		c.add("gpu", Failed, "the driver is loaded, and no GPU is in sight").
			fix("look for %s lines in dmesg; in a container, pass the GPUs in", c.Known.Driver.LogPrefix)
		return true
	}
	if len(c.GPUs) == 0 {
		c.add("gpu", Skipped, "there is no NVIDIA GPU, so the driver, its modules and the PCI bus are not checked")
		return false
	}
	var kinds []string
	counts := map[string]int{}
	for _, gpu := range c.GPUs {
		kind := gpu.Model
		if gpu.Arch != "" {
			kind += " (sm_" + gpu.Arch + ")"
		}
		if counts[kind]++; counts[kind] == 1 {
			kinds = append(kinds, kind)
		}
	}
	for _, kind := range kinds {
		c.add("gpu", OK, "%d x %s", counts[kind], kind)
	}
	return true
}

func (c *checker) checkDriver() {
	known := c.Known.Driver
	for _, gpu := range c.GPUs {
		switch {
		case gpu.Address == "" || gpu.Driver == known.Module || gpu.Driver == "" && c.Driver == "":
		case gpu.Driver == "":
			c.add("driver", Failed, "the driver did not take the GPU at %s", gpu.Address).
				fix("look for %s lines in dmesg; this release or flavour may not serve that GPU", known.LogPrefix)
		default:
			c.add("driver", Failed, "%s has the GPU at %s", gpu.Driver, gpu.Address).
				fix("blacklist %s in /etc/modprobe.d, rebuild the initramfs and reboot", gpu.Driver)
		}
	}
	installed := c.module(known.Module)
	switch {
	case c.Driver == "" && installed.file == nil:
		detail, fix := c.whyAbsent(installed)
		c.add("driver", Failed, "it is not loaded: %s", detail).fix("%s", fix)
	case c.Driver == "":
		c.add("driver", Failed, "%s is installed and not loaded", installed.path).
			fix("mend what else is listed here, then run modprobe %s and read dmesg", known.Module)
	case c.DriverLibrary != "" && c.DriverLibrary != c.Driver:
		c.add("driver", Failed, "the loaded module is %s, and libcuda is %s", c.Driver, c.DriverLibrary).
			fix("reboot if the driver was upgraded; else install the user space of %s", c.Driver)
	default:
		c.add("driver", OK, "%s, %s", c.Driver, c.Flavor)
	}
	if installed.file == nil {
		return
	}
	release := installed.file.Field("version")
	if c.Driver != "" && release != c.Driver {
		c.add("driver", Warning, "%s is loaded, and the next boot loads %s", c.Driver, release).
			fix("reboot, or install the modules of %s again", c.Driver)
	}
	if c.flavorOf(installed) == spec.DefaultFlavor && !c.hasFirmware(release) {
		firmware := path.Join(known.FirmwareDirs[0], release)
		c.add("driver", Failed, "the open modules start a GPU only with their own release's firmware, and %s has none", firmware).
			fix("install the GSP firmware of exactly %s", release)
	}
}

func (c *checker) hasFirmware(release string) bool {
	known := c.Known.Driver
	return slices.ContainsFunc(known.FirmwareDirs, func(dir string) bool {
		return len(c.Glob(path.Join(dir, release, known.FirmwareFiles))) > 0
	})
}

// checkRDMAPath says how an adapter reaches GPU memory: through a peer-memory module, or DMA-BUF.
func (c *checker) checkRDMAPath() {
	const check = "gpudirect rdma"
	var loaded, installed []string
	for _, m := range c.modules {
		if m.peerMemory && c.Loaded(m.name) {
			loaded = append(loaded, m.name)
		} else if m.peerMemory && m.file != nil && !m.faulty {
			installed = append(installed, m.name)
		}
	}
	noDMABuf := c.whyNoDMABuf()
	switch {
	case c.Driver == "":
		c.add(check, Skipped, "the driver is not loaded")
	case len(c.Adapters) == 0:
		c.add(check, Skipped, "there is no RDMA adapter; with one, %s",
			cmp.Or(noDMABuf, "the kernel, the driver and the GPU would allow DMA-BUF"))
	case len(loaded) > 1:
		c.add(check, Warning, "both %s are loaded", strings.Join(loaded, " and ")).
			fix("keep only the one that came with the driver")
	case len(loaded) == 1:
		c.add(check, OK, "through peer memory (%s)", loaded[0])
	case noDMABuf == "":
		c.add(check, OK, "through DMA-BUF, for programs that ask for it; no peer-memory module is loaded")
	case len(installed) > 0:
		c.add(check, Failed, "%s is not loaded, and %s", installed[0], noDMABuf).
			fix("run modprobe %s, and list it in /etc/modules-load.d", installed[0])
	default:
		c.add(check, Failed, "no peer-memory module is loaded, and %s", noDMABuf).
			fix("install MLNX_OFED or DOCA and a peer-memory module built for it, or give DMA-BUF what it needs")
	}
}

// whyNoDMABuf says what keeps the node from using DMA-BUF, or "" if nothing does.
func (c *checker) whyNoDMABuf() string {
	needs, archs := c.Known.DMABuf, c.GPUArchs()
	old := slices.IndexFunc(archs, func(arch string) bool { return vers.Compare(arch, needs.MinGPUArch) < 0 })
	switch {
	case old >= 0:
		return fmt.Sprintf("DMA-BUF needs %s or later, not sm_%s", needs.MinGPUName, archs[old])
	case c.Flavor != spec.DefaultFlavor:
		return "DMA-BUF needs the open modules"
	case vers.CompareTo(c.Kernel, needs.MinKernel) < 0:
		return "DMA-BUF needs Linux " + needs.MinKernel + " or later"
	}
	return ""
}
