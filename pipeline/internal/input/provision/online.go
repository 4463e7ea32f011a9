package provision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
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

	// vaultsAt adds the distro's vaults, as of that pin's date.
	vaultsAt *lock.Pin
	// old marks Repos as snapshots, whose indexes have expired.
	old bool
	// files are packages that no repository has.
	files []fetch.File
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
func wantRepos(repos []spec.Repo, vars cond.Lookup) ([]digest.Repo, error) {
	var wanted []digest.Repo
	var errs diag.List
	for _, repo := range repos {
		if !repo.When.Holds(vars) || slices.ContainsFunc(wanted, func(w digest.Repo) bool { return w.Name == repo.Name }) {
			continue
		}
		w := digest.Repo{
			Name: repo.Name, URL: first(repo.URL.Expand(vars, &errs)), Suite: first(repo.Suite.Expand(vars, &errs)),
			Components: repo.Components, Preferred: repo.Preferred, Optional: repo.Optional, Mirror: repo.Mirror,
		}
		if w.URL == "" && w.Mirror == "" || strings.ContainsAny(w.Name+w.URL+w.Suite, " \t\r\n") {
			errs.Add(repo.Pos, "the repository %s needs a url or a mirror, with no space in it", repo.Name)
		}
		for _, key := range repo.Keys {
			if key.When.Holds(vars) {
				w.VendorKeys = append(w.VendorKeys, [2]string{spec.Expand(key.URL, repo.Pos, vars, &errs), spec.Expand(key.Fingerprint, repo.Pos, vars, &errs)})
			}
		}
		wanted = append(wanted, w)
	}
	return wanted, errs.Err()
}

func (src Sources) describe(system *System) ([]digest.Repo, error) {
	wanted, err := wantRepos(slices.Concat(src.Repos, system.Distro.Repos), src.varsOr(system))
	for i, repo := range wanted {
		wanted[i].Old = src.old && slices.ContainsFunc(src.Repos, func(own spec.Repo) bool { return own.Name == repo.Name })
	}
	for _, other := range src.Others {
		more, otherErr := other.describe(system)
		for _, repo := range more {
			if !slices.ContainsFunc(wanted, func(w digest.Repo) bool { return w.Name == repo.Name }) {
				wanted = append(wanted, repo)
			}
		}
		err = errors.Join(err, otherErr)
	}
	return wanted, err
}

// repos gives repositories the user's addresses, and their keys.
func (s *Session) repos(ctx context.Context, specs []spec.Repo, vars cond.Lookup) ([]pkgmgr.Repo, error) {
	wanted, err := wantRepos(specs, vars)
	if err != nil {
		return nil, err
	}
	return s.reach(ctx, wanted)
}

func (s *Session) reach(ctx context.Context, wanted []digest.Repo) (repos []pkgmgr.Repo, err error) {
	for _, w := range wanted {
		if w.URL = s.Options.Settings.Rewrite(w.URL); w.Mirror != "" {
			if w.URL, err = s.Fetcher.MirrorURL(ctx, w.Mirror); err != nil {
				return nil, err
			}
		}
		repo := pkgmgr.Repo{Name: w.Name, URL: w.URL, Suite: w.Suite, Components: w.Components, Preferred: w.Preferred, Optional: w.Optional, Old: w.Old}
		for _, key := range w.VendorKeys {
			armored, err := s.Fetcher.Key(ctx, key[0], key[1])
			if err != nil {
				return nil, fmt.Errorf("the key of the repository %s: %w", w.Name, err)
			}
			repo.Keys = append(repo.Keys, armored)
		}
		repos = append(repos, repo)
	}
	return repos, nil
}

