package app

import (
	"cmp"
	"context"
	"os"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
)

// RepoWriteOptions are the flags of every command that changes a repository.
type RepoWriteOptions struct {
	Repo, KeyFile string
	// Name is that of a new repository, and URL is where nodes find it.
	Name, URL string
	// Unverified takes a build's packages whatever its last verify said.
	Unverified bool
	// AllowBroken and AllowOlder are those of [repo.Options].
	AllowBroken, AllowOlder bool
}

// writeRepo opens the repository and loads the key for write, and passes on the change's warnings.
func (env Env) writeRepo(opt RepoWriteOptions, write func(*repo.Repo, repo.Options) (repo.Change, error)) (repo.Change, error) {
	location := env.repoLocation(opt.Repo)
	target, err := openRepo(location)
	if err != nil {
		return repo.Change{}, err
	}
	key, err := sign.FromSettings(opt.KeyFile, os.Getenv)
	if err = cmp.Or(err, refuseKeyIn(location, opt.KeyFile)); err != nil {
		return repo.Change{}, err
	}
	change, err := write(target, env.repoOptions(opt, key))
	if err != nil {
		return repo.Change{}, err
	}
	env.warnOfChange(change)
	return change, nil
}

func (env Env) warnOfChange(change repo.Change) {
	for _, warning := range change.Warnings {
		env.noticef("warning: %s", warning)
	}
}

func (env Env) repoOptions(opt RepoWriteOptions, key *sign.Key) repo.Options {
	return repo.Options{Key: key, Name: opt.Name, BaseURL: opt.URL, AllowBroken: opt.AllowBroken, AllowOlder: opt.AllowOlder,
		Waiting: func() { env.Notice("waiting for another writer to finish") }}
}

// RepoAddOptions are the flags and arguments of gdrstack repo add.
type RepoAddOptions struct {
	RepoWriteOptions
	Files  []string
	Distro string
	// Arches get an index even if no package is built for them.
	Arches []string
}

// RepoAdd adds all of some deb and rpm files, or none.
func RepoAdd(ctx context.Context, env Env, opt RepoAddOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		inputs := make([]repo.Input, len(opt.Files))
		for i, file := range opt.Files {
			inputs[i] = repo.Input{Path: file, Distro: opt.Distro}
		}
		options.Arches = opt.Arches
		return target.Add(ctx, inputs, options)
	})
}

// RepoMergeOptions are the flags and arguments of gdrstack repo merge.
type RepoMergeOptions struct {
	RepoWriteOptions
	Sources []string
}

// RepoMerge adds every package of other repositories.
func RepoMerge(ctx context.Context, env Env, opt RepoMergeOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		if err := env.checkSourcesVerified(ctx, opt.RepoWriteOptions, opt.Sources, env.repoLocation(opt.Repo), false); err != nil {
			return repo.Change{}, err
		}
		var sources []*repo.Repo
		for _, location := range opt.Sources {
			source, err := openRepo(location)
			if err != nil {
				return repo.Change{}, err
			}
			sources = append(sources, source)
		}
		return target.Merge(ctx, sources, options)
	})
}

// RepoPromoteOptions are the flags and arguments of gdrstack repo promote.
type RepoPromoteOptions struct {
	RepoWriteOptions
	From string
	repo.Filter
}

// RepoPromote adds chosen packages of another repository, with those that they require.
func RepoPromote(ctx context.Context, env Env, opt RepoPromoteOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		if err := env.checkSourcesVerified(ctx, opt.RepoWriteOptions, []string{opt.From}, env.repoLocation(opt.Repo), false); err != nil {
			return repo.Change{}, err
		}
		source, err := openRepo(opt.From)
		if err != nil {
			return repo.Change{}, err
		}
		return target.Promote(ctx, source, opt.Filter, options)
	})
}

// RepoRemoveOptions are the flags and arguments of gdrstack repo remove.
type RepoRemoveOptions struct {
	RepoWriteOptions
	repo.Filter
}

// RepoRemove unlists packages.
func RepoRemove(ctx context.Context, env Env, opt RepoRemoveOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		return target.Remove(ctx, opt.Filter, options)
	})
}

// RepoSnapshotOptions are the flags and arguments of gdrstack repo snapshot.
type RepoSnapshotOptions struct {
	RepoWriteOptions
	Snapshot string
	Delete   bool
}

