package doctor

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/host/node"
)

const activeState = "ACTIVE"

// checkPorts reports whether there is an RDMA adapter.
func (c *checker) checkPorts() bool {
	const check = "rdma"
	if len(c.Adapters) == 0 {
		if len(c.NICs) > 0 {
			c.add(check, Warning, "the card at %s has no RDMA device", c.NICs[0].Address).
				fix("load its RDMA driver: modprobe mlx5_ib, or mlx4_ib for ConnectX-3")
		} else {
			c.add(check, Skipped, "there is no RDMA adapter, so ports and the memlock limit are not checked")
		}
		return false
	}
	if len(c.Glob("/dev/infiniband/uverbs*")) == 0 {
		c.add(check, Failed, "there is no /dev/infiniband/uverbs*, so no program can use the adapters").
			fix("run modprobe ib_uverbs; in a container, pass /dev/infiniband in")
	}
	// Many nodes leave a port without a cable on purpose.
	status := Failed
	for _, adapter := range c.Adapters {
		for _, port := range adapter.Ports {
			if port.State == activeState {
				status = Warning
				c.add(check, OK, "%s port %s is active: %s, %s, %s", adapter.Name, port.Number, port.Layer, port.Rate,
					cmp.Or(c.OFED, "inbox drivers"))
			}
		}
	}
	for _, adapter := range c.Adapters {
		for _, port := range adapter.Ports {
			if port.State != activeState {
				c.add(check, status, "%s port %s is %s (%s)", adapter.Name, port.Number, port.State, port.Physical).
					fix("%s", portFix(port))
			}
		}
	}
	return true
}

// checkCards looks for a card that is no RDMA device, where another is.
func (c *checker) checkCards() {
	// Bonded ports share the RDMA device of their card's first function.
	card := func(device node.Device) string { return strings.TrimSuffix(device.Address, path.Ext(device.Address)) }
	seen := map[string]bool{}
	for _, adapter := range c.Adapters {
		if adapter.Address != "" {
			seen[card(adapter.Device)] = true
		}
	}
	if len(seen) == 0 {
		return
	}
	for _, nic := range c.NICs {
		// A virtual function may belong to a container, and a card with any other driver to a guest.
		known := slices.IndexFunc(c.Known.RDMAModules, func(m node.RDMAModule) bool { return m.Driver == nic.Driver })
		if seen[card(nic)] || c.Has(nic.Path("physfn")) || known < 0 && nic.Driver != "" {
			continue
		}
		seen[card(nic)] = true
		finding := c.add("rdma", Warning, "the card at %s has no RDMA device, so jobs run without it", nic.Address)
		switch {
		case known < 0:
			finding.fix("no driver has taken it: look for its address in dmesg")
		case !c.Loaded(c.Known.RDMAModules[known].Module):
			finding.fix("load its RDMA driver: modprobe %s", c.Known.RDMAModules[known].Module)
		default:
			finding.fix("look for its address in dmesg, and see whether RoCE is off: devlink dev param show pci/%s name enable_roce", nic.Address)
		}
	}
}

func portFix(port node.Port) string {
	switch {
	case port.Layer == "Ethernet":
		return "bring its network interface up, and check the cable"
	case port.Physical == "LinkUp":
		return "start a subnet manager, such as opensm, on the fabric"
	case port.Physical == "Disabled":
		return "enable the port, here or on the switch"
	}
	return "check the cable and the switch's port"
}

var memlockLine = regexp.MustCompile(`(?m)^Max locked memory +(\S+)`)

func (c *checker) checkMemlock() {
	const check = "memlock"
	match := memlockLine.FindStringSubmatch(c.Text("/proc/self/limits"))
	if match == nil {
		c.add(check, Skipped, "/proc/self/limits does not give it")
	} else if limit, err := strconv.ParseInt(match[1], 10, 64); err != nil {
		c.add(check, OK, "%s for this process", match[1])
	} else {
		c.add(check, Warning, "this process may lock only %s, and RDMA locks every buffer", disk.FormatSize(limit)).
			fix("put '* - memlock unlimited' in /etc/security/limits.d, and LimitMEMLOCK=infinity in the unit of the batch system")
	}
}
