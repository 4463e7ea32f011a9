format: 1
name: debian12
aliases: [bookworm]
summary: Debian 12
proof: {level: real, note: "from a bootstrapped root; arm64 under emulation"}
facts:
  family: debian
  release: 12
  codename: bookworm
  glibc: 2.36
  cmake: 3.25
  nvidia: debian12
  nvidia_from: 12.3
  nvidia_key: 3bf863cc
  nvidia_fingerprint: EB693B3035CD5710E231E123A4B469963BF863CC
  mlnx: debian12.5
  doca: debian12
manager: apt
compression: zstd
# For Environment Modules, and for Lmod, whose directory under /usr lies behind a link of its own package.
module_path: [/usr/share/modules/modulefiles, /etc/lmod/modules]

image: docker.io/library/debian:${distro_release}
bootstrap: {suite: bookworm, mirror: debian}
vaults:
  - {name: snapshot, url: "https://snapshot.debian.org/archive/debian/${locked_at}", suite: "${distro_codename}", components: main}
  - {name: snapshot-updates, url: "https://snapshot.debian.org/archive/debian/${locked_at}", suite: "${distro_codename}-updates", components: main}
  - {name: snapshot-security, url: "https://snapshot.debian.org/archive/debian-security/${locked_at}", suite: "${distro_codename}-security", components: main}

toolchain: [make, patch, binutils, patchelf, ccache, pkg-config, file, dpkg-dev]
compilers:
  - {gcc: 12.2, packages: [gcc, g++]}
  - {gcc: 11.3, packages: [gcc-11, g++-11], suffix: -11}
packages:
  c-compiler: [gcc, libc6-dev]
  c++-compiler: g++
  fortran: {when: cc == gcc, then: gfortran, else: "gfortran-${gcc_major}"}
  autotools: [autoconf, automake, libtool]
  check-dev: [check, libsubunit-dev]
  hwloc-dev: libhwloc-dev
  lustre-dev: [lustre-dev, lustre-client-utils]
  munge-dev: libmunge-dev
  numa-dev: libnuma-dev
  pci-dev: libpci-dev
  pmi2-dev: libpmi2-0-dev
  pmix-dev: [libpmix-dev, libhwloc-dev, libevent-dev]
  # MLNX_OFED 4 has verbs libraries of its own, from before rdma-core.
  rdma-dev:
    - [libibverbs-dev, librdmacm-dev]
    - {when: ofed_kind == mlnx and ofed_version < 5, then: [libibumad-devel, libmlx4-dev, libmlx5-dev], else: libibumad-dev}
  rdma-providers: {when: ofed_kind == mlnx and ofed_version < 5, then: [libmlx4-1, libmlx5-1], else: ibverbs-providers}
  ssh-client: openssh-client
  which: debianutils
  xz: xz-utils
  zlib-dev: zlib1g-dev
kernel_flavors:
  16k: {when: arch == arm64 and distro_release >= 13, then: linux-headers-arm64-16k}
  cloud: &flavor linux-headers-${kernel_variant}-${arch}
  rt: *flavor
  # A newer series than the default, such as 6.12 or 6.12-cloud. A whole release is none.
  "*.*.*": []
  "[0-9]*.*": *flavor
