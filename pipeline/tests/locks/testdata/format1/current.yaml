format: 1
name: site
maintainer: HPC team <hpc@example.org>
matrix:
  - &common
    distro: rocky9
    arch: amd64
    kernel: 5.14.0-570.58.1.el9_6.x86_64
    driver: [570.195.03, 580.95.05]
    cuda: [12.8, 13.0]
    ofed: doca-3.2.2
    exclude: {driver: 570.195.03, cuda: 13.0}
  - <<: *common
    distro: ubuntu24.04
    kernel: 6.8.0-88-generic
gpu_arch: [80, 90]
components:
  nvidia-open: {}
  nvidia-peermem: {}
  gdrcopy: 2.5.2
  ucx: 1.20.1
  openmpi: 5.0.10
  nccl: 2.28.7
  nvshmem: {version: 3.4.5, options: {ibgda: true}}
  perftest: 25.10.0
