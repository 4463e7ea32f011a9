package doctor

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io/fs"
	"math/big"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/fstest"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/nodetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const (
	driverModule     = "nvidia"
	peerMemorySymbol = "ib_register_peer_memory_client"
)

var catalog = sync.OnceValues(func() (*spec.Catalog, error) { return project.Catalog() })

const (
	release  = "570.211.01"
	getPages = "nvidia_p2p_get_pages"
)

type crcs map[string]uint32

// A ko is what a module's file says about itself.
type ko struct {
	kernel, version, license, description string
	imports, exports                      crcs
}

var (
	driverKO  = ko{version: release, exports: crcs{getPages: 1}}
	coreKO    = ko{exports: crcs{peerMemorySymbol: 2}}
	peermemKO = ko{version: release, imports: crcs{getPages: 1, peerMemorySymbol: 2}}
	gdrdrvKO  = ko{version: "2.5", description: "built for the opensource driver", imports: crcs{getPages: 1}}
)

// A rig is a machine that a test breaks in one way.
type rig struct {
	*nodetest.Machine
	t *testing.T
}

// install assembles an object with the sections that kbuild gives a module.
func (r rig) install(file string, k ko) {
	text := fmt.Sprintf("init_module: .byte 0\n.section .modinfo,\"a\"\n.asciz \"vermagic=%s SMP\", \"version=%s\", \"license=%s\", \"description=%s\"\n",
		cmp.Or(k.kernel, nodetest.Kernel), k.version, cmp.Or(k.license, "Dual MIT/GPL"), k.description)
	for name, crc := range k.imports {
		text += fmt.Sprintf(".data\n.quad %s\n.section __versions,\"a\"\n.quad %d\n.ascii %[1]q\n.zero %[3]d\n", name, crc, 56-len(name))
	}
	for name, crc := range k.exports {
		text += fmt.Sprintf(".section __ksymtab,\"a\"\n__ksymtab_%s: .quad 0\n.section __kcrctab,\"a\"\n__crc_%[1]s: .long %d\n", name, crc)
	}
	source := filepath.Join(r.t.TempDir(), "module.s")
	testenv.WriteFile(r.t, source, text)
	testenv.Run(r.t, "as", source, "-o", source+".o")
	object, err := os.ReadFile(source + ".o")
	testenv.Must(r.t, err)
	r.Put(path.Join(nodetest.Modules, file), string(object))
	index := r.Files[nodetest.Modules[1:]+"/modules.dep"]
	index.Data = append(index.Data, file+": kernel/other.ko\n"...)
}

func (r rig) uninstall(file string) {
	index := r.Files[nodetest.Modules[1:]+"/modules.dep"]
	index.Data = []byte(strings.ReplaceAll(string(index.Data), file+": kernel/other.ko\n", ""))
}

func (r rig) unload(modules ...string) {
	for _, module := range modules {
		r.Remove("/sys/module/" + module)
		if module == driverModule {
			r.Remove("/proc/driver/nvidia", nodetest.GPU+"/driver")
		}
	}
}

func (r rig) device(major uint8, mode fs.FileMode) {
	r.Files["dev/gdrdrv"] = &fstest.MapFile{Mode: fs.ModeDevice | fs.ModeCharDevice | mode, Sys: &syscall.Stat_t{Rdev: uint64(major) << 8}}
}

func (r rig) proprietary() {
	r.Driver(release, "proprietary")
	r.install("extra/nvidia.ko", ko{version: release, license: "NVIDIA", exports: driverKO.exports})
	r.install("extra/gdrdrv.ko", ko{version: "2.5", description: "built for the proprietary driver", imports: gdrdrvKO.imports})
}

var signingKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func (r rig) sign(signer string, files ...string) {
	key, err := signingKey()
	testenv.Must(r.t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(7), Subject: pkix.Name{CommonName: signer}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	testenv.Must(r.t, err)
	certificate, err := kmod.ParseCertificate(der)
	testenv.Must(r.t, err)
	s, err := kmod.NewSigner(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), certificate)
	testenv.Must(r.t, err)
	for _, file := range files {
		entry := r.Files[path.Join(nodetest.Modules[1:], file)]
		module, err := kmod.Read(file, entry.Data)
		testenv.Must(r.t, err)
		entry.Data, err = s.Sign(module, kmod.Config{})
		testenv.Must(r.t, err)
	}
	r.Put(secureBootVariable, "\x06\x00\x00\x00\x01")
}

