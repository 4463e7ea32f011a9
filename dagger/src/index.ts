/**
 * Builds the GPUDirect stack into signed apt and yum repositories.
 *
 * Each function runs the gdrstack command in a container, and that command runs
 * its steps on the same engine. Keys and logins reach the engine as secrets.
 */
import { argument, Container, dag, Directory, File, func, object, ReturnType, Secret } from "@dagger.io/dagger"

const stackDir = "/stack"
const outDir = "/out"
const configDir = "/root/.config/gdrstack"
const settingsFile = "/run/secrets/settings.yaml"

@object()
export class Gdrstack {
  /** Where gdrstack runs, with the variables and secrets that were given so far. */
  host: Container

  /**
   * @param source gdrstack's own source.
   * @param settings A settings.yaml with mirrors, a proxy or logins.
   * @param passphrase The signing key's passphrase.
   * @param awsCredentials An AWS credentials file, for S3.
   * @param dockerConfig A Docker config.json with logins for image registries.
   * @param githubToken A token with which watch reads GitHub's releases.
   * @param caFile PEM certificates to trust beside the usual ones.
   * @param goImage The image that compiles gdrstack.
   * @param baseImage The Debian image in which gdrstack runs.
   * @param condaImage The image whose /bin/micromamba finds conda-forge's packages.
   */
  constructor(
    @argument({ defaultPath: "/", ignore: ["*", "!cmd", "!pipeline", "!specs", "!patches", "!go.mod", "!go.sum"] })
    source: Directory,
    settings?: Secret,
    passphrase?: Secret,
    awsCredentials?: Secret,
    dockerConfig?: Secret,
    githubToken?: Secret,
    caFile?: File,
    goImage = "golang:1.26",
    baseImage = "debian:13-slim",
    condaImage = "mambaorg/micromamba:2",
  ) {
    // The volume keeps the key that gdrstack makes when it is given none. The settings
    // are behind a link, so that their mount leaves no file there for the next caller.
    const config = dag.directory().withSymlink(settingsFile, "settings.yaml")
    const tools = "ca-certificates mmdebstrap openssh-client qemu-system-arm qemu-system-x86"
    this.host = dag
      .container()
      .from(baseImage)
      .withExec(["sh", "-c", `apt-get update && apt-get install -y --no-install-recommends ${tools}`])
      .withFile("/usr/local/bin/micromamba", dag.container().from(condaImage).file("/bin/micromamba"))
      .withFile("/usr/local/bin/gdrstack", compile(source, goImage))
      .withMountedCache("/root/.cache/gdrstack", dag.cacheVolume("gdrstack-cache"))
      .withMountedCache(configDir, dag.cacheVolume("gdrstack-config"), { source: config })
      .withWorkdir(stackDir)

    if (settings) this.withSecretFile(settingsFile, settings)
    if (passphrase) this.withSecretVariable("GDRSTACK_KEY_PASSPHRASE", passphrase)
    if (awsCredentials) this.withSecretFile("/root/.aws/credentials", awsCredentials)
    if (dockerConfig) this.withSecretFile("/root/.docker/config.json", dockerConfig)
    if (githubToken) this.withSecretVariable("GITHUB_TOKEN", githubToken)
    if (caFile) this.host = this.host.withFile("/etc/gdrstack-ca.pem", caFile).withEnvVariable("GDRSTACK_CA_FILE", "/etc/gdrstack-ca.pem")
  }

  /**
   * Sets a variable for gdrstack, such as AWS_ENDPOINT_URL.
   */
  @func()
  withVariable(name: string, value: string): Gdrstack {
    this.host = this.host.withEnvVariable(name, value)
    return this
  }

  /**
   * Sets a variable to a secret, such as one that the settings name.
   */
  @func()
  withSecretVariable(name: string, secret: Secret): Gdrstack {
    this.host = this.host.withSecretVariable(name, secret)
    return this
  }

  /**
   * Lends a secret as a file, such as the key for Secure Boot.
   *
   * @param path An absolute path, by which the stack or the settings name the file.
   */
  @func()
  withSecretFile(path: string, secret: Secret): Gdrstack {
    if (!path.startsWith("/") || path.startsWith(`${stackDir}/`)) {
      throw new Error(`${path} must be an absolute path outside ${stackDir}, such as /run/secrets/modules.key`)
    }
    this.host = this.host.withMountedSecret(path, secret)
    return this
  }

  /**
   * The gdrstack command, compiled for the engine's platform.
   */
  @func()
  binary(): File {
    return this.host.file("/usr/local/bin/gdrstack")
  }

