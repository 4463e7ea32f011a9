package pkgmgr

import (
	"fmt"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/settings"
)

// dnf also drives yum, whose options are the same as far as they are used here.
type dnf struct{ program string }

func (dnf) Format() string    { return "rpm" }
func (d dnf) Refresh() string { return d.program + " makecache" }

func (d dnf) Install(names ...string) string { return d.program + " install " + shell.Join(names...) }
func (d dnf) Remove(names ...string) string  { return d.program + " remove " + shell.Join(names...) }

func (d dnf) RemoveInstalled(names ...string) string {
	return d.Remove() + "$(rpm -qa --qf '%{NAME}\\n' " + shell.Join(names...) + ")"
}

// AnswerYes keeps the function that Configure defines, which does so too.
func (d dnf) AnswerYes() string {
	return fmt.Sprintf(`declare -F %[1]s >/dev/null || %[1]s() { command %[1]s -y "$@"; }`, d.program)
}

// EnableStreams resets each module first, since dnf refuses to go from one stream to another.
func (d dnf) EnableStreams(streams ...string) string {
	var lines []string
	for _, stream := range streams {
		module, _, _ := strings.Cut(stream, ":")
		lines = append(lines, shell.Join(d.program, "module", "reset", module), shell.Join(d.program, "module", "enable", stream))
	}
	return strings.Join(lines, "\n")
}

// Versions reads words, since a long name pushes its version to the next line.
func (d dnf) Versions(globs ...string) string {
	list := " -q list --showduplicates "
	if d.program == "dnf" {
		list = " -q --setopt='*.module_hotfixes=1' list --showduplicates "
	}
	return d.program + list + shell.Join(globs...) + ` | tr -s ' ' '\n' | sed -nE '/^([0-9]+:)?[0-9][0-9.]*-/p'`
}

func (dnf) Suites() string { return "true" }

// InstallFiles skips signatures: Download checked them, and the cache checks each file's sha256.
func (d dnf) InstallFiles(dir string) string {
	if d.program == "yum" {
		return fewOpenFiles + "\nrpm -U --nosignature --oldpackage --replacepkgs " + dir + "/*.rpm"
	}
	// Of two kernels, rpm -U would keep only the newer. dnf's logs and history stay out of the layer.
	return `state=$(mktemp -d)
dnf -y --noplugins --nogpgcheck --setopt=reposdir="$state" --setopt=cachedir="$state" --setopt=logdir="$state" --setopt=persistdir="$state" \
  --setopt=obsoletes=0 --setopt=installonly_limit=0 install ` + dir + `/*.rpm
rm -rf "$state"`
}

// fewOpenFiles is for yum's rpm, which closes every possible descriptor before each scriptlet. Some engines allow a billion.
const fewOpenFiles = `[ "$(ulimit -Sn)" -le 4096 ] || ulimit -Sn 4096`

func (d dnf) Download(dir string, names ...string) string {
	script := d.Install(names...) + " --downloadonly --downloaddir=" + dir + "\n"
	if d.program == "yum" {
		// yum checks signatures only when it installs.
		script += d.Install(names...) + " --setopt=tsflags=test\n"
	}
	return script + fmt.Sprintf(`cd %s
for file in *.rpm; do
  [ ! -f "$file" ] || echo "$(rpm -qp --nosignature --qf '%%{NAME} %%{EPOCHNUM}:%%{VERSION}-%%{RELEASE} %%{ARCH}' "$file") $file"
done >index`, dir)
}

func (d dnf) DownloadExact(dir string, packages []lock.Package) string {
	var exact []string
	for _, pkg := range packages {
		exact = append(exact, pkg.Name+"-"+pkg.Version+"."+pkg.Arch)
	}
	return d.Download(dir, exact...)
}

func (d dnf) configure(repos []Repo, _ []string, user settings.Settings, defaults bool) (string, []engine.Secret, error) {
	var files []engine.Secret
	var text strings.Builder
	for _, repo := range repos {
		paths, keys := keySecrets(repo)
		files = append(files, keys...)
		fmt.Fprintf(&text, "[gdrstack-%s]\nname=%[1]s\nbaseurl=%s\ngpgcheck=1\nrepo_gpgcheck=%d\nskip_if_unavailable=%d\n",
			repo.Name, repo.URL, number(repo.SignedIndex), number(repo.Optional))
		if len(paths) > 0 {
			fmt.Fprintf(&text, "gpgkey=file://%s\n", strings.Join(paths, " file://"))
		}
		preferred := repo.Preferred && !defaults
		if preferred {
			text.WriteString("priority=10\n")
		}
		if preferred || repo.Ours {
			text.WriteString("module_hotfixes=1\n")
		}
		login, err := d.loginLines(user, repo)
		if err != nil {
			return "", nil, err
		}
		text.WriteString(login)
	}
	files = append(files, engine.Secret{Target: configDir + "/repos/gdrstack.repo", Data: []byte(heading + text.String())})
	options := []string{"-y", "--setopt=reposdir=/etc/yum.repos.d," + configDir + "/repos"}
	if !defaults {
		// A newer CUDA's packages obsolete an older one's.
		options = append(options, "--setopt=install_weak_deps=0", "--setopt=obsoletes=0")
	}
	start := ""
	if d.program == "yum" {
		start, options = fewOpenFiles+"\n", append(options, "--setopt=skip_missing_names_on_install=0")
	}
	if len(user.CABundle()) > 0 {
		options = append(options, "--setopt=sslcacert="+caFile)
	}
	// Repos with no key of their own are signed by one that the root carries. The
	// others' keys go in here too, since dnf would stop at the first that rpm refuses.
	return start + fmt.Sprintf(`%[1]s() { command %[1]s %[2]s "$@"; }
for key in /etc/pki/rpm-gpg/RPM-GPG-KEY-* %[3]s/keys/*; do [ ! -f "$key" ] || rpm --import "$key" || true; done`, d.program, shell.Join(options...), configDir), files, nil
}

func number(on bool) int {
	if on {
		return 1
	}
	return 0
}
