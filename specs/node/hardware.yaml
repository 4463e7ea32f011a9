# What `doctor` and `init --detect` need to know of a node.
format: 1

# NVIDIA's PCI device ids, by GPU architecture. For any other id, nvidia-smi is asked.
# Source: the chips that pci.ids names in each range.
gpus:
  - {from: "1b00", to: "1d7f", arch: 61}
  - {from: "15f0", to: "15ff", arch: 60}
  - {from: "1d80", to: "1dff", arch: 70}
  - {from: "1e00", to: "1fff", arch: 75}
  - {from: "2080", to: "20ff", arch: 80}
  - {from: "2180", to: "21ff", arch: 75}
  - {from: "2200", to: "227f", arch: 86}
  - {from: "2300", to: "237f", arch: 90}
  - {from: "2400", to: "25ff", arch: 86}
  - {from: "2680", to: "28ff", arch: 89}

driver:
  module: nvidia
  # What modinfo gives as the closed modules' license.
  proprietary_license: NVIDIA
  # The open modules need these files in a directory, named after their release, under one of these.
  firmware_dirs: [/lib/firmware/nvidia, /lib/firmware/updates/nvidia]
  firmware_files: gsp*
  log_prefix: NVRM

# A peer-memory module imports this symbol from one of these modules.
rdma:
  peer_memory_symbol: ib_register_peer_memory_client
  core_modules: [ib_core, ib_uverbs]

# What GPUDirect RDMA through DMA-BUF needs, beside the open modules.
dma_buf: {min_gpu_arch: 75, min_gpu_name: Turing, min_kernel: "5.12"}

# Words that Debian puts into the file names of the driver's modules.
module_infixes: [_current, _tesla, _open]

# The MPI libraries whose UCX is checked, beside the one of the mpirun on PATH.
mpi:
  launcher: mpirun
  prefixes: /opt/*/openmpi/*
  # Under the prefix, the first of these that exists is the file that links UCX.
  users: [lib*/openmpi/mca_pml_ucx.so, lib/*/openmpi/lib/openmpi*/mca_pml_ucx.so, lib*/libmpi.so.*]
  library: libucp.so
  gpu_plugin: ucx/libuct_cuda.so*

selftest:
  program: gdrstack-selftest
  prefixes: /opt/*/selftest/*