  /**
   * Shows what the stack builds, and what cannot work.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param file The stack file in that directory.
   * @param only Show only these components, and what they need.
   * @param shard Show only the shard I/N.
   * @param strict Fail if any combination is refused.
   * @param asJson Print JSON.
   */
  @func()
  async plan(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    file = "stack.yaml",
    only?: string[],
    shard?: string,
    strict = false,
    asJson = false,
  ): Promise<string> {
    const args = ["gdrstack", "plan", ...flags({ file, only, shard, strict, json: asJson })]
    return this.host.withMountedDirectory(stackDir, stack).withExec(args).stdout()
  }

  /**
   * Pins every input. Returns only the lock, to be exported into the stack's directory.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param key The signing key that builds will use. The lock records its fingerprint.
   * @param file The stack file in that directory.
   * @param update Pin afresh the inputs with these words, such as kernel or all.
   * @param after Raise releases past those that these repositories have published.
   */
  @func({ cache: "never" })
  async lock(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    key?: Secret,
    file = "stack.yaml",
    update?: string[],
    after?: string[],
  ): Promise<Directory> {
    const ran = await run(this.host, { stack, key }, ["lock", ...flags({ file, update, after: after?.map(remote) })])
    return pick(ran, [lockOf(file)])
  }

  /**
   * Builds the stack. Returns the packages, the signed repository, the logs and the reports.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param key The signing key. With none, one is made that lasts only until the engine prunes its cache.
   * @param file The stack file in that directory.
   * @param locked Stop if the lock is missing or out of date.
   * @param only Build only these components, and what they need.
   * @param shard Build only the shard I/N.
   * @param strict Stop if any combination is refused.
   * @param jobs The number of cores to use.
   * @param cacheFrom First import these caches, each an oci:// address.
   * @param cacheTo Afterwards export this build's results to such an address.
   * @param allowFailure Return the output of a failed build too, with the files exit-code and gdrstack.log.
   */
  @func({ cache: "never" })
  async build(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    key?: Secret,
    file = "stack.yaml",
    locked = false,
    only?: string[],
    shard?: string,
    strict = false,
    jobs?: number,
    cacheFrom?: string[],
    cacheTo?: string,
    allowFailure = false,
  ): Promise<Directory> {
    const caches = { "cache-from": cacheFrom?.map(remote), "cache-to": cacheTo && remote(cacheTo) }
    const args = ["build", ...flags({ file, locked, only, shard, strict, jobs, ...caches })]
    return output(await run(this.host, { stack, key, allowFailure }, args), allowFailure)
  }

  /**
   * Installs a build in clean containers and runs its checks. Returns the build, with the results in its reports.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param out What build returned.
   * @param key The signing key, which only reproduce needs.
   * @param file The stack file in that directory.
   * @param only Verify only these components, and what they need.
   * @param boot Also boot each kernel in QEMU and load its modules.
   * @param dkms Also have each DKMS package compile its modules.
   * @param node Also install each node package, and boot that root.
   * @param cluster Also boot two nodes, and run MPI between them over RDMA.
   * @param upgradeFrom Also boot a node that upgrades to this build from a published repository.
   * @param reproduce Instead, build again without the cache and compare every package.
   * @param allowFailure Return the output if a check fails too, with the files exit-code and gdrstack.log.
   */
  @func({ cache: "never" })
  async verify(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    out: Directory,
    key?: Secret,
    file = "stack.yaml",
    only?: string[],
    boot = false,
    dkms = false,
    node = false,
    cluster = false,
    upgradeFrom?: string,
    reproduce = false,
    allowFailure = false,
  ): Promise<Directory> {
    const args = ["verify", ...flags({ file, only, boot, dkms, node, cluster, reproduce, "upgrade-from": upgradeFrom && remote(upgradeFrom) })]
    return output(await run(this.host, { stack, out, key, allowFailure }, args), allowFailure)
  }

  /**
   * Makes OCI images from a build's packages. Returns the lock, to which this adds their pins, and their archives unless it pushes them.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param out What build returned.
   * @param file The stack file in that directory.
   * @param kind The kinds of image, such as runtime and devel.
   * @param cell Only the cells with these values, such as distro=rocky9,cuda=12.8.
   * @param repository The images' name without a tag.
   * @param push Push the images, with a login from the settings or from dockerConfig.
   * @param locked Stop if the lock does not pin an image's base and system packages.
   */
  @func({ cache: "never" })
  async image(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    out: Directory,
    file = "stack.yaml",
    kind?: string[],
    cell?: string,
    repository?: string,
    push = false,
    locked = false,
  ): Promise<Directory> {
    const args = ["image", ...flags({ file, kind, cell, repository, push, locked })]
    const ran = await run(this.host, { stack, out: out.withoutDirectory("images") }, args)
    const lock = pick(ran, [lockOf(file)])
    return push ? lock : ran.directory(`${outDir}/images`).withDirectory(".", lock)
  }

