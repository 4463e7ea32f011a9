# Builds and verifies the EL and Ubuntu example stacks from upstream's images,
# repositories and sources. It runs in gdrstack's own repository, and publishes nothing.
name: examples

on:
  schedule:
    - cron: "43 2 * * 0"
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        stack: [centos7-cuda10, centos7-mlnx5, connectx3, current, v100]
        shard: [1/4, 2/4, 3/4, 4/4]
    env:
      STACK: specs/stacks/${{ matrix.stack }}.yaml
      SHARD: ${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - name: Make room
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
      - name: Install gdrstack
        run: |
          make build
          sudo install bin/gdrstack /usr/local/bin/gdrstack
      - name: Build
        run: |
          gdrstack keygen --out "$RUNNER_TEMP/key"
          sudo gdrstack build -f "$STACK" --shard "$SHARD" --key "$RUNNER_TEMP/key/signing.key"
      - name: Verify
        run: sudo gdrstack verify -f "$STACK"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: ${{ matrix.stack }}-${{ strategy.job-index }}
          path: |
            out/logs
            out/report.*
