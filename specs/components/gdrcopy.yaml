format: 1
name: gdrcopy
summary: GDRCopy, low-latency CPU access to GPU memory
homepage: https://github.com/NVIDIA/gdrcopy
license: MIT
proof: {level: stand-in, note: "library and tools as 1.3, 2.1, 2.2 and 2.5.2; the module as 2.5"}

origins:
  - name: upstream
    url: https://github.com/NVIDIA/gdrcopy/archive/v${version}.tar.gz
versions:
  1.3: {proof: stand-in, sha256: {upstream: f11cdfe389b685f6636b80b4a3312dc014a385ad7220179c1318c60e2e28af3a}}
  2.1: {proof: stand-in, sha256: {upstream: cecc7dcc071107f77396f5553c9109790b6d2298ae29eb2dbbdd52b2a213e4ea}}
  2.2: {proof: stand-in, sha256: {upstream: e4be119809391b18c735346d24b3b398dd9421cbff47ef12befbae40d61da45f}}
  2.3: {sha256: {upstream: b85d15901889aa42de6c4a9233792af40dd94543e82abe0439e544c87fd79475}}
  2.3.1: {sha256: {upstream: 59b3cc97a4fc6008a5407506d9e67ecc4144cfad61c261217fabcb671cd30ca8}}
  2.4: {sha256: {upstream: 39e74d505ca16160567f109cc23478580d157da897f134989df1d563e55f7a5b}}
  2.4.1: {sha256: {upstream: faa7e816e9bad3301e53d6721457f7ef5ab42b7aa3b01ffda51f8e5620bb20ed}}
  2.4.2: {sha256: {upstream: ddea1986289e5cb3bb30185940f806d963f3d1e4839cc66cafc30f2388058c79}}
  2.4.3: {sha256: {upstream: 2727e671d6091f1178a1b10124c41f5a4dd5ce8a23b65a084ef00c178d5914b2}}
  2.4.4: {sha256: {upstream: 8802f7bc4a589a610118023bdcdd83c10a56dea399acf6eeaac32e8cc10739a8}}
  2.5: {sha256: {upstream: 196400877be7e511edcf2a87b21a605cca99522ff217c97429348fd9153b30d7}}
  2.5.1: {}
  2.5.2: {proof: stand-in, sha256: {upstream: 32bc7b2c198dd97ec251de0ff4823252c95e31a4c79a5f843c82514c9af2052b}}
  2.6: {}
  2.7: {}

options:
  tools: {default: true, help: "The benchmarks and the self-test, where the cell has CUDA"}
  prebuilt: {default: true, help: A package of the finished gdrdrv module for each kernel}
  dkms: {default: true, help: "A DKMS package of gdrdrv, where the cell has a kernel"}

conditions:
  # The stack builds the driver's modules itself.
  own_driver: with_nvidia_open and flavor == open