// Online returns a command that runs shell with the network and the package indexes fresh.
func (s *Session) Online(ctx context.Context, system *System, sources Sources, log io.Writer, lines ...string) (command engine.Command, err error) {
	vars := sources.varsOr(system)
	wanted, err := sources.describe(system)
	if err != nil {
		return command, err
	}
	repos, err := s.reach(ctx, wanted)
	if err != nil {
		return command, err
	}
	if pin := sources.vaultsAt; pin != nil {
		vaults, err := s.repos(ctx, system.Distro.Vaults, lockedAt(pin.Date, vars))
		if err != nil {
			return command, err
		}
		for _, vault := range vaults {
			vault.Old, vault.Optional = true, true
			repos = append(repos, vault)
		}
	}
	prelude, secrets := pkgmgr.Online(system.Manager, append(repos, sources.Ready...), s.Options.Settings)
	start := []string{prelude}
	mirror := s.Options.Settings.Mirror
	if recipe := system.Distro.Bootstrap; recipe != nil && mirror(recipe.Mirror)+mirror(recipe.Mirror+"-security") != "" {
		own, err := s.ownMirror(ctx, system, log)
		if err != nil {
			return command, err
		}
		start = append(start, pkgmgr.MoveMirror(own, cmp.Or(mirror(recipe.Mirror), own), mirror(recipe.Mirror+"-security")))
	}
	command = Shell(render.Script(s.Project.Catalog, vars, slices.Concat(start, system.Distro.Prepare.Select(vars), []string{system.Manager.Refresh()}, lines)...))
	command.Network, command.Secrets = true, secrets
	return command, nil
}

// pinLatest takes a plan that may have "kernel: latest", and returns one that has those kernels pinned.
func (s *Session) pinLatest(ctx context.Context, p *plan.Plan) (_ *plan.Plan, err error) {
	kernels := map[string]string{}
	for _, job := range p.Jobs {
		if target := plan.Target(job.Axes); job.Axes[spec.KernelAxis] == spec.Latest && kernels[target] == "" {
			if kernels[target], err = s.latestKernel(ctx, job.Axes); err != nil {
				return nil, err
			}
		}
	}
	if len(kernels) == 0 {
		return p, nil
	}
	return s.Project.PlanWith(kernels)
}

func (s *Session) latestKernel(ctx context.Context, cell spec.Axes) (string, error) {
	var log strings.Builder
	system, err := s.Base(ctx, cell, &log)
	if err != nil {
		return "", WithLog(err, &log)
	}
	target, catalog := plan.Target(cell), s.Project.Catalog
	providers := plan.Providers(s.Project.Stack, catalog, spec.KernelAxis.String(), system.vars)
	i := slices.IndexFunc(providers, func(p spec.Provider) bool { return p.Latest != "" })
	if i < 0 {
		return "", diag.At(s.Project.Stack.Pos, "no provider can tell the latest kernel of %s", target).WithFix("name the kernel as uname -r prints it")
	}
	pin, err := s.pin(lock.LatestInput, target, digest.LatestRequest(target), func() (pin lock.Pin, err error) {
		s.Fetcher.Noticef("looking up the latest kernel of %s", target)
		command, err := s.Online(ctx, system, Sources{}, &log, "(\n"+providers[i].Latest+"\n) >"+render.OutDir+"/latest")
		if err != nil {
			return pin, err
		}
		err = s.RunInTemp(ctx, system, "latest kernel", command, &log, func(out *os.Root) error {
			text, err := out.ReadFile("latest")
			pin.Value = strings.TrimSpace(string(text))
			return err
		})
		if _, bad := catalog.CanonicalValue(spec.KernelAxis, spec.Text{Value: pin.Value}); err == nil && (bad != nil || pin.Value == spec.Latest) {
			err = fmt.Errorf("the provider %s gave %q, which is no kernel release", providers[i].Name, pin.Value)
		}
		return pin, WithLog(err, &log)
	})
	if err != nil {
		return "", fmt.Errorf("the latest kernel of %s: %w", target, err)
	}
	return pin.Value, nil
}

// WithLog adds to an error the lines of a log that explain it.
func WithLog(err error, log fmt.Stringer) error {
	if lines := report.Excerpt(log.String()); err != nil && len(lines) > 0 {
		return fmt.Errorf("%w\n    %s", err, strings.Join(lines, "\n    "))
	}
	return err
}
