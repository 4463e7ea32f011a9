// Package nodetest makes up machines for tests: the files that Linux and the NVIDIA driver show.
package nodetest

import (
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// Places on the machine that GPUNode makes.
const (
	Kernel  = "5.14.0-503.40.1.el9_5.x86_64"
	Modules = "/lib/modules/" + Kernel
	Switch  = "/sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:00.0"
	GPU     = Switch + "/0000:03:00.0"
	NIC     = "/sys/devices/pci0000:00/0000:00:01.0/0000:01:00.0/0000:02:01.0/0000:04:00.0"
	Port    = "/sys/class/infiniband/mlx5_0/ports/1"
)

// A Machine is a tree of files, and what its programs print.
type Machine struct {
	Files fstest.MapFS
	Env   map[string]string
	// Programs holds the output of each, by its name. Running any other fails.
	Programs map[string]string
}

// Plain returns a Rocky 9 machine with no GPU.
func Plain() *Machine {
	m := &Machine{Files: fstest.MapFS{}, Env: map[string]string{}, Programs: map[string]string{}}
	m.Runs("rocky", "9.5")
	m.Put("/proc/sys/kernel/osrelease", Kernel+"\n")
	m.Put("/proc/self/limits", "Limit                     Soft Limit           Hard Limit           Units\nMax locked memory         unlimited            unlimited            bytes\n")
	m.Put(Modules+"/modules.dep", "")
	return m
}

// GPUNode returns Plain with an A100 and a ConnectX behind one switch, and the open driver loaded.
func GPUNode() *Machine {
	m := Plain()
	m.Driver("570.211.01", "open")
	for dir, id := range map[string][4]string{GPU: {"0x10de", "0x20b0", "0x030200", "nvidia"}, NIC: {"0x15b3", "0x101b", "0x020700", "mlx5_core"}} {
		m.PCI(dir, id[0], id[1], id[2], id[3])
	}
	m.BAR1(64 << 30)
	m.Put("/proc/driver/nvidia/gpus/0000:03:00.0/information", "Model: \t\t NVIDIA A100-SXM4-40GB\nIRQ:   \t\t 57\n")
	m.Put("/dev/infiniband/uverbs0", "")
	m.Link("/sys/class/infiniband/mlx5_0/device", "../../../"+path.Base(NIC))
	for file, text := range map[string]string{"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand", "rate": "200 Gb/sec (4X HDR)"} {
		m.Put(Port+"/"+file, text+"\n")
	}
	return m
}

// PCI adds a device, and the bridges above it. The driver may be "".
func (m *Machine) PCI(dir, vendor, device, class, driver string) {
	m.Put(dir+"/vendor", vendor+"\n")
	m.Put(dir+"/device", device+"\n")
	m.Put(dir+"/class", class+"\n")
	if driver != "" {
		m.Link(dir+"/driver", "/sys/bus/pci/drivers/"+driver)
	}
	for ; strings.Count(dir, "/") > 3; dir = path.Dir(dir) {
		m.Link("/sys/bus/pci/devices/"+path.Base(dir), "../../.."+strings.TrimPrefix(dir, "/sys"))
		m.ACS(dir, 0)
	}
}

// Runs sets the distro.
func (m *Machine) Runs(id, version string) {
	m.Put("/etc/os-release", fmt.Sprintf("ID=%q\nVERSION_ID=%q\nPRETTY_NAME=\"%s %s\"\n", id, version, id, version))
}

// Driver loads a driver, and installs its library.
func (m *Machine) Driver(version, flavor string) {
	banner := "NVRM version: NVIDIA UNIX x86_64 Kernel Module  " + version + "  Tue Jan  2 08:00:00 UTC 2024\n"
	if flavor == "open" {
		banner = "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  " + version + "  Release Build\n"
	}
	m.Put("/proc/driver/nvidia/version", banner+"GCC version:  gcc version 11.5.0\n")
	m.Load("nvidia")
	m.Link("/usr/lib64/libcuda.so.1", "libcuda.so."+version)
	m.Put("/usr/lib64/libcuda.so."+version, "")
}

// BAR1 sets the size of the GPU's.
func (m *Machine) BAR1(size uint64) {
	const base, line = 0x380000000000, "0x%016x 0x%016x 0x0000000000040200\n"
	m.Put(GPU+"/resource", fmt.Sprintf(line+line+line, 0xf0000000, 0xf0ffffff, uint64(base), base+size-1, 0, 0))
}

// ACS gives a bridge that capability, after another one.
func (m *Machine) ACS(bridge string, control uint16) {
	config := make([]byte, 4096)
	binary.LittleEndian.PutUint32(config[0x100:], 0x0001|1<<16|0x148<<20)
	binary.LittleEndian.PutUint32(config[0x148:], 0x000d|1<<16)
	binary.LittleEndian.PutUint16(config[0x14e:], control)
	m.Put(bridge+"/config", string(config))
}

// Load marks a module as loaded.
func (m *Machine) Load(module string) { m.Put("/sys/module/"+module+"/initstate", "live\n") }

// Put writes a file.
func (m *Machine) Put(name, text string) { m.Files[name[1:]] = &fstest.MapFile{Data: []byte(text)} }

// Link makes a symbolic link.
func (m *Machine) Link(name, target string) {
	m.Files[name[1:]] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

// Remove takes away files and directories.
func (m *Machine) Remove(names ...string) {
	for _, name := range names {
		maps.DeleteFunc(m.Files, func(file string, _ *fstest.MapFile) bool { return strings.HasPrefix("/"+file+"/", name+"/") })
	}
}

// Node reads the machine.
func (m *Machine) Node(t testing.TB) *node.Node {
	t.Helper()
	n, err := node.Detect(t.Context(), node.System{
		Files: m.Files, Arch: "amd64",
		Getenv:   func(name string) string { return m.Env[name] },
		LookPath: func(string) (string, error) { return "", exec.ErrNotFound },
		Run: func(_ context.Context, _ []string, program string, _ ...string) (string, string, error) {
			if output, ok := m.Programs[program]; ok {
				return output, "", nil
			}
			return "", "", exec.ErrNotFound
		},
	})
	testenv.Must(t, err)
	return n
}
