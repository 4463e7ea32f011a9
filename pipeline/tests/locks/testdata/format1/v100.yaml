format: 1
name: site
maintainer: HPC team <hpc@example.org>
matrix:
  distro: centos7
  arch: amd64
  cuda: 12.2
gpu_arch: 70
components:
  nccl: 2.21.5
  openmpi: 4.1.8
  nvshmem: 3.0.6
