format: 1
name: site
matrix:
  - {distro: debian12, arch: amd64, kernel: [6.1.0-29-amd64, latest], driver: 535.261.03, cuda: 12.2, ofed: mlnx-24.10-1.1.4.0}
  - {distro: alma9, arch: arm64, kernel: 5.14.0-503.40.1.el9_5.aarch64, driver: 570.195.03, cuda: 12.8}
  - {distro: ubuntu22.04, arch: amd64, kernel: 5.15.0-130-generic, driver: 550.163.01, flavor: proprietary, cuda: 12.4}
providers: {cuda: nvidia-archive}
modules:
  aliases: true
  secure_boot: {key: modules.key, certificate: modules.der}
  kernels:
    6.1.0-29-amd64: {snapshot: 20250115T000000Z}
    5.14.0-503.40.1.el9_5.aarch64:
      packages:
        - {url: "https://example.org/kernel-devel.rpm", sha256: "0000000000000000000000000000000000000000000000000000000000000000"}
components:
  nvidia-open: {}
  nvidia-peermem: {}
  gdrcopy: 2.5.2
