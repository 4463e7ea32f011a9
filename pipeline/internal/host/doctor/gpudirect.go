package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/vers"
)

const rdmaPathCheck = "gpudirect rdma"

// checkRDMAPath says how each kind of adapter reaches GPU memory: through a peer-memory module, or DMA-BUF.
func (c *checker) checkRDMAPath() {
	for _, known := range c.Known.GPUsWithoutRDMA {
		if !slices.ContainsFunc(c.GPUs, func(gpu node.GPU) bool { return gpu.ID == known.ID || gpu.Model == known.Model }) {
			continue
		}
		status := Warning
		if len(c.Adapters) == 0 {
			status = Skipped
		}
		c.add(rdmaPathCheck, status, "the %s has none, with peer memory or with DMA-BUF", known.Model).
			fix("no module adds it; have programs register pinned host memory (cudaHostAlloc) with the adapter")
		return
	}
	others := len(c.Adapters)
	for _, own := range c.Known.OwnPeerMemory {
		if count := c.countAdapters(own.Driver); count > 0 && c.Driver != "" {
			others -= count
			c.checkOwnPeerMemory(own)
		}
	}
	if others > 0 || len(c.Adapters) == 0 {
		c.checkPeerMemory()
	}
}

func (c *checker) countAdapters(driver string) (count int) {
	for _, adapter := range c.Adapters {
		if adapter.Driver == driver {
			count++
		}
	}
	return count
}

func (c *checker) checkOwnPeerMemory(own node.OwnPeerMemory) {
	const check = rdmaPathCheck
	switch noDMABuf := c.whyNoDMABuf(); {
	case c.Loaded(own.Module):
		c.add(check, OK, "through %s's own peer memory (%s)", own.Name, own.Module)
	case noDMABuf == "":
		c.add(check, OK, "through DMA-BUF, for programs that ask for it; %s's own peer-memory module, %s, is not loaded", own.Name, own.Module)
	case c.moduleIndex(c.Kernel)[own.Module] != "":
		c.add(check, Failed, "%s's own peer-memory module, %s, is not loaded, and %s", own.Name, own.Module, noDMABuf).
			fix("run modprobe %s, and list it in /etc/modules-load.d", own.Module)
	default:
		c.add(check, Failed, "%s's own peer-memory module, %s, is not installed, and %s", own.Name, own.Module, noDMABuf).
			fix("install it with %s, or give DMA-BUF what it needs; the driver's peer-memory module does not serve %s", own.From, own.Name)
	}
}

func (c *checker) checkPeerMemory() {
	const check = rdmaPathCheck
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
