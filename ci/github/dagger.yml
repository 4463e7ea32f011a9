# Tries a real Dagger, in gdrstack's own repository: the engines' conformance suite,
# the tiny stack under `dagger run`, and the module.
name: dagger

on:
  schedule:
    - cron: "29 4 * * 1"
  workflow_dispatch:
    inputs:
      version:
        description: The Dagger release
        default: 0.21.8

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  dagger:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - id: install
        name: Install Dagger, and what makes the roots
        env:
          DAGGER_VERSION: ${{ inputs.version || '0.21.8' }}
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends mmdebstrap debian-archive-keyring
          curl -fsSL https://dl.dagger.io/dagger/install.sh | BIN_DIR="$RUNNER_TEMP" sh
          sudo install "$RUNNER_TEMP/dagger" /usr/local/bin/dagger
      - name: Run the suite
        run: |
          go test -exec sudo -count 1 -timeout 40m -v -run '^TestConformanceRealDagger$' ./pipeline/internal/engine/dagger/ | tee "$RUNNER_TEMP/log"
          # go test also succeeds when it skips.
          grep -q '^--- PASS: TestConformanceRealDagger' "$RUNNER_TEMP/log"
          if grep -e '--- SKIP' "$RUNNER_TEMP/log"; then exit 1; fi
      - name: Build gdrstack, and make a key
        id: key
        if: ${{ !cancelled() && steps.install.outcome == 'success' }}
        run: |
          make build
          bin/gdrstack keygen --out "$RUNNER_TEMP/keys"
      - name: Build and verify the tiny stack under dagger run
        if: ${{ !cancelled() && steps.key.outcome == 'success' }}
        run: |
          cp -r testdata/fixture "$RUNNER_TEMP/run"
          flags=(--file "$RUNNER_TEMP/run/stack.yaml" --out "$RUNNER_TEMP/run/out" --key "$RUNNER_TEMP/keys/signing.key")
          # Ubuntu restricts the user namespace that a bootstrap without root needs.
          sudo dagger --progress plain run bin/gdrstack build "${flags[@]}" 2>&1 | tee "$RUNNER_TEMP/shown"
          grep -q 'greeter.*: compile' "$RUNNER_TEMP/shown"
          sudo dagger run bin/gdrstack verify "${flags[@]}"
      - name: Lock, build and verify it with the module
        if: ${{ !cancelled() && steps.key.outcome == 'success' }}
        run: |
          stack=$RUNNER_TEMP/call key=file://$RUNNER_TEMP/keys/signing.key
          cp -r testdata/fixture "$stack"
          dagger call plan --stack="$stack"
          dagger call lock --stack="$stack" --key="$key" export --path="$stack"
          dagger call build --stack="$stack" --key="$key" --locked export --path="$stack/out"
          dagger call verify --stack="$stack" --out="$stack/out" export --path="$stack/out"
          bin/gdrstack repo check --repo "$stack/out/repo"
      - name: Get the logs of a failed build from the module
        if: ${{ !cancelled() && steps.key.outcome == 'success' }}
        run: |
          stack=$RUNNER_TEMP/broken
          cp -r testdata/fixture "$stack"
          echo 'not a makefile' >"$stack/libgreet/Makefile"
          dagger call build --stack="$stack" --allow-failure export --path="$stack/out"
          grep -qx 1 "$stack/out/exit-code"
          grep -rq 'missing separator' "$stack/out/logs"
          test -s "$stack/out/report.json"
