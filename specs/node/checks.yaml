# What verify asks of a node that has installed a node package, beside its components' own checks.
# They are written as a recipe's, but get no tools.
format: 1
checks:
  - name: the kernel is installed
    run: test -s "/boot/vmlinuz-$kernel" || test -s "/lib/modules/$kernel/vmlinuz"

  - name: modprobe takes the driver's module of that release
    when: node_driver != runfile
    # Debian's own modules have other names.
    run: |
      for name in nvidia nvidia-current-open nvidia-current; do
        ! modinfo -k "$kernel" -F version "$name" || break
      done
    expect: ^${driver}$

  - name: the firmware is of that release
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
