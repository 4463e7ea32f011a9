package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/spec"
)

// A packageDatabase holds the shell that differs between dpkg and rpm.
type packageDatabase struct {
	// save runs before gdrstack sets up the package manager, and restore undoes that set-up.
	save, restore string
	// list prints the name, the version and the architecture of each installed package.
	list string
	// files prints the package, rpm's flags and the path of each file that one owns.
	files string
}

var packageDatabases = map[string]packageDatabase{
	"deb": {
		list:  `dpkg-query -W -f '${db:Status-Status} ${Package} ${Version} ${Architecture}\n' | sed -n 's/^installed //p'`,
		files: `(cd /var/lib/dpkg/info; grep -aH '' -- *.list) | sed -E 's/^([^:]*)(:[^:/]*)?\.list:/\1 0 /'`,
	},
	"rpm": {
		save:    `rpm -qa 'gpg-pubkey*' >/tmp/rpm-keys`,
		restore: `for key in $(rpm -qa 'gpg-pubkey*'); do grep -qxF "$key" /tmp/rpm-keys || rpm -e "$key"; done`,
		list:    `rpm -qa --qf '%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{ARCH}\n' | sed '/^gpg-pubkey /d'`,
		files:   `rpm -qa --qf '[%{=NAME} %{FILEFLAGS} %{FILENAMES}\n]'`,
	},
}

// publicSources points apt at the public archive, using apt's example files.
// The mirror that the root was bootstrapped from may be private to the user.
const publicSources = `rm -f /etc/apt/sources.list
examples=/usr/share/doc/apt/examples
if [ -f $examples/sources.list ]; then cp $examples/sources.list /etc/apt/; fi
for file in $examples/*.sources; do [ ! -f "$file" ] || cp "$file" /etc/apt/sources.list.d/; done`

// tarRoot leaves out whatever the engine mounted: the user's settings arrive that way.
// tar exits 1 when a directory's time changes as it is read.
const tarRoot = `while read -r _ _ _ _ point _; do [ "$point" = / ] || echo ".$point"; done </proc/self/mountinfo >>/tmp/left-out
tar --create --file /out/root.tar --numeric-owner --xattrs --xattrs-include=security.capability \
  --anchored --no-wildcards --exclude-from /tmp/left-out --directory / . || [ $? = 1 ]`

// neverInImage are not part of an image, whether an engine mounts them or writes them.
var neverInImage = []string{"/proc", "/sys", "/dev", "/run", "/tmp", "/out", "/inputs", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}

// contents are what one kind of image adds to the base root.
type contents struct {
	sources container.Sources
	mounts  []engine.Mount
	// packages are installed first, and then lines run. The step has no network,
	// so a line can install only those of the build's packages that need nothing more.
	packages, lines []string
	// before runs ahead of the packages, in the same shell.
	before []string
	// choosing runs with the network, in another step, before the packages are chosen and pinned.
	// It is the place for module streams and apt pins.
	choosing []string
}

// An installedRoot is the output of the install step.
type installedRoot struct {
	base  *baseRoot
	files *fileSystem
	env   []string
	// vendor is the ID in its os-release.
	vendor   string
	packages []systemPackage
	owned    []ownedFile
}

type systemPackage struct{ name, version, arch string }

