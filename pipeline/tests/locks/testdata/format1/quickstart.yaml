format: 1
name: demo
maintainer: HPC team <hpc@example.org>
matrix:
  distro: debian12
  arch: amd64
  cuda: 12.2
formats: [deb, rpm]
providers:
  root: bootstrap
  source: [debian, upstream]
  cuda: [conda-forge, nvidia-archive]
components:
  ucx: 1.13.1