func healthy(t *testing.T) rig {
	testenv.Need(t, "as")
	r := rig{nodetest.GPUNode(), t}
	for file, k := range map[string]ko{"nvidia": driverKO, "nvidia-uvm": {version: release}, "ib_core": coreKO, "nvidia-peermem": peermemKO, "gdrdrv": gdrdrvKO} {
		r.install("extra/"+file+".ko", k)
		r.Load(kmod.NameOf(file))
	}
	r.Put("/lib/firmware/nvidia/"+release+"/gsp_ga10x.bin", "")
	r.Put("/proc/devices", "Character devices:\n195 nvidia\n234 gdrdrv\n\nBlock devices:\n  8 sd\n")
	r.device(234, 0o666)
	return r
}

func lines(findings []Finding) (all []string) {
	for _, f := range findings {
		all = append(all, fmt.Sprintf("%s %s: %s => %s", f.Status, f.Check, f.Detail, f.Fix))
	}
	return all
}

// expect wants a finding for each "status check: ...text", and no other warning or failure.
func expect(t *testing.T, findings []Finding, wants ...string) {
	t.Helper()
	matches := func(line, want string) bool {
		head, text, _ := strings.Cut(want, ": ")
		return strings.HasPrefix(line, head+": ") && strings.Contains(line, text)
	}
	all := lines(findings)
	for _, want := range wants {
		if !slices.ContainsFunc(all, func(line string) bool { return matches(line, want) }) {
			t.Errorf("no %q in:\n%s", want, strings.Join(all, "\n"))
		}
	}
	for i, f := range findings {
		if f.Status != Warning && f.Status != Failed {
			continue
		}
		if f.Fix == "" || !slices.ContainsFunc(wants, func(want string) bool { return matches(all[i], want) }) {
			t.Errorf("unexpected, or without a fix: %s", all[i])
		}
	}
}

