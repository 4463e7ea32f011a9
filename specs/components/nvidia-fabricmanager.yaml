format: 1
name: nvidia-fabricmanager
summary: NVIDIA's fabric manager for NVSwitch
homepage: https://docs.nvidia.com/datacenter/tesla/fabric-manager-user-guide/
license: LicenseRef-NVIDIA-Driver
limits_redistribution: true
proof: {level: stand-in, note: "laid out from packagers' files; no daemon has run"}
version_from: ${driver}

origins:
  - name: upstream
    when: kind == library
    url: https://developer.download.nvidia.com/compute/nvidia-driver/redist/fabricmanager/linux-${arch_nvidia}/fabricmanager-linux-${arch_nvidia}-${version}-archive.tar.xz
    sum_key: fabricmanager-${arch}
  - name: upstream
    when: kind == nscq
    url: https://developer.download.nvidia.com/compute/nvidia-driver/redist/libnvidia_nscq/linux-${arch_nvidia}/libnvidia_nscq-linux-${arch_nvidia}-${version}-archive.tar.xz
    sum_key: nscq-${arch}
  - name: upstream
    when: kind == nvlsm
    url: https://developer.download.nvidia.com/compute/nvidia-driver/redist/nvlsm/linux-${arch_nvidia}/nvlsm-linux-${arch_nvidia}-${opt_nvlsm}-archive.tar.xz
    sum_key: nvlsm-${opt_nvlsm}-${arch}

options:
  nvlsm: {default: 2025.03.1, help: "From driver 570, the release of the subnet manager that NVLink 5 needs, or none"}

jobs:
  - kind: library
    seconds: 10
    prebuilt: true
    script:
      - |
        to=$destdir$prefix
        mkdir -p "$to/bin" "$to/lib" "$to/share/nvswitch"
        install -m 755 bin/* "$to/bin"
        install -m 755 lib/libnvfm.so.1 "$to/lib"
        install -m 644 share/nvidia/nvswitch/* etc/*.cfg "$to/share/nvswitch"
      - file: start
      - install -D -m 755 start "$to/libexec/start"
    license_files: &licences [LICENSE, third-party-notices.txt]
    features:
      - {name: the daemon, files: [bin/nv-fabricmanager, share/nvswitch/fabricmanager.cfg, "share/nvswitch/*_topology"]}
      - {name: the script for NVLink 5, when: version >= 570, files: bin/nvidia-fabricmanager-start.sh}
    packages:
      - files: ["bin/*", "lib/*", "libexec/*", "share/**"]
    driver:
      links:
        - {files: bin/*, to: /usr/bin}
        - &libraries
          files: lib/*
          to: {when: distro_format == deb, then: "/usr/lib/${arch_machine}-linux-gnu", else: /usr/lib64}
        - {files: libexec/*, to: /usr/libexec/nvidia-fabricmanager}
        - {files: share/nvswitch/*, to: /usr/share/nvidia/nvswitch}
      units:
        - name: nvidia-fabricmanager
          when: version < 570
          text: |
            [Unit]
            Description=Set up the NVSwitch fabric
            ConditionDirectoryNotEmpty=/proc/driver/nvidia-nvswitch/devices

            [Service]
            Type=forking
            RuntimeDirectory=nvidia-fabricmanager
            PIDFile=/run/nvidia-fabricmanager/nv-fabricmanager.pid
            ExecStart=/usr/libexec/nvidia-fabricmanager/start
            TimeoutStartSec=720
        # An NVLink 5 switch shows only as a word in an adapter's product data, once udev has loaded that adapter's driver.
        - name: nvidia-fabricmanager
          when: version >= 570
          text: |
            [Unit]
            Description=Set up the NVSwitch fabric
            Wants=systemd-udev-settle.service
            After=systemd-udev-settle.service openibd.service
            ConditionDirectoryNotEmpty=|/proc/driver/nvidia-nvswitch/devices
            ConditionPathExistsGlob=|/sys/class/infiniband/*/device/vpd

            [Service]
            Type=forking
            RuntimeDirectory=nvidia-fabricmanager
            PIDFile=/run/nvidia-fabricmanager/nv-fabricmanager.pid
            ExecCondition=/bin/sh -c 'ls /proc/driver/nvidia-nvswitch/devices/* >/dev/null 2>&1 || grep -qs SW_MNG /sys/class/infiniband/*/device/vpd'
            ExecStart=/usr/libexec/nvidia-fabricmanager/start
            TimeoutStartSec=720
      provides:
        - ["nvidia-fabricmanager (= ${version})", "nvidia-fabricmanager-${driver_branch} (= ${version})", "nvidia-fabric-manager (= ${version})"]
        - ["cuda-drivers-fabricmanager (= ${version})", "cuda-drivers-fabricmanager-${driver_branch} (= ${version})"]
      replaces:
        - [nvidia-fabricmanager, "nvidia-fabricmanager-${driver_branch}", nvidia-fabric-manager]
        - when: format == deb
          then: [nvidia-fabricmanager-dev, "nvidia-fabricmanager-dev-${driver_branch}"]
          else: [nvidia-fabricmanager-devel, nvidia-fabric-manager-devel]

  # DCGM reads the switches through this library.
  - kind: nscq
    seconds: 5
    prebuilt: true
    script: |
      mkdir -p "$destdir$prefix/lib"
      cp -d lib/libnvidia-nscq.so* "$destdir$prefix/lib"
      chmod 755 "$destdir$prefix/lib/libnvidia-nscq.so.$version"
      ln -sf "libnvidia-nscq.so.$version" "$destdir$prefix/lib/libnvidia-nscq.so.2"
    license_files: *licences
    features: {name: the library, files: lib/libnvidia-nscq.so.2}
    packages: {files: lib/*}
    driver:
      links: *libraries
      provides: ["libnvidia-nscq (= ${version})", "libnvidia-nscq-${driver_branch} (= ${version})"]
      replaces: [libnvidia-nscq, "libnvidia-nscq-${driver_branch}"]

  - kind: nvlsm
    when: version >= 570 and opt_nvlsm != none
    tools: infiniband-diags
    seconds: 5
    prebuilt: true
    script: |
      mkdir -p "$destdir$prefix/share"
      cp -dR sbin lib "$destdir$prefix"
      cp -R share/nvidia/nvlsm "$destdir$prefix/share"
      chmod -R go-w "$destdir$prefix"
    license_files: *licences
    features: {name: the subnet manager, files: [sbin/nvlsm, lib/libgrpc_mgr.so, share/nvlsm/nvlsm.conf]}
    # NVIDIA's script that starts it calls ibstat.
    packages: {files: ["sbin/**", "lib/**", "share/**"], depends: infiniband-diags}
    driver:
      links:
        - {files: sbin/*, to: /opt/nvidia/nvlsm/sbin}
        - {files: lib/*, to: /opt/nvidia/nvlsm/lib}
        - {<<: *libraries, files: lib/libgrpc_mgr.so}
        - {files: share/nvlsm/*, to: /usr/share/nvidia/nvlsm}
      provides: nvlsm (= ${opt_nvlsm})
      replaces: nvlsm
