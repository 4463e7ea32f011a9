package upgradetest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// Debian has the relations of Debian 12's kernel and driver. Each suite offers one version of a package.
var Debian = &Distro{
	Name: "debian12", Manager: "apt", Series: "k6.1-amd64", archive: debian{},
	Kernels: []string{"6.1.0-50-amd64", "6.1.0-51-amd64", "6.1.0-52-amd64", "6.1.0-53-amd64"},
}

type debian struct{}

type deb struct {
	name, version, control string
	files                  map[string]string
}

func (d debian) stock(n *Node) {
	n.WriteFile("/etc/apt/sources.list.d/debian.list", "deb [trusted=yes] file:/srv/bookworm ./\ndeb [trusted=yes] file:/srv/bookworm-security ./\n")
	d.publish(n, "bookworm", append(d.kernelPackages(n.Kernels[0]), append(d.driverPackages(OldDriver), deb{name: "other", version: "1-1"})...)...)
	d.publish(n, "bookworm-security")
	n.Run("apt-get update && apt-get -y install linux-image-amd64 other")
}

func (d debian) kernel(n *Node, release string) {
	d.publish(n, "bookworm-security", d.kernelPackages(release)...)
}

func (d debian) driver(n *Node, release string) {
	d.publish(n, "bookworm-security", d.driverPackages(release)...)
}

func (d debian) other(n *Node) { d.publish(n, "bookworm-security", deb{name: "other", version: "2-1"}) }

func (debian) kernelPackages(release string) []deb {
	image, version := "linux-image-"+release, "6.1.1"+strings.Split(release, "-")[1]+"-1"
	files := kernelFiles(release)
	installed, removed := kernelScripts(release)
	files["DEBIAN/postinst"], files["DEBIAN/postrm"] = "#!/bin/sh\n"+installed, "#!/bin/sh\n"+removed
	return []deb{
		{image, version, "Source: linux-signed-amd64\nSection: kernel\nDepends: kmod\n", files},
		{"linux-image-amd64", version, fmt.Sprintf("Source: linux-signed-amd64\nSection: kernel\nProvides: linux-image-generic\nDepends: %s (= %s)\n", image, version), nil},
		// From 6.12, Debian's headers depend on their kernel, and a meta package may have the series in its name.
		{"linux-headers-" + release, version, "Depends: " + image + "\n", nil},
		{"linux-headers-amd64", version, fmt.Sprintf("Depends: linux-headers-%s (= %s)\n", release, version), nil},
		{"linux-image-6.1-amd64", version, fmt.Sprintf("Depends: %s (= %s)\n", image, version), nil},
	}
}

func (debian) driverPackages(release string) []deb {
	const lib = "/usr/lib/x86_64-linux-gnu"
	const modules = "Recommends: nvidia-kernel-dkms (= VERSION) | nvidia-kernel-RELEASE | nvidia-open-kernel-RELEASE"
	packages := []deb{
		{name: "nvidia-alternative", control: "Provides: nvidia-alternative-RELEASE, nvidia-alternative-any"},
		{name: "libcuda1", files: libraryFiles(lib, "libcuda", release),
			control: "Provides: libcuda.so.1 (= RELEASE), libcuda1-any\nDepends: nvidia-alternative (= VERSION), libnvidia-ptxjitcompiler1 (= VERSION)\n" +
				modules + ", nvidia-smi, libnvidia-cfg1 (= VERSION), nvidia-persistenced"},
		{name: "libnvidia-ptxjitcompiler1", files: libraryFiles(lib, "libnvidia-ptxjitcompiler", release), control: "Section: non-free/libs"},
		{name: "libnvidia-cfg1", files: libraryFiles(lib, "libnvidia-cfg", release), control: "Depends: nvidia-alternative (= VERSION)"},
		{name: "libnvidia-ml1", files: libraryFiles(lib, "libnvidia-ml", release),
			control: "Provides: libnvidia-ml.so.1 (= RELEASE)\nDepends: nvidia-alternative (= VERSION)"},
		{name: "nvidia-smi", files: programFile("/usr/bin/nvidia-smi", release),
			control: "Depends: nvidia-alternative (= VERSION), libnvidia-ml1 (= VERSION)\n" + modules},
		{name: "firmware-nvidia-gsp", files: firmwareFile("/lib/firmware/nvidia/"+release, release),
			control: "Provides: firmware-nvidia-gsp (= RELEASE), firmware-nvidia-gsp-RELEASE\nConflicts: firmware-nvidia-gsp-RELEASE"},
		{name: "nvidia-kernel-dkms", control: "Provides: nvidia-kernel-RELEASE\nDepends: firmware-nvidia-gsp (= RELEASE) | firmware-nvidia-gsp-RELEASE"},
	}
	fill := strings.NewReplacer("RELEASE", release, "VERSION", release+"-1")
	for i, pkg := range packages {
		packages[i].version, packages[i].control = release+"-1", "Source: nvidia-graphics-drivers\n"+fill.Replace(pkg.control)+"\n"
	}
	packages = append(packages, deb{"cuda-user", "1." + release + "-1", "Depends: libcuda1 (>= " + release + ")\n", nil})
	if release != OldDriver {
		return packages
	}
	// These have sources and versions of their own.
	return append(packages,
		deb{"nvidia-modprobe", "535.161.07-1", "", programFile("/usr/bin/nvidia-modprobe", "535.161.07")},
		deb{"nvidia-persistenced", "535.171.04-1", "Depends: libnvidia-cfg1\n", programFile("/usr/bin/nvidia-persistenced", "535.171.04")})
}

func (debian) publish(n *Node, suite string, packages ...deb) {
	dir := n.Path("/srv/" + suite)
	testenv.Must(n.t, os.MkdirAll(dir, 0o755))
	for _, pkg := range packages {
		tree := n.t.TempDir()
		writeTree(n.t, tree, pkg.files)
		testenv.WriteFile(n.t, tree+"/DEBIAN/control", fmt.Sprintf(
			"Package: %s\nVersion: %s\nArchitecture: amd64\nMaintainer: Test <test@example.org>\n%sDescription: a stand-in\n", pkg.name, pkg.version, pkg.control))
		if strings.HasPrefix(pkg.name, "lib") {
			testenv.WriteFile(n.t, tree+"/DEBIAN/triggers", "activate-noawait ldconfig\n")
		}
		testenv.Run(n.t, "dpkg-deb", "-Znone", "--build", tree, filepath.Join(dir, pkg.name+".deb"))
	}
	// Unattended upgrades choose by these.
	label := map[string]string{"bookworm": "Debian", "bookworm-security": "Debian-Security"}[suite]
	testenv.Run(n.t, "sh", "-ec", `cd "$1"; rm -f Release; apt-ftparchive packages . >Packages
		release=$(apt-ftparchive -o APT::FTPArchive::Release::Origin=Debian -o APT::FTPArchive::Release::Label="$2" -o APT::FTPArchive::Release::Codename="$3" release .)
		echo "$release" >Release`, "sh", dir, label, suite)
}
