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
  perftest: 25.01.0
  selftest: {}
