package doctor

import (
	"fmt"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/nodetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

type fault struct {
	name  string
	cause func(r rig)
	want  []string
}

func diagnose(t *testing.T, common func(rig), faults []fault) {
	for _, test := range faults {
		t.Run(test.name, func(t *testing.T) {
			r := healthy(t)
			common(r)
			test.cause(r)
			known, err := catalog()
			testenv.Must(t, err)
			expect(t, Node(t.Context(), r.Node(t), known), test.want...)
		})
	}
}

const driverPkg = "site-driver-nv570-k5.14.0-503"

func (r rig) driverPackage() {
	r.Put("/usr/share/site-driver/set", "format 1\npackage "+driverPkg+"\nrelease "+release+"\nkernel "+nodetest.Kernel+"\nhold yes\n")
	r.Put("/var/lib/site-driver/waiting", "\n")
}

func TestFabricManager(t *testing.T) {
	const program = "/usr/bin/nv-fabricmanager"
	switches := func(r rig) { r.Put("/proc/driver/nvidia-nvswitch/devices/0000:07:00.0/information", "") }
	bridge := func(r rig) {
		r.Put(nodetest.NIC+"/vpd", "\x82\x09\x00ConnectX7\x90\x40\x00VA\x30MLX:MN=MLNX:CSKU=V2:SMDL=SW_MNG:MODL=C7010Z\x78")
	}
	install := func(r rig, version string) {
		r.Put(program, "")
		r.Programs[program] = "Fabric Manager version is : " + version + "\n"
	}
	start := func(r rig) { r.Put("/proc/2210/comm", "nv-fabricmanage\n") }
	const nvlsm = "/opt/nvidia/nvlsm/sbin/nvlsm"
	diagnose(t, func(r rig) {
		r.driverPackage()
		r.Put("/proc/2/comm", "kthreadd\n")
		r.Put("/proc/driver/nvidia-nvswitch/permissions", "")
		r.Put(nodetest.NIC+"/vpd", "\x82\x0a\x00ConnectX-6\x78")
	}, []fault{
		{"no switches", func(rig) {}, nil},
		{"missing", switches, []string{"failed fabric manager: list nvidia-fabricmanager in the stack and install " + driverPkg}},
		{"missing behind an adapter", bridge, []string{"failed fabric manager: no fabric manager, so CUDA fails with error 802"}},
		{"another release", func(r rig) { switches(r); install(r, "570.195.03") }, []string{"failed fabric manager: it is 570.195.03 and the loaded driver is " + release}},
		{"another release behind an adapter", func(r rig) { bridge(r); install(r, "570.195.03") }, []string{"failed fabric manager: it is 570.195.03"}},
		{"stopped", func(r rig) { switches(r); install(r, release) }, []string{"failed fabric manager: systemctl enable --now nvidia-fabricmanager"}},
		{"no subnet manager", func(r rig) { bridge(r); install(r, release) }, []string{"failed fabric manager: without nvlsm"}},
		{"no umad", func(r rig) { bridge(r); install(r, release); r.Put(nvlsm, "") }, []string{"failed fabric manager: modprobe ib_umad"}},
		{"running", func(r rig) { switches(r); install(r, release); start(r) }, []string{"ok fabric manager: it runs"}},
		{"running in a container of its own", func(r rig) { bridge(r); start(r) }, []string{"ok fabric manager: it runs"}},
		{"upgraded alone", func(r rig) { switches(r); install(r, "580.95.05"); start(r) }, []string{"warning fabric manager: will not start again"}},
		{"seen from a container", func(r rig) { switches(r); r.Put("/proc/2/comm", "bash\n") }, []string{"skipped fabric manager: hidden"}},
	})
}

// grubConfig has the form of what grub-mkconfig writes, with the default and two kernels to fill in.
const grubConfig = `if [ "${next_entry}" ] ; then
   set default="${next_entry}"
else
   set default="%s"
fi
function load_video {
  insmod all_video
}
menuentry 'Linux' --class os $menuentry_id_option 'gnulinux-simple-0a1b' {
	linux	/boot/vmlinuz-%[2]s root=UUID=0a1b ro quiet
}
submenu 'Advanced options for Linux' $menuentry_id_option 'gnulinux-advanced-0a1b' {
	menuentry 'Linux %[2]s' --class os $menuentry_id_option 'gnulinux-%[2]s-advanced-0a1b' {
		linux	/boot/vmlinuz-%[2]s root=UUID=0a1b ro quiet
	}
	menuentry 'Linux %[3]s' --class os $menuentry_id_option 'gnulinux-%[3]s-advanced-0a1b' {
		linux	/boot/vmlinuz-%[3]s root=UUID=0a1b ro quiet
	}
}
`

func TestBootKernel(t *testing.T) {
	const newer, running = "5.14.0-503.100.1.el9_5.x86_64", nodetest.Kernel
	const index = "/lib/modules/" + newer + "/modules.dep"
	env := func(lines string) string { return "# GRUB Environment Block\n" + lines + "\n########" }
	grub := func(choice, saved string) func(rig) {
		return func(r rig) {
			r.Put("/boot/grub/grub.cfg", fmt.Sprintf(grubConfig, choice, newer, running))
			r.Put("/boot/grub/grubenv", env(saved))
		}
	}
	entries := func(saved string) func(rig) {
		return func(r rig) {
			r.Put("/boot/grub2/grub.cfg", "   set default=\"${saved_entry}\"\ninsmod blscfg\nblscfg\n")
			r.Put("/boot/grub2/grubenv", env("saved_entry="+saved))
			for _, kernel := range []string{newer, running} {
				r.Put("/boot/loader/entries/9f3c-"+kernel+".conf", "title Rocky Linux\nversion "+kernel+"\nlinux /vmlinuz-"+kernel+"\n")
			}
		}
	}
	bare := []string{"warning boot kernel: " + newer + ", the default at boot, lacks gdrdrv, nvidia, nvidia_peermem, nvidia_uvm"}
	safe := []string{"ok boot kernel: " + running + ", the default at boot, is running"}
	savedID := "saved_entry=gnulinux-advanced-0a1b>gnulinux-" + running + "-advanced-0a1b"
	diagnose(t, func(r rig) {
		r.driverPackage()
		for _, image := range []string{newer, running, "0-rescue-9f3c"} {
			r.Put("/boot/vmlinuz-"+image, "")
		}
		r.Put(index, "kernel/drivers/infiniband/core/ib_core.ko.xz:\n")
	}, []fault{
		{"the newest", func(rig) {}, []string{"warning boot kernel: probably the default", "warning boot kernel: publish it and install " + driverPkg}},
		{"grub's first", grub("0", ""), bare},
		{"a saved entry that grub does not use", grub("0", savedID), bare},
		{"a saved id", grub("${saved_entry}", savedID), safe},
		{"a saved entry that is gone", grub("${saved_entry}", "saved_entry=gnulinux-advanced-0a1b>gone"), bare},
		{"one boot of another", grub("${saved_entry}", savedID+"\nnext_entry=0"), bare},
		{"numbers", grub("1>1", "next_entry="), safe},
		{"titles", grub("Advanced options for Linux>Linux "+running, ""), safe},
		{"grubby's newest", entries("9f3c-" + newer), bare},
		{"grubby's older", entries("9f3c-" + running), safe},
		{"grubby's index", entries("1"), safe},
		{"with its modules", func(r rig) { r.Put(index, string(r.Files[nodetest.Modules[1:]+"/modules.dep"].Data)) }, []string{"ok boot kernel: has the modules"}},
		{"DKMS", func(r rig) { r.Put("/usr/src/gdrdrv-2.5/dkms.conf", "BUILT_MODULE_NAME[0]=gdrdrv\n") }, []string{"warning boot kernel: dkms autoinstall -k " + newer}},
		{"booted from the network", func(r rig) { r.Remove("/boot") }, []string{"skipped boot kernel: no kernel under /boot"}},
	})
}

func TestHeldAndPending(t *testing.T) {
	diagnose(t, rig.driverPackage, []fault{
		{"nothing waits", func(r rig) { r.Put("/run/reboot-required.pkgs", "libc6\n") }, []string{"ok held: no kernel or driver"}},
		{"a kernel and a driver", func(r rig) {
			r.Put("/var/lib/site-driver/waiting", "kernel 6.1.0-60-amd64 waits, until its modules are published. To take it without them: apt-get install linux-image-amd64=6.1.200-1\n"+
				"driver 570.300.01 waits\n")
		}, []string{"warning held: kernel 6.1.0-60-amd64 waits, until its modules are published => To take it without them: apt-get install linux-image-amd64=6.1.200-1",
			"warning held: driver 570.300.01 waits => publish its modules, and upgrade " + driverPkg}},
		{"a reboot", func(r rig) { r.Put("/run/reboot-required.pkgs", "libc6\nsite-driver\n") }, []string{"warning reboot: driver " + release}},
		{"modules that DKMS could not replace", func(r rig) {
			r.uninstall("extra/gdrdrv.ko")
			r.install("updates/site-gdrcopy-dkms-2.5.2.kept/gdrdrv.ko", gdrdrvKO)
		}, []string{"warning modules: gdrdrv is from an earlier package, because site-gdrcopy-dkms-2.5.2 has not been built"}},
	})
}

func TestCardWithoutRDMA(t *testing.T) {
	const other = "/sys/devices/pci0000:80/0000:80:01.0/0000:81:00.0"
	card := func(r rig, dir, driver string) { r.PCI(dir, "0x15b3", "0x1021", "0x020000", driver) }
	diagnose(t, func(r rig) { r.Load("mlx5_ib") }, []fault{
		{"RoCE is off", func(r rig) { card(r, other, "mlx5_core") }, []string{"warning rdma: pci/0000:81:00.0 name enable_roce"}},
		{"an older card", func(r rig) { card(r, other, "mlx4_core") }, []string{"warning rdma: modprobe mlx4_ib"}},
		{"no driver", func(r rig) { card(r, other, "") }, []string{"warning rdma: no driver has taken it"}},
		{"a guest's", func(r rig) { card(r, other, "vfio-pci") }, nil},
		{"a virtual function", func(r rig) {
			card(r, other, "mlx5_core")
			r.Link(other+"/physfn", "../../../.."+strings.TrimPrefix(nodetest.NIC, "/sys"))
		}, nil},
		{"a bonded port", func(r rig) { card(r, strings.TrimSuffix(nodetest.NIC, "0")+"1", "mlx5_core") }, nil},
	})
}

func TestEFA(t *testing.T) {
	diagnose(t, func(r rig) { r.PCI(nodetest.NIC, "0x1d0f", "0xefa1", "0x020000", "efa") }, []fault{
		{"its module", func(r rig) { r.proprietary(); r.unload("nvidia_peermem"); r.Load("efa_nv_peermem") }, []string{"ok gpudirect rdma: (efa_nv_peermem)"}},
		{"DMA-BUF", func(rig) {}, []string{"ok gpudirect rdma: through DMA-BUF"}},
		{"only the driver's module", rig.proprietary, []string{"failed gpudirect rdma: AWS's EFA installer"}},
		{"not loaded", func(r rig) { r.proprietary(); r.install("extra/efa_nv_peermem.ko", ko{}) }, []string{"failed gpudirect rdma: modprobe efa_nv_peermem"}},
	})
}

func TestGPUWithoutRDMA(t *testing.T) {
	diagnose(t, func(r rig) { r.Put(nodetest.GPU+"/device", "0x2e12\n") }, []fault{
		{"with an adapter", func(rig) {}, []string{"warning gpudirect rdma: the NVIDIA GB10 has none"}},
		{"with none", func(r rig) { r.Remove("/sys/class/infiniband", nodetest.NIC) }, []string{"skipped gpudirect rdma: the NVIDIA GB10 has none"}},
	})
}

func TestIBGDA(t *testing.T) {
	nvshmem := func(version string) func(rig) {
		return func(r rig) {
			for _, file := range []string{"nvshmem_transport_ibgda.so.3", "libnvshmem_host.so.3", "libnvshmem_host.so." + version} {
				r.Put("/opt/site/nvshmem/"+version+"-cuda12.8/lib/"+file, "")
			}
		}
	}
	option := func(r rig, value string) {
		r.Put("/proc/driver/nvidia/params", "EnableStreamMemOPs: 0\nRegistryDwords: \""+value+"\"\nRegistryDwordsPerDevice: \"\"\n")
	}
	old := nvshmem("3.3.9")
	diagnose(t, func(r rig) { r.uninstall("extra/gdrdrv.ko"); r.unload("gdrdrv"); option(r, "") }, []fault{
		{"not installed", func(rig) {}, nil},
		{"neither", old, []string{"warning ibgda: /opt/site/nvshmem/3.3.9-cuda12.8/lib cannot start => set modules.options.nvidia"}},
		{"the option turned off", func(r rig) { old(r); option(r, "PeerMappingOverride=0;") }, []string{"warning ibgda: cannot start"}},
		{"the option", func(r rig) { old(r); option(r, "RMForceStaticBar1=1;PeerMappingOverride=0x1") }, []string{"ok ibgda: lets the GPU"}},
		{"gdrdrv", func(r rig) { old(r); r.Load("gdrdrv") }, []string{"ok ibgda: through gdrdrv"}},
		{"a release that needs neither", nvshmem("3.4.5"), []string{"ok ibgda: only with the CPU's help"}},
		{"asked for", func(r rig) { r.Env["NVSHMEM_IB_ENABLE_IBGDA"] = "1" }, []string{"warning ibgda: NVSHMEM_IB_ENABLE_IBGDA is set"}},
	})
}
