package e2e

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world/el"
)

func (s *site) operatorImage(t *testing.T) pulledImage {
	t.Helper()
	s.build()
	return pull(t, "oci:"+s.path(s.images(1, "--kind", "operator", "--layout")[0].Path))
}

// The container here can neither load a module nor mount.
func TestOperatorImageOfStandIns(t *testing.T) {
	s := standInNode(t)
	r := s.build()
	job := jobOf(t, r, "nvidia-open", "module")
	kernel := job.Axes["kernel"]
	var made struct {
		Images []struct {
			madeImage
			Helm json.RawMessage `json:"helm_values"`
		}
	}
	printed := s.run("image", "--kind", "operator", "--layout", "--json", "--repository", "registry.example.org/hpc/driver")
	testenv.Must(t, json.Unmarshal([]byte(printed.stdout), &made))
	printed.says(`"reference": "registry.example.org/hpc/driver:550.163.01-` + kernel + `-debian12"`)
	result{t: t, stdout: string(made.Images[0].Helm)}.
		says(`"usePrecompiled": true`, `"repository": "registry.example.org/hpc"`, `"image": "driver"`, `"version": "550.163.01"`)

	image, shared := pull(t, "oci:"+s.path(made.Images[0].Path)), t.TempDir()
	testenv.Run(t, "dpkg-deb", "-x", s.path("out", job.Packages[0].Path), shared)
	image.run(shared, "kernel="+kernel+`
diff -r lib/modules/$kernel/updates /lib/modules/$kernel/updates
modinfo -k $kernel -F signer nvidia
modprobe -S $kernel --show-depends nvidia-uvm
echo "visible: $NVIDIA_VISIBLE_DEVICES, kernels: [$(ls /boot)], changed: [$(dpkg --verify)]"
try() { nvidia-driver "$@" 2>&1 || echo "status $?"; }
try update
try reload_nvidia_peermem
uname() { echo $running; }
export -f uname
running=5.10.0 try init
export running=$kernel
KERNEL_MODULE_TYPE=proprietary try init
GPU_DIRECT_RDMA_ENABLED=true try init
mkdir /run/nvidia
exec 5>/run/nvidia/nvidia-driver.pid
flock 5
echo 1234 >&5
try init`).says("site modules", `/nvidia.ko NVreg_EnableStreamMemOPs=1 NVreg_RegistryDwords="PeerMappingOverride=1;"`,
		"visible: void, kernels: [], changed: []", "probe_nvidia_peermem\nstatus 2", "turn driver.rdma.enabled off.\nstatus 1\nnvidia-driver: this image is for",
		"the node runs 5.10.0\nstatus 1", "asks for proprietary\nstatus 1\nnvidia-driver: this image has no peer-memory module", "as process 1234\nstatus 1")

	// The Operator's validator follows links from outside the root.
	root := filepath.Join(image.bundle, "rootfs")
	for pattern, built := range map[string]string{"usr/bin/nvidia-smi": "sbin/nvidia-smi", "usr/lib/*/libnvidia-ml.so.1": "lib/libnvidia-ml.so.550.163.01"} {
		if found, _ := filepath.Glob(filepath.Join(root, pattern)); len(found) != 1 || readFile(t, found[0]) != s.read("driver/"+built) {
			t.Errorf("%s is not the driver's own %s: %q", pattern, built, found)
		}
	}
}

// validate runs the root's nvidia-smi on the host with that root's NVML, as the Operator's validator does.
const validate = `LD_PRELOAD=$(readlink -e $root/usr/lib/*/libnvidia-ml.so.1) $root/usr/bin/nvidia-smi || true
echo; echo "mismatches: [$(dmesg | grep 'API mismatch')]"
`

