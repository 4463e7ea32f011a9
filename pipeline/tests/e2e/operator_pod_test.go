package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	oci "github.com/opencontainers/runtime-spec/specs-go"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/verify/boot"
)

// A hostPath is a volume of the Operator's driver pod, as assets/state-driver/0500_daemonset.yaml in its source has them.
type hostPath struct{ host, container, options string }

var (
	sidecarVolumes = []hostPath{
		{"/run/nvidia", "/run/nvidia", "rshared"},
		{"/var/log", "/var/log", "rprivate"},
		{"/dev/log", "/dev/log", "rprivate"},
		{"/run/mellanox/drivers", "/run/mellanox/drivers", "rslave"},
	}
	driverVolumes = append(slices.Clone(sidecarVolumes), []hostPath{
		{"/run/nvidia-fabricmanager", "/run/nvidia-fabricmanager", "rprivate"},
		{"/run/nvidia-topologyd", "/run/nvidia-topologyd", "rprivate"},
		{"/etc/os-release", "/host-etc/os-release", "rprivate ro"},
		{"/run/mellanox/drivers/usr/src", "/run/mellanox/drivers/usr/src", "rslave"},
		{"/sys/devices/system/memory/auto_online_blocks", "/sys/devices/system/memory/auto_online_blocks", "rprivate"},
		{"/sys/module/firmware_class/parameters/path", "/sys/module/firmware_class/parameters/path", "rprivate"},
		{"/run/nvidia/driver/lib/firmware", "/lib/firmware", "rprivate"},
		// This one stands for the ConfigMap with the modules' options.
		{"/run/options", "/drivers", "rprivate ro"},
	}...)
)

var allCapabilities = strings.Fields(`CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
	NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN
	SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG
	WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE`)

// privileged returns runc's configuration for a container of that pod. It shares the host's process ids, and has no network.
func (p pulledImage) privileged(volumes []hostPath, env []string, args ...string) []byte {
	dir := p.t.TempDir()
	testenv.Run(p.t, "runc", "spec", "--bundle", dir)
	var config oci.Spec
	readJSON(p.t, filepath.Join(dir, "config.json"), &config)
	var capabilities []string
	for _, name := range allCapabilities {
		capabilities = append(capabilities, "CAP_"+name)
	}
	config.Root.Readonly = false
	config.Process = &oci.Process{Args: args, Env: slices.Concat(p.config.Env, env), Cwd: "/",
		Capabilities: &oci.LinuxCapabilities{Bounding: capabilities, Effective: capabilities, Permitted: capabilities}}
	config.Linux = &oci.Linux{
		Namespaces:        []oci.LinuxNamespace{{Type: oci.MountNamespace}, {Type: oci.NetworkNamespace}, {Type: oci.IPCNamespace}, {Type: oci.UTSNamespace}},
		Resources:         &oci.LinuxResources{Devices: []oci.LinuxDeviceCgroup{{Allow: true, Access: "rwm"}}},
		RootfsPropagation: "rshared",
	}
	for i, mount := range config.Mounts {
		config.Mounts[i].Options = slices.DeleteFunc(mount.Options, func(option string) bool { return option == "ro" })
	}
	for _, volume := range volumes {
		config.Mounts = append(config.Mounts, oci.Mount{Source: volume.host, Destination: volume.container, Type: "bind",
			Options: append([]string{"rbind"}, strings.Fields(volume.options)...)})
	}
	data, err := json.Marshal(config)
	testenv.Must(p.t, err)
	return data
}

// inChroot runs a script in a root, with the host's directories at the given places.
func inChroot(t *testing.T, root, script string, volumes ...hostPath) {
	t.Helper()
	mounts := `mount -t proc proc "$0/proc"; mount --rbind /dev "$0/dev"`
	for _, volume := range volumes {
		mounts += "\n" + shell.Join("mount", "--mkdir", "--bind", volume.host, root+volume.container)
	}
	testenv.Run(t, "unshare", "--mount", "--pid", "--fork", "sh", "-ec", mounts+"\n"+`exec chroot "$0" env -u TMPDIR bash -ec "$1"`, root, script)
}

// bareNodeRoot returns a Debian root with a kernel and runc, and no driver. Its /helpers has
// the modules that set a guest up, the stand-in OFED's, and the kernel's program that signs one.
func bareNodeRoot(t *testing.T, kernel string) string {
	tar, _ := testenv.DebianRoot(t)
	return testenv.Cached(t, "bare-node-"+kernel, func(root string) {
		testenv.Run(t, "sh", "-ec", `mkdir "$0"; tar -xf "$1" -C "$0"; cp /etc/resolv.conf /etc/hosts "$0/etc"`, root, tar)
		inChroot(t, root, "export DEBIAN_FRONTEND=noninteractive INITRD=No KERNEL="+shell.Quote(kernel)+`
apt-get update
apt-get install -y --no-install-recommends "linux-image-$KERNEL" systemd-sysv udev initramfs-tools zstd keyutils runc e2fsprogs procps
apt-get install -y --no-install-recommends "linux-headers-$KERNEL" make
`+readFile(t, repoPath(t, "specs/shell/kernel.sh"))+"mkdir /helpers\n"+boot.HelpersScript("/helpers")+`
cp -R /ofed /tmp/ofed
make -C "$KERNEL_BUILD" M=/tmp/ofed CC="$KERNEL_CC" modules
cp /tmp/ofed/ib_core.ko "$KERNEL_BUILD/scripts/sign-file" /helpers
apt-get purge -y --autoremove "linux-headers-$KERNEL" make
apt-get clean
printf '%s\n' MODULES=list BUSYBOX=n RESUME=none COMPRESSLEVEL=1 >/etc/initramfs-tools/conf.d/qemu
printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic >>/etc/initramfs-tools/modules
update-initramfs -c -k "$KERNEL"`, hostPath{host: repoPath(t, "testdata/standins/ofed/usr/src/mlnx-ofed-kernel-24.10"), container: "/ofed"})
	})
}

