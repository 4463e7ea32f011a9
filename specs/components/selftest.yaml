format: 1
name: selftest
summary: Tests that move data through a node's GPUs and check it
license: Apache-2.0
proof: real

origins:
  - {name: gdrstack, dir: sources/selftest}
versions:
  1.0: {proof: real}

jobs:
  - kind: library
    requires: cuda
    uses:
      - cuda-runtime
      - openmpi
      - nccl
      - nvshmem
      - gdrcopy
      - perftest
    inputs: cuda
    seconds: 10
    # No program has device code, so one package serves every GPU.
    script:
      - |
        programs=$destdir$prefix/libexec
        mkdir -p "$programs"
        install -D -m 755 gdrstack-selftest "$destdir$prefix/bin/gdrstack-selftest"
        link() { "$@" -O2 -Wall -I"$cuda_home/include" -L"$cuda_home/lib64" -lcudart; }
        link "$cc" -std=gnu99 copy.c -o "$programs/copy"
        link "$cc" -std=gnu99 peer.c -o "$programs/peer"
      - {when: openmpi, then: 'link mpicc -std=gnu99 mpi.c -o "$programs/mpi"'}
      - {when: openmpi, then: '[ ! -f "$openmpi_prefix/lib/openmpi/mca_pml_ucx.so" ] || touch "$programs/mpi-over-ucx"'}
      - {when: nccl, then: 'link "$cc" -std=gnu99 nccl.c -o "$programs/nccl" -I"$nccl_prefix/include" -L"$nccl_prefix/lib" -lnccl'}
      - when: nvshmem >= 3.3
        then:
          # Its headers need C++11, and from 3.7 C++17. An old gcc's default is older.
          - {when: gcc >= 7, then: standard=gnu++17, else: standard=gnu++11}
          - link "$cxx" -std=$standard nvshmem.cc -o "$programs/nvshmem" -I"$nvshmem_prefix/include" -I"$cuda_home/include/cccl" -L"$nvshmem_prefix/lib" -lnvshmem_host
      - when: gdrcopy >= 2
        then: link "$cc" -std=gnu99 gdrcopy.c -o "$programs/gdrcopy" -I"$gdrcopy_prefix/include" -L"$gdrcopy_prefix/lib" -lgdrapi
      - {when: perftest, then: 'install -m 755 perftest.sh "$programs"'}

    features:
      - {name: the copy tests, files: [bin/gdrstack-selftest, libexec/copy, libexec/peer]}
      - {name: the MPI tests, when: openmpi, files: libexec/mpi}
      - {name: the NCCL test, when: nccl, files: libexec/nccl}
      - {name: the NVSHMEM test, when: nvshmem >= 3.3, files: libexec/nvshmem}
      - {name: the gdrcopy test, when: gdrcopy >= 2, files: libexec/gdrcopy}
    packages:
      - files: ["bin/*", "libexec/*"]
        needs_used: [{when: openmpi, then: openmpi/cuda}, {when: perftest, then: perftest}]

    checks:
      - name: with no GPU, every test starts and moves no data
        run: |
          if /sbin/ldconfig -p | grep -F libcuda.so.1; then
            # A booted node has a driver with no GPU. CUDA refuses that, and a test that says so has started.
            { gdrstack-selftest || :; } | sed 's/ failed  *CUDA cannot start/ skipped  CUDA cannot start/'
          else
            gdrstack-selftest
          fi
        expect: ^host-copy +skipped +(no NVIDIA driver|CUDA)
        reject: ' (passed|failed) '
