package doctor

import (
	"cmp"
	"regexp"
	"strconv"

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
		c.add(check, Warning, "this process may lock only %s, and RDMA locks every buffer", formatSize(limit)).
			fix("put '* - memlock unlimited' in /etc/security/limits.d, and LimitMEMLOCK=infinity in the unit of the batch system")
	}
}