// RepoSnapshot freezes the repository under a name, and says how nodes use it; or it deletes a snapshot.
func RepoSnapshot(ctx context.Context, env Env, opt RepoSnapshotOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		if opt.Delete {
			return target.DeleteSnapshot(ctx, opt.Snapshot, options)
		}
		managers, err := builtInManagers()
		if err != nil {
			return repo.Change{}, err
		}
		change, err := target.Snapshot(ctx, opt.Snapshot, options)
		if err != nil {
			return repo.Change{}, err
		}
		setup, err := target.InSnapshot(opt.Snapshot).Setup(ctx, "", managers)
		for _, line := range setup.Lines {
			env.Notice(line)
		}
		return change, err
	})
}

// RepoRollbackOptions are the flags and arguments of gdrstack repo rollback.
type RepoRollbackOptions struct {
	RepoWriteOptions
	// To is @REVISION, a snapshot's name, or empty to undo the last change.
	To string
}

// RepoRollback lists the packages of an earlier state again.
func RepoRollback(ctx context.Context, env Env, opt RepoRollbackOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		return target.Rollback(ctx, repo.Point(opt.To), options)
	})
}

// RepoPruneOptions are the flags and arguments of gdrstack repo prune.
type RepoPruneOptions struct {
	RepoWriteOptions
	repo.Policy
	// DryRun changes nothing, and needs no key.
	DryRun bool
}

// RepoPrune unlists old versions, and deletes files that no index has named for a while.
func RepoPrune(ctx context.Context, env Env, opt RepoPruneOptions) (repo.Change, error) {
	if opt.DryRun {
		target, err := openRepo(env.repoLocation(opt.Repo))
		if err != nil {
			return repo.Change{}, err
		}
		change, err := target.PlanPrune(ctx, opt.Policy)
		if err == nil {
			env.warnOfChange(change)
		}
		return change, err
	}
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		return target.Prune(ctx, opt.Policy, options)
	})
}

// RepoRelease adds, for each distro, a package that installs the keys and the source entry.
func RepoRelease(ctx context.Context, env Env, opt RepoWriteOptions) (repo.Change, error) {
	return env.writeRepo(opt, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		return target.EnableRelease(ctx, options)
	})
}

// RepoAnnounceKeyOptions are the flags and arguments of gdrstack repo key announce.
type RepoAnnounceKeyOptions struct {
	RepoWriteOptions
	PublicKeyFile string
}

// RepoAnnounceKey tells nodes to trust another key as well.
func RepoAnnounceKey(ctx context.Context, env Env, opt RepoAnnounceKeyOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		keys, err := readKeyring(opt.PublicKeyFile)
		if err != nil {
			return repo.Change{}, err
		}
		return target.AnnounceKeys(ctx, keys, options)
	})
}

// RepoSwitchKeyOptions are the flags and arguments of gdrstack repo key switch.
type RepoSwitchKeyOptions struct {
	RepoWriteOptions
	NextKeyFile string
}

// RepoSwitchKey signs with an announced key from now on.
func RepoSwitchKey(ctx context.Context, env Env, opt RepoSwitchKeyOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		passphrase := cmp.Or(os.Getenv(NextPassphraseVariable), os.Getenv(PassphraseVariable))
		next, err := sign.Load(opt.NextKeyFile, []byte(passphrase))
		if err = cmp.Or(err, refuseKeyIn(env.repoLocation(opt.Repo), opt.NextKeyFile)); err != nil {
			return repo.Change{}, err
		}
		return target.SwitchKey(ctx, next, options)
	})
}

// RepoRetireKeyOptions are the flags and arguments of gdrstack repo key retire.
type RepoRetireKeyOptions struct {
	RepoWriteOptions
	Fingerprint string
}

// RepoRetireKey stops trusting a key, and signs its rpms again.
func RepoRetireKey(ctx context.Context, env Env, opt RepoRetireKeyOptions) (repo.Change, error) {
	return env.writeRepo(opt.RepoWriteOptions, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		return target.RetireKey(ctx, opt.Fingerprint, options)
	})
}

// RepoRecover brings an old, damaged or missing catalog in line with the signed indexes.
func RepoRecover(ctx context.Context, env Env, opt RepoWriteOptions) (repo.Change, error) {
	return env.writeRepo(opt, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		return target.Recover(ctx, options)
	})
}

// RepoResetDate brings a date that lies in the future back to the present.
func RepoResetDate(ctx context.Context, env Env, opt RepoWriteOptions) (repo.Change, error) {
	return env.writeRepo(opt, func(target *repo.Repo, options repo.Options) (repo.Change, error) {
		return target.ResetDate(ctx, options)
	})
}
