# Follows new releases, builds the stack in shards, verifies it, rehearses the upgrade and publishes it.
# Copy this to .gitlab-ci.yml in the project that holds stack.yaml, and add a
# pipeline schedule. The runners must be privileged.
#
# Variables: GDRSTACK_URL and GDRSTACK_SHA256 (gdrstack's deb, or your copy of the binary),
#            AWS_REGION and AWS_ROLE_ARN (for S3), PUSH_IMAGES (true to push images).
# Protected: SIGNING_KEY_FILE (of type File), PUSH_TOKEN (a project access token
#            with write_repository), and optionally GITHUB_TOKEN.
# docs/ci.md has the others: for S3 outside AWS, for sftp://, and for a project that is not private.
workflow:
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

stages: [lock, build, publish]

variables:
  # The builds directory is a volume, where the engine can use overlayfs.
  XDG_CACHE_HOME: $CI_PROJECT_DIR/.cache

default:
  image: debian:13
  before_script:
    - apt-get update
    - read -ra more <<<"${MORE_PACKAGES-}"
    - apt-get install -y --no-install-recommends ca-certificates curl git "${more[@]}"
    - file=$(mktemp --suffix .deb)
    - curl -fsSL --retry 3 -o "$file" "${GDRSTACK_URL:?set this variable}"
    - echo "${GDRSTACK_SHA256:?set this variable}  $file" | sha256sum -c
    - |
      if dpkg-deb --info "$file" &>/dev/null; then
        apt-get install -y --no-install-recommends "$file"
      else
        apt-get install -y --no-install-recommends mmdebstrap runc
        install "$file" /usr/local/bin/gdrstack
      fi

lock:
  stage: lock
  # Two of these at once would count releases apart.
  resource_group: lock
  script:
    # The branch as it is now: a pipeline that waited needs the lock of the one before it.
    - git fetch origin "$CI_COMMIT_BRANCH"
    - git checkout --detach FETCH_HEAD
    - printf 'Update the stack and its lock\n\n' >.git/news
    - |
      if [ "$CI_PIPELINE_SOURCE" != push ]; then
        gdrstack watch --update | tee -a .git/news
      fi
    - &registry |
      export DOCKER_CONFIG="$PWD/.docker"
      mkdir -p "$DOCKER_CONFIG"
      login=$(printf %s:%s "$CI_REGISTRY_USER" "$CI_REGISTRY_PASSWORD" | base64 -w 0)
      printf '{"auths": {"%s": {"auth": "%s"}}}\n' "$CI_REGISTRY" "$login" >"$DOCKER_CONFIG/config.json"
      # Whoever can read the cache has the binaries, whatever their licences say.
      if [ "$CI_PROJECT_VISIBILITY" = private ] || [ "${KEEP_CACHE-}" = true ]; then
        cache=oci://$CI_REGISTRY_IMAGE/cache
      else
        cache=
        echo "warning: the project is $CI_PROJECT_VISIBILITY, so no cache is kept and every pipeline compiles everything"
      fi
    # Registries drop old images, and archives old packages, so every locked input is kept.
    - if [ -n "$cache" ]; then gdrstack cache import "$cache:inputs"; fi
    - gdrstack lock --key "$SIGNING_KEY_FILE" | tee -a .git/news
    - if [ -n "$cache" ]; then gdrstack cache export "$cache:inputs"; fi
    - git add stack.yaml stack.lock
    - |
      if ! git diff --cached --quiet; then
        git -c user.name=gdrstack -c user.email=gdrstack@example.org commit -F .git/news
        # The helper reads the token itself, so that it is in no address and no argument.
        # shellcheck disable=SC2016
        git -c credential.helper= -c credential.helper='!f() { echo username=gdrstack; echo "password=$PUSH_TOKEN"; }; f' \
          push -o ci.skip "$CI_PROJECT_URL.git" "HEAD:refs/heads/$CI_COMMIT_BRANCH"
      fi
    - echo "LOCKED_COMMIT=$(git rev-parse HEAD)" >lock.env
  artifacts:
    reports:
      dotenv: lock.env

# This runs even when nothing is new, so that a failed pipeline is made up for.
build:
  stage: build
  parallel: 4
  # GitLab's hosted runners stop a job after 3 hours, whatever this says.
  timeout: 6h
  script:
    - git fetch origin "$LOCKED_COMMIT"
    - git checkout --detach "$LOCKED_COMMIT"
    - *registry
    - |
      warm=()
      if [ -n "$cache" ]; then
        warm+=(--cache-from "$cache:inputs" --cache-to "$cache:shard-$CI_NODE_INDEX")
        # A job can move to another shard, so every shard's cache is read.
        for i in $(seq "$CI_NODE_TOTAL"); do warm+=(--cache-from "$cache:shard-$i"); done
      fi
      gdrstack build --locked --key "$SIGNING_KEY_FILE" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX" "${warm[@]}"
    - gdrstack verify --out "shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    # The packages travel in the cache, since an artifact may have 100 MB by default.
    paths: [shards/*/logs/, shards/*/report.*]
    reports:
      junit: shards/*/junit.xml
    expire_in: 1 week

# No shard holds a whole node, so this puts the build together from their caches, which compiles nothing.
publish:
  stage: publish
  resource_group: publish
  timeout: 6h
  variables:
    MORE_PACKAGES: openssh-client qemu-system-arm qemu-system-x86
  id_tokens:
    AWS_ID_TOKEN:
      aud: sts.amazonaws.com
  script:
    - git fetch origin "$LOCKED_COMMIT"
    - git checkout --detach "$LOCKED_COMMIT"
    - *registry
    - |
      warm=()
      if [ -n "$cache" ]; then
        warm+=(--cache-from "$cache:inputs")
        for shard in shards/*; do warm+=(--cache-from "$cache:shard-${shard#*/}"); done
      fi
      gdrstack build --locked --key "$SIGNING_KEY_FILE" "${warm[@]}"
    - |
      if [ -n "${AWS_ROLE_ARN-}" ]; then
        AWS_WEB_IDENTITY_TOKEN_FILE=$(mktemp)
        export AWS_WEB_IDENTITY_TOKEN_FILE
        printf %s "$AWS_ID_TOKEN" >"$AWS_WEB_IDENTITY_TOKEN_FILE"
      fi
      if [ -n "${SSH_KNOWN_HOSTS_FILE-}" ]; then
        GDRSTACK_SSH_CONFIG=$(mktemp)
        export GDRSTACK_SSH_CONFIG
        chmod 600 "${SSH_KEY_FILE:?set this variable}"
        printf 'IdentityFile "%s"\nUserKnownHostsFile "%s"\nBatchMode yes\n' "$SSH_KEY_FILE" "$SSH_KNOWN_HOSTS_FILE" >"$GDRSTACK_SSH_CONFIG"
      fi
    - gdrstack verify --node --upgrade
    - gdrstack repo publish --key "$SIGNING_KEY_FILE"
    # The images go to images.repository in the stack. For a registry other than the project's, add a login.
    - if [ "${PUSH_IMAGES-}" = true ]; then gdrstack image --push; fi
  artifacts:
    when: always
    paths: [out/logs/, out/report.*]
    reports:
      junit: out/junit.xml
    expire_in: 1 week