  /**
   * Checks a build against the lock, and adds it to a published repository.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param out What build or verify returned.
   * @param key The key that signed the build.
   * @param destination An address, such as s3://BUCKET/PREFIX or sftp://HOST/PATH.
   * @param url Where nodes find the repository.
   * @param file The stack file in that directory.
   */
  @func({ cache: "never" })
  async publish(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    out: Directory,
    key: Secret,
    destination: string,
    url?: string,
    file = "stack.yaml",
  ): Promise<string> {
    return (await run(this.host, { stack, out, key }, ["repo", "publish", ...flags({ file, url }), remote(destination)])).stdout()
  }

  /**
   * Lists new drivers, kernels, CUDA, OFED and component releases.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param file The stack file in that directory.
   * @param asJson Print JSON.
   */
  @func({ cache: "never" })
  async watch(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    file = "stack.yaml",
    asJson = false,
  ): Promise<string> {
    return (await run(this.host, { stack }, ["watch", ...flags({ file, json: asJson })])).stdout()
  }

  /**
   * Takes the releases that watch lists. Returns only the stack file and its lock.
   *
   * @param stack The directory with the stack file, and all that it names.
   * @param file The stack file in that directory.
   */
  @func({ cache: "never" })
  async update(
    @argument({ ignore: ["out", ".git", "**/signing.key"] }) stack: Directory,
    file = "stack.yaml",
  ): Promise<Directory> {
    return pick(await run(this.host, { stack }, ["watch", ...flags({ file, update: true })]), [file, lockOf(file)])
  }
}

function compile(source: Directory, image: string): File {
  return dag
    .container()
    .from(image)
    .withMountedCache("/go/pkg/mod", dag.cacheVolume("go-modules"))
    .withMountedCache("/root/.cache/go-build", dag.cacheVolume("go-objects"))
    .withEnvVariable("CGO_ENABLED", "0")
    .withMountedDirectory("/src", source)
    .withWorkdir("/src")
    .withExec(["go", "build", "-trimpath", "-o", "/gdrstack", "./cmd/gdrstack"])
    .file("/gdrstack")
}

// Runs gdrstack with the API in reach, which makes this engine its default one.
async function run(
  host: Container,
  given: { stack: Directory; out?: Directory; key?: Secret; allowFailure?: boolean },
  args: string[],
): Promise<Container> {
  return (given.key ? host.withSecretVariable("GDRSTACK_SIGNING_KEY", given.key) : host)
    .withMountedDirectory(stackDir, given.stack)
    .withMountedDirectory(outDir, given.out ?? dag.directory())
    // Dagger's cache must never answer: it knows nothing of the network, and would keep an allowed failure.
    .withEnvVariable("GDRSTACK_CALL", `${Date.now()} ${Math.random()}`)
    .withExec(["gdrstack", ...args, `--out=${outDir}`], {
      experimentalPrivilegedNesting: true,
      expect: given.allowFailure ? ReturnType.Any : ReturnType.Success,
    })
    .sync()
}

async function output(ran: Container, allowFailure: boolean): Promise<Directory> {
  const out = ran.directory(outDir).withoutFiles(["exit-code", "gdrstack.log"])
  if (!allowFailure) return out
  return out.withNewFile("exit-code", `${await ran.exitCode()}\n`).withNewFile("gdrstack.log", await ran.combinedOutput())
}

// Returns those of some files in the stack's directory that exist.
function pick(ran: Container, files: string[]): Directory {
  return ran.directory(stackDir).filter({ include: files.map((file) => file.replace(/[*?[\]\\]|^!/g, "\\$&")) })
}

function lockOf(file: string): string {
  return file.replace(/\.ya?ml$/, "") + ".lock"
}

// Each value is joined to its flag, so that none can be read as another flag.
function flags(values: Record<string, string | string[] | number | boolean | undefined>): string[] {
  return Object.entries(values).flatMap(([name, value]) => {
    if (value === true) return [`--${name}`]
    return value ? [value].flat().map((one) => `--${name}=${one}`) : []
  })
}

// A path would be one in gdrstack's container: empty when it is read, and lost when it is written.
function remote(place: string): string {
  if (!/^(?!file:)[a-z0-9]+:\/\//.test(place)) {
    throw new Error(`${place} is not a remote address, and a module cannot reach your machine's directories; for those, run: dagger run gdrstack ...`)
  }
  return place
}
