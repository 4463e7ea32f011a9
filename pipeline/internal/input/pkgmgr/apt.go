package pkgmgr

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/settings"
)

type apt struct{}

// INITRD=No spares a kernel package the minute that an initramfs takes.
const aptGet = "DEBIAN_FRONTEND=noninteractive INITRD=No apt-get -q -y --no-install-recommends" +
	" -o Dpkg::Use-Pty=0 -o Dpkg::Options::=--force-unsafe-io"

func (apt) Format() string  { return "deb" }
func (apt) Refresh() string { return "apt-get -q update" }
func (apt) Install(names ...string) string {
	return aptGet + " --allow-downgrades install " + shell.Join(names...)
}
func (apt) Remove(names ...string) string { return aptGet + " purge " + shell.Join(names...) }

func (a apt) RemoveInstalled(names ...string) string {
	return a.Remove() + "$(dpkg-query -W -f '${db:Status-Status} ${Package}\\n' " + shell.Join(names...) + " 2>/dev/null | sed -n 's/^installed //p')"
}

func (apt) AnswerYes() string {
	return `apt-get() { DEBIAN_FRONTEND=noninteractive INITRD=No command apt-get -y "$@"; }`
}

func (apt) Versions(globs ...string) string {
	return "apt-cache madison " + shell.Join(globs...) + " | cut -d '|' -f 2"
}

func (apt) Suites() string {
	return "apt-get indextargets --format '$(RELEASE)' 'Identifier: Packages' | sed '/^\\$/d' | sort -u"
}

func (a apt) InstallFiles(dir string) string { return a.Install() + dir + "/*.deb" }

func (a apt) Download(dir string, names ...string) string {
	return fmt.Sprintf(`mkdir -p %[1]s/partial
%[2]s --download-only -o Dir::Cache::archives=%[1]s
rm -rf %[1]s/partial %[1]s/lock
%[3]s`, dir, a.Install(names...), debIndex(dir))
}

func (apt) DownloadExact(dir string, packages []lock.Package) string {
	var exact []string
	for _, pkg := range packages {
		exact = append(exact, pkg.Name+"="+pkg.Version)
	}
	// If the archive has dropped one of them, download the others one by one.
	return fmt.Sprintf(`cd %s
set -- %s
apt-get -q download "$@" || for one; do apt-get -q download "$one" || true; done
%s`, dir, shell.Join(exact...), debIndex(dir))
}

func debIndex(dir string) string {
	return fmt.Sprintf(`cd %s
for file in *.deb; do
  [ ! -f "$file" ] || echo "$(dpkg-deb -W --showformat='${Package} ${Version} ${Architecture}' "$file") $file"
done >index`, dir)
}

func (apt) configure(repos []Repo, mirrors []string, user settings.Settings, defaults bool) (string, []engine.Secret, error) {
	var files []engine.Secret
	var sources, preferences strings.Builder
	addresses := slices.Clone(mirrors)
	for _, repo := range repos {
		addresses = append(addresses, repo.URL)
		paths, keys := keySecrets(repo)
		files = append(files, keys...)
		fmt.Fprintf(&sources, "Types: deb\nURIs: %s\nSuites: %s\n", repo.URL, repo.Suite)
		if len(repo.Components) > 0 {
			fmt.Fprintf(&sources, "Components: %s\n", strings.Join(repo.Components, " "))
		}
		if len(paths) > 0 {
			fmt.Fprintf(&sources, "Signed-By: %s\n", strings.Join(paths, " "))
		}
		if repo.Old {
			sources.WriteString("Check-Valid-Until: no\n")
		}
		sources.WriteString("\n")
		if address, err := url.Parse(repo.URL); err == nil && repo.Preferred && !defaults {
			fmt.Fprintf(&preferences, "Package: *\nPin: origin %q\nPin-Priority: 1001\n\n", address.Hostname())
		}
	}
	logins, err := aptAuth(user, addresses, possibleSources(user))
	if err != nil {
		return "", nil, err
	}
	config := "Acquire::Retries \"3\";\nAcquire::Languages \"none\";\n"
	if !defaults {
		config += "APT::Sandbox::User \"root\";\n"
	}
	if len(user.CABundle()) > 0 {
		config += fmt.Sprintf("Acquire::https::CAInfo %q;\n", caFile)
	}
	if !slices.ContainsFunc(repos, func(repo Repo) bool { return repo.Optional }) {
		// Without this, apt-get update succeeds although a repository is down.
		config += "APT::Update::Error-Mode \"any\";\n"
	}
	for target, text := range map[string]string{
		"/etc/apt/apt.conf.d/99gdrstack":           config,
		"/etc/apt/sources.list.d/gdrstack.sources": sources.String(),
		"/etc/apt/preferences.d/gdrstack":          preferences.String(),
		"/etc/apt/auth.conf.d/gdrstack.conf":       logins,
	} {
		if text != "" {
			files = append(files, engine.Secret{Target: target, Data: []byte(text)})
		}
	}
	return "", files, nil
}

// MoveMirror returns shell that points a root's own apt sources at another
// address. The security archive beside it moves along, unless it has its own.
func MoveMirror(from, to, security string) string {
	escape := strings.NewReplacer(`\`, `\\`, "|", `\|`, "&", `\&`).Replace
	program := "s|" + escape(from) + "|" + escape(to) + "|g"
	if security != "" {
		// Match the whole address: a bootstrapped root already has the user's, which may start with the same text.
		program = fmt.Sprintf("s|%[1]s-security/*$|%[2]s|;t;s|%[1]s-security/* |%[2]s |;t;%[3]s", escape(from), escape(security), program)
	}
	return "for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do\n" +
		`  [ ! -w "$file" ] || sed -i ` + shell.Quote(program) + ` "$file"` + "\ndone"
}

// AddComponents returns shell that adds components to each of a root's own apt sources that has main.
func AddComponents(components []string) string {
	return "for component in " + shell.Join(components...) + `; do
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    [ ! -w "$file" ] || sed -i -E "/^(deb |Components:)([^#]* )?main( |$)/ { / $component( |$)/! s/ main( |$)/ main $component\1/ }" "$file"
  done
done`
}