func TestNodeFaults(t *testing.T) {
	const peermem, gdrdrv, driver = "extra/nvidia-peermem.ko", "extra/gdrdrv.ko", "extra/nvidia.ko"
	everyModule := []string{"nvidia", "nvidia_uvm", "nvidia_peermem", "gdrdrv"}
	for _, test := range []struct {
		name  string
		fault func(r rig)
		want  []string
	}{
		{"healthy", func(rig) {}, []string{
			"ok gpu: 1 x NVIDIA A100-SXM4-40GB (sm_80)", "ok driver: 570.211.01, open", "ok modules: gdrdrv, nvidia, nvidia_peermem, nvidia_uvm",
			"ok /dev/gdrdrv: 234", "ok secure boot: off", "ok bar1: 64 GiB", "ok rdma: mlx5_0 port 1 is active", "ok memlock: unlimited",
			"ok gpudirect rdma: peer memory (nvidia_peermem)", "ok iommu: off", "ok acs: no switch redirects"}},
		{"no GPU", func(r rig) { r.Files = nodetest.Plain().Files }, []string{"skipped gpu: no NVIDIA GPU", "skipped rdma: no RDMA adapter"}},
		{"a sandbox hides the bus", func(r rig) {
			r.Remove("/sys", "/lib")
			r.Programs["nvidia-smi"] = "NVIDIA H200, 9.0\nNVIDIA H200, 9.0\n"
		}, []string{"ok gpu: 2 x NVIDIA H200 (sm_90)", "skipped modules: none of", "skipped acs: hidden", "skipped gpudirect rdma: would allow DMA-BUF"}},

		{"peermem of another OFED", func(r rig) {
			r.install("extra/ib_core.ko", ko{exports: crcs{peerMemorySymbol: 9}})
			r.unload("nvidia_peermem")
		}, []string{"warning modules: disagrees about the version of ib_register_peer_memory_client", "ok gpudirect rdma: DMA-BUF"}},
		{"OFED removed after the build", func(r rig) {
			r.proprietary()
			r.install("extra/ib_core.ko", ko{})
			r.unload("nvidia_peermem")
		}, []string{"warning modules: RDMA modules do not export", "failed gpudirect rdma: DMA-BUF needs the open modules"}},
		{"Debian's peermem is an empty shell", func(r rig) {
			r.uninstall(peermem)
			r.install("updates/dkms/nvidia-current-open-peermem.ko", ko{version: release})
			r.unload("nvidia_peermem")
		}, []string{"warning modules: nvidia-current-open-peermem.ko: it is an empty shell"}},
		{"peermem not loaded", func(r rig) { r.proprietary(); r.unload("nvidia_peermem") }, []string{"failed gpudirect rdma: modprobe nvidia_peermem"}},
		{"both peer modules", func(r rig) { r.Load("nv_peer_mem") }, []string{"warning gpudirect rdma: both nv_peer_mem and nvidia_peermem"}},
		{"Volta has no DMA-BUF", func(r rig) { r.Put(nodetest.GPU+"/device", "0x1db1"); r.unload("nvidia_peermem") }, []string{"failed gpudirect rdma: not sm_70"}},

		{"gdrdrv of another driver", func(r rig) { r.install(driver, ko{version: release, exports: crcs{getPages: 5}}); r.unload("gdrdrv") }, []string{
			"failed modules: gdrdrv.ko: it disagrees about the version of nvidia_p2p_get_pages", "warning modules: peermem.ko: it disagrees", "failed /dev/gdrdrv: not loaded"}},
		{"gdrdrv of the other flavour", func(r rig) { r.proprietary(); r.install(gdrdrv, gdrdrvKO) }, []string{"warning modules: not built for the proprietary driver"}},
		{"gdrdrv of another kernel", func(r rig) {
			r.install(gdrdrv, ko{kernel: "5.14.0-427.el9", imports: gdrdrvKO.imports})
			r.unload("gdrdrv")
		}, []string{
			"failed modules: built for kernel 5.14.0-427.el9", "failed /dev/gdrdrv: not loaded"}},
		{"a weak update is no fault", func(r rig) {
			r.uninstall(gdrdrv)
			r.install("weak-updates/gdrdrv.ko", ko{kernel: "5.14.0-427.el9", imports: gdrdrvKO.imports})
		}, []string{"ok modules: gdrdrv"}},
		{"DKMS without headers", func(r rig) {
			r.uninstall(gdrdrv)
			r.unload("gdrdrv")
			r.Put("/usr/src/gdrdrv-2.5/dkms.conf", "BUILT_MODULE_NAME[0]=\"gdrdrv\"\n")
		}, []string{"failed /dev/gdrdrv: install the kernel's headers"}},
		{"no device file", func(r rig) { r.Remove("/dev/gdrdrv") }, []string{"failed /dev/gdrdrv: mknod -m 666 /dev/gdrdrv c 234 0"}},
		{"a stale device file", func(r rig) { r.device(240, 0o666) }, []string{"failed /dev/gdrdrv: major number is now 234"}},
		{"a device file for root", func(r rig) { r.device(234, 0o600) }, []string{"warning /dev/gdrdrv: chmod 666"}},
		{"a damaged module", func(r rig) { r.Put(nodetest.Modules+"/"+gdrdrv, "text") }, []string{"warning modules: not a readable kernel module"}},

		{"a new kernel without modules", func(r rig) {
			r.unload(everyModule...)
			r.Put("/proc/sys/kernel/osrelease", "5.14.0-503.40.1.el9_5.0.1.x86_64")
		}, []string{"failed driver: nvidia is installed for " + nodetest.Kernel, "failed /dev/gdrdrv: and not for 5.14.0-503.40.1.el9_5.0.1"}},
		{"firmware of another release", func(r rig) { r.Remove("/lib/firmware"); r.Put("/lib/firmware/nvidia/570.195.03/gsp_ga10x.bin", "") },
			[]string{"failed driver: GSP firmware of exactly 570.211.01"}},
		{"upgraded and not rebooted", func(r rig) { r.Driver("570.195.03", "open"); r.Link("/usr/lib64/libcuda.so.1", "libcuda.so."+release) },
			[]string{"failed driver: 570.195.03, and libcuda is 570.211.01", "warning driver: the next boot loads 570.211.01"}},
		{"nouveau", func(r rig) {
			r.unload(everyModule...)
			r.uninstall(gdrdrv)
			r.Link(nodetest.GPU+"/driver", "/sys/bus/pci/drivers/nouveau")
		}, []string{"failed driver: blacklist nouveau", "failed driver: installed and not loaded"}},
		{"no uvm", func(r rig) { r.unload("nvidia_uvm") }, []string{"warning modules: modprobe nvidia_uvm"}},

		{"Secure Boot and an unsigned module", func(r rig) { r.sign("site", driver); r.unload("gdrdrv") },
			[]string{"failed secure boot: gdrdrv.ko is not signed", "failed /dev/gdrdrv: not loaded"}},
		{"Secure Boot and another signer", func(r rig) { r.sign("site", driver); r.sign("DKMS", peermem); r.unload("nvidia_peermem") }, []string{"warning secure boot: CN=DKMS"}},
		{"Secure Boot and one signer", func(r rig) { r.sign("site", driver, peermem); r.unload("nvidia_peermem") }, []string{"ok secure boot: Secure Boot is on"}},

		{"no subnet manager", func(r rig) { r.Put(nodetest.Port+"/state", "2: INIT") }, []string{"failed rdma: subnet manager"}},
		{"a spare port", func(r rig) {
			r.Put("/sys/class/infiniband/mlx5_1/ports/1/state", "1: DOWN")
			r.Put("/sys/class/infiniband/mlx5_1/ports/1/phys_state", "2: Polling")
		}, []string{"warning rdma: mlx5_1 port 1 is DOWN (Polling) => check the cable"}},
		{"no verbs device", func(r rig) { r.Remove("/dev/infiniband") }, []string{"failed rdma: modprobe ib_uverbs"}},
		{"no RDMA driver", func(r rig) { r.Remove("/sys/class/infiniband") }, []string{"warning rdma: modprobe mlx5_ib"}},
		{"memlock", func(r rig) { r.Put("/proc/self/limits", "Max locked memory         65536      unlimited   bytes") }, []string{"warning memlock: LimitMEMLOCK"}},
		{"a small BAR1", func(r rig) { r.BAR1(256 << 20) }, []string{"warning bar1: Resizable BAR"}},
		{"a translating IOMMU", func(r rig) { r.Put(nodetest.NIC+"/iommu_group/type", "DMA-FQ") }, []string{"warning iommu: iommu=pt"}},
		{"an old kernel's IOMMU, passing through", func(r rig) {
			r.Put(nodetest.GPU+"/iommu_group/reserved_regions", "")
			r.Put("/proc/cmdline", "ro intel_iommu=on iommu=pt")
		}, []string{"ok iommu: passing"}},
		{"ACS on a switch", func(r rig) { r.ACS(nodetest.Switch, 0x1d) }, []string{"warning acs: setpci -s 0000:02:00.0"}},
		{"ACS on a root port", func(r rig) { r.ACS(path.Dir(path.Dir(nodetest.Switch)), 0x1d) }, []string{"ok acs: no switch redirects"}},
		{"ACS without root", func(r rig) { r.Put(nodetest.Switch+"/config", strings.Repeat("\x00", 64)) }, []string{"skipped acs: sudo"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			r := healthy(t)
			test.fault(r)
			known, err := catalog()
			testenv.Must(t, err)
			expect(t, Node(t.Context(), r.Node(t), known), test.want...)
		})
	}
}

func TestOnlyABuildHostFailsWithoutAnEngine(t *testing.T) {
	none := []Tool{{Name: "embedded", Detail: "needs runc", Fix: "install runc"}}
	expect(t, Host(nodetest.Plain().Node(t), none, []Tool{{Name: "qemu", Fix: "install qemu"}}), "failed engine: install runc", "skipped qemu: install qemu")
	expect(t, Host(nodetest.GPUNode().Node(t), none, nil), "warning engine: install runc")
	login := rig{nodetest.Plain(), t}
	login.driverPackage()
	expect(t, Host(login.Node(t), none, nil), "warning engine: install runc")
	expect(t, Host(nodetest.Plain().Node(t), append(none, Tool{Name: "docker", Usable: true}), nil), "ok engine: docker")
}

func FuzzRedirects(f *testing.F) {
	f.Add(append(make([]byte, extendedStart), 1, 0, 1, 0x10, 0, 0, 0, 0)) // its next capability is itself
	f.Fuzz(func(t *testing.T, config []byte) {
		if redirects(config) && !slices.Contains(config[extendedStart:], 0x0d) {
			t.Error("it found ACS where there is none")
		}
	})
}
