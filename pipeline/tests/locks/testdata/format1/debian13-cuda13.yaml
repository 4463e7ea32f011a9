format: 1
name: site
maintainer: HPC team <hpc@example.org>
matrix:
  distro: debian13
  arch: amd64
  cuda: 13.1
gpu_arch: [90, 100]
components:
  ucx: 1.20.1
  openmpi: 5.0.10
  nccl: 2.29.7
  perftest: 25.10.0
