package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/spec"
)

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// A packageDatabase holds the shell that differs between dpkg and rpm.
type packageDatabase struct {
	// save runs before gdrstack sets up the package manager, and restore undoes that set-up.
	save, restore string
	// list prints the name, the version and the architecture of each installed package.
	list string
}

var packageDatabases = map[string]packageDatabase{
	"deb": {
		save: `mkdir /tmp/apt-sources
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
  if [ -f "$file" ] && [ -w "$file" ]; then cp -p --parents "$file" /tmp/apt-sources; fi
done`,
		restore: `[ ! -d /tmp/apt-sources/etc ] || cp -R /tmp/apt-sources/etc/. /etc/`,
		list:    `dpkg-query -W -f '${db:Status-Status} ${Package} ${Version} ${Architecture}\n' | sed -n 's/^installed //p'`,
	},
	"rpm": {
		save:    `rpm -qa 'gpg-pubkey*' >/tmp/rpm-keys`,
		restore: `for key in $(rpm -qa 'gpg-pubkey*'); do grep -qxF "$key" /tmp/rpm-keys || rpm -e "$key"; done`,
		list:    `rpm -qa --qf '%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{ARCH}\n' | sed '/^gpg-pubkey /d'`,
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
	// packages are installed first, and then lines run.
	packages, lines []string
	// before runs ahead of the packages, in the same shell.
	before []string
}

// An installedRoot is the output of the install step.
type installedRoot struct {
	base  *container.System
	files *fileSystem
	env   []string
	// vendor is the ID in its os-release.
	vendor   string
	packages []systemPackage
}

type systemPackage struct{ name, version, arch string }

func (b *imageBuild) install(ctx context.Context, scratch string, log io.Writer) (*installedRoot, error) {
	base, err := b.session.Runner.Base(ctx, b.Axes, log)
	if err != nil {
		return nil, err
	}
	add, err := b.kind.contents(b, ctx, base, scratch, log)
	if err != nil {
		return nil, err
	}
	db := packageDatabases[base.Manager.Format()]
	lines := append([]string{base.Manager.Install(slices.Compact(slices.Sorted(slices.Values(add.packages)))...)}, add.lines...)
	lines = slices.Concat(add.before, lines)
	lines = append(lines, "command -v tar >/dev/null || "+base.Manager.Install("tar"), db.restore)
	if base.Root.Provider == spec.BootstrapRoot {
		lines = append(lines, publicSources)
	}
	lines = append(lines, db.list+" >/out/packages", b.inEnvironment("env -u PWD -u OLDPWD -u SHLVL -u _")+" >/out/env",
		`(. /etc/os-release; echo "$ID") >/out/vendor`, tarRoot)
	command, err := b.session.Runner.Online(ctx, base, add.sources, log, lines...)
	if err != nil {
		return nil, err
	}
	command = afterScript(listLeftOut(command.Secrets)+"\n"+db.save, command)
	command.Mounts = append(command.Mounts, add.mounts...)

	outDir := filepath.Join(scratch, "out")
	if err := b.session.Runner.Run(ctx, base, "install", command, outDir, log); err != nil {
		return nil, err
	}
	return readInstalled(base, outDir)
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

// inEnvironment runs a command after the packages' env.sh files, so that an image has the same environment as a node.
func (b *imageBuild) inEnvironment(command string) string {
	if b.kind.env != nil {
		return shell.Join(slices.Concat([]string{"env", "-i"}, b.kind.env, []string{"/bin/sh", "-ec", command})...)
	}
	var script strings.Builder
	for _, job := range b.Active() {
		fmt.Fprintf(&script, ". %s\n", shell.Quote(path.Join(job.Prefix, "env.sh")))
	}
	return shell.Join("env", "-i", defaultPath, "/bin/sh", "-ec", script.String()+command)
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

func readInstalled(base *container.System, outDir string) (*installedRoot, error) {
	out, err := os.OpenRoot(outDir)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	lines := func(name string) []string {
		text, readErr := out.ReadFile(name)
		err = errors.Join(err, readErr)
		return slices.Sorted(strings.SplitSeq(strings.TrimSuffix(string(text), "\n"), "\n"))
	}
	root := &installedRoot{base: base, env: lines("env"), vendor: lines("vendor")[0]}
	for _, line := range lines("packages") {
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
	return root, nil
}
