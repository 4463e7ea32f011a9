format: 1
name: nvidia-driver
summary: The NVIDIA driver's compute user space and firmware
homepage: https://www.nvidia.com/en-us/drivers/unix/
license: LicenseRef-NVIDIA-Driver
limits_redistribution: true
proof: {level: real, note: "the runfile in Debian's tarball; NVIDIA's archive as a stand-in"}
version_from: ${driver}

# The job tells these apart by their content, so a stack's own file can be any of them.
origins:
  - name: upstream
    url: https://developer.download.nvidia.com/compute/nvidia-driver/redist/nvidia_driver/linux-${arch_nvidia}/nvidia_driver-linux-${arch_nvidia}-${version}-archive.tar.xz
    sum_key: archive-${arch}
    raw: true
  - name: runfile
    url: https://us.download.nvidia.com/tesla/${version}/NVIDIA-Linux-${arch_machine}-${version}.run
    sum_key: runfile-${arch}
    raw: true
  - name: desktop-runfile
    url: https://download.nvidia.com/XFree86/Linux-${arch_machine}/${version}/NVIDIA-Linux-${arch_machine}-${version}.run
    sum_key: desktop-runfile-${arch}
    raw: true
  - name: debian
    mirror: debian
    path: pool/non-free-firmware/n/nvidia-graphics-drivers/nvidia-graphics-drivers_${version}.orig-${arch}.tar.gz
    sum_key: debian-${arch}
    listed_only: true
    raw: true
versions:
  550.163.01:
    proof: real
    sha256:
      debian-amd64: a6f475b9d3f03c225b89067f38c95417368c97f3180a8895f6ad578634dd6d12
      debian-arm64: e7721e57924a2f5c59a427e6a1b2aefdde3e248ad7363be0188ed2d6af034de8

jobs:
  - kind: library
    tools: [xz, zstd]
    seconds: 30
    prebuilt: true
    prepare:
      - file: unpack.sh
      - bash unpack.sh "$source_file"
    script:
      - groups='gpgpu nvml gpgpucomp compiler gpgpudbg nvpd'
      # Packagers have moved this library from the graphics packages to the compute ones.
      - {when: version >= 570, then: groups="$groups nvgpucomp"}
      - file: take.sh
      - bash take.sh "$version" "$destdir$prefix" "$groups"
    license_files: LICENSE
    features:
      - {name: CUDA, files: [lib/libcuda.so.1, "lib/libcuda.so.${version}", lib/libnvidia-ptxjitcompiler.so.1]}
      - {name: NVML, files: [lib/libnvidia-ml.so.1, "lib/libnvidia-ml.so.${version}", bin/nvidia-smi]}
      - {name: MPS, files: [bin/nvidia-cuda-mps-control, bin/nvidia-cuda-mps-server]}
      - {name: the persistence daemon, files: [bin/nvidia-persistenced, lib/libnvidia-cfg.so.1]}
      - {name: the GSP firmware, files: "firmware/gsp*.bin"}
    packages:
      - files: ["bin/*", "lib/*", "firmware/*"]
        # With it, any user's CUDA program can have the modules loaded and their devices made.
        setuid: bin/nvidia-modprobe
    checks:
      - name: nvidia-modprobe is set-uid
        run: stat -c '%U %a' "$prefix/bin/nvidia-modprobe"
        expect: ^root 4755$
    driver:
      links:
        - {files: bin/*, to: /usr/bin}
        - files: lib/*
          to: {when: distro_format == deb, then: "/usr/lib/${arch_machine}-linux-gnu", else: /usr/lib64}
        - {files: firmware/*, to: "/lib/firmware/nvidia/${version}", always: true}
      units:
        - name: nvidia-persistenced
          text: |
            [Unit]
            Description=Keep NVIDIA GPUs initialised between jobs
            ConditionPathExistsGlob=/proc/driver/nvidia/gpus/*

            [Service]
            Type=forking
            RuntimeDirectory=nvidia-persistenced
            PIDFile=/run/nvidia-persistenced/nvidia-persistenced.pid
            ExecStart=/usr/bin/nvidia-persistenced
            Restart=on-failure
      provides:
        # NVIDIA's meta packages of CUDA ask for one of these.
        - ["cuda-drivers (= ${version})", "cuda-drivers-${driver_branch} (= ${version})", "nvidia-open (= ${version})", "nvidia-open-${driver_branch} (= ${version})"]
        - when: format == deb
          then:
            - ["libcuda1 (= ${version})", "libcuda.so.1 (= ${version})", libcuda1-any, "libnvidia-ptxjitcompiler1 (= ${version})"]
            - ["libnvidia-ml1 (= ${version})", "libnvidia-ml.so.1 (= ${version})", "nvidia-smi (= ${version})"]
            - ["libnvidia-cfg1 (= ${version})", "nvidia-persistenced (= ${version})", "nvidia-modprobe (= ${version})"]
            - when: distro_family == ubuntu
              then: ["libnvidia-compute-${driver_branch} (= ${version})", "nvidia-utils-${driver_branch} (= ${version})"]
          else:
            - [libcuda.so.1()(64bit), libnvidia-ml.so.1()(64bit), libnvidia-ptxjitcompiler.so.1()(64bit), libnvidia-cfg.so.1()(64bit)]
            - ["nvidia-driver-cuda (= 3:${version})", "nvidia-driver-cuda-libs (= 3:${version})"]
            - ["nvidia-driver-NVML (= 3:${version})", "libnvidia-ml (= 3:${version})"]
            - ["nvidia-persistenced (= 3:${version})", "nvidia-modprobe (= 3:${version})"]
      replaces:
        - [nvidia-driver, nvidia-persistenced, nvidia-modprobe, libnvidia-gpucomp]
        - when: format == deb
          then:
            - [libcuda1, libcuda.so.1, libnvidia-ml1, libnvidia-ml.so.1, nvidia-smi, libnvidia-cfg1, libnvidia-cfg1-any]
            - when: distro_family == debian
              then:
                - [nvidia-alternative, nvidia-alternative-any, nvidia-driver-bin, nvidia-driver-cuda, nvidia-cuda-mps, firmware-nvidia-gsp]
                - [libnvidia-ptxjitcompiler1, libnvidia-nvvm4, libcudadebugger1]
            # Ubuntu's packages of every branch provide these names.
            - when: distro_family == ubuntu
              then:
                - [libnvidia-compute, nvidia-utils, nvidia-compute-utils, nvidia-kernel-common, nvidia-firmware]
                - ["nvidia-firmware-${driver_branch}", "nvidia-firmware-${driver_branch}-${version}", "nvidia-firmware-${driver_branch}-server-${version}"]
          else:
            - [nvidia-driver-libs, nvidia-driver-cuda, nvidia-driver-cuda-libs, nvidia-driver-devel, nvidia-driver-NVML]
            - [libnvidia-ml, libnvidia-cfg, nvidia-kmod-common]
