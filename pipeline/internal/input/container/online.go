package container

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// Sources are the repositories that a step sees beside the distro's own.
type Sources struct {
	Repos []spec.Repo
	// Vars fills in the repositories, the distro's too. The default has only the target's values.
	Vars cond.Lookup
	// Others adds the repositories of other jobs, each filled in with its own values.
	Others []Sources
	// Ready are repositories whose address and keys are at hand.
	Ready []pkgmgr.Repo
	// Mounts hold those of them that are on this machine.
	Mounts []engine.Mount
	// Stock makes them a node's: a repository in the distro's own suite stands for its components in every suite.
	Stock bool
	// Defaults leaves the package manager as a node has it, but for what reaches the network.
	Defaults bool

	// first is shell that runs once the indexes are read.
	first []string
	// vaultsAt adds the distro's vaults, as of that pin's date.
	vaultsAt *lock.Pin
	// old marks Repos as snapshots, whose indexes have expired.
	old bool
	// files are packages that no repository has.
	files []fetch.File
	// unlisted are the sha256 of rpms in the cache that no index has.
	unlisted []string
}

func (src Sources) varsOr(system *System) cond.Lookup {
	if src.Vars != nil {
		return src.Vars
	}
	return system.vars
}

// lockedAt adds the time at which a distro's vaults are read.
func lockedAt(date string, vars cond.Lookup) cond.Lookup {
	return render.Layered(cond.Vars{"locked_at": date}, vars)
}

// wantRepos fills in the repositories that apply, with no address of the user's yet.
func (r *Runner) wantRepos(repos []spec.Repo, vars cond.Lookup) ([]digest.Repo, error) {
	var wanted []digest.Repo
	var errs diag.List
	for _, repo := range repos {
		if !repo.When.Holds(vars) || slices.ContainsFunc(wanted, func(w digest.Repo) bool { return w.Name == repo.Name }) {
			continue
		}
		w := digest.Repo{
			Name: repo.Name, URL: spec.First(repo.URL.Expand(vars, &errs)), Suite: spec.First(repo.Suite.Expand(vars, &errs)),
			Components: repo.Components, Preferred: repo.Preferred, Optional: repo.Optional, Mirror: repo.Mirror,
		}
		if w.URL == "" && w.Mirror == "" || strings.ContainsAny(w.Name+w.URL+w.Suite, " \t\r\n") {
			errs.Add(repo.Pos, "the repository %s needs a url or a mirror, with no space in it", repo.Name)
		}
		for _, key := range repo.Keys {
			if key.When.Holds(vars) {
				fingerprint := r.config.Project.Catalog.Keys.Fingerprint(spec.Expand(key.Fingerprint, repo.Pos, vars, &errs))
				w.VendorKeys = append(w.VendorKeys, [2]string{spec.Expand(key.URL, repo.Pos, vars, &errs), fingerprint})
			}
		}
		wanted = append(wanted, w)
	}
	return wanted, errs.Err()
}

// describe fills in all the repositories of a step. keys, if set, gives each one's keys in place of its own.
func (r *Runner) describe(src Sources, system *System, keys func(spec.Repo) []spec.RepoKey) ([]digest.Repo, error) {
	repos := slices.Concat(src.Repos, system.Distro.Repos)
	for i := 0; keys != nil && i < len(repos); i++ {
		repos[i].Keys = keys(repos[i])
	}
	wanted, err := r.wantRepos(repos, src.varsOr(system))
	for i, repo := range wanted {
		wanted[i].Old = src.old && slices.ContainsFunc(src.Repos, func(own spec.Repo) bool { return own.Name == repo.Name })
	}
	for _, other := range src.Others {
		more, otherErr := r.describe(other, system, keys)
		for _, repo := range more {
			if !slices.ContainsFunc(wanted, func(w digest.Repo) bool { return w.Name == repo.Name }) {
				wanted = append(wanted, repo)
			}
		}
		err = errors.Join(err, otherErr)
	}
	return wanted, err
}

// Repos gives repositories the user's addresses, and their keys.
func (r *Runner) Repos(ctx context.Context, specs []spec.Repo, vars cond.Lookup) ([]pkgmgr.Repo, error) {
	wanted, err := r.wantRepos(specs, vars)
	if err != nil {
		return nil, err
	}
	return r.reach(ctx, wanted)
}

