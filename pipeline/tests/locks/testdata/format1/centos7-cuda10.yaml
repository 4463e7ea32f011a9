format: 1
name: site
maintainer: HPC team <hpc@example.org>
matrix:
  distro: centos7
  arch: amd64
  cuda: 10.1
components:
  gdrcopy: 1.3
  ucx: 1.4.0
  openmpi: 3.1.6
