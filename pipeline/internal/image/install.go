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

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

const (
	defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	// modulesBase is above lib/modules in a modules image, where the Kernel Module Management operator looks.
	modulesBase  = "/opt"
	modulesMount = "/inputs/modules"
)

// develTools are in every devel image, by the names that distros translate.
var develTools = []string{"c-compiler", "c++-compiler", "make", "pkg-config"}

// A database is the shell that differs between dpkg and rpm.
type database struct {
	// remember runs before the package manager is set up, and restore takes back what that did.
	remember, restore string
	// list prints the name, the version and the architecture of each installed package.
	list string
}

var databases = map[string]database{
	"deb": {
		remember: `mkdir /tmp/apt-sources
for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
  if [ -f "$file" ] && [ -w "$file" ]; then cp -p --parents "$file" /tmp/apt-sources; fi
done`,
		restore: `[ ! -d /tmp/apt-sources/etc ] || cp -R /tmp/apt-sources/etc/. /etc/`,
		list:    `dpkg-query -W -f '${db:Status-Status} ${Package} ${Version} ${Architecture}\n' | sed -n 's/^installed //p'`,
	},
	"rpm": {
		remember: `rpm -qa 'gpg-pubkey*' >/tmp/rpm-keys`,
		restore:  `for key in $(rpm -qa 'gpg-pubkey*'); do grep -qxF "$key" /tmp/rpm-keys || rpm -e "$key"; done`,
		list:     `rpm -qa --qf '%{NAME} %|EPOCH?{%{EPOCH}:}|%{VERSION}-%{RELEASE} %{ARCH}\n' | sed '/^gpg-pubkey /d'`,
	},
}

// publicSources replaces the mirror that a root was bootstrapped from, which
// may be the user's, with the public archive as apt's own examples have it.
const publicSources = `rm -f /etc/apt/sources.list
examples=/usr/share/doc/apt/examples
if [ -f $examples/sources.list ]; then cp $examples/sources.list /etc/apt/; fi
for file in $examples/*.sources; do [ ! -f "$file" ] || cp "$file" /etc/apt/sources.list.d/; done`

// tarRoot leaves out whatever the engine mounted: the user's settings arrive that way.
// tar exits 1 when a directory's time changes as it is read.
const tarRoot = `while read -r _ _ _ _ point _; do [ "$point" = / ] || echo ".$point"; done </proc/self/mountinfo >>/tmp/left-out
tar --create --file /out/root.tar --numeric-owner --xattrs --xattrs-include=security.capability \
  --anchored --no-wildcards --exclude-from /tmp/left-out --directory / . || [ $? = 1 ]`

