package e2e

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const driverPartsStack = `format: 1
name: site
matrix: {distro: debian12, kernel: latest, driver: [%s, %s]}
waive: driver-pci-resize
formats: [deb, rpm]
providers: {root: bootstrap}
components:
  nvidia-open: {options: {dkms: false}}
  nvidia-driver: {}
  nvidia-fabricmanager: {options: {nvlsm: %s}}
  nvidia-imex: {}
`

// Both releases come from stand-ins at NVIDIA's addresses. The older has only a runfile.
func TestDriverPartsFromNVIDIAsAddresses(t *testing.T) {
	testenv.NeedFull(t)
	testenv.Need(t, "gcc", "tar", "xz", "zstd", "dpkg-deb", "rpm", "systemd-analyze")
	// The shared cache remembers what an address gave, so each run has releases of its own.
	unique := fmt.Sprintf(".%d.%d", 1000+rand.IntN(9000), 1000+rand.IntN(9000))
	older, newer, nvlsm := "550"+unique, "580"+unique, "2025"+unique
	s := newSite(t, fmt.Sprintf(driverPartsStack, older, newer, nvlsm))
	platform := map[string]string{"amd64": "linux-x86_64", "arm64": "linux-sbsa"}[runtime.GOARCH]
	redist := s.path("nvidia/compute/nvidia-driver/redist")
	for _, release := range []string{older, newer} {
		releaseDriver(t, s, release)
		s.standInDriver("vendor/"+release, release)
		testenv.Run(t, repoPath(t, "testdata/standins/nvidia-daemons/write-archives"), release, nvlsm, platform, redist)
	}
	archive := filepath.Join(redist, "nvidia_driver", platform, "nvidia_driver-"+platform+"-"+newer+"-archive.tar.xz")
	testenv.Must(t, os.MkdirAll(filepath.Dir(archive), 0o755))
	testenv.Run(t, "tar", "-C", s.path("vendor"), "-cJf", archive, newer)
	testenv.Run(t, "tar", "-C", s.path("vendor", older), "--zstd", "-cf", s.path("payload"), ".",
		"--transform", `s,^\./\(bin\|sbin\|lib\)/,./,;s,lib32,32,;s,MANIFEST,.manifest,`)
	s.write(fmt.Sprintf("nvidia/tesla/%[1]s/NVIDIA-Linux-%[2]s-%[1]s.run", older, spec.Machines[runtime.GOARCH]),
		"#! /bin/sh\nskip=4\necho 'the runfile was run' >&2; exit 1\n"+s.read("payload"))
	s.write(".config/gdrstack/settings.yaml", fmt.Sprintf("format: 1\nrewrites:\n  https://download.nvidia.com: %[1]s\n"+
		"  https://us.download.nvidia.com: %[1]s\n  https://developer.download.nvidia.com: %[1]s\n", fixture.Files(t, s.path("nvidia"))))
	r := s.build()

	for _, release := range []string{older, newer} {
		t.Run(release[:3], func(t *testing.T) {
			s := s.in(t)
			root := unpackDriver(s, r, release)
			sameAsTheVendors(t, filepath.Join(root, "opt/site/nvidia-driver", release), s.path("vendor", release), release)
			debShows(t, s.debPath(r, "site-nvidia-driver-", release), "--contents", "-rwsr-xr-x root/root")
			debShows(t, s.debPath(r, "site-nvidia-open-module-"+release, jobOf(t, r, "nvidia-open", "module").Axes["kernel"]), "--field", "site-nvidia-driver-"+release)
			for _, name := range []string{
				"/usr/bin/nvidia-smi", "/usr/bin/nv-fabricmanager", "/usr/bin/nvidia-imex-ctl", "/lib/firmware/nvidia/" + release + "/gsp_ga10x.bin",
				"/usr/lib/" + spec.Machines[runtime.GOARCH] + "-linux-gnu/libnvidia-nscq.so.2", "/usr/share/nvidia/nvswitch/fabricmanager.cfg",
			} {
				_, err := os.Stat(root + name)
				testenv.Must(t, err)
			}
			if _, err := os.Stat(root + "/opt/nvidia/nvlsm/sbin/nvlsm"); (err == nil) != (release == newer) {
				t.Errorf("only the newer branch has NVLSM: %v", err)
			}
			unitsStartOnTheirHardware(t, root, release == newer)
		})
	}

	for _, job := range r.Jobs {
		if job.Component != "nvidia-open" && len(job.Sources) > 0 {
			t.Errorf("%s is offered in sources/", job.ID)
		}
	}
	for _, pkg := range r.Packages() {
		file := s.path("out", pkg.Path)
		switch {
		case pkg.Role == report.Runtime && pkg.Format == "deb":
			// The name of its symbols starts with its own, so no other release has it.
			onlyItsSymbols := regexp.MustCompile(`^(Provides: ` + regexp.QuoteMeta(pkg.Name) + `-symbols-[0-9a-f]+)?\s*$`)
			if related := testenv.Run(t, "dpkg-deb", "--field", file, "Provides", "Conflicts", "Replaces"); !onlyItsSymbols.MatchString(related) {
				t.Errorf("%s cannot lie beside another release:\n%s", pkg.Name, related)
			}
			if files := debShows(t, file, "--contents", "/share/licenses/LICENSE"); strings.Contains(files, "modulefiles") || strings.Contains(files, "env.sh") {
				t.Errorf("%s would put one release into users' environments:\n%s", pkg.Name, files)
			}
		case pkg.Format == "rpm":
			provides := strings.Contains(testenv.Run(t, "rpm", "-qp", "--nosignature", "--provides", file), "libcuda.so.1()(64bit)")
			if provides != strings.HasPrefix(pkg.Name, "site-driver-nv") {
				t.Errorf("%s: only a package that links libcuda may provide it, and that one must", pkg.Name)
			}
		}
	}
}

