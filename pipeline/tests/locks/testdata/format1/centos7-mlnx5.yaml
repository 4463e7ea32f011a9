format: 1
name: site
maintainer: HPC team <hpc@example.org>
matrix:
  distro: centos7
  arch: amd64
  kernel: 3.10.0-1160.119.1.el7.x86_64
  driver: 470.256.02
  flavor: proprietary
  cuda: 11.4
  ofed: mlnx-5.4-3.7.5.0
components:
  gdrcopy: 2.2
  nvidia-peer-memory: 1.1
