package doctor

import (
	"encoding/binary"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/host/node"
)

func (c *checker) checkBAR1() {
	const check, small = "bar1", 256 << 20
	var least node.GPU
	for _, gpu := range c.GPUs {
		if gpu.BAR1 > 0 && (least.BAR1 == 0 || gpu.BAR1 < least.BAR1) {
			least = gpu
		}
	}
	switch size := disk.FormatSize(int64(least.BAR1)); {
	case least.BAR1 == 0:
		c.add(check, Skipped, "sysfs does not give its size")
	case least.BAR1 <= small:
		c.add(check, Warning, "the GPU at %s has %s, which bounds all the GPU memory that adapters and gdrcopy can map",
			least.Address, size).
			fix("turn on Above 4G Decoding and Resizable BAR in the firmware, if this GPU has a larger BAR")
	default:
		c.add(check, OK, "%s or more on every GPU", size)
	}
}

// checkPeerToPeer looks for what sends traffic between devices through the CPU.
func (c *checker) checkPeerToPeer() {
	var devices []node.Device
	for _, gpu := range c.GPUs {
		if gpu.Address != "" {
			devices = append(devices, gpu.Device)
		}
	}
	var why string
	if len(devices) == 0 {
		why = "the PCI bus is hidden"
	} else if devices = append(devices, c.NICs...); len(devices) == 1 && len(c.Adapters) == 0 {
		why = "one GPU and no adapter have no peer-to-peer traffic"
	}
	if why != "" {
		c.add("iommu", Skipped, "%s", why)
		c.add("acs", Skipped, "%s", why)
		return
	}
	c.checkIOMMU(devices)
	c.checkACS(devices)
}

func (c *checker) checkIOMMU(devices []node.Device) {
	const check = "iommu"
	grouped := false
	passThrough := slices.ContainsFunc(strings.Fields(c.Text("/proc/cmdline")), func(word string) bool {
		return word == "iommu=pt" || word == "iommu.passthrough=1"
	})
	for _, device := range devices {
		if !c.Has(device.Path("iommu_group")) {
			continue
		}
		grouped = true
		// Old kernels do not give a group's type.
		if kind := c.Text(device.Path("iommu_group/type")); strings.HasPrefix(kind, "DMA") || kind == "" && !passThrough {
			fix := "boot with iommu=pt, or turn the IOMMU off in the firmware"
			if c.Arch != "amd64" {
				fix = "see whether the platform's guide asks for iommu.passthrough=1"
			}
			c.add(check, Warning, "it translates addresses for %s, which can slow or break peer-to-peer transfers", device.Address).
				fix("%s", fix)
			return
		}
	}
	if grouped {
		c.add(check, OK, "on, and passing addresses through")
	} else {
		c.add(check, OK, "off")
	}
}

func (c *checker) checkACS(devices []node.Device) {
	const check = "acs"
	var redirecting []string
	switched, unread := false, false
	for _, device := range devices {
		// Traffic that reaches a root port is at the CPU anyway, so only switches matter.
		bridges := c.Bridges(device)
		for _, bridge := range bridges[min(len(bridges), 1):] {
			config, _ := c.Read(bridge.Path("config"))
			switched, unread = true, unread || len(config) <= extendedStart
			if redirects(config) && !slices.Contains(redirecting, bridge.Address) {
				redirecting = append(redirecting, bridge.Address)
			}
		}
	}
	switch {
	case len(redirecting) > 0:
		c.add(check, Warning, "these switch ports send peer-to-peer traffic through the CPU: %s", strings.Join(redirecting, ", ")).
			fix("unless virtual machines need it, turn ACS off in the firmware, or at each boot with setpci -s %s ECAP_ACS+6.w=0 for each", redirecting[0])
	case unread:
		c.add(check, Skipped, "only root can read the switches' settings").fix("run doctor with sudo")
	case switched:
		c.add(check, OK, "no switch redirects peer-to-peer traffic")
	default:
		c.add(check, OK, "no GPU or adapter is behind a PCIe switch")
	}
}

// extendedStart is where the extended capabilities begin in a device's configuration.
const extendedStart = 0x100

// redirects reports whether a bridge's ACS sends peer-to-peer requests or completions upstream.
func redirects(config []byte) bool {
	const (
		acsID        = 0x000d
		control      = 6
		redirectBits = 0x000c
	)
	at := extendedStart
	// The count stops the walk in a capability list that loops.
	for count := 0; at >= extendedStart && at+control+2 <= len(config) && count < len(config); count++ {
		header := binary.LittleEndian.Uint32(config[at:])
		if header&0xffff == acsID {
			return binary.LittleEndian.Uint16(config[at+control:])&redirectBits != 0
		}
		at = int(header>>20) &^ 3
	}
	return false
}
