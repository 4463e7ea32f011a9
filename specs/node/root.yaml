# What makes a container's root bootable, for verify's guests and for node images.
# The lines for rpm have never met a real EL system.
format: 1

# Beside the kernel.
packages:
  - [systemd, kmod, e2fsprogs, tar, util-linux, environment-modules]
  - when: distro_format == deb
    then: [systemd-sysv, udev, dbus, initramfs-tools, zstd, mount]
    else: [systemd-udev, dracut]

# Undoes what makes the root a container's.
prepare:
  - rm -f /.dockerenv /usr/sbin/policy-rc.d /etc/apt/apt.conf.d/docker-clean
  - when: distro_format == rpm
    then: |
      systemctl unmask systemd-remount-fs.service systemd-udevd.service systemd-udev-trigger.service systemd-logind.service
      rm -f /boot/initramfs-*.img

# Names the image and the initramfs of $KERNEL, or else of the default kernel.
boot_files:
  - KERNEL=${KERNEL:-$(ls /lib/modules/*/modules.order | cut -d / -f 4 | sort -V | tail -n 1)}
  - when: distro_format == deb
    then: |
      BOOT_IMAGE=/boot/vmlinuz-$KERNEL BOOT_INITRAMFS=/boot/initrd.img-$KERNEL
      [ -s "$BOOT_INITRAMFS" ] || update-initramfs -c -k "$KERNEL"
    else: |
      BOOT_IMAGE=/lib/modules/$KERNEL/vmlinuz BOOT_INITRAMFS=/boot/initramfs-$KERNEL.img
      [ -f "$BOOT_IMAGE" ] || BOOT_IMAGE=/boot/vmlinuz-$KERNEL
      [ -s "$BOOT_INITRAMFS" ] || dracut "$BOOT_INITRAMFS" "$KERNEL"
