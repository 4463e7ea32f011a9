package upgradetest

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// EL has the relations of EL 9's kernel and of NVIDIA's rpms, and EL's dnf.conf. Its repository keeps every version.
var EL = &Distro{
	Name: "rocky9", Manager: "dnf", Series: "k5.14", archive: el{},
	Kernels: []string{"5.14.0-503.14.1.el9_5.x86_64", "5.14.0-503.15.1.el9_5.x86_64", "5.14.0-503.16.1.el9_5.x86_64", "5.14.0-503.19.1.el9_5.x86_64"},
}

// UEK is EL with Oracle's own kernel, whose packages provide none of the names of EL's.
var UEK = &Distro{
	Name: "oracle9", Manager: "dnf", Series: "k5.15", archive: el{line: "-uek"},
	Kernels: []string{"5.15.0-300.163.18.el9uek.x86_64", "5.15.0-301.163.5.2.el9uek.x86_64"},
}

// In an el, line follows "kernel" in the names of the kernel's packages.
type el struct{ line string }

// An rpm is one of the packages of a source.
type rpm struct {
	name, tags, scripts string
	files               map[string]string
}

func (e el) stock(n *Node) {
	n.WriteFile("/etc/dnf/dnf.conf", "[main]\ngpgcheck=1\ninstallonly_limit=3\nclean_requirements_on_remove=True\nbest=True\nskip_if_unavailable=False\n")
	n.WriteFile("/etc/yum.repos.d/baseos.repo", "[baseos]\nname=BaseOS\nbaseurl=file:///srv/baseos\ngpgcheck=0\n")
	// Debian's rpm would keep its database in the home directory.
	n.WriteFile("/etc/rpm/macros", "%_dbpath /var/lib/rpm\n")
	e.add(n, "1-1", rpm{name: "system", tags: "Provides: /bin/sh, kmod, system-release, system-release(releasever) = 9"})
	e.add(n, "1-1", rpm{name: "other"})
	e.addDriver(n, OldDriver)
	e.kernel(n, n.Kernels[0])
	n.Run("dnf -y --releasever=9 install system other kernel" + e.line)
}

func (e el) kernel(n *Node, release string) {
	installed, removed := kernelScripts(release)
	version := strings.TrimSuffix(release, ".x86_64")
	fill := strings.NewReplacer("UNAME", release, "installonlypkg(kernel", "installonlypkg(kernel", "kernel", "kernel"+e.line).Replace
	e.add(n, version,
		rpm{name: fill("kernel"), tags: fill("Provides: installonlypkg(kernel)\nRequires: kernel-core-uname-r = UNAME, kernel-modules-uname-r = UNAME")},
		rpm{name: fill("kernel-core"), files: kernelFiles(release), scripts: fill("%posttrans -n kernel-core\n") + installed + fill("%postun -n kernel-core\n") + removed,
			tags: fill("Provides: installonlypkg(kernel), kernel = " + version + ", kernel-uname-r = UNAME, kernel-core-uname-r = UNAME")},
		rpm{name: fill("kernel-modules"), tags: fill("Provides: installonlypkg(kernel-module), kernel-modules-uname-r = UNAME\nRequires: kernel-uname-r = UNAME")},
		rpm{name: fill("kernel-devel"), tags: fill("Provides: installonlypkg(kernel), kernel-devel-uname-r = UNAME")},
		rpm{name: fill("kernel-headers")})
	// As kmod-kvdo does, this follows the kernel from a source of its own.
	e.add(n, version, rpm{name: "kmod-other", tags: fill("Requires: kernel-core-uname-r >= UNAME")})
	e.index(n)
}

func (e el) driver(n *Node, release string) {
	e.addDriver(n, release)
	e.index(n)
}

func (e el) other(n *Node) {
	e.add(n, "2-1", rpm{name: "other"})
	e.index(n)
}

func (e el) addDriver(n *Node, release string) {
	// The root's ldconfig is Debian's, and would not look in EL's directory.
	n.WriteFile("/etc/ld.so.conf.d/lib64.conf", "/usr/lib64\n")
	libraries := libraryFiles("/usr/lib64", "libcuda", release)
	fill := strings.NewReplacer("VERSION", "3:"+release).Replace
	e.add(n, "1."+release+"-1", rpm{name: "cuda-user", tags: fill("Requires: nvidia-driver-cuda >= VERSION")})
	e.add(n, "3:"+release+"-1.el9",
		rpm{name: "nvidia-driver-cuda", files: programFile("/usr/bin/nvidia-smi", release),
			tags: fill("Requires: nvidia-driver-cuda-libs = VERSION, nvidia-kmod-common = VERSION, nvidia-persistenced = VERSION")},
		rpm{name: "nvidia-driver-cuda-libs", files: libraries, tags: fill("Provides: libcuda.so.1()(64bit)\nRequires: libnvidia-ml = VERSION"),
			scripts: "%posttrans -n nvidia-driver-cuda-libs\nldconfig\n"},
		rpm{name: "libnvidia-ml", tags: fill("Provides: nvidia-driver-NVML = VERSION"), files: libraryFiles("/usr/lib64", "libnvidia-ml", release)},
		rpm{name: "nvidia-kmod-common", files: firmwareFile("/lib/firmware/nvidia/"+release, release),
			tags: fill("Requires: nvidia-kmod = VERSION, nvidia-modprobe")},
		rpm{name: "kmod-nvidia-open-dkms", tags: fill("Provides: nvidia-kmod = VERSION\nRequires: nvidia-kmod-common = VERSION")},
		rpm{name: "kmod-nvidia-latest-dkms", tags: fill("Provides: nvidia-kmod = VERSION\nRequires: nvidia-kmod-common = VERSION")},
		rpm{name: "nvidia-modprobe", files: programFile("/usr/bin/nvidia-modprobe", release)},
		rpm{name: "nvidia-persistenced", files: programFile("/usr/bin/nvidia-persistenced", release)})
}