func (b *imageBuild) install(ctx context.Context, base *baseRoot, scratch string, log io.Writer) (*installedRoot, error) {
	runner := b.session.Runner
	env, err := b.catalogEnv()
	if err != nil {
		return nil, err
	}
	add, err := b.kind.contents(b, ctx, base.System, scratch, log)
	if err != nil {
		return nil, err
	}
	wanted, err := b.installation(base, add)
	if err != nil {
		return nil, err
	}
	pinned, err := runner.PinInstallation(ctx, base.System, wanted, log)
	if err != nil {
		return nil, err
	}
	db := packageDatabases[base.Manager.Format()]
	lines := append(slices.Clone(add.lines), db.restore)
	if base.Root.Provider == spec.BootstrapRoot {
		lines = append(lines, publicSources)
	}
	env = append(env, base.config().Config.Env...)
	lines = append(lines, db.list+" >/out/packages", db.files+" >/out/files",
		b.inEnvironment("/usr/bin/env -0 -u PWD -u OLDPWD -u SHLVL -u _", env...)+" >/out/env",
		`(. /etc/os-release; echo "$ID") >/out/vendor`, tarRoot)
	command, err := runner.InstallCommand(ctx, base.System, wanted, pinned, log, add.before, lines)
	if err != nil {
		return nil, err
	}
	command = afterScript(listLeftOut(command.Secrets)+"\n"+db.save, command)
	for _, mount := range add.mounts {
		if !slices.Contains(command.Mounts, mount) {
			command.Mounts = append(command.Mounts, mount)
		}
	}

	outDir := filepath.Join(scratch, "out")
	var printed strings.Builder
	if err := runner.Run(ctx, base.System, "install", command, outDir, io.MultiWriter(log, &printed)); err != nil {
		if len(pkgmgr.Reasons(printed.String())) > 0 {
			err = diag.WithFix(err, "if the build needs newer system packages than the pinned ones, run gdrstack lock --update %s", lock.ImagesInput)
		}
		return nil, err
	}
	root, err := readInstalled(base, outDir)
	if err != nil {
		return nil, err
	}
	if b.kind.env == nil {
		// A shell drops some variables, such as one with a dot in its name.
		root.env = lastValues(append(env, root.env...))
	}
	if b.kind.unpacked {
		unpacked, err := b.unpackedOwners(root.files)
		if err != nil {
			return nil, errors.Join(err, root.files.Close())
		}
		root.owned = append(root.owned, unpacked...)
	}
	return root, nil
}

// afterScript returns a command that runs a script and then the given command.
func afterScript(script string, command engine.Command) engine.Command {
	command.Args = append([]string{"/bin/bash", "-ec", script + "\nexec \"$@\"", "bash"}, command.Args...)
	return command
}

// listLeftOut returns shell that starts the list of paths which tarRoot leaves out.
func listLeftOut(secrets []engine.Secret) string {
	paths := slices.Clone(neverInImage)
	for _, secret := range secrets {
		paths = append(paths, secret.Target)
	}
	slices.Sort(paths)
	return `printf '.%s\n' ` + shell.Join(paths...) + " >/tmp/left-out"
}

// ownPackages returns the contents that install the stack's packages from the build's signed repository.
func (b *imageBuild) ownPackages() (add contents, err error) {
	var repos []string
	for _, pkg := range b.packages {
		add.packages = append(add.packages, pkg.Name)
		if slices.Contains(repos, pkg.outDir) {
			continue
		}
		ours, mount, err := output.OwnRepo(pkg.outDir, b.distro, b.Axes[spec.ArchAxis], pkgfmt.Format(pkg.Format))
		if err != nil {
			return add, err
		}
		// Each shard has a repository of its own.
		suffix := fmt.Sprint("-", len(repos))
		ours.Name, ours.URL, mount.Target = ours.Name+suffix, ours.URL+suffix, mount.Target+suffix
		repos = append(repos, pkg.outDir)
		add.sources.Ready = append(add.sources.Ready, ours)
		add.mounts = append(add.mounts, mount)
	}
	return add, nil
}

func readInstalled(base *baseRoot, outDir string) (*installedRoot, error) {
	out, err := os.OpenRoot(outDir)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	records := func(name, end string) []string {
		text, readErr := out.ReadFile(name)
		err = errors.Join(err, readErr)
		return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(string(text), end), end))
	}
	root := &installedRoot{base: base, env: records("env", "\x00"), vendor: records("vendor", "\n")[0]}
	owners := records("files", "\n")
	for _, line := range records("packages", "\n") {
		if fields := strings.Fields(line); len(fields) == 3 {
			root.packages = append(root.packages, systemPackage{fields[0], fields[1], fields[2]})
		} else {
			err = errors.Join(err, fmt.Errorf("cannot read an installed package: %q", line))
		}
	}
	if err != nil {
		return nil, err
	}
	archive, err := out.Open("root.tar")
	if err != nil {
		return nil, err
	}
	if root.files, err = readFileSystem(archive); err != nil {
		return nil, errors.Join(fmt.Errorf("reading the installed root: %w", err), archive.Close())
	}
	// The step cannot see the base's mount points.
	for name := range mountPoints {
		if base.files.isDir(name) {
			root.files.entries[name] = base.files.entries[name]
		}
	}
	root.owned = readOwners(owners, root.files)
	return root, nil
}
