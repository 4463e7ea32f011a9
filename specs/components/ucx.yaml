format: 1
name: ucx
summary: Unified Communication X
homepage: https://openucx.org
license: BSD-3-Clause
proof: real

origins:
  - name: upstream
    url: https://github.com/openucx/ucx/releases/download/v${version}/ucx-${version}.tar.gz
  - name: debian
    mirror: debian
    path: pool/main/u/ucx/ucx_${version}.orig.tar.xz
    listed_only: true
versions:
  1.4.0: {sha256: {upstream: 99891a98476bcadc6ac4ef9c9f083bc6ffb188a96b3c3bc89c8bbca64de2c76e}}
  1.13.1:
    proof: real
    sha256:
      upstream: efc37829b68e131d2acc82a3fd4334bfd611156a756837ffeb650ab9a9dd3828
      debian: 1a88e09ca1b406c046a469c2ae271d2c330050b5664c0bcd9890e26c6ef09f3c
  1.14.1: {sha256: {upstream: baa0634cafb269a3112f626eb226bcd2ca8c9fcf0fec3b8e2a3553baad5f77aa}}
  1.15.0: {sha256: {upstream: 4b202087076bc1c98f9249144f0c277a8ea88ad4ca6f404f94baa9cb3aebda6d}}
  1.16.0: {sha256: {upstream: f73770d3b583c91aba5fb07557e655ead0786e057018bfe42f0ebe8716e9d28c}}
  1.17.0: {sha256: {upstream: 34658e282f99f89ce7a991c542e9727552734ac6ad408c52f22b4c2653b04276}}
  1.18.0: {sha256: {upstream: fa75070f5fa7442731b4ef5fc9549391e147ed3d859afeb1dad2d4513b39dc33}}
  1.18.1: {sha256: {upstream: 8018dd75f11b5e8d6e57dcdb5b798d2c1f000982c353efde1f3170025c6c3b4c}}
  1.19.0: {sha256: {upstream: 9af07d55281059542f20c5b411db668643543174e51ac71f53f7ac839164f285}}
  1.19.1: {sha256: {upstream: dea5d821fce05b6ffe175a74e6e148386dd85791409fc71242f3d1369100fd8a}}
  1.20.0: {sha256: {upstream: 7c8a6093cada179aa1d851b83625e3b25ed5658966e309de5118c27a038c7ef9}}
  1.20.1: {sha256: {upstream: 545c419a7b5e04643cb8bff5a19b3b5071a8f8f0605f1e8efb36f8f3d7bfb9d3}}
  1.21.0: {sha256: {upstream: 2374d2fcf3186fbfd5e27633ab153aabaeb6b4f503a88563d2aca67cf51ed2c1}}
  1.22.0: {sha256: {upstream: 258941cddd14ca60d38c0d31b9b09ec1052c901086841011a498da8b55a3cb24}}

options:
  cuda: {default: true, help: "CUDA transports, where the cell has CUDA"}
  gdrcopy: {default: true, help: "The gdr_copy transport, where the stack lists gdrcopy"}
  verbs: {default: true, help: InfiniBand and RoCE transports}
  mlx5: {default: true, help: Direct verbs for ConnectX-4 and later}
  rdmacm: {default: true, help: The RDMA connection manager}
  efa: {default: false, help: "The transport for AWS's EFA, from 1.19"}

conditions:
  wants_cuda: cuda and opt_cuda
  verbs: opt_verbs
  rdmacm: verbs and opt_rdmacm
  mlx5: verbs and opt_mlx5
  # Before 1.6 every transport is linked into the core, so with CUDA nothing starts without the driver.
  has_plugins: version >= 1.6
  starts_without_driver: has_plugins or not cuda_runtime

