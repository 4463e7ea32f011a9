format: 1
name: site
maintainer: HPC team <hpc@example.org>
matrix:
  distro: ubuntu20.04
  arch: amd64
  kernel: 5.4.0-208-generic
  ofed: mlnx-4.9-7.1.0.0
components:
  ucx: {version: 1.18.0, options: {mlx5: false}}
  openmpi: 5.0.7
