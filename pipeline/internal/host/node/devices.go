package node

import (
	"cmp"
	"context"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	pciDevices = "/sys/bus/pci/devices"

	nvidiaVendor   = "0x10de"
	mellanoxVendor = "0x15b3"
	displayClass   = "0x03"
	networkClass   = "0x02"
)

// A Device is on the PCI bus.
type Device struct {
	Address string
	// Driver is the kernel's driver that has it, if any.
	Driver string
}

// A GPU has no address when a sandbox hides the PCI bus.
type GPU struct {
	Device
	// ID is its PCI device id, of four hex digits.
	ID    string
	Model string
	// Arch is as in gpu_arch, or "" if unknown.
	Arch string
	// BAR1 is the size in bytes of its window onto GPU memory, or 0 if unknown.
	BAR1 uint64
}

// An Adapter is an RDMA device. One that is made in software has no address.
type Adapter struct {
	Device
	Name  string
	Ports []Port
}

// A Port has its states as the kernel names them: ACTIVE, LinkUp, InfiniBand.
type Port struct{ Number, State, Physical, Layer, Rate string }

// Path returns the path of one of the device's files in sysfs.
func (d Device) Path(file string) string { return path.Join(pciDevices, d.Address, file) }

var (
	pciAddress = regexp.MustCompile(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)
	modelLine  = regexp.MustCompile(`(?m)^Model:\s*(.*\S)`)
	smiLine    = regexp.MustCompile(`(?m)^(.+), (\d+)\.(\d)$`)
)

// Bridges returns those between the CPU and a device, the root port first.
func (s System) Bridges(d Device) (bridges []Device) {
	for name := range strings.SplitSeq(path.Dir(s.Follow(d.Path(""))), "/") {
		if pciAddress.MatchString(name) {
			bridges = append(bridges, Device{Address: name})
		}
	}
	return bridges
}

func (s System) device(address string) Device {
	device := Device{Address: address}
	if link := device.Path("driver"); s.Follow(link) != link {
		device.Driver = path.Base(s.Follow(link))
	}
	return device
}

func (n *Node) readPCI() {
	for _, dir := range n.Glob(pciDevices + "/*") {
		device := n.device(path.Base(dir))
		switch vendor, class := n.Text(device.Path("vendor")), n.Text(device.Path("class")); {
		case vendor == nvidiaVendor && strings.HasPrefix(class, displayClass):
			n.GPUs = append(n.GPUs, n.readGPU(device))
		case vendor == mellanoxVendor && strings.HasPrefix(class, networkClass):
			n.NICs = append(n.NICs, device)
		}
	}
}

func (n *Node) readGPU(device Device) GPU {
	id := strings.TrimPrefix(n.Text(device.Path("device")), "0x")
	model := firstGroup(modelLine, n.Text("/proc/driver/nvidia/gpus/"+device.Address+"/information"))
	gpu := GPU{Device: device, ID: id, Model: cmp.Or(model, "NVIDIA device "+id)}
	for _, known := range n.Known.GPUs {
		if known.From <= id && id <= known.To {
			gpu.Arch = known.Arch
		}
	}
	// Each line is a BAR's first address, last address and flags. A 64-bit BAR
	// takes two lines, so NVIDIA's BAR1 is the second that is in use.
	var sizes []uint64
	for line := range strings.Lines(n.Text(device.Path("resource"))) {
		if fields := strings.Fields(line); len(fields) == 3 {
			first, _ := strconv.ParseUint(fields[0], 0, 64)
			if last, _ := strconv.ParseUint(fields[1], 0, 64); last > first {
				sizes = append(sizes, last-first+1)
			}
		}
	}
	if len(sizes) > 1 {
		gpu.BAR1 = sizes[1]
	}
	return gpu
}

// askDriverForGPUs fills in what sysfs did not say. It does nothing unless the driver is loaded, since
// nvidia-smi would load it.
func (n *Node) askDriverForGPUs(ctx context.Context) {
	if n.Driver == "" || len(n.GPUs) > 0 && !slices.ContainsFunc(n.GPUs, func(gpu GPU) bool { return gpu.Arch == "" }) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	output, _, _ := n.Run(ctx, nil, "nvidia-smi", "--query-gpu=name,compute_cap", "--format=csv,noheader")
	hidden := len(n.GPUs) == 0
	for _, match := range smiLine.FindAllStringSubmatch(output, -1) {
		if hidden {
			n.GPUs = append(n.GPUs, GPU{Model: match[1]})
		}
		for i := range n.GPUs {
			if n.GPUs[i].Model == match[1] {
				n.GPUs[i].Arch = match[2] + match[3]
			}
		}
	}
}

func (n *Node) readAdapters() {
	// A state reads "4: ACTIVE".
	state := func(file string) string {
		_, name, _ := strings.Cut(n.Text(file), ": ")
		return name
	}
	for _, dir := range n.Glob("/sys/class/infiniband/*") {
		adapter := Adapter{Name: path.Base(dir)}
		if address := path.Base(n.Follow(dir + "/device")); pciAddress.MatchString(address) {
			adapter.Device = n.device(address)
		}
		for _, port := range n.Glob(dir + "/ports/*") {
			adapter.Ports = append(adapter.Ports, Port{
				Number: path.Base(port), State: state(port + "/state"), Physical: state(port + "/phys_state"),
				Layer: n.Text(port + "/link_layer"), Rate: n.Text(port + "/rate"),
			})
		}
		n.Adapters = append(n.Adapters, adapter)
	}
}

// GPUArchs returns the known architectures of the GPUs, each once.
func (n *Node) GPUArchs() (archs []string) {
	for _, gpu := range n.GPUs {
		if gpu.Arch != "" && !slices.Contains(archs, gpu.Arch) {
			archs = append(archs, gpu.Arch)
		}
	}
	return archs
}
