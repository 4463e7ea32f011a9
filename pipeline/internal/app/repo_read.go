package app

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/serve"
	"gdrstack/pipeline/internal/verify"
)

// repoLocation returns the directory or the address that an option's Repo
// field names. When that is empty, it is the repository in the output directory.
func (env Env) repoLocation(named string) string {
	return cmp.Or(named, filepath.Join(env.OutDir, output.RepoDir))
}

func openRepo(location string) (*repo.Repo, error) {
	return repo.Open(location, func(transport *http.Transport) error {
		user, err := settings.LoadNetwork(configDir(), os.Getenv)
		user.Configure(transport)
		return err
	})
}

// RepoOptions name the repository of a command that has no other flags.
type RepoOptions struct{ Repo string }

// RepoHistory returns a repository's revisions and snapshots.
func RepoHistory(ctx context.Context, env Env, opt RepoOptions) (repo.History, error) {
	source, err := openRepo(env.repoLocation(opt.Repo))
	if err != nil {
		return repo.History{}, err
	}
	return source.History(ctx)
}

// TrustedKeys are those that a repository tells its nodes to trust.
type TrustedKeys struct {
	Keys []repo.TrustedKey `json:"keys"`
}

// RepoKeys lists a repository's keys.
func RepoKeys(ctx context.Context, env Env, opt RepoOptions) (TrustedKeys, error) {
	source, err := openRepo(env.repoLocation(opt.Repo))
	if err != nil {
		return TrustedKeys{}, err
	}
	keys, err := source.Keys(ctx)
	return TrustedKeys{keys}, err
}

// RepoListOptions are the flags and arguments of gdrstack repo list.
type RepoListOptions struct {
	Repo string
	// At is @REVISION, a snapshot's name, or empty for now.
	At string
	repo.Filter
}

// A PackageList is some of a repository's packages.
type PackageList struct {
	Packages []repo.Package `json:"packages"`
}

// RepoList lists a repository's packages.
func RepoList(ctx context.Context, env Env, opt RepoListOptions) (PackageList, error) {
	source, err := openRepo(env.repoLocation(opt.Repo))
	if err != nil {
		return PackageList{}, err
	}
	packages, err := source.List(ctx, repo.Point(opt.At))
	return PackageList{slices.DeleteFunc(packages, func(pkg repo.Package) bool { return !opt.Matches(pkg) })}, err
}

// RepoDiffOptions are the flags and arguments of gdrstack repo diff.
type RepoDiffOptions struct {
	Repo string
	// From and To are each @REVISION, a snapshot's name, another repository (with a slash), or empty for now.
	From, To string
}

// RepoDiff compares two states of a repository, or two repositories.
func RepoDiff(ctx context.Context, env Env, opt RepoDiffOptions) (diff repo.Difference, err error) {
	source, err := openRepo(env.repoLocation(opt.Repo))
	if err != nil {
		return diff, err
	}
	repos, points := [2]*repo.Repo{source, source}, [2]repo.Point{}
	for i, state := range []string{opt.From, opt.To} {
		if !strings.Contains(state, "/") {
			points[i] = repo.Point(state)
		} else if repos[i], err = openRepo(state); err != nil {
			return diff, err
		}
	}
	return repo.Diff(ctx, repos[0], points[0], repos[1], points[1])
}

// RepoCheckOptions are the flags of gdrstack repo check.
type RepoCheckOptions struct {
	Repo string
	// TrustFile, if set, holds a public key that must be the signer.
	TrustFile string
}

// RepoCheck verifies every signature, hash and file. When it finds damage, the report comes back beside the error.
func RepoCheck(ctx context.Context, env Env, opt RepoCheckOptions) (*repo.Report, error) {
	source, err := openRepo(env.repoLocation(opt.Repo))
	if err != nil {
		return nil, err
	}
	var trusted sign.Keyring
	if opt.TrustFile != "" {
		if trusted, err = readKeyring(opt.TrustFile); err != nil {
			return nil, err
		}
	}
	checked, err := source.Check(ctx, trusted)
	if err != nil {
		return nil, err
	}
	for _, warning := range checked.Warnings {
		env.noticef("warning: %s: %s", warning.Path, warning.Message)
	}
	if len(checked.Problems) > 0 {
		return &checked, diag.WithFix(fmt.Errorf("%s failed its check", source), "%s", checked.Fix)
	}
	return &checked, nil
}

// RepoServeOptions are the flags of gdrstack repo serve.
type RepoServeOptions struct {
	Repo string
	// Listen is HOST:PORT.
	Listen string
	// TLSCert and TLSKey, both PEM files, turn TLS on.
	TLSCert, TLSKey string
	// Listening is called once the server takes requests.
	Listening func(Serving)
}

// Serving says which directory is served, and where.
type Serving struct {
	Dir string `json:"-"`
	URL string `json:"url"`
}

// RepoServe serves a repository's directory over HTTP until the context ends.
func RepoServe(ctx context.Context, env Env, opt RepoServeOptions) error {
	dir := env.repoLocation(opt.Repo)
	if isAddress(dir) {
		return diag.Usage("only a directory on this machine can be served").WithFix("give one, or point nodes at the server that holds the repository")
	}
	managers, err := builtInManagers()
	if err != nil {
		return err
	}
	return serve.Run(ctx, dir, serve.Options{
		Address: opt.Listen, CertFile: opt.TLSCert, KeyFile: opt.TLSKey, Managers: managers,
		Listening: func(url string) { opt.Listening(Serving{dir, url}) },
	})
}

// builtInManagers serves the repository's commands, which read no stack file.
func builtInManagers() (repo.Managers, error) {
	catalog, err := project.Catalog()
	if err != nil {
		return nil, err
	}
	return verify.Managers(catalog), nil
}
