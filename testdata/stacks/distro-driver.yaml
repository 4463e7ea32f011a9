# UCX, Open MPI and NVIDIA's open kernel modules, over Debian's own firmware and user space.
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
  nvidia-open: {}