// add builds packages from one source, which has the name of the first.
func (el) add(n *Node, fullVersion string, packages ...rpm) {
	epoch, version, release := pkgfmt.SplitVersion(fullVersion)
	spec := fmt.Sprintf("Name: %s\nVersion: %s\nRelease: %s\nLicense: MIT\n", packages[0].name, version, release)
	if epoch != "" {
		spec += "Epoch: " + epoch + "\n"
	}
	files := map[string]string{}
	for i, pkg := range packages {
		if i > 0 {
			spec += "%package -n " + pkg.name + "\n"
		}
		spec += fmt.Sprintf("Summary: A stand-in\nAutoReqProv: no\n%s\n%%description -n %s\nA stand-in.\n%s%%files -n %[2]s\n%[4]s\n",
			pkg.tags, pkg.name, pkg.scripts, strings.Join(slices.Sorted(maps.Keys(pkg.files)), "\n"))
		maps.Copy(files, pkg.files)
	}
	built := testenv.Cached(n.t, fmt.Sprintf("rpms-%.8x", sha256.Sum256(fmt.Append(nil, spec, files))), func(out string) {
		dir := n.t.TempDir()
		writeTree(n.t, dir+"/root", files)
		testenv.WriteFile(n.t, dir+"/spec", spec)
		testenv.Run(n.t, "rpmbuild", "-bb", "--buildroot", dir+"/root", "-D", "_topdir "+dir, "-D", "_rpmdir "+out, "-D", "_build_id_links none", dir+"/spec")
	})
	testenv.Must(n.t, os.MkdirAll(n.Path("/srv/baseos"), 0o755))
	testenv.Run(n.t, "cp", "-r", built+"/x86_64", n.Path("/srv/baseos"))
}

// index lists the packages, each with a security advisory.
func (e el) index(n *Node) {
	dir := n.Path("/srv/baseos")
	files, err := filepath.Glob(dir + "/x86_64/*.rpm")
	testenv.Must(n.t, err)
	advisories := testenv.Run(n.t, "rpm", append([]string{"-qp", "--qf", `<update type="security" status="final"><id>%{NVR}</id><pkglist><collection>` +
		`<package name="%{NAME}" epoch="%{EPOCHNUM}" version="%{VERSION}" release="%{RELEASE}" arch="%{ARCH}"/></collection></pkglist></update>`}, files...)...)
	testenv.WriteFile(n.t, dir+"/updateinfo.xml", "<updates>"+advisories+"</updates>")
	testenv.Run(n.t, "createrepo_c", "--no-database", dir)
	testenv.Run(n.t, "modifyrepo_c", dir+"/updateinfo.xml", dir+"/repodata")
	e.streams(n, dir)
}

// streams puts the driver's packages in module streams, as on EL 8 and 9. The default one has only the newest branch.
func (el) streams(n *Node, dir string) {
	files, err := filepath.Glob(dir + "/x86_64/nvidia-kmod-common-*.rpm")
	testenv.Must(n.t, err)
	releases := map[string][]string{}
	for _, file := range files {
		release := strings.Split(filepath.Base(file), "-")[3]
		branch, _, _ := strings.Cut(release, ".")
		releases[branch+"-open"] = append(releases[branch+"-open"], release)
		releases[branch+"-dkms"], releases["open-dkms"], releases["latest-dkms"] = releases[branch+"-open"], releases[branch+"-open"], releases[branch+"-open"]
	}
	modules := "---\ndocument: modulemd-defaults\nversion: 1\ndata: {module: nvidia-driver, stream: open-dkms}\n"
	for stream, releases := range releases {
		modules += fmt.Sprintf("---\ndocument: modulemd\nversion: 2\ndata:\n  name: nvidia-driver\n  stream: %s\n  version: 1\n  context: c0ffee\n"+
			"  arch: x86_64\n  summary: s\n  description: d\n  license: {module: [MIT]}\n  artifacts:\n    rpms:\n", stream)
		kmod := "kmod-nvidia-latest-dkms"
		if strings.Contains(stream, "open") {
			kmod = "kmod-nvidia-open-dkms"
		}
		for name := range strings.FieldsSeq("nvidia-driver-cuda nvidia-driver-cuda-libs libnvidia-ml nvidia-kmod-common nvidia-modprobe nvidia-persistenced " + kmod) {
			for _, release := range releases {
				modules += fmt.Sprintf("    - %s-3:%s-1.el9.x86_64\n", name, release)
			}
		}
	}
	n.WriteFile("/srv/modules.yaml", modules)
	testenv.Run(n.t, "modifyrepo_c", "--mdtype=modules", n.Path("/srv/modules.yaml"), dir+"/repodata")
}