func TestTheRealOperatorImageRunsInAPod(t *testing.T) {
	image := realSite(t, "specs/stacks/reference.yaml").operatorImage(t)
	n := bootPodNode(t, image, map[string][]byte{"driver.json": image.privileged(driverVolumes, nil, "nvidia-driver", "init")})
	const whole = "loaded: [nvidia nvidia_fs nvidia_modeset nvidia_uvm]"
	n.run(`left; modinfo nvidia || command -v nvidia-smi || echo no driver; cut -d ' ' -f 1 /proc/modules >/run/before`).says(nothingLeft, "no driver")
	n.run(`echo NVreg_RestrictProfilingToAdminUsers=0 >/run/options/nvidia.conf
start first driver; await first 'is ready'; loaded
cat /run/nvidia/validations/.driver-daemons-status
grep -E 'MemOPs|ProfilingAdmin' /proc/driver/nvidia/params
ls "$(cat /sys/module/firmware_class/parameters/path)/nvidia/550.163.01" $root/dev/nvidia{ctl,-uvm,-uvm-tools,-fs0,-fs15}
echo "from the image: [$(cut -d ' ' -f 1 /proc/modules | grep -vxFf /run/before | grep -v ^nvidia | sort | xargs)]"`).
		says("driver 550.163.01 is ready", whole, "\nReady\n", "EnableStreamMemOPs: 1", "RmProfilingAdminOnly: 0", "gsp_ga10x.bin", "from the image: [drm")
	const noGPU = "Failed to initialize NVML: No supported GPUs were found"
	n.run("runc exec first nvidia-smi || true").says(noGPU)
	// The validator makes the control device where it runs.
	n.run("[ -e /dev/nvidiactl ] || mknod /dev/nvidiactl c 195 255\n"+validate).says(noGPU, "mismatches: []")
	n.run("start second driver; ended second; loaded; ls $root/usr/bin/nvidia-smi").says("another init is running", "second exited with 1", whole)
	n.run(`stop first; left; echo "more: [$(cut -d ' ' -f 1 /proc/modules | grep -vxFf /run/before | grep -vE '^(overlay|autofs4|binfmt_misc)$')]"`).
		says("first exited with 0", nothingLeft, "more: []")
}

// withHardware makes it seem that the driver found a GPU and a switch, and puts in daemons that hold the driver open.
const withHardware = `mount -t tmpfs tmpfs /proc/driver
mkdir -p /proc/driver/nvidia/gpus/0 /proc/driver/nvidia-nvswitch/devices/0
daemon() {
	rm -f $1
	mkdir -p ${1%/*}
	printf '#!/bin/sh\nsleep 9999 </dev/nvidiactl &\necho $! >%s\n' $2 >$1
	chmod +x $1
}
daemon /usr/bin/nvidia-persistenced /run/nvidia-persistenced/nvidia-persistenced.pid
[ -e /drivers/no-fabric-manager ] || daemon /usr/libexec/nvidia-fabricmanager/start /run/nvidia-fabricmanager/nv-fabricmanager.pid
exec nvidia-driver init`

