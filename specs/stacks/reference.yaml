# The quickstart's UCX, CUDA-aware Open MPI on it, perftest, and NVIDIA's whole driver with GPUDirect Storage.
format: 1
name: demo
maintainer: HPC team <hpc@example.org>
matrix:
  distro: debian12
  kernel: latest
  driver: 550.163.01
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
  nvidia-driver: {}
  nvidia-fs: 2.19.7
modules:
  options:
    nvidia: [NVreg_EnableStreamMemOPs=1]
