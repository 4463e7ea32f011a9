#!/bin/sh
# Compiles gdrstack with its commit in it. GOOS and GOARCH apply.
# Usage: scripts/compile.sh OUTPUT [FLAG OF go build]...
set -eu
cd "$(dirname "$0")/.."
output=$1
shift
export CGO_ENABLED=0
buildinfo=gdrstack/pipeline/internal/base/buildinfo

source=$(scripts/commit.sh)
# Cache keys hold the program's identity. Go's own build ID changes with every commit,
# so this one is a hash of the compiled packages alone.
packages=$(go list -buildvcs=false "$@" -deps -export -f '{{.BuildID}}' ./cmd/gdrstack)
code=$(echo "$packages" | if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi)

exec go build -buildvcs=false "$@" -ldflags "-s -w -X $buildinfo.commit=${source%% *} -X $buildinfo.codeID=${code%% *}" -o "$output" ./cmd/gdrstack