jobs:
  - kind: library
    # From 2.6 one file is compiled with -mavx512f, which gcc 4.8 does not know.
    compiler: version < 2.6 or arch != amd64 or gcc >= 5
    seconds: 5
    # Before 2.2 the makefile has no DESTDIR, and does not make its directories.
    prepare: {when: version < 2.2, then: 'mkdir -p "$destdir$prefix/lib" "$destdir$prefix/include"'}
    style: make
    make: lib
    install:
      - lib_install
      - when: version >= 2.2
        then: ["prefix=${prefix}", "DESTDIR=${destdir}"]
        else: ["PREFIX=${destdir}${prefix}", "DESTLIB=${destdir}${prefix}/lib"]
    # lib_install can exit 0 after a failed copy, and some releases give the library no execute bit.
    script:
      - chmod 755 "$destdir$prefix"/lib/libgdrapi.so.*.*
      - chmod 644 "$destdir$prefix"/include/*.h
    license_files: LICENSE
    features:
      - {name: the library, files: ["lib/libgdrapi.so.?", lib/libgdrapi.so, include/gdrapi.h]}
    must_not_need:
      - {files: "lib/*.so*", libraries: ["libcuda*", "libnvidia-*"]}
    packages:
      - {suffix: devel, summary: headers, devel: true, files: ["include/**", "lib/*.so"]}
      - files: lib/*.so.*
    set: GDRCOPY_HOME=${prefix}
    aliases:
      - {name: gdrcopy-devel, when: format == rpm, of: devel}
      - {name: libgdrapi, when: format == deb, of: devel}
      - {name: gdrcopy, with: [{when: format == deb, then: [libgdrapi, gdrcopy-tests, gdrcopy-kmod], else: gdrcopy-tests}], units: gdrcopy=gdrdrv}
    checks:
      - name: a program links, and opens the device if there is one
        tools: c-compiler
        run: |
          printf '#include <stdio.h>\n#include <gdrapi.h>\nint main(void) { puts(gdr_open() ? "open" : "no device"); return 0; }\n' >open.c
          gcc open.c -I"$GDRCOPY_HOME/include" -L"$GDRCOPY_HOME/lib" -Wl,-rpath,"$GDRCOPY_HOME/lib" -lgdrapi
          # A booted node has loaded gdrdrv.
          if [ -c /dev/gdrdrv ]; then ./a.out | grep -x open; else ./a.out | grep -x 'no device'; fi
        expect: ^(open|no device)$

  - kind: tools
    when: cuda and opt_tools
    axes: [cuda, {when: version >= 2.4, then: gpu_arch}]
    uses:
      - gdrcopy
      - {component: cuda-runtime, when: version < 2.3}
    # From 2.4 one tool has device code, and the makefile counts on C++11 by default, which came with gcc 6.
    compiler: version < 2.4 or gcc >= 6 and fits_cuda
    inputs: cuda
    tools: {when: version >= 2 and version < 2.4.2, then: check-dev}
    seconds: 40
    env: LIBRARY_PATH=${cuda_stubs}
    # Upstream's own list of architectures fits only some CUDA releases.
    prepare:
      when: version >= 2.4
      then:
        - NVCCFLAGS=
        - when: gpu_arch
          then: for sm in $gpu_arch; do NVCCFLAGS="$NVCCFLAGS -gencode=arch=compute_$sm,code=sm_$sm"; done
          else: {when: cuda < 13, then: NVCCFLAGS=-arch=sm_60, else: NVCCFLAGS=-arch=sm_75}
        - export NVCCFLAGS NVCC="$cuda_home/bin/nvcc -ccbin $cxx"
    style: make
    make: [lib, exes, "CUDA=${cuda_home}"]
    install:
      - {when: version >= 2.2, then: [exes_install, "CUDA=${cuda_home}", "prefix=${prefix}", "DESTDIR=${destdir}"]}
      - {when: version >= 2 and version < 2.2, then: [exes_install, "CUDA=${cuda_home}", "PREFIX=${destdir}${prefix}"]}
    script: {when: version < 2, then: ['mkdir -p "$destdir$prefix/bin"', 'install -m 755 copybw validate "$destdir$prefix/bin"']}
    license_files: LICENSE
    features:
      - {name: the tools, when: version < 2, files: [bin/copybw, bin/validate]}
      - {name: the tools, when: version >= 2 and version < 2.4, files: [bin/copybw, bin/sanity]}
      - {name: the tools, when: version >= 2.4, files: [bin/gdrcopy_copybw, bin/gdrcopy_sanity, bin/gdrcopy_pplat]}
    packages:
      - files: bin/*
    checks:
      # They link the driver's library, so they cannot start here.
      - name: the tools load our library
        run: readlink -e "$(ldd "$(command -v gdrcopy_copybw || command -v copybw)" | awk '/libgdrapi/ { print $3 }')"
        expect: ${gdrcopy_prefix}/lib/libgdrapi
    aliases: {name: gdrcopy-tests}

  - kind: module
    when: kernel and opt_prebuilt
    requires: [kernel, driver]
    axes: flavor
    uses:
      - {component: nvidia-open, kind: module, as: nvidia, when: own_driver, required: true}
      - {component: nvidia-interface, kind: symbols, as: nvidia, when: not own_driver}
    inputs: kernel
    seconds: 10
    # With its own copy of the header, the DKMS package also builds over a prebuilt driver.
    prepare: &header install -D -m 644 "$nvidia_keep/nvidia/nv-p2p.h" driver/nv-p2p.h
    license_files: LICENSE
    module: &module
      build:
        - header_dir=$PWD/driver
        - {when: flavor == open, then: is_open=y, else: is_open=n}
        # Its makefile hands $PWD to kbuild, so make -C would not do.
        - {when: version >= 2, then: cd src/gdrdrv, else: cd gdrdrv}
        - |
          make -j"$JOBS" KVER="$KERNEL" KDIR="$KERNEL_BUILD" CC="$KERNEL_CC" NVIDIA_SRC_DIR="$header_dir" NVIDIA_IS_OPENSOURCE=$is_open
          mv gdrdrv.ko "$MODULES"
      modules:
        - name: gdrdrv
          version: {when: version >= 2.3, then: "${version_series}"}
          imports: nvidia_p2p_get_pages
          info: {when: version >= 2.4.3, then: {when: flavor == open, then: description=opensource, else: description=proprietary}}
          needs: nvidia
          load: true
          device: gdrdrv
      conflicts: node-driver/other-flavor
    aliases: {name: gdrcopy-kmod}

  - kind: dkms
    when: kernel and opt_dkms
    requires: driver
    axes: flavor
    uses: {component: nvidia-interface, kind: source, as: nvidia}
    seconds: 5
    prepare: [rm -rf packages tests dkms.conf, *header]
    license_files: LICENSE
    module: *module
    aliases:
      - {name: gdrdrv-dkms, when: format == deb, units: gdrdrv=gdrdrv}
      - {name: gdrcopy-kmod, when: not opt_prebuilt}