// neverKept are not part of an image, whether an engine mounts them or writes them.
var neverKept = []string{"/proc", "/sys", "/dev", "/run", "/tmp", "/out", "/inputs", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"}

// A filling is what one kind of image adds to the base root.
type filling struct {
	sources container.Sources
	mounts  []engine.Mount
	lines   []string
}

// An installed root is what the step left.
type installed struct {
	base  *container.System
	files *fileSystem
	env   []string
	// vendor is the ID in its os-release.
	vendor   string
	packages []systemPackage
}

type systemPackage struct{ name, version, arch string }

func (d *draft) install(ctx context.Context, scratch string, log io.Writer) (*installed, error) {
	base, err := d.session.Runner.Base(ctx, d.Axes, log)
	if err != nil {
		return nil, err
	}
	var fill filling
	if d.Kind == spec.ModulesImage {
		fill, err = d.modules(base, filepath.Join(scratch, "modules"))
	} else {
		fill, err = d.userSpace(ctx, base, log)
	}
	if err != nil {
		return nil, err
	}
	db := databases[base.Manager.Format()]
	lines := append(fill.lines, "command -v tar >/dev/null || "+base.Manager.Install("tar"), db.restore)
	if base.Root.Provider == spec.BootstrapRoot {
		lines = append(lines, publicSources)
	}
	lines = append(lines, db.list+" >/out/packages", d.printEnvironment()+" >/out/env", `(. /etc/os-release; echo "$ID") >/out/vendor`, tarRoot)
	command, err := d.session.Runner.Online(ctx, base, fill.sources, log, lines...)
	if err != nil {
		return nil, err
	}
	leftOut := slices.Clone(neverKept)
	for _, secret := range command.Secrets {
		leftOut = append(leftOut, secret.Target)
	}
	slices.Sort(leftOut)
	script := &command.Args[len(command.Args)-1]
	*script = fmt.Sprintf("set -e\nprintf '.%%s\\n' %s >/tmp/left-out\n%s\n%s", shell.Join(leftOut...), db.remember, *script)
	command.Mounts = fill.mounts

	outDir := filepath.Join(scratch, "out")
	if err := d.session.Runner.Run(ctx, base, "install", command, outDir, log); err != nil {
		return nil, err
	}
	return readInstalled(base, outDir)
}

func (d *draft) userSpace(ctx context.Context, base *container.System, log io.Writer) (fill filling, err error) {
	var names, repos []string
	for _, pkg := range d.packages {
		names = append(names, pkg.Name)
		if slices.Contains(repos, pkg.outDir) {
			continue
		}
		ours, mount, err := build.OwnRepo(pkg.outDir, d.distro, d.Axes[spec.ArchAxis], pkgfmt.Format(pkg.Format))
		if err != nil {
			return fill, err
		}
		// Each shard has a repository of its own.
		suffix := fmt.Sprint("-", len(repos))
		ours.Name, ours.URL, mount.Target = ours.Name+suffix, ours.URL+suffix, mount.Target+suffix
		repos, fill.sources.Ready, fill.mounts = append(repos, pkg.outDir), append(fill.sources.Ready, ours), append(fill.mounts, mount)
	}

	var errs diag.List
	facts, devel := plan.Facts(d.stack, d.session.Project.Catalog, d.Axes), d.Kind == spec.DevelImage
	more := d.stack.Images.Packages.Expand(facts, &errs)
	if devel {
		more = slices.Concat(more, develTools, d.stack.Images.DevelPackages.Expand(facts, &errs))
	}
	for _, job := range plan.Closure(d.Jobs...) {
		in, err := d.session.Inputs(ctx, job, log)
		if err != nil {
			return fill, fmt.Errorf("%s: %w", job.ID, err)
		}
		fill.sources.Others = append(fill.sources.Others, in.Sources)
		// What a recipe recommends is needed in practice: mpirun does not start without ssh.
		for _, part := range job.Spec.Packages {
			if part.When.Holds(in.Values) && (devel || !part.Devel) {
				names = append(names, in.Packages(part.Recommends)...)
			}
		}
		if slices.Contains(d.Jobs, job) {
			// Some names depend on the job's compiler.
			names = append(names, d.distro.PackageNames(more, in.Values, &errs)...)
		}
		errs = append(errs, in.Errs...)
	}
	for _, name := range names {
		if strings.HasPrefix(name, "-") {
			errs.Add(d.stack.Images.Pos, "%q is not a package's name", name)
		}
	}
	fill.lines = []string{base.Manager.Install(slices.Compact(slices.Sorted(slices.Values(names)))...)}
	return fill, errs.Err()
}

// modules takes the files out of the packages, since installing them would bring the kernel.
func (d *draft) modules(base *container.System, dir string) (filling, error) {
	for _, pkg := range d.packages {
		file := filepath.Join(pkg.outDir, pkg.Path)
		if err := checkSum(file, pkg.SHA256); err != nil {
			return filling{}, err
		}
		if err := pkgfmt.Extract(file, dir); err != nil {
			return filling{}, err
		}
	}
	var errs diag.List
	tools := d.distro.PackageNames([]string{"kmod"}, d.Jobs[0].Vars, &errs)
	kernel := d.Axes[spec.KernelAxis]
	return filling{
		mounts: []engine.Mount{{Source: dir, Target: modulesMount}},
		lines: []string{
			base.Manager.Install(tools...),
			// The modes of the host's directories depend on its umask.
			"cp -dR " + modulesMount + " /tmp/files", "chmod -R go+rX /tmp/files",
			// modprobe does not pass -d on to the modprobe that an install or remove line runs.
			"find /tmp/files -type f -path '*/modprobe.d/*' -exec sed -i 's| /sbin/modprobe | /sbin/modprobe -d " + modulesBase + " |g' {} +",
			"mv /tmp/files/lib " + modulesBase + "/",
			`for top in /tmp/files/*; do cp -dR "$top/." "/${top##*/}/"; done`,
			// depmod warns without these, which belong to the kernel's own package.
			"(cd " + shell.Quote(path.Join(modulesBase, "lib/modules", kernel)) + "; touch modules.order modules.builtin modules.builtin.modinfo)",
			shell.Join("depmod", "-b", modulesBase, kernel),
		},
	}, errs.Err()
}

func checkSum(path, sum string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(io.Discard, cache.CheckedReader(file, sum))
	if wrong := new(cache.WrongSumError); errors.As(err, &wrong) {
		return fmt.Errorf("%s is not the file that was built\n  fix: remove it, and run gdrstack build", path)
	}
	return err
}

// printEnvironment asks the packages' own env.sh files, so that an image cannot disagree with a node.
func (d *draft) printEnvironment() string {
	var script strings.Builder
	for _, job := range d.Active() {
		fmt.Fprintf(&script, ". %s\n", shell.Quote(path.Join(job.Prefix, "env.sh")))
	}
	return shell.Join("env", "-i", defaultPath, "/bin/sh", "-ec", script.String()+"env -u PWD -u OLDPWD -u SHLVL -u _")
}

func readInstalled(base *container.System, outDir string) (*installed, error) {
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
	root := &installed{base: base, env: lines("env"), vendor: lines("vendor")[0]}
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