func TestAnOperatorImageOfStandInsRunsInAPod(t *testing.T) {
	testenv.NeedFull(t)
	s := standInNode(t)
	s.edit("stack.yaml", "driver: 550.163.01}", "driver: 550.163.01, ofed: mlnx-24.10}")
	s.edit("stack.yaml", "components:\n", `components:
  nvidia-peermem: {source: debian, options: {dkms: false}}
  gdrcopy: {version: 2.5.2, source: {path: gdrcopy}, options: {dkms: false}}
`)
	s.edit("stack.yaml", "root: bootstrap", "root: bootstrap, source: debian")
	s.copyIn("standins/gdrcopy", "gdrcopy")
	s.write("gdrcopy/release", "2.5.2\n")
	s.serveStandInOFED()
	image, rdma := s.operatorImage(t), []string{"GPU_DIRECT_RDMA_ENABLED=true", "USE_HOST_MOFED=true"}
	n := bootPodNode(t, image, map[string][]byte{
		"modules.der": []byte(s.read("modules.der")), "modules.key": []byte(s.read("modules.key")),
		"driver.json":   image.privileged(driverVolumes, rdma, "nvidia-driver", "init"),
		"sidecar.json":  image.privileged(sidecarVolumes, rdma, "nvidia-driver", "reload_nvidia_peermem"),
		"hardware.json": image.privileged(driverVolumes, nil, "bash", "-ec", withHardware),
	})
	const whole, probe = "loaded: [gdrdrv nvidia nvidia_modeset nvidia_uvm]", "runc exec sidecar nvidia-driver probe_nvidia_peermem && echo passes || echo fails\n"

	n.run(`printf '# Ours.\nNVreg_EnableStreamMemOPs=0 NVreg_DeviceFileGID=44\n\nNVreg_DeviceFileUID=7' >/run/options/nvidia.conf
echo peerdirect_support=1 >/run/options/nvidia-peermem.conf
start first driver; start sidecar sidecar; await first 'is ready'; await sidecar waiting; loaded
cat /proc/driver/nvidia/params; stat -c '%F %a' $root/dev/gdrdrv
`+probe).says(whole, "EnableStreamMemOPs: 0", "DeviceFileGID: 44", "DeviceFileUID: 7", `"PeerMappingOverride=1;"`, "character special file 666", "passes")
	n.run(`/helpers/sign-file sha256 $files/modules.key $files/modules.der /helpers/ib_core.ko
insmod /helpers/ib_core.ko; modprobe mlx5_core
await sidecar 'is loaded'; grep -H . /sys/module/nvidia_peermem/parameters/peerdirect_support
`+probe+"rmmod nvidia_peermem\n"+probe+"stop sidecar").says("peerdirect_support:1\npasses", "is not loaded", "fails", "sidecar exited with 0")

	// A driver that is in use stays whole, and the next init takes over once it is free.
	n.run(`exec 5<$root/dev/nvidiactl
runc kill first TERM 5<&-; ended first; loaded
start second driver 5<&-; ended second; loaded; ls $root/usr/bin/nvidia-smi`).
		says("nvidia is in use, so the driver stays loaded and its root mounted\nfirst exited with 1\n"+whole, "second exited with 1\n"+whole)
	n.run(`start third driver; await third 'is ready'; loaded; echo "roots: $(findmnt -rn $root | wc -l)"
ls "$(cat /sys/module/firmware_class/parameters/path)/nvidia/550.163.01"; stop third; left`).
		says("nvidia_peermem nvidia_uvm]\nroots: 1", "gsp_ga10x.bin", "third exited with 0\n"+nothingLeft)

	n.run(`echo NVreg_DeviceFileUID=many >/run/options/nvidia.conf; start fourth driver; ended fourth; left; rm /run/options/*`).
		says("nvidia did not load", "fourth exited with 1\n"+nothingLeft)
	const daemons = `echo "daemons: $(pgrep -cf '^sleep 9999')"` + "\n"
	n.run("start fifth hardware; await fifth 'is ready'\n"+daemons+"stop fifth; left\n"+daemons).
		says("daemons: 2", "fifth exited with 0\n"+nothingLeft+"\ndaemons: 0")
	n.run("touch /run/options/no-fabric-manager; start sixth hardware; ended sixth; left").
		says("Add nvidia-fabricmanager to the stack", "sixth exited with 1\n"+nothingLeft)
}

func TestAnOperatorImageIsMadeFromRPMs(t *testing.T) {
	testenv.NeedFull(t)
	s, _ := worldSite(t, elStack(el.Kernel96, "ofed: inbox", "nvidia-open: {options: {dkms: false}}", "nvidia-driver: {}"), el.Publish)
	s.run("lock", "--update", "all")
	s.build()
	printed := s.run("image", "--kind", "operator", "--layout", "--repository", "registry.example.org/hpc/driver")
	tag := "580.95.05-" + el.Kernel96 + "-rocky9"
	printed.says("hpc/driver:"+tag, "driver:\n  usePrecompiled: true\n  repository: \"registry.example.org/hpc\"\n  image: \"driver\"\n  version: \"580.95.05\"\n")
	pull(t, "oci:"+s.path("out/images/site-"+tag)).run(t.TempDir(), "modprobe -S "+el.Kernel96+` --show-depends nvidia-uvm
stat -c '%n: %F' /usr/bin/nvidia-smi "$(readlink -e /usr/lib64/libnvidia-ml.so.1)"
nvidia-driver init 2>&1 || true`).
		says("/extra/site-nvidia-open", "/usr/bin/nvidia-smi: regular file", "/usr/lib64/libnvidia-ml.so.580.95.05: regular file", "is for kernel "+el.Kernel96)
}
