package node

import (
	"cmp"
	"context"
	"gdrstack/pipeline/internal/spec"
	"path"
	"regexp"
	"strings"
)

// A Node is a system and what was found on it. An empty value means that there is none.
type Node struct {
	System
	Known Knowledge

	OS     OS
	Kernel string
	// Driver is the version of the loaded NVIDIA module, and Flavor open or proprietary.
	Driver, Flavor string
	// DriverLibrary is the version of libcuda.
	DriverLibrary string
	// Runfile is set when NVIDIA's installer put the driver there.
	Runfile bool
	// CUDA is the toolkit's major.minor.
	CUDA string
	// OFED is as ofed_info names it, and DOCA the release that brought it.
	OFED, DOCA string

	GPUs []GPU
	// Adapters are the RDMA devices, and NICs the cards that could be one.
	Adapters []Adapter
	NICs     []Device
}

// OS is what os-release says.
type OS struct{ ID, Version, Name string }

// Detect reads a system.
func Detect(ctx context.Context, s System) (*Node, error) {
	n := &Node{System: s, OS: s.readOS(), Kernel: s.Text("/proc/sys/kernel/osrelease")}
	if err := spec.ReadNodeFile("hardware.yaml", &n.Known); err != nil {
		return nil, err
	}
	n.readDriver()
	n.readCUDA()
	n.readOFED()
	n.readPCI()
	n.askDriverForGPUs(ctx)
	n.readAdapters()
	return n, nil
}

func (s System) readOS() OS {
	values := map[string]string{}
	for line := range strings.Lines(cmp.Or(s.Text("/etc/os-release"), s.Text("/usr/lib/os-release"))) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			values[key] = strings.Trim(value, `"'`)
		}
	}
	return OS{values["ID"], values["VERSION_ID"], cmp.Or(values["PRETTY_NAME"], values["ID"], "an unknown system")}
}

// firstGroup returns the first group of a pattern's first match, or "".
func firstGroup(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

var (
	driverVersion = regexp.MustCompile(`Kernel Module(?: for \S+)? +(\d+(?:\.\d+)+)`)
	libraryFile   = regexp.MustCompile(`/libcuda\.so\.(\d{3,}(?:\.\d+)+)$`)
	toolkitJSON   = regexp.MustCompile(`"cuda"\s*:\s*\{[^}]*"version"\s*:\s*"(\d+\.\d+)`)
	toolkitText   = regexp.MustCompile(`CUDA Version (\d+\.\d+)`)
	toolkitDir    = regexp.MustCompile(`/cuda-(\d+\.\d+)$`)
	ofedRelease   = regexp.MustCompile(`((?:MLNX_OFED_LINUX|OFED-internal)-\d+\.\d+-\d+(?:\.\d+)+)`)
	docaDir       = regexp.MustCompile(`/doca-host-(\d+\.\d+\.\d+)`)
)

// libraryDirs are where distros, NVIDIA's installer and container runtimes put the driver's libraries.
var libraryDirs = []string{"/usr/lib/*-linux-gnu", "/usr/lib64", "/usr/lib/*-linux-gnu/nvidia/*",
	"/usr/local/nvidia/lib64", "/usr/local/nvidia/lib"}

func (n *Node) readDriver() {
	banner := n.Text("/proc/driver/nvidia/version")
	if n.Driver = firstGroup(driverVersion, banner); n.Driver != "" {
		n.Flavor = "proprietary"
		if strings.Contains(banner, "Open Kernel Module") {
			n.Flavor = "open"
		}
	}
	n.Runfile = n.Has("/usr/bin/nvidia-uninstall")
	for _, dir := range libraryDirs {
		for _, library := range n.Glob(dir + "/libcuda.so.1") {
			n.DriverLibrary = cmp.Or(n.DriverLibrary, firstGroup(libraryFile, n.Follow(library)))
		}
	}
}

func (n *Node) readCUDA() {
	homes := []string{n.Getenv("CUDA_HOME")}
	if compiler, err := n.LookPath("nvcc"); err == nil {
		homes = append(homes, path.Dir(path.Dir(n.Follow(compiler))))
	}
	for _, home := range append(homes, "/usr/local/cuda") {
		if home != "" {
			n.CUDA = cmp.Or(n.CUDA, firstGroup(toolkitJSON, n.Text(home+"/version.json")),
				firstGroup(toolkitText, n.Text(home+"/version.txt")), firstGroup(toolkitDir, n.Follow(home)))
		}
	}
}

// readOFED need not run ofed_info, which is a script with the release written in it.
func (n *Node) readOFED() {
	if n.OFED = firstGroup(ofedRelease, n.Text("/usr/bin/ofed_info")); n.OFED == "" {
		return
	}
	for _, dir := range n.Glob("/usr/share/doca-host-*") {
		n.DOCA = cmp.Or(firstGroup(docaDir, dir), n.DOCA)
	}
}
