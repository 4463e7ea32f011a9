#!/bin/sh
# Installs what a make target needs and this machine lacks, saying so first.
# Usage: scripts/setup.sh demo|test|full|lint
set -eu
cd "$(dirname "$0")/.."
tools=$PWD/.tools

# What the embedded engine and a bootstrapped root need.
demo_packages='runc uidmap mmdebstrap debian-archive-keyring ca-certificates'
test_packages="$demo_packages ansible-core apt-utils binutils busybox-static bzip2 chromium cpio createrepo-c curl dnf dpkg-dev
  environment-modules g++ gcc gdb git gpg gpg-agent gpgv groff-base kmod make mount openssh-client openssl patchelf pkgconf qemu-system-x86 rpm rpm2cpio shellcheck skopeo sqv systemd xz-utils zstd"

as_root() {
  if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

debian() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed for you. The Debian packages needed are: $*" >&2
    return
  fi
  missing=
  for package; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
  done
  [ -n "$missing" ] || return 0
  echo "Installing with apt-get:$missing" >&2
  # One unreachable third-party source must not stop the install, which fails by itself if it must.
  as_root apt-get -qq update || true
  # shellcheck disable=SC2086
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install $missing >/dev/null
}

# conda PACKAGE PROGRAM [DIRECTORY] puts one program from conda-forge in .tools/bin.
conda() {
  [ ! -x "$tools/bin/$2" ] || return 0
  client=$(command -v micromamba || command -v mamba || which conda) || {
    echo "$2 comes from conda-forge, and none of micromamba, mamba and conda is on PATH. Install one, or put $2 in .tools/bin." >&2
    return 1
  }
  echo "Installing $1 from conda-forge into .tools" >&2
  "$client" create -q -y -p "$tools/$2" -c conda-forge --override-channels "$1" >/dev/null
  mkdir -p "$tools/bin"
  ln -sf "../$2/${3:-bin}/$2" "$tools/bin/$2"
}

# Installing QEMU's user mode would register it for the whole machine, so it is only unpacked.
qemu_user() {
  [ "$(uname -m)" = x86_64 ] && program=qemu-aarch64-static || program=qemu-x86_64-static
  if [ -x "$tools/bin/$program" ] || ! command -v apt-get >/dev/null; then return; fi
  echo "Unpacking $program into .tools" >&2
  # From Debian 13 on, qemu-user has the static programs.
  package=qemu-user-static file=$program
  if apt-cache depends $package | grep -q 'Depends: qemu-user'; then package=qemu-user file=${program%-static}; fi
  mkdir -p "$tools/bin"
  (cd "$tools" && apt-get -qq download $package && dpkg-deb --fsys-tarfile "$package"_*.deb | tar -x --strip-components 3 "./usr/bin/$file" &&
    mv "$file" "bin/$program" && rm "$package"_*.deb)
}

command -v go >/dev/null || {
  echo "Go is not on PATH. Install Go $(sed -n 's/^go //p' go.mod) or later." >&2
  exit 1
}

# shellcheck disable=SC2086
case ${1:-} in
demo) debian $demo_packages ;;
test | full)
  debian $test_packages
  [ "$1" = test ] || debian qemu-system-arm
  qemu_user
  conda actionlint actionlint
  # The Dagger module is TypeScript.
  command -v npm >/dev/null || { conda nodejs node && ln -sf ../node/bin/npm "$tools/bin/npm"; }
  conda seaweedfs weed
  # Debian's Lmod cannot be installed beside Environment Modules.
  conda lmod lmod lmod/lmod/libexec
  ;;
lint) conda golangci-lint golangci-lint ;;
*)
  echo "usage: $0 demo|test|full|lint" >&2
  exit 2
  ;;
esac