func (r *Runner) reach(ctx context.Context, wanted []digest.Repo) (repos []pkgmgr.Repo, err error) {
	for _, w := range wanted {
		if w.URL = r.config.Settings.Rewrite(w.URL); w.Mirror != "" {
			if w.URL, err = r.config.Fetcher.MirrorURL(ctx, w.Mirror); err != nil {
				return nil, err
			}
		}
		repo := pkgmgr.Repo{Name: w.Name, URL: w.URL, Suite: w.Suite, Components: w.Components, Preferred: w.Preferred, Optional: w.Optional, Old: w.Old}
		for _, key := range w.VendorKeys {
			armored, err := r.config.Fetcher.Keys(ctx, key[0], key[1])
			if err != nil {
				return nil, &RepoError{w.Name, fmt.Errorf("the key of the repository %s: %w", w.Name, err)}
			}
			repo.Keys = append(repo.Keys, armored...)
		}
		repos = append(repos, repo)
	}
	return repos, nil
}

// IsDistros reports whether a mirror and a suite are those of the distro's own archive.
func IsDistros(distro *spec.Distro, mirror, suite string) bool {
	return distro.Bootstrap != nil && mirror != "" && mirror == distro.Bootstrap.Mirror && suite == distro.Bootstrap.Suite
}

// Online returns a command that runs shell with the network and the package indexes fresh.
func (r *Runner) Online(ctx context.Context, system *System, sources Sources, log io.Writer, lines ...string) (command engine.Command, err error) {
	vars := sources.varsOr(system)
	wanted, err := r.reachable(ctx, sources, system)
	if err != nil {
		return command, err
	}
	var components []string
	if sources.Stock {
		wanted = slices.DeleteFunc(wanted, func(repo digest.Repo) bool {
			own := IsDistros(system.Distro, repo.Mirror, repo.Suite)
			if own {
				components = append(components, repo.Components...)
			}
			return own
		})
	}
	repos, err := r.reach(ctx, wanted)
	if err != nil {
		return command, err
	}
	if err := pkgmgr.CheckSubscription(system.Distro, repos, r.config.Settings); err != nil {
		return command, err
	}
	if pin := sources.vaultsAt; pin != nil {
		vaults, err := r.Repos(ctx, system.Distro.Vaults, lockedAt(pin.Date, vars))
		if err != nil {
			return command, err
		}
		for _, vault := range vaults {
			vault.Old, vault.Optional = true, true
			repos = append(repos, vault)
		}
	}
	mounts := slices.Clone(sources.Mounts)
	if len(sources.unlisted) > 0 {
		mount, err := r.mountUnlisted(sources.unlisted)
		if err != nil {
			return command, err
		}
		repos, mounts = append(repos, unlistedRepo), append(mounts, mount)
	}
	var mirror, security string
	if recipe := system.Distro.Bootstrap; recipe != nil {
		mirror, security = r.config.Settings.Mirror(recipe.Mirror), r.config.Settings.Mirror(recipe.Mirror+"-security")
	}
	configure := pkgmgr.Configure
	if sources.Defaults {
		configure = pkgmgr.ConfigureDefaults
	}
	prelude, secrets, err := configure(system.Manager, append(repos, sources.Ready...), []string{mirror, security}, r.config.Settings)
	if err != nil {
		return command, err
	}
	start := []string{prelude}
	if mirror != "" || security != "" {
		own, err := r.ownMirror(ctx, system, log)
		if err != nil {
			return command, err
		}
		start = append(start, pkgmgr.MoveMirror(own, cmp.Or(mirror, own), security))
	}
	if system.isOtherBase() {
		start = append(start, pkgmgr.DropOwnSources(repos))
	}
	if len(components) > 0 {
		start = append(start, pkgmgr.AddComponents(components))
	}
	command = Shell(render.Script(r.config.Project.Catalog, vars, slices.Concat(start, system.Distro.Prepare.Select(vars), []string{system.Manager.Refresh()}, sources.first, lines)...))
	command.Network, command.Secrets, command.Mounts = true, secrets, mounts
	return command, nil
}