// unpackDriver unpacks a release's driver package and its parts, and makes the links that the package lists.
func unpackDriver(s *site, r *report.Report, release string) (root string) {
	t := s.t
	root = t.TempDir()
	for _, pkg := range r.Packages() {
		isPart := pkg.Role == report.Runtime && strings.HasSuffix(pkg.Name, release)
		if pkg.Format == "deb" && (isPart || strings.HasPrefix(pkg.Name, "site-driver-nv"+release[:3])) {
			testenv.Must(t, pkgfmt.Extract(s.path("out", pkg.Path), root))
		}
	}
	for _, link := range regexp.MustCompile(`(?m)^link \S+ (\S+) (\S+)$`).FindAllStringSubmatch(readFile(t, root+"/usr/share/site-driver/set"), -1) {
		testenv.Must(t, os.MkdirAll(root+link[2], 0o755))
		testenv.Run(t, "sh", "-c", `ls "$0"$1 && ln -sr "$0"$1 "$0$2"`, root, link[1], link[2])
	}
	return root
}

// sameAsTheVendors wants the compute files and no others, each with the vendor's bytes.
func sameAsTheVendors(t *testing.T, prefix, vendor, release string) {
	t.Helper()
	var names []string
	testenv.Must(t, filepath.WalkDir(prefix, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		names = append(names, strings.TrimSuffix(entry.Name(), ".so."+release))
		same := func(dir string) bool {
			original, err := os.ReadFile(filepath.Join(vendor, dir, entry.Name()))
			return err == nil && string(original) == readFile(t, name)
		}
		if !slices.ContainsFunc([]string{".", "bin", "sbin", "lib", "firmware"}, same) {
			t.Errorf("%s is not the vendor's file", name)
		}
		return nil
	}))
	slices.Sort(names)
	want := strings.Fields(`LICENSE gsp_ga10x.bin gsp_tu10x.bin libcuda libnvidia-cfg libnvidia-ml libnvidia-nvvm libnvidia-ptxjitcompiler
		nvidia-bug-report.sh nvidia-cuda-mps-control nvidia-cuda-mps-server nvidia-debugdump nvidia-modprobe nvidia-persistenced nvidia-smi`)
	if !slices.Equal(names, want) {
		t.Errorf("it holds %q, want %q", names, want)
	}
}

func unitsStartOnTheirHardware(t *testing.T, root string, hasNVLink5 bool) {
	t.Helper()
	units := []string{"nvidia-persistenced", "nvidia-fabricmanager", "nvidia-imex"}
	testenv.Run(t, "install", "-D", "/bin/sh", root+"/bin/sh")
	for _, unit := range units {
		if said := testenv.Run(t, "systemd-analyze", "verify", "--root", root, "--recursive-errors=no", unit+".service"); said != "" {
			t.Errorf("%s: %s", unit, said)
		}
	}

	const gpu, adapter = "/proc/driver/nvidia/gpus/0000:03:00.0/information", "/sys/class/infiniband/mlx5_0/device/vpd"
	nvlink5 := units[:1]
	if hasNVLink5 {
		nvlink5 = units[:2]
	}
	for name, node := range map[string]struct {
		files map[string]string
		want  []string
	}{
		"no GPU":               {map[string]string{adapter: "ConnectX"}, nil},
		"a PCIe GPU":           {map[string]string{gpu: "", adapter: "ConnectX"}, units[:1]},
		"NVSwitch":             {map[string]string{gpu: "", "/proc/driver/nvidia-nvswitch/devices/0000:05:00.0/information": ""}, units[:2]},
		"NVLink 5":             {map[string]string{gpu: "", adapter: "SMDL=SW_MNG"}, nvlink5},
		"NVLink between nodes": {map[string]string{gpu: "", "/etc/nvidia-imex/nodes_config.cfg": "192.0.2.1\n"}, []string{units[0], units[2]}},
	} {
		machine := t.TempDir()
		// The driver makes this directory on every node.
		testenv.Must(t, os.MkdirAll(machine+"/proc/driver/nvidia-nvswitch/devices", 0o755))
		for file, content := range node.files {
			testenv.WriteFile(t, machine+file, content)
		}
		started := slices.DeleteFunc(slices.Clone(units), func(unit string) bool {
			return !unitWouldStart(t, readFile(t, root+"/usr/lib/systemd/system/"+unit+".service"), machine)
		})
		if !slices.Equal(started, node.want) {
			t.Errorf("with %s, %q start; want %q", name, started, node.want)
		}
	}
}

// unitWouldStart tests a unit's conditions against a directory that stands for a machine.
func unitWouldStart(t *testing.T, unit, machine string) bool {
	unit = regexp.MustCompile(`/(proc|sys|etc)/`).ReplaceAllString(unit, machine+"/$1/")
	conditions := regexp.MustCompile(`(?m)^Condition.*`).FindAllString(unit, -1)
	if exec.CommandContext(t.Context(), "systemd-analyze", append([]string{"condition"}, conditions...)...).Run() != nil {
		return false
	}
	command := regexp.MustCompile(`(?m)^ExecCondition=(.*)`).FindStringSubmatch(unit)
	return command == nil || exec.CommandContext(t.Context(), "sh", "-c", command[1]).Run() == nil
}
