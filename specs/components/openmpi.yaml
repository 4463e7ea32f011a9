format: 1
name: openmpi
summary: Open MPI
homepage: https://www.open-mpi.org
license: BSD-3-Clause-Open-MPI
proof: real

origins:
  - name: upstream
    url: https://download.open-mpi.org/release/open-mpi/v${version_series}/openmpi-${version}.tar.bz2
  - name: debian
    mirror: debian
    path: pool/main/o/openmpi/openmpi_${version}.orig.tar.xz
    listed_only: true
versions:
  3.1.6: {sha256: {upstream: 50131d982ec2a516564d74d5616383178361c2f08fdd7d1202b80bdf66a0d279}}
  4.1.4:
    proof: {level: real, note: without Fortran}
    sha256:
      upstream: 92912e175fd1234368c8730c03f4996fe5942e7479bb1d10059405e7f2b3930d
      debian: ddaee7dbdb01eb4fab1fda5b5e03e8bbff026711806c095c1f39bb410f99f263
  4.1.6: {sha256: {upstream: f740994485516deb63b5311af122c265179f5328a0d857a567b85db00b11e415}}
  4.1.7: {sha256: {upstream: 54a33cb7ad81ff0976f15a6cc8003c3922f0f3d8ceed14e1813ef3603f22cd34}}
  4.1.8: {sha256: {upstream: 466f68e3132a1dc02710cc2011fafced8336d98359fa2dae4dddcfd5719f12a9}}
  5.0.7:
    proof: real
    sha256:
      upstream: 119f2009936a403334d0df3c0d74d5595a32d99497f9b1d41e90019fee2fc2dd
      debian: 97f10c04e9b9a1771db3fd005009e4c07afa3ce739f940e41eb0fc7397cb9473
  5.0.8: {sha256: {upstream: 53131e1a57e7270f645707f8b0b65ba56048f5b5ac3f68faabed3eb0d710e449}}
  5.0.9: {sha256: {upstream: dfb72762531170847af3e4a0f21d77d7b23cf36f67ce7ce9033659273677d80b}}
  5.0.10: {sha256: {upstream: 0acecc4fc218e5debdbcb8a41d182c6b0f1d29393015ed763b2a91d5d7374cc6}}
  5.0.11: {sha256: {upstream: e668a3c4acd50c41dc204c8a6dd98a611e0f26af89cf677577fa9be8a2698003}}

options:
  cuda: {default: true, help: "CUDA awareness, where the cell has CUDA"}
  ucx: {default: true, help: "The UCX point-to-point layer, where the stack lists ucx"}
  libfabric: {default: true, help: "libfabric's networks, where the stack lists libfabric; from 4.0"}
  ucc: {default: true, help: "UCC's collectives, where the stack lists ucc; from 4.1.4"}
  fortran: {default: true, help: Fortran bindings}
  slurm: {default: true, help: Start ranks inside a Slurm allocation}
  pmix:
    default: auto
    values: [auto, internal, external]
    help: The bundled PMIx, hwloc and libevent, or the distro's; auto is the stack's pmix if it lists one, and else the bundled
  munge: {default: false, help: "The bundled PMIx can authenticate with munge, for a Slurm that accepts nothing else"}
  pmi2: {default: false, help: "Start by srun --mpi=pmi2; before 5.0"}
  lustre: {default: false, help: "Striping for MPI-IO on Lustre; needs a repository with Lustre's client"}
  oshmem: {default: false, help: "OpenSHMEM, which needs UCX"}
  romio: {default: false, help: "ROMIO, beside Open MPI's own MPI-IO"}

conditions:
  # Before 1.6, UCX links the driver's library into its core.
  ucx_needs_driver: cuda_runtime and ucx < 1.6
  bundled_pmix: not pmix and opt_pmix != external
  munge: opt_munge and bundled_pmix
  session_check_patched: ucx and version >= 5.0.6 and version < 5.0.10