jobs:
  - kind: library
    axes: {when: verbs, then: ofed}
    uses:
      - {component: cuda-runtime, when: wants_cuda}
      - {component: gdrcopy, when: wants_cuda and opt_gdrcopy}
    inputs: [{when: cuda_runtime, then: cuda}, {when: verbs, then: rdma}]
    tools: {when: origin == debian, then: autotools}
    linked: [{when: version < 1.15, then: numa-dev}, {when: verbs and not has_plugins, then: rdma-dev}]
    seconds: 600
    env: {when: cuda_runtime and version < 1.10, then: "LIBRARY_PATH=${cuda_stubs}"}
    # Debian's tarball has no configure, and renames a directory that autogen needs.
    prepare: {when: origin == debian, then: [mv debian.upstream debian, ./autogen.sh]}
    style: autotools
    configure:
      - [--disable-logging, --disable-debug, --disable-assertions, --disable-params-check]
      - [--disable-optimizations, --enable-mt, --enable-cma, --disable-static, --disable-doxygen-doc]
      - [--without-java, --without-go, --without-knem, --without-xpmem, --without-rocm, --without-ugni, --without-fuse3]
      - {when: version >= 1.16, then: --without-mad}
      - {when: version >= 1.17, then: --without-ze}
      - {when: version >= 1.19, then: {with: efa, when: opt_efa}}
      # No device code: configure would build it or not, as nvcc happened to like the host compiler.
      - {when: version >= 1.20, then: [--without-gda, ac_cv_path_NVCC=]}
      - {with: cuda, when: cuda_runtime, at: "${cuda_home}"}
      - {with: gdrcopy, at: "${gdrcopy_prefix}"}
      - {with: verbs}
      - {with: rdmacm}
      - {when: version >= 1.18, then: {with: mlx5}, else: {with: mlx5-dv, when: mlx5}}
    shared_core: has_plugins
    license_files: LICENSE
    finish: '[ ! -d "$destdir$prefix/lib/ucx" ] || find "$destdir$prefix/lib/ucx" -type l -name "*.so" -delete'

    features:
      - name: CUDA
        when: cuda_runtime and has_plugins
        files: [lib/ucx/libuct_cuda.so.0, lib/ucx/libucm_cuda.so.0]
        run: ucx_info -b
        expect: 'uct_MODULES .*:cuda\b'
      - name: gdrcopy
        when: gdrcopy and has_plugins
        files: lib/ucx/libuct_cuda_gdrcopy.so.0
        run: ucx_info -b
        expect: 'uct_cuda_MODULES .*:gdrcopy\b'
      - name: verbs
        when: verbs and has_plugins
        files: lib/ucx/libuct_ib.so.0
        run: ucx_info -b
        expect: 'uct_MODULES .*:ib\b'
      - {name: rdmacm, when: rdmacm and has_plugins, files: lib/ucx/libuct_rdmacm.so.0}
      - {name: mlx5, when: mlx5 and version >= 1.18, files: lib/ucx/libuct_ib_mlx5.so.0}
      - {name: mlx5, when: mlx5 and has_plugins and version < 1.18, run: ucx_info -b, expect: 'HAVE_MLX5_DV +1'}
      - {name: EFA, when: opt_efa, files: lib/ucx/libuct_ib_efa.so.0, run: ucx_info -b, expect: 'uct_ib_MODULES .*:efa\b'}
      # With no plugins, the core's own needs show what it has.
      - {name: CUDA, when: cuda_runtime and not has_plugins, run: &needs 'readelf -d "$prefix/lib/libuct.so"', expect: libcuda}
      - {name: gdrcopy, when: gdrcopy and not has_plugins, run: *needs, expect: libgdrapi}
      - {name: verbs, when: verbs and not has_plugins, run: *needs, expect: libibverbs}
    must_not_need:
      - {when: has_plugins, files: ["lib/*.so*", "bin/*"], libraries: ["libcuda*", "libnvidia-*", "libgdrapi*"]}

    packages:
      - suffix: gdrcopy
        summary: gdr_copy transport
        files: lib/ucx/libuct_cuda_gdrcopy.*
        needs: cuda
      - {suffix: cuda, summary: CUDA transports, files: "lib/ucx/*_cuda.*"}
      - suffix: ib
        summary: InfiniBand and RoCE transports
        files: ["lib/ucx/libuct_ib*", lib/ucx/libuct_rdmacm.*]
        depends: rdma-providers
      - suffix: devel
        summary: headers and examples
        devel: true
        files: ["include/**", "lib/*.so", "lib/pkgconfig/**", "lib/cmake/**", "share/ucx/examples/**"]
      - files: ["bin/*", "lib/*.so.*", "lib/ucx/*", "etc/**", "share/**"]
        config: etc/**
    # UCX would warn of UCX_HOME in every process, as a setting that it does not know.
    set: ["UCX_HOME=${prefix}", UCX_WARN_UNUSED_ENV_VARS=n]

    checks:
      - name: its own ucx_info runs
        when: starts_without_driver
        run: command -v ucx_info | grep -F "$prefix/"; ucx_info -v
        expect: ${version}
      - {name: CUDA is built in, when: cuda_runtime and has_plugins, run: ucx_info -b, expect: 'uct_MODULES .*:cuda\b'}
      - name: transports open with no driver
        when: starts_without_driver
        run: ucx_info -d
        expect: 'Transport: self'
        reject: libcuda|ERROR
      - name: a program links through pkg-config
        when: starts_without_driver
        tools: [c-compiler, pkg-config]
        run: |
          printf '#include <stdio.h>\n#include <ucp/api/ucp.h>\nint main(void) { puts(ucp_get_version_string()); return 0; }\n' >v.c
          gcc v.c $(pkg-config --cflags --libs ucx)
          env -u LD_LIBRARY_PATH ./a.out
        expect: ^${version}$
