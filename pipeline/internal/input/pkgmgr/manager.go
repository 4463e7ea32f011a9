// Package pkgmgr writes the shell and configuration that drive a package manager.
package pkgmgr

import (
	"fmt"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/settings"
)

// configDir holds what a step with the network needs to know. It arrives as
// secrets, so that none of it reaches a layer or a cache key.
const configDir = "/run/gdrstack"

// A Manager is apt, dnf or yum. Its methods return shell.
type Manager interface {
	// Format is deb or rpm.
	Format() string
	// Refresh reads the indexes.
	Refresh() string
	Install(names ...string) string
	Remove(names ...string) string
	// RemoveInstalled removes those of the packages that are installed.
	RemoveInstalled(names ...string) string
	// AnswerYes makes the commands that follow answer their own questions, and changes nothing that they choose.
	AnswerYes() string
	// EnableStreams chooses module streams, each written as name:stream. Only dnf has any.
	EnableStreams(streams ...string) string
	// Versions prints every version on offer, in any stream, of the packages that match some globs.
	Versions(globs ...string) string
	// Suites prints the sources whose indexes it has read.
	Suites() string
	// InstallFiles installs all packages in dir, with no network.
	InstallFiles(dir string) string
	// Download saves in dir what Install would fetch, and lists it in
	// dir/index as lines of name, version, architecture and file.
	Download(dir string, names ...string) string
	// DownloadExact is Download for locked packages.
	DownloadExact(dir string, packages []lock.Package) string
	// KeepDocs makes the installs between start and end keep documentation, where
	// packages have their licences, although the root is set up to leave it out.
	KeepDocs() (start, end string)

	// onlyConfigured hides the root's own repositories.
	onlyConfigured() string
	configure(repos []Repo, mirrors []string, user settings.Settings, defaults bool) (prelude string, files []engine.Secret, err error)
}

// A Repo is a repository whose address and keys are known.
type Repo struct {
	Name       string
	URL        string
	Suite      string
	Components []string
	// Keys are armored. With none, the root's own keys must have signed it.
	Keys                [][]byte
	Preferred, Optional bool
	// Old means that its index is past its expiry date, as a snapshot's is.
	Old bool
	// Ours marks a build's repository, whose packages no module stream may hide.
	Ours bool
	// SignedIndex demands a signature on a yum repository's index, as apt always does.
	SignedIndex bool
}

// For returns the manager of that name.
func For(name string) Manager {
	if name == "apt" {
		return apt{}
	}
	return dnf{program: name}
}

// Configure returns the shell and the files that let a step reach repositories.
// mirrors are the addresses that MoveMirror gives the root's own sources.
func Configure(manager Manager, repos []Repo, mirrors []string, user settings.Settings) (prelude string, files []engine.Secret, err error) {
	return configure(manager, repos, mirrors, user, false)
}

// ConfigureDefaults is Configure with only what reaches the network, so that the manager chooses as it does on a node.
func ConfigureDefaults(manager Manager, repos []Repo, mirrors []string, user settings.Settings) (prelude string, files []engine.Secret, err error) {
	return configure(manager, repos, mirrors, user, true)
}

func configure(manager Manager, repos []Repo, mirrors []string, user settings.Settings, defaults bool) (prelude string, files []engine.Secret, err error) {
	if prelude, files, err = manager.configure(repos, mirrors, user, defaults); err != nil {
		return "", nil, err
	}
	certificates, err := certificateSecrets(manager, repos, mirrors, user)
	if err != nil {
		return "", nil, err
	}
	files = append(files, certificates...)
	var env strings.Builder
	for _, pair := range user.ProxyEnv() {
		fmt.Fprintf(&env, "export %s\n", shell.Quote(pair))
	}
	if bundle := user.CABundle(); len(bundle) > 0 {
		files = append(files, engine.Secret{Target: caFile, Data: bundle})
		fmt.Fprintf(&env, "export SSL_CERT_FILE=%[1]s CURL_CA_BUNDLE=%[1]s\n", caFile)
	}
	files = append(files, engine.Secret{Target: configDir + "/env", Data: []byte(heading + env.String())})
	files = append(files, passwordSecrets(user, files)...)
	return ". " + configDir + "/env\n" + prelude, files, nil
}

const caFile = configDir + "/ca.pem"

// heading starts a secret that could be blank. Dagger replaces a secret's text wherever
// a step prints it, so a lone newline would cost the log all its line ends.
const heading = "# Written by gdrstack for one step.\n"

func keyFile(repo Repo, index int) string {
	return fmt.Sprintf("%s/keys/%s-%d.asc", configDir, repo.Name, index)
}

func keySecrets(repo Repo) (paths []string, files []engine.Secret) {
	for i, key := range repo.Keys {
		paths = append(paths, keyFile(repo, i))
		files = append(files, engine.Secret{Target: keyFile(repo, i), Data: key})
	}
	return paths, files
}
