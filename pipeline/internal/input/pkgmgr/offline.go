package pkgmgr

import (
	"fmt"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/settings"
)

// ConfigureLocal is Configure for a step with no network, which sees only some repositories that it mounts.
func ConfigureLocal(manager Manager, repos []Repo) (prelude string, files []engine.Secret, err error) {
	prelude, files, err = Configure(manager, repos, nil, settings.Settings{})
	return prelude + "\n" + manager.onlyConfigured(), files, err
}

// aptExtraConfig is read before the root's own configuration, which sets none of its keys.
const aptExtraConfig = "/tmp/apt.conf"

// addAptConfig returns shell that gives the commands after it more configuration.
func addAptConfig(config string) string {
	return "echo " + shell.Quote(config) + " >>" + aptExtraConfig + "\nexport APT_CONFIG=" + aptExtraConfig
}

func (apt) onlyConfigured() string {
	config := fmt.Sprintf("Dir::Etc::SourceList %q;\nDir::Etc::SourceParts \"/dev/null\";", sourcesFile)
	return addAptConfig(config)
}

// KeepDocs counts on the last pattern that matches deciding, and on dpkg reading its command line last.
func (apt) KeepDocs() (start, end string) {
	config := `DPkg::Options { "--path-include=/usr/share/doc/*"; "--path-include=/usr/share/licenses/*"; "--path-include=/usr/share/common-licenses/*"; };`
	return addAptConfig(config), ""
}

func (d dnf) onlyConfigured() string {
	return fmt.Sprintf(`eval "$(declare -f %s | sed 's|/etc/yum.repos.d,||')"`, d.program) + "\n" + d.withOptions("--noplugins")
}

func (d dnf) KeepDocs() (start, end string) {
	const macros = "/etc/rpm/macros.zz-gdrstack"
	return "mkdir -p /etc/rpm; echo '%_excludedocs 0' >" + macros + "\n" + d.withOptions("--setopt=tsflags="), "rm " + macros
}

// withOptions redefines the function that Configure defines, with more options after its own.
func (d dnf) withOptions(options ...string) string {
	return fmt.Sprintf(`eval "$(declare -f %s | sed %s)"`, d.program, shell.Quote(`s|"$@"|`+shell.Join(options...)+` &|`))
}

// DropOwnSources returns shell that removes those of a root's own lists of apt sources
// that have one of the repositories, since apt refuses a repository with two sets of keys.
func DropOwnSources(repos []Repo) string {
	var lines []string
	for _, repo := range repos {
		if len(repo.Keys) > 0 {
			lines = append(lines, `for file in /etc/apt/sources.list.d/*; do
  if [ -f "$file" ] && [ "$file" != `+sourcesFile+` ] && grep -qF -e `+shell.Quote(strings.TrimRight(repo.URL, "/"))+` "$file"; then rm "$file"; fi
done`)
		}
	}
	return strings.Join(lines, "\n")
}
