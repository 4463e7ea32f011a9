# What a node image has beside root.yaml's, its kernel and the node package.
# The lines for rpm and for Ubuntu have never met a real system.
format: 1

# Why a node cannot have an image.
impossible:
  - {when: node_driver == runfile, then: "its driver comes from NVIDIA's installer, which no package brings"}

# Warewulf's overlays set the network up for ifupdown, netplan or NetworkManager.
packages:
  - [openssh-server, ssh-client, ca-certificates, ethtool, pciutils, keyutils]
  - when: distro_format == deb
    then: [iproute2, iputils-ping, netbase, nfs-common, libnss-myhostname]
    else: [iproute, iputils, nfs-utils]
  - {when: distro_family == debian, then: ifupdown}
  - {when: distro_family == ubuntu, then: netplan.io}
  - {when: distro_family == el, then: NetworkManager}
  - {when: distro_family == amazon, then: systemd-networkd}
  # Its udev rules load the RDMA modules. Another OFED has its own.
  - {when: ofed_kind != mlnx and ofed_kind != doca, then: rdma-core}
  # The node package only recommends these, and an image takes no recommended package.
  - {when: distro_family == ubuntu and distro_release < 26, then: "linux-modules-extra-${kernel}"}
  - {when: node_driver != stack, then: nvidia-modprobe}

# Runs once all is installed, and before the initramfs is made.
configure:
  # Packages make these as they install. Every node would share them, and so would whoever can read the image.
  - |
    rm -f /etc/ssh/ssh_host_*_key /etc/ssh/ssh_host_*_key.pub /var/lib/systemd/random-seed /var/lib/systemd/credential.secret \
      /etc/munge/munge.key /etc/nvme/hostid /etc/nvme/hostnqn /etc/iscsi/initiatorname.iscsi
    if [ -f /etc/ssl/private/ssl-cert-snakeoil.key ]; then
      find /etc/ssl \( -name 'ssl-cert-snakeoil.*' -o -lname ssl-cert-snakeoil.pem \) -delete
    fi
  # The initramfs is for any hardware, and has nothing of the machine that made it. SOURCE_DATE_EPOCH fixes its times.
  - when: distro_format == deb
    then: |
      echo RESUME=none >/etc/initramfs-tools/conf.d/resume
      rm -f /boot/initrd.img-*
    else: |
      printf '%s\n' hostonly=no reproducible=yes >/etc/dracut.conf.d/50-node-image.conf
      # kernel-install names these after the machine id.
      rm -rf /boot/loader/entries /boot/*-rescue-*
      find /boot -maxdepth 2 -regextype posix-extended -regex '.*/[0-9a-f]{32}' -prune -exec rm -r {} +
  # EL's sshd makes its own keys. There is no RSA key, whose search for primes can take an emulated guest minutes.
  - when: distro_format == deb
    then: |
      cat >/etc/systemd/system/ssh-host-keys.service <<'UNIT'
      [Unit]
      Description=Make the ssh host keys that are missing
      Before=ssh.service

      [Service]
      Type=oneshot
      ExecStart=/bin/sh -c '[ -f /etc/ssh/ssh_host_ed25519_key ] || ssh-keygen -q -t ed25519 -N "" -f /etc/ssh/ssh_host_ed25519_key'
      ExecStart=/bin/sh -c '[ -f /etc/ssh/ssh_host_ecdsa_key ] || ssh-keygen -q -t ecdsa -N "" -f /etc/ssh/ssh_host_ecdsa_key'

      [Install]
      WantedBy=ssh.service
      UNIT
      systemctl enable ssh-host-keys.service
  # Warewulf sends the kernel apart from the root, and runs the script after each "wwctl image shell".
  # An empty machine-id has systemd make one at boot.
  - |
    mkdir -p /etc/warewulf
    echo /boot/ >/etc/warewulf/excludes
    printf '%s\n' '#!/bin/sh' ': >/etc/machine-id' 'rm -f /var/lib/dbus/machine-id' >/etc/warewulf/image_exit.sh
    chmod 755 /etc/warewulf/image_exit.sh
    /etc/warewulf/image_exit.sh
  - when: distro_format == deb
    then: echo 'apt-get clean' >>/etc/warewulf/image_exit.sh
    else: echo 'yum clean all' >>/etc/warewulf/image_exit.sh
