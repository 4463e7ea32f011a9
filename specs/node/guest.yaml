# How verify makes a guest of an installed root, and what such a guest is expected to say.
# The lines for rpm have never met a real EL system.
format: 1

# Why a node cannot be booted.
unbootable:
  - {when: node_driver == runfile, then: "its driver comes from NVIDIA's installer, which no package brings"}
  - {when: distro_format == rpm and distro_release < 8, then: its mke2fs cannot fill a disk from a directory}

# Runs after root.yaml's, on a root that is no image's. The initramfs is for QEMU's hardware, as a node's is for its own.
prepare:
  - systemd-machine-id-setup
  - when: distro_format == deb
    then: |
      printf '%s\n' MODULES=list BUSYBOX=n RESUME=none COMPRESSLEVEL=1 >/etc/initramfs-tools/conf.d/qemu
      printf '%s\n' virtio_pci virtio_blk ext4 crc32c_generic >>/etc/initramfs-tools/modules
    else: printf '%s\n' hostonly=no 'add_drivers+=" virtio_pci virtio_blk ext4 "' >/etc/dracut.conf.d/qemu.conf

# Runs on every root. A vendor's daemons fail where there is no GPU.
quiet:
  when: node_driver != stack
  then: for unit in persistenced powerd fabricmanager; do ln -sf /dev/null "/etc/systemd/system/nvidia-$unit.service"; done

# Runs on an image's root, in place of the site's provisioner. The guest has no network, so its key need be no secret.
provision: |
  if [ -x /usr/sbin/munged ]; then
    printf '%064d' 0 >/etc/munge/munge.key
    chown munge: /etc/munge/munge.key
    chmod 400 /etc/munge/munge.key
  fi
  # It needs the site's settings and its controller.
  [ ! -x /usr/sbin/slurmd ] || ln -sf /dev/null /etc/systemd/system/slurmd.service

# What puts an image on a disk.
disk_tools: [e2fsprogs, tar, gzip, findutils]

# Prints the name and version of each installed package.
versions:
  when: distro_format == deb
  then: dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n' | sed -n 's/^installed //p'
  else: rpm -qa --qf '%{NAME} %{VERSION}-%{RELEASE}\n'

# A guest has no network. A container upgrades a copy of its root first, and leaves it the downloads.
upgrade:
  command: {when: distro_format == deb, then: sudo apt upgrade, else: sudo dnf upgrade}
  # In the container, before anything is installed.
  keep_files:
    when: distro_format == deb
    then: apt() { DEBIAN_FRONTEND=noninteractive INITRD=No command apt -y -o APT::Keep-Downloaded-Packages=true "$@"; }
    else: sed -i '/^keepcache/d; /^\[main\]/a keepcache=1' /etc/dnf/dnf.conf
  # Leaves the vendors' repositories among the files, without their logins.
  keep_sources:
    when: distro_format == deb
    then: cat /etc/apt/sources.list.d/00-gdrstack.sources 2>/dev/null | sed '/^Signed-By/d' >/etc/apt/sources.list.d/vendors.sources
    else: grep -Ev '^(username|password)' /run/gdrstack/repos/gdrstack.repo >/etc/yum.repos.d/vendors.repo
  files:
    when: distro_format == deb
    then: [/var/cache/apt/archives, /etc/apt/sources.list.d/vendors.sources]
    else: [/var/cache/dnf, /var/lib/dnf, /etc/yum.repos.d/vendors.repo]
  # In the guest, before the command. It has nobody to answer, and its disk has room to grow into.
  offline:
    - |
      resize2fs /dev/vda 16G
      sudo() { "$@"; }
    - when: distro_format == deb
      then: |
        export DEBIAN_FRONTEND=noninteractive
        apt() { command apt -y "$@"; }
        apt-get() { command apt-get -y "$@"; }
      else: dnf() { command dnf -y --cacheonly --nogpgcheck "$@"; }

# The driver stays loaded with no GPU if the PCI bus has what it takes for an NVSwitch.
fake:
  device: {vendor: "0x10de", class: "0x068000"}
  module: nvidia
  # What that causes, as regular expressions: in the kernel's log, and in doctor's "check: detail".
  log:
    - ^nvidia-nvswitch\b.*probe .*failed with error -22
  doctor:
    - "^gpu: the driver is loaded, and no GPU is in sight"
    # This one is about what the distro offers, and the node is right to wait.
    - "^held: "
  # Runs in a guest whose device could not be faked, where the driver cannot load.
  without: systemctl reset-failed systemd-modules-load.service

# A warning or an error in the kernel's log is unexpected if it names a module of the stack, or is watched.
log:
  watched: [NVRM, "WARNING:", "BUG:", Call Trace, Unknown symbol, disagrees about, unknown parameter, is rejected]
  harmless:
    - taints kernel|tainting kernel|inheriting taint
    - "^NVRM: loading NVIDIA"
    - "^NVRM: No NVIDIA GPU found"

# Where a module shows options that it keeps out of /sys, as lines of "Name: value".
options_files:
  - {module: nvidia, file: /proc/driver/nvidia/params, prefix: NVreg_}
