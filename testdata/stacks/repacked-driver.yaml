# The reference stack on the branch before its own, with no nvidia-fs: the old side of a driver change.
# testdata/repack/debian-driver makes the archive.
format: 1
name: demo
maintainer: HPC team <hpc@example.org>
matrix:
  distro: debian12
  kernel: latest
  driver: 535.261.03
  cuda: 12.2
formats: [deb, rpm]
providers:
  root: bootstrap
  source: [debian, upstream]
  cuda: [conda-forge, nvidia-archive]
components:
  ucx: 1.13.1
  openmpi: 5.0.7
  perftest: 25.01.0
  nvidia-open: {}
  nvidia-driver: {source: {path: debian-driver.tar.gz}}
modules:
  options:
    nvidia: [NVreg_EnableStreamMemOPs=1]
