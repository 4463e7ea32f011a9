format: 1
name: pmix
summary: OpenPMIx, the interface between a launcher and its ranks
homepage: https://openpmix.github.io
license: BSD-3-Clause-Open-MPI
proof: real

origins:
  - name: upstream
    url: https://github.com/openpmix/openpmix/releases/download/v${version}/pmix-${version}.tar.bz2
  - name: debian
    mirror: debian
    path:
      when: version == 5.0.5
      then: pool/main/o/openmpi/openmpi_5.0.7.orig.tar.xz
      else: pool/main/p/pmix/pmix_${version}.orig.tar.xz
    listed_only: true
versions:
  4.2.2:
    proof: {level: real, note: "Debian's source"}
    sha256:
      upstream: 935b2f492e4bc409017f1425a83366aa72a7039605ea187c9fac7bb1371cd73c
      debian: 4a534a8f87220c6f0d1b4b3195820f585ffaf3ceb8e21e40460d58439b81d47b
  4.2.9: {sha256: {upstream: 6b11f4fd5c9d7f8e55fc6ebdee9af04b839f44d06044e58cea38c87c168784b3}}
  5.0.5:
    proof: {level: real, note: "the copy in Debian's Open MPI 5.0.7"}
    sha256:
      upstream: a12e148c8ec4b032593a2c465a762e93c43ad715f3ceb9fbc038525613b0c70d
      debian: 97f10c04e9b9a1771db3fd005009e4c07afa3ce739f940e41eb0fc7397cb9473
  5.0.8: {sha256: {upstream: bf5f0a341d0ec7f465627a7570f4dcda3b931bc859256428a35f6c72f13462d0}}
  6.1.0: {sha256: {upstream: bb9021c8e100a376f5070ecca727f83a29b5f652dfe381793b88daa79a3b98a2}}

options:
  munge: {default: true, help: "Authentication by munge, as the distros' PMIx has"}

conditions:
  inside_openmpi: origin == debian and version == 5.0.5
  # Debian's own tarball has no configure.
  needs_autogen: origin == debian and version < 5

jobs:
  - kind: library
    tools: [perl, python3, zlib-dev, {when: needs_autogen, then: [autotools, flex]}]
    # Slurm and Open MPI must link the same hwloc and libevent as PMIx does, so they are the distro's.
    # munge is no plugin here, so nothing links to libpmix without it.
    linked: [hwloc-dev, libevent-dev, {when: opt_munge, then: munge-dev}]
    seconds: 200
    patches: {when: origin == debian and version == 4.2.2, then: missing-include.patch}
    prepare:
      - {when: inside_openmpi, then: ['mv 3rd-party/openpmix .pmix', 'rm -r ./*', 'mv .pmix/* .']}
      - {when: needs_autogen, then: ./autogen.pl}
      # As for Open MPI's bundled copy, a server's offer of munge is no demand.
      - when: not opt_munge
        then: sed -i 's/(evar = getenv("PMIX_SECURITY_MODE"))/& \&\& !strstr(evar, "munge")/' src/runtime/pmix_init.c
    style: autotools
    configure:
      - [--disable-static, --enable-pmix-binaries, --without-tests-examples, --disable-devel-check, --disable-python-bindings]
      - [--with-hwloc, --with-libevent, --without-libev, --with-zlib, {with: munge, when: opt_munge}]
      - {when: version >= 4.2.3, then: --disable-sphinx}
      - {when: version >= 5.0.5, then: --without-zlibng, else: [--without-curl, --without-jansson]}
    license_files: LICENSE

    features:
      - {name: munge, when: opt_munge, run: pmix_info, expect: 'MCA psec: munge'}
      - {name: compression, run: pmix_info, expect: 'MCA pcompress: zlib'}

    packages:
      - suffix: devel
        summary: headers
        devel: true
        files: ["include/**", lib/pkgconfig/**, bin/pmixcc, share/pmix/*-wrapper-data.txt, "share/man/man3/**", "share/doc/**"]
      # Slurm opens libpmix.so, with no version, so that link is not in devel.
      - files: ["bin/*", "lib/**", "etc/**", "share/**"]
        config: etc/*
    # srun must keep the PMIx that its plugin was built for.
    bundled: lib/libpmix*
    set: {when: format == tar, then: ["PMIX_PREFIX=${prefix}", "PMIX_LIBDIR=${prefix}/lib"]}

    checks:
      - name: its own pmix_info runs
        run: command -v pmix_info | grep -F "$prefix/"; pmix_info
        expect: 'PMIX: ${version}'
      - name: a client gets its job's size from a server, with no munge daemon
        tools: [c-compiler, pkg-config]
        run:
          - file: launch.c
          - gcc launch.c $(pkg-config --cflags --libs pmix) && env -u LD_LIBRARY_PATH ./a.out
        expect: ^rank 0 of 1$
        reject: ERROR|component was not found
