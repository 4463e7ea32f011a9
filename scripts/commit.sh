#!/bin/sh
# Prints the commit of this source and its time in seconds since 1970, or nothing if they are unknown.
set -eu
cd "$(dirname "$0")/.."

# git archive fills this in, as .gitattributes asks.
# shellcheck disable=SC2016
archived='$Format:%H %ct$'

case $archived in
[0-9a-f]*) echo "$archived" ;;
*)
  # Without a .git here, git would describe any repository above this directory.
  [ -e .git ] && found=$(git log -1 --no-show-signature --format='%H %ct') || exit 0
  changes=$(git --no-optional-locks status --porcelain)
  echo "${found% *}${changes:+-dirty} ${found#* }"
  ;;
esac
