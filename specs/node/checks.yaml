# What verify asks of a node, beside its components' own checks. They are written as a recipe's, but get no tools.
format: 1

# Once a node package is installed, in a container and in a guest.
installed:
  - name: the kernel is installed
    run: test -s "/boot/vmlinuz-$kernel" || test -s "/lib/modules/$kernel/vmlinuz"

  - name: no newer kernel came with it
    when: distro_format == rpm
    run: &newest ls /lib/modules/*/modules.order | cut -d / -f 4 | sort -V | tail -n 1
    expect: ^${kernel}$

  - &module
    name: modprobe takes the driver's module of that release
    when: node_driver != runfile
    # Debian's own modules have other names.
    run: |
      for name in nvidia nvidia-current-open nvidia-current; do
        ! modinfo -k "$kernel" -F version "$name" || break
      done
    expect: ^${driver}$

  - &firmware
    name: the firmware is of that release
    when: node_driver != runfile and flavor == open
    run: ls -L "/lib/firmware/nvidia/$driver"/gsp*.bin*

  - name: the loader takes libcuda and NVML of that release
    when: node_driver != runfile
    run: |
      for library in libcuda.so libnvidia-ml.so; do
        file=$(readlink -e "$(ldconfig -p | awk -v name="$library.1" '$1 == name { print $NF; exit }')") ||
          { echo "the loader has no $library.1"; exit 1; }
        echo "$file"
        [ "${file##*/}" = "$library.$driver" ]
      done

  - name: /usr/bin/nvidia-smi is of that release
    when: node_driver != runfile
    # It cannot say so itself where there is no GPU, so its package does.
    run: |
      file=$(readlink -e /usr/bin/nvidia-smi) || { echo "there is no /usr/bin/nvidia-smi"; exit 1; }
      test -x "$file"
      if owner=$(dpkg-query -S "$file" 2>/dev/null); then
        dpkg-query -W -f '${source:Upstream-Version}\n' "${owner%%:*}"
      else
        rpm -qf --qf '%{VERSION}\n' "$file"
      fi
    expect: ^${driver}$

# In every guest. During an upgrade, $kernel and $driver are those that should be running.
booted:
  - name: it runs the kernel
    run: uname -r
    expect: ^${kernel}$

  - name: no unit failed
    run: |
      for _ in $(seq 60); do
        state=$(systemctl is-system-running) || :
        case $state in initializing | starting) sleep 2 ;; *) break ;; esac
      done
      for unit in $(systemctl --failed --plain --no-legend | awk '{ print $1 }'); do
        journalctl -b -u "$unit" -n 5 -o cat
        echo "$unit failed"
      done
      echo "the system is $state"
    expect: ^the system is running$
    reject: ^\S+ failed$

# In a guest whose driver has the faked device.
with_driver:
  - name: the driver that runs is of that release
    run: cat /sys/module/nvidia/version
    expect: ^${driver}$

  - name: an ordinary user gets the device nodes
    # A node with a GPU has nvidia-persistenced or the first CUDA program call this.
    run: |
      runuser -u nobody -- nvidia-modprobe -c 255
      runuser -u nobody -- nvidia-modprobe -u -c=0
      for pair in 'nvidiactl nvidia(ctl|-frontend)' 'nvidia-uvm nvidia-uvm'; do
        read -r file name <<<"$pair"
        ls -l "/dev/$file"
        runuser -u nobody -- test -c "/dev/$file" -a -w "/dev/$file"
        grep -Ex " *$((0x$(stat -c %t "/dev/$file"))) $name" /proc/devices
      done

  - name: nvidia-smi passes the version handshake
    # Each of these answers comes after the handshake, where it looks for GPUs.
    run: runuser -u nobody -- nvidia-smi || true
    expect: "^(No devices were found|Failed to initialize NVML: (No supported GPUs were found|Unknown Error))"
    reject: mismatch

# At the first boot of a node image.
image:
  - name: it made a machine id of its own
    run: cat /etc/machine-id
    expect: ^[0-9a-f]{32}$

  - name: sshd serves a host key that was made at this boot
    run: |
      key=/etc/ssh/ssh_host_ed25519_key.pub
      ssh-keyscan -T 120 -t ed25519 127.0.0.1 | grep -F "$(cut -d ' ' -f 2 $key)"
      [ "$(stat -c %Y $key)" -ge "$(awk '$1 == "btime" { print $2 }' /proc/stat)" ] || { echo "$key is older than this boot"; exit 1; }

# After an upgrade and before the reboot.
next_boot:
  - name: the default kernel is the new one
    run: *newest
    expect: ^${kernel}$
  - *module
  - *firmware
