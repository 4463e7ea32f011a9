# Follows new releases, builds the stack in shards, verifies it, rehearses the upgrade and publishes it.
# Copy this to .github/workflows/ in the repository that holds stack.yaml.
#
# Variables: GDRSTACK_URL and GDRSTACK_SHA256 (gdrstack's deb, or your copy of the binary),
#            AWS_REGION and AWS_ROLE_ARN (for S3), PUSH_IMAGES (true to push images).
# Secrets:   GDRSTACK_SIGNING_KEY.
# docs/ci.md has the others: for S3 outside AWS, for sftp://, and for a repository that is not private.
name: gdrstack

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
  push:
    branches: [main]

permissions: {}

# Two runs at once would count releases apart.
concurrency: gdrstack

defaults:
  run:
    shell: bash

env:
  SHARDS: 4
  GDRSTACK_URL: ${{ vars.GDRSTACK_URL }}
  GDRSTACK_SHA256: ${{ vars.GDRSTACK_SHA256 }}

jobs:
  lock:
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      DOCKER_CONFIG: ${{ github.workspace }}/.docker
    outputs:
      cache: ${{ steps.cache.outputs.cache }}
      commit: ${{ steps.commit.outputs.commit }}
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
        with:
          # The branch as it is now: a run that waited needs the lock of the one before it.
          ref: ${{ github.ref }}
      - name: Make room
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
      - name: Install gdrstack
        run: |
          file=$RUNNER_TEMP/gdrstack.deb
          curl -fsSL --retry 3 -o "$file" "${GDRSTACK_URL:?set this variable}"
          sha256sum -c <<<"${GDRSTACK_SHA256:?set this variable}  $file"
          sudo apt-get update
          if dpkg-deb --info "$file" &>/dev/null; then
            sudo apt-get install -y --no-install-recommends "$file"
          else
            sudo install "$file" /usr/local/bin/gdrstack
          fi
      # It may bootstrap a root, and Ubuntu 24.04 denies an ordinary user the namespace for that.
      - name: Take new releases
        if: github.event_name != 'push'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: sudo -E gdrstack watch --update | tee "$RUNNER_TEMP/news"
      # Whoever can read the cache has the binaries, whatever their licences say.
      - name: Keep a cache if the repository is private
        id: cache
        env:
          GH_TOKEN: ${{ github.token }}
          KEEP_CACHE: ${{ vars.KEEP_CACHE }}
        run: |
          visibility=$(gh api "repos/$GITHUB_REPOSITORY" --jq .visibility)
          if [ "$visibility" = private ] || [ "$KEEP_CACHE" = true ]; then
            echo "cache=oci://ghcr.io/${GITHUB_REPOSITORY,,}/cache" >>"$GITHUB_OUTPUT"
          else
            echo "::warning::The repository is $visibility, so no cache is kept and every run compiles everything."
          fi
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      # Registries drop old images, and archives old packages, so every locked input is kept.
      - name: Pin the inputs, and keep them
        env:
          CACHE: ${{ steps.cache.outputs.cache }}
          GDRSTACK_SIGNING_KEY: ${{ secrets.GDRSTACK_SIGNING_KEY }}
        run: |
          : "${GDRSTACK_SIGNING_KEY:?set this secret}"
          if [ -n "$CACHE" ]; then sudo -E gdrstack cache import "$CACHE:inputs"; fi
          sudo -E gdrstack lock | tee -a "$RUNNER_TEMP/news"
          if [ -n "$CACHE" ]; then sudo -E gdrstack cache export "$CACHE:inputs"; fi
      - name: Commit the stack and its lock
        id: commit
        run: |
          git add stack.yaml stack.lock
          if ! git diff --cached --quiet; then
            { printf 'Update the stack and its lock\n\n'; cat "$RUNNER_TEMP/news"; } |
              git -c user.name=gdrstack -c user.email=gdrstack@example.org commit -F -
            git push
          fi
          echo "commit=$(git rev-parse HEAD)" >>"$GITHUB_OUTPUT"
      - name: Plan the shards
        id: plan
        run: |
          matrix=$(gdrstack plan --github-matrix "$SHARDS")
          echo "matrix=$matrix" >>"$GITHUB_OUTPUT"

  # This runs even when nothing is new, so that a failed run is made up for.
  build:
    needs: lock
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.lock.outputs.matrix) }}
    env:
      CACHE: ${{ needs.lock.outputs.cache }}
      SHARD: ${{ matrix.shard }}
      DOCKER_CONFIG: ${{ github.workspace }}/.docker
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.lock.outputs.commit }}
          persist-credentials: false
      - name: Make room
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
      - name: Install gdrstack
        run: |
          file=$RUNNER_TEMP/gdrstack.deb
          curl -fsSL --retry 3 -o "$file" "$GDRSTACK_URL"
          sha256sum -c <<<"$GDRSTACK_SHA256  $file"
          sudo apt-get update
          if dpkg-deb --info "$file" &>/dev/null; then
            sudo apt-get install -y --no-install-recommends "$file"
          else
            sudo install "$file" /usr/local/bin/gdrstack
          fi
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Build
        env:
          GDRSTACK_SIGNING_KEY: ${{ secrets.GDRSTACK_SIGNING_KEY }}
        run: |
          warm=()
          if [ -n "$CACHE" ]; then
            warm+=(--cache-from "$CACHE:inputs" --cache-to "$CACHE:shard-${SHARD%/*}")
            # A job can move to another shard, so every shard's cache is read.
            for i in $(seq "$SHARDS"); do warm+=(--cache-from "$CACHE:shard-$i"); done
          fi
          sudo -E gdrstack build --locked --shard "$SHARD" "${warm[@]}"
      - name: Verify
        run: sudo -E gdrstack verify
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: if [ -f out/summary.md ]; then cat out/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      # The packages travel in the cache, since a free plan has 500 MB for artifacts.
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ strategy.job-index }}
          path: |
            out/logs
            out/report.*
          overwrite: true
          retention-days: 7

  # No shard holds a whole node, so this puts the build together from their caches, which compiles nothing.
  publish:
    needs: [lock, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      id-token: write
      packages: write
    env:
      CACHE: ${{ needs.lock.outputs.cache }}
      DOCKER_CONFIG: ${{ github.workspace }}/.docker
      AWS_ENDPOINT_URL: ${{ vars.AWS_ENDPOINT_URL }}
      AWS_REGION: ${{ vars.AWS_REGION }}
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ needs.lock.outputs.commit }}
          persist-credentials: false
      - name: Make room
        if: runner.environment == 'github-hosted'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
      - name: Install gdrstack and QEMU
        run: |
          file=$RUNNER_TEMP/gdrstack.deb
          curl -fsSL --retry 3 -o "$file" "$GDRSTACK_URL"
          sha256sum -c <<<"$GDRSTACK_SHA256  $file"
          sudo apt-get update
          if dpkg-deb --info "$file" &>/dev/null; then
            sudo apt-get install -y --no-install-recommends "$file"
          else
            sudo install "$file" /usr/local/bin/gdrstack
          fi
          sudo apt-get install -y --no-install-recommends qemu-system-arm qemu-system-x86
      - name: Log in to the registry
        env:
          TOKEN: ${{ github.token }}
        run: docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Join the shards
        env:
          GDRSTACK_SIGNING_KEY: ${{ secrets.GDRSTACK_SIGNING_KEY }}
        run: |
          warm=()
          if [ -n "$CACHE" ]; then
            warm+=(--cache-from "$CACHE:inputs")
            for i in $(seq "$SHARDS"); do warm+=(--cache-from "$CACHE:shard-$i"); done
          fi
          sudo -E gdrstack build --locked "${warm[@]}"
      - name: Set up ssh, for sftp://
        if: vars.SSH_KNOWN_HOSTS != ''
        env:
          SSH_KEY: ${{ secrets.SSH_KEY }}
          SSH_KNOWN_HOSTS: ${{ vars.SSH_KNOWN_HOSTS }}
        run: |
          umask 077
          printf '%s\n' "${SSH_KEY:?set this secret}" >"$RUNNER_TEMP/ssh_key"
          printf '%s\n' "$SSH_KNOWN_HOSTS" >"$RUNNER_TEMP/known_hosts"
          printf 'IdentityFile "%s"\nUserKnownHostsFile "%s"\nBatchMode yes\n' "$RUNNER_TEMP/ssh_key" "$RUNNER_TEMP/known_hosts" >"$RUNNER_TEMP/ssh_config"
          echo "GDRSTACK_SSH_CONFIG=$RUNNER_TEMP/ssh_config" >>"$GITHUB_ENV"
      - name: Take the AWS role
        if: vars.AWS_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          role-duration-seconds: ${{ vars.AWS_ROLE_SECONDS || 3600 }}
      # The role's keys are in env. The secrets are for a service that has no roles.
      - name: Boot the nodes, and rehearse their upgrade
        env:
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.AWS_SECRET_ACCESS_KEY }}
        run: sudo -E gdrstack verify --node --upgrade
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: if [ -f out/summary.md ]; then cat out/summary.md >>"$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: |
            out/logs
            out/report.*
          overwrite: true
          retention-days: 7
      - name: Take the AWS role again, since the boots used up its time
        if: vars.AWS_ROLE_ARN != ''
        uses: aws-actions/configure-aws-credentials@v5
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
          role-duration-seconds: ${{ vars.AWS_ROLE_SECONDS || 3600 }}
      - name: Publish
        env:
          GDRSTACK_SIGNING_KEY: ${{ secrets.GDRSTACK_SIGNING_KEY }}
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.AWS_SECRET_ACCESS_KEY }}
        run: sudo -E gdrstack repo publish
      # The images go to images.repository in the stack. For a registry other than GitHub's, add a login.
      - name: Make the images and push them
        if: vars.PUSH_IMAGES == 'true'
        run: sudo -E gdrstack image --push
