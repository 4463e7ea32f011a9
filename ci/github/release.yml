# Releases gdrstack itself when a tag such as v0.2.0 is pushed. It runs in gdrstack's own repository.
# The address of the release's deb is the GDRSTACK_URL of the jobs for a stack.
name: release

on:
  push:
    tags: ["v*"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  release:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
          # A release takes nothing that another workflow compiled.
          cache: false
      - run: make dist
      - name: Check that the package is this tag's
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends ./dist/gdrstack_*_amd64.deb
          gdrstack version --json | jq -e --arg tag "$GITHUB_REF_NAME" --arg commit "$(git rev-parse HEAD)" '"v" + .version == $tag and .commit == $commit'
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