// A podNode is a guest that has an image's files, and does for it what a kubelet would.
type podNode struct {
	t *testing.T
	*boot.System
}

// bootPodNode gives the guest the files in boot.ProgramDir. If modules.der is among them, it enforces signatures.
func bootPodNode(t *testing.T, image pulledImage, files map[string][]byte) podNode {
	t.Helper()
	testenv.Must(t, boot.Check(runtime.GOARCH))
	kernel := image.config.Labels["gdrstack.axis.kernel"]
	root, disk := bareNodeRoot(t, kernel), boot.Disk{Dir: t.TempDir(), Arch: runtime.GOARCH}
	inChroot(t, root, strings.Join([]string{boot.CopyRoot, boot.CopyLater("/image"),
		"BOOT_IMAGE=/boot/vmlinuz-" + kernel + " BOOT_INITRAMFS=/boot/initrd.img-" + kernel, boot.MakeDisk("/out")}, "\n"),
		hostPath{host: t.TempDir(), container: "/var/tmp"}, hostPath{host: disk.Dir, container: "/out"},
		hostPath{host: filepath.Join(image.bundle, "rootfs"), container: "/image"})
	helpers, err := os.OpenRoot(filepath.Join(root, "helpers"))
	testenv.Must(t, err)
	defer helpers.Close()
	setup := boot.Setup{Helpers: map[string]boot.Helpers{kernel: boot.ReadHelpers(helpers, kernel)}, Device: boot.Device{Vendor: "0x10de", Class: "0x068000"}}
	if files["modules.der"] != nil {
		setup.Certificate = boot.ProgramDir + "/modules.der"
	}
	console, err := os.Create(filepath.Join(disk.Dir, "console"))
	testenv.Must(t, err)
	t.Cleanup(func() { console.Close() })
	system, err := boot.NewMachine(true).BootSystem(t.Context(), disk, boot.SystemOptions{Setup: setup, Programs: files}, console)
	testenv.Must(t, err)
	t.Cleanup(system.Close)
	if system.NoDevice != "" || setup.Certificate != "" && system.NotEnforced != "" {
		t.Fatalf("the guest is not set up: %+v", system.Prepared)
	}
	return podNode{t, system}
}

// kubelet starts a container NAME from the file CONFIG.json, on a new overlay of the image.
const kubelet = `root=/run/nvidia/driver files=` + boot.ProgramDir + `
mkdir -p /run/nvidia /run/options /run/mellanox/drivers/usr/src
start() { # NAME CONFIG
	mkdir -p /run/nvidia-{fabricmanager,topologyd} $root/lib/firmware /pods/$1/{rootfs,upper,work}
	mount -t overlay overlay -o lowerdir=/image,upperdir=/pods/$1/upper,workdir=/pods/$1/work /pods/$1/rootfs
	cp $files/$2.json /pods/$1/config.json
	(set +e; runc --log /dev/console run --bundle /pods/$1 $1; echo "$1 exited with $?") </dev/null >/pods/$1/log 2>&1 4>&- &
}
await() { # NAME TEXT
	until grep -qs -e "$2" -e "^$1 exited" /pods/$1/log; do sleep 1; done
	cat /pods/$1/log
}
ended() { await $1 "^$1 exited"; }
stop() { runc kill $1 TERM; ended $1; }
loaded() { echo "loaded: [$(cut -d ' ' -f 1 /proc/modules | grep -E '^(nv|gdr)' | sort | xargs)]"; }
left() {
	loaded
	echo "mounted: [$(findmnt -rn -o TARGET | grep ^/run/nvidia)] files: [$(find /run/nvidia* -type f)]" \
		"firmware path: [$(cat /sys/module/firmware_class/parameters/path)]"
}
`

const nothingLeft = "loaded: []\nmounted: [] files: [] firmware path: []"

func (n podNode) run(script string) result {
	n.t.Helper()
	status, output, err := n.Run("set -e\n"+kubelet+script, boot.Timeout)
	testenv.Must(n.t, err)
	n.t.Logf("%s\n%s", script, output)
	if status != 0 {
		n.t.Fatalf("the script ended with status %d", status)
	}
	return result{t: n.t, stdout: output}
}