jobs:
  - kind: library
    module_family: MPI
    uses:
      - {component: ucx, when: opt_ucx}
      - {component: cuda-runtime, when: cuda and opt_cuda}
      - {component: libfabric, when: opt_libfabric and version >= 4, built_in_only: true}
      - {component: ucc, when: opt_ucc and opt_ucx and version >= 4.1.4, built_in_only: true}
      - {component: pmix, when: opt_pmix == auto and version >= 4, built_in_only: true}
    inputs: [{when: cuda_runtime, then: cuda}, {when: libfabric and ofed, then: rdma}]
    tools:
      - [perl, python3, zlib-dev, {when: opt_fortran, then: fortran}]
      - [{when: munge, then: munge-dev}, {when: opt_pmi2, then: pmi2-dev}, {when: opt_lustre, then: lustre-dev}]
    linked: {when: opt_pmix == external, then: pmix-dev}
    seconds: 2200
    optional_patches:
      - {when: ucx and (version <= 4.1.8 or version >= 5 and version < 5.0.10), then: ucx-matched-receive.patch}
      - {when: session_check_patched, then: ucx-session-check.patch}
      - {when: ucc and (version <= 4.1.8 or version >= 5 and version < 5.0.10), then: ucc-request-communicator.patch}
    prepare:
      # The linker then needs that library too, by its soname.
      - when: ucx_needs_driver
        then: ['ln -s "$cuda_stubs/libcuda.so" /build/bin/libcuda.so.1', 'LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/build/bin']
      # Slurm offers munge among its ways to authenticate. PMIx takes the offer for a demand, and each rank reports the missing plugin.
      # This is no patch, because each series bundles another PMIx in another directory.
      - when: bundled_pmix and not munge
        then: find . -name pmix_init.c -exec sed -i 's/(evar = getenv("PMIX_SECURITY_MODE"))/& \&\& !strstr(evar, "munge")/' {} +
    style: autotools
    configure:
      # Plugins stay plugins, so that a node with no driver can load the core.
      - [--enable-mca-dso, --disable-static, --enable-wrapper-rpath, CFLAGS=-O3 -g1]
      - when: bundled_pmix
        then: [--with-pmix=internal, --with-hwloc=internal, --with-libevent=internal, {with: munge}]
        else: [{when: pmix, then: "--with-pmix=${pmix_prefix}", else: --with-pmix=external}, --with-hwloc=external, --with-libevent=external]
      - when: version >= 5
        then: [--with-prrte=internal, --enable-mpirun-prefix-by-default, --disable-sphinx, --without-rocm]
        else: [--enable-orterun-prefix-by-default, --without-verbs, --without-psm, --without-mxm, --without-fca, {with: pmi, when: opt_pmi2}]
      - [--without-hcoll, --without-psm2, --without-portals4, --without-ugni, --without-usnic, --without-xpmem, --without-cray-xpmem, --without-knem]
      - [--without-tm, --without-lsf, --without-sge, --without-alps, --without-gpfs, --without-ime, --without-pvfs2, --without-memkind]
      - {with: cuda, when: cuda_runtime, at: "${cuda_home}"}
      - {when: cuda_runtime and version >= 5, then: "--with-cuda-libdir=${cuda_stubs}"}
      - {with: ucx, at: "${ucx_prefix}", then: --enable-mca-no-build=btl-uct}
      # Both names are one option. Under the older one, a stack's own configure can still give either.
      - {when: libfabric, then: "--with-ofi=${libfabric_prefix}", else: --without-libfabric}
      - {when: version >= 4.1.4, then: {with: ucc, at: "${ucc_prefix}"}}
      # With all, configure stops unless it can build the module mpi_f08, which needs gfortran 4.9.
      - when: opt_fortran
        then: {when: gcc >= 4.9, then: --enable-mpi-fortran=all, else: --enable-mpi-fortran=yes}
        else: --enable-mpi-fortran=no
      - {with: slurm, when: opt_slurm}
      - {enable: oshmem, when: opt_oshmem}
      - {with: lustre, when: opt_lustre}
      - {when: not opt_romio, then: --disable-io-romio}
      - {when: opt_romio and opt_lustre, then: --with-io-romio-flags=--with-file-system=ufs+nfs+lustre}
    shared_core: not ucx_needs_driver
    license_files: LICENSE
    finish:
      # The wrappers fill this in as they run, so it is right in a moved tree too.
      - find "$destdir$prefix" -type f -name '*-wrapper-data.txt' -exec sed -i "s|$prefix/lib|@{libdir}|g" {} +
      - conf=$destdir$prefix/etc/openmpi-mca-params.conf
      - when: cuda_runtime
        then:
          - echo '# A node with no GPU has no libcuda, and that is no fault.' >>"$conf"
          - when: version >= 5
            then: echo 'mca_base_component_show_load_errors = ^accelerator,rcache,btl' >>"$conf"
            else: echo 'opal_warn_on_missing_libcuda = 0' >>"$conf"
      - when: ucx and version >= 4.1.1
        then: |
          printf '%s\n' '# Use UCX also with no NVIDIA adapter. It moves GPU buffers there too, and all ranks of a job must choose alike.' \
            'opal_common_ucx_tls = any' 'opal_common_ucx_devices = any' >>"$conf"
      - when: ucx and libfabric
        then: |
          printf '%s\n' '# libfabric goes before UCX on the networks that it is made for, and stays off the others.' \
            'mtl_ofi_provider_include = efa,cxi,opx' 'mtl_ofi_priority = 55' >>"$conf"
      - when: ucc
        then: |
          printf '%s\n' '# UCC goes before the other collectives, which reduce GPU buffers on the host.' \
            'coll_ucc_enable = 1' 'coll_ucc_priority = 100' >>"$conf"

    features:
      - name: CUDA
        when: cuda_runtime
        files: {when: version >= 5, then: lib/openmpi/mca_accelerator_cuda.so}
        run: ompi_info --parsable --all | grep built_with_cuda
        expect: &cuda-aware ^mca:mpi:base:param:mpi_built_with_cuda_support:value:true$
      - {name: UCX, when: ucx, files: lib/openmpi/mca_pml_ucx.so}
      - {name: libfabric, when: libfabric, files: lib/openmpi/mca_mtl_ofi.so}
      - {name: UCC, when: ucc, files: lib/openmpi/mca_coll_ucc.so}
      - {name: munge, when: munge, files: lib/pmix/*mca_psec_munge.so}
      - {name: PMI2, when: opt_pmi2, files: lib/openmpi/mca_pmix_s2.so}
      - {name: Lustre, when: opt_lustre, files: lib/openmpi/mca_fs_lustre.so}
      - {name: Fortran, when: opt_fortran, files: ["lib/libmpi_mpifh.so.*", "**/mpi.mod"]}
      - {name: Slurm, when: opt_slurm, run: 'ompi_info; [ ! -x "$prefix/bin/prte_info" ] || prte_info', expect: 'MCA plm: slurm'}
      - {name: OpenSHMEM, when: opt_oshmem, files: lib/liboshmem.so.*}
      - {name: ROMIO, when: opt_romio, files: lib/openmpi/mca_io_romio*.so}
    must_not_need:
      - {files: ["lib/*.so*", "bin/*"], libraries: ["libcuda*", "libnvidia-*"]}

    packages:
      - suffix: cuda
        summary: CUDA plugins
        files: ["lib/openmpi/mca_*cuda.so", "lib/openmpi/mca_rcache_*gpusm.so", "lib/hwloc/*{cuda,nvml}*"]
        needs_used: [{when: ucx, then: [ucx/cuda, ucx/gdrcopy]}, {when: ucc, then: [ucc/cuda, ucc/nccl]}]
      - suffix: devel
        summary: compiler wrappers and headers
        devel: true
        files:
          - ["include/**", "lib/*.mod", "lib/pkgconfig/**", "share/man/man3/**", "share/doc/**"]
          - ["lib/lib{mpi,open-,ompi,oshmem,mca_common,pmix,prrte,hwloc,event}*.so", "share/*/*-wrapper-data.txt"]
          - ["bin/{mpi,osh,shmem,pmix,orte,opal}{cc,CC,c++,cxx,f77,f90,fort}", bin/opal_wrapper, bin/pcc]
        recommends: [c-compiler, c++-compiler, {when: opt_fortran, then: fortran}]
      - files: ["bin/*", "sbin/*", "lib/**", "etc/**", "share/**"]
        config: etc/*
        recommends: ssh-client
        # Without it, jobs would run over TCP and say nothing.
        needs_used: {when: ucx, then: ucx/ib}
    bundled: {when: bundled_pmix, then: "lib/lib{pmix,hwloc,event}*"}
    set:
      - ["MPI_HOME=${prefix}", "MPI_DIR=${prefix}"]
      # Under this distro's Slurm, the default PMIx fence lets a node pass before the others have come.
      # A rank then leaves early, and UCX waits for it for ever in MPI_Finalize.
      - {when: opt_slurm and ucx and distro == debian12, then: SLURM_PMIX_FENCE=ring}
      # configure was given the library directory in full, so it does not follow the prefix.
      - when: format == tar
        then:
          - ["OPAL_PREFIX=${prefix}", "OPAL_LIBDIR=${prefix}/lib"]
          - {when: bundled_pmix, then: ["PMIX_PREFIX=${prefix}", "PMIX_LIBDIR=${prefix}/lib"]}
          - {when: version >= 5, then: ["PRTE_PREFIX=${prefix}", "PRTE_LIBDIR=${prefix}/lib"]}
          # This mpirun keeps PMIx's variables from the ranks, unless they are named.
          - {when: version >= 5 and opt_pmix != external, then: "PMIX_MCA_pmdl_ompi_include_envars=OMPI_*,PMIX_PREFIX,PMIX_LIBDIR"}

    checks:
      - {name: ompi_info reports CUDA, when: cuda_runtime, run: 'ompi_info --parsable --all | grep built_with_cuda', expect: *cuda-aware}
      - name: it loads our UCX
        when: ucx
        run: readlink -e "$(env -u LD_LIBRARY_PATH ldd "$prefix/lib/openmpi/mca_pml_ucx.so" | awk '/libucp/ { print $3 }')"
        expect: ${ucx_prefix}/lib/libucp
      - name: it loads our PMIx
        when: pmix
        run: readlink -e "$(env -u LD_LIBRARY_PATH ldd "$prefix/bin/ompi_info" "$prefix"/lib/openmpi/mca_pmix_ext* 2>/dev/null | awk '/libpmix/ { print $3; exit }')"
        expect: ${pmix_prefix}/lib/libpmix
      - name: a C program runs on 2 ranks
        when: not ucx_needs_driver
        tools: [c-compiler, ssh-client]
        run:
          - file: sum.c
          - |
            command -v mpicc | grep -F "$prefix/"
            mpicc sum.c
            # This is what the ranks are told under a Slurm with munge.
            mpirun --allow-run-as-root --oversubscribe -n 2 ${ucx:+--mca pml ucx} env PMIX_SECURITY_MODE=munge,native ./a.out
        expect: ^sum 3$
        reject: &noise libcuda|unable to open|unused env|component was not found
      - name: every call completes matched receives, with parameter checks
        when: not ucx_needs_driver
        tools: [c-compiler, ssh-client]
        run:
          - file: requests.c
          - {when: session_check_patched, then: mpicc -DFREE_FIRST requests.c, else: mpicc requests.c}
          # With this, glibc overwrites what is freed.
          - MALLOC_PERTURB_=165 mpirun --allow-run-as-root -n 1 ${ucx:+--mca pml ucx} --mca mpi_param_check 1 ./a.out
        expect: ^all requests completed$
        reject: *noise
      - name: it runs over our libfabric's TCP
        when: libfabric
        tools: [c-compiler, ssh-client]
        run:
          - file: sum.c
          - |
            readlink -e "$(env -u LD_LIBRARY_PATH ldd "$prefix/lib/openmpi/mca_mtl_ofi.so" | awk '/libfabric\.so/ { print $3 }')" | grep -F "$libfabric_prefix/"
            # Open MPI asks for an endpoint that reaches other nodes, and libfabric's loopback is none.
            [ "$(wc -l </proc/net/route)" -gt 1 ] || { echo "skipped: this node has no network but loopback"; exit 1; }
            mpicc sum.c
            mpirun --allow-run-as-root --oversubscribe -n 2 --mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include tcp ${ucc:+--mca coll_ucc_enable 0} ./a.out
        expect: ^sum 3$
        reject: *noise
        skip: '^skipped:'
      - name: UCC runs the collectives
        when: ucc
        tools: [c-compiler, ssh-client]
        run:
          - file: sum.c
          - |
            mpicc sum.c
            mpirun --allow-run-as-root --oversubscribe -n 2 --mca coll_ucc_verbose 3 ./a.out 2>&1 | tee log
            grep -q 'running ucc allreduce' log
        expect: ^sum 3$
        reject: fallback allreduce
      - name: a Fortran program runs on 2 ranks
        when: opt_fortran and not ucx_needs_driver
        tools: [fortran, ssh-client]
        run:
          - file: ranks.f90
          - |
            mpifort ranks.f90
            mpirun --allow-run-as-root --oversubscribe -n 2 ${ucx:+--mca pml ucx} ./a.out
        expect: ^ranks 2$
        reject: *noise
