format: 1
name: demo
maintainer: HPC team <hpc@example.org>
matrix:
  distro: debian12
  arch: amd64
  cuda: 12.8
providers:
  root: bootstrap
  source: [debian, conda-forge]
  cuda: conda-forge
components:
  nvshmem: 3.5.19
  selftest: {}
