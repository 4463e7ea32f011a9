package provision

import (
	"context"
	"errors"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// Candidates returns an input's providers in the stack's order, whichever has been chosen.
func (s *Session) Candidates(input string, vars cond.Lookup) []spec.Provider {
	stack := *s.Project.Stack
	stack.Chosen = nil
	return plan.Providers(&stack, s.Project.Catalog, input, vars)
}

// ProviderQuestion asks for an input from the first of some providers that has it.
func ProviderQuestion(input string, request digest.ProviderRequest) pinning.Question {
	question := pinning.Question{Input: input, Label: request.Label, Request: request}
	// The first release took one provider for all the cells of a label.
	for _, cells := range slices.Compact([]string{request.Cells, ""}) {
		with := func(providers []digest.Provider) digest.Request {
			return digest.ProviderRequest{Label: request.Label, Providers: providers, Cells: cells}
		}
		if cells != request.Cells {
			question.Earlier = append(question.Earlier, pinning.Earlier{Request: with(request.Providers)})
		}
		question.Earlier = append(question.Earlier, pinning.WithFewer(request.Providers, func(p digest.Provider) string { return p.Name }, with)...)
	}
	return question
}

// provide pins the first provider that has an input. If none has, the job goes on with
// the first one's values, so that its other faults show too.
func (s *Session) provide(ctx context.Context, in *Inputs, input string) error {
	providers := s.Candidates(input, in.Values)
	if len(providers) == 0 {
		return diag.At(in.Spec.Pos, "no provider has the input %s for %s", input, in.ID).WithFix("add to the job's axes those that the providers depend on")
	}
	request := digest.ProviderRequest{Label: strings.TrimSpace(in.Values.Get(input) + " " + plan.Target(in.Axes))}
	// With one provider, the job's own packages show soon enough what it lacks.
	tries := len(providers) > 1
	cells := in.Axes.Only(in.axesOf(providers))
	labelled := spec.TargetAxes
	if own := slices.Index(spec.AxisNames[:], input); own >= 0 {
		labelled = labelled.With(spec.Axis(own))
	}
	if tries && cells != cells.Only(labelled) {
		request.Cells = lock.Cells(cells)
	}
	var candidates []pinning.Candidate
	for _, provider := range providers {
		var archives []digest.Archive
		for _, origin := range provider.Archives {
			if origin.When.Holds(in.Values) {
				archives = append(archives, wantArchive(in.Job, origin, origin.SHA256.Value))
			}
		}
		request.Providers = append(request.Providers, digest.Provider{Name: provider.Name, Archives: archives})
		candidates = append(candidates, pinning.Candidate{Name: provider.Name, Try: func() (lock.Pin, error) { return s.try(ctx, in, provider, archives, tries) }})
	}
	if err := in.Err(); err != nil {
		return err
	}
	// Its packages cannot be tried without the root, or without the repositories of an input that failed.
	blocked := tries && slices.ContainsFunc(providers, func(p spec.Provider) bool {
		return len(p.Packages) > 0 && (in.Base == nil || len(p.Repos) == 0 && len(in.failed) > 0)
	})
	var pin lock.Pin
	var err error
	if !blocked {
		pin, err = s.Pinner.Ask(ProviderQuestion(input, request), func() (lock.Pin, error) {
			pin, err := pinning.FirstUsable(ctx, input+" "+request.Label, candidates, s.Fetcher.Noticef)
			if pin.Provider != providers[0].Name && slices.ContainsFunc(providers, func(p spec.Provider) bool { return len(p.Packages) > 0 }) {
				pin.Value = lock.Cells(cells)
			}
			return pin, err
		})
	}
	chosen := max(slices.IndexFunc(providers, func(p spec.Provider) bool { return p.Name == pin.Provider }), 0)
	provider := providers[chosen]
	in.Use(input, provider)
	if blocked || err != nil {
		in.failed = append(in.failed, input)
		return err
	}
	if tries {
		s.Project.Stack.Chosen.Add(spec.Choice{Input: input, Axes: cells, Provider: provider.Name})
	}
	in.Sources.Repos = append(in.Sources.Repos, provider.Repos...)
	if len(pin.Files) > 0 {
		tree := treeOf(pin, request.Providers[chosen].Archives...)
		tree.Strip, tree.Mount = provider.Strip, in.Expand(provider.Mount, provider.Pos)
		if tree.Mount == "" {
			in.Errs.Add(provider.Pos, "the provider %s has archives and no mount", provider.Name)
		}
		for _, link := range provider.Links {
			tree.Links = append(tree.Links, [2]string{link.Key, in.Expand(link.Value, link.Pos)})
		}
		in.Trees[input] = tree
	}
	return nil
}

// sourcesOf returns where a provider's packages are: in its own repositories, or else in those of the job's earlier inputs.
func (in *Inputs) sourcesOf(provider spec.Provider) container.Sources {
	if len(provider.Repos) == 0 {
		return in.Sources
	}
	return container.Sources{Repos: provider.Repos, Vars: in.Values, Others: in.Sources.Others}
}

// axesOf returns the axes on which it depends whether some providers have their packages. The jobs that agree on them share a choice.
func (in *Inputs) axesOf(providers []spec.Provider) spec.AxisSet {
	vars := &axesRead{Lookup: in.Values, set: spec.TargetAxes}
	var errs diag.List // a step that uses them reports these
	for _, provider := range providers {
		if len(in.Distro.PackageNames(provider.Packages.Expand(vars, &errs), vars, &errs)) == 0 {
			continue
		}
		for _, repo := range in.sourcesOf(provider).Repos {
			if repo.When.Holds(vars) {
				repo.URL.Expand(vars, &errs)
			}
		}
	}
	return vars.set
}

// An axesRead notes the axes whose values are read through it.
type axesRead struct {
	cond.Lookup
	set spec.AxisSet
}

func (a *axesRead) Get(name string) string {
	if axis, ok := spec.AxisOf(name); ok {
		a.set = a.set.With(axis)
	}
	return a.Lookup.Get(name)
}

// try pins a provider's archives. With prove it also downloads them and its packages, since only that shows that it has them.
func (s *Session) try(ctx context.Context, in *Inputs, provider spec.Provider, archives []digest.Archive, prove bool) (pin lock.Pin, err error) {
	// A repository whose key is out of reach is out of reach.
	if _, err := s.Runner.Repos(ctx, provider.Repos, in.Values); err != nil {
		return pin, err
	}
	if names := in.Packages(provider.Packages); prove && len(names) > 0 && s.Pinner.Online() {
		err := s.Runner.Try(ctx, in.Base, names, in.sourcesOf(provider))
		// Only what is wrong with its own packages or repositories says anything of this provider.
		broken := new(container.RepoError)
		own := errors.Is(err, fetch.ErrNotFound)
		if errors.As(err, &broken) {
			own = slices.ContainsFunc(provider.Repos, func(repo spec.Repo) bool { return repo.Name == broken.Repo })
		}
		if err != nil && !own {
			return pin, fetch.Mark(err, pinning.ErrFinal)
		} else if err != nil {
			return pin, err
		}
	}
	for _, wanted := range archives {
		files, err := s.files(ctx, wanted, prove, false)
		if err != nil {
			return pin, err
		}
		pin.Files = append(pin.Files, lock.Archives(files)...)
	}
	return pin, nil
}
