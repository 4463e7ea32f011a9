package provision

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// Inputs is all that goes into a job, pinned, but for the jobs that it uses.
type Inputs struct {
	*render.Job
	// Base is the root, and System that with the job's packages.
	Base, System *container.System
	// Sources are the repositories of its providers.
	Sources container.Sources
	Source  Source
	Patches []Patch
	// Trees holds, by input, what providers give as archives.
	Trees map[string]Tree
	// Pins are set only by Preview. One that the lock lacks has no provider.
	Pins []lock.Pin

	toolchain, tools []string
	// failed names the inputs for which no provider could be pinned.
	failed []string
}

// Given describes the source and the patches for the job's scripts.
func (in *Inputs) Given() render.Source {
	given := render.Source{IsTree: in.Source.Digest != "" && !in.Source.Raw}
	for _, patch := range in.Patches {
		given.Patches = append(given.Patches, patch.Patch)
	}
	return given
}

// Inputs pins a job's inputs.
func (s *Session) Inputs(ctx context.Context, planned *plan.Job, log io.Writer) (*Inputs, error) {
	in, faults := s.Gather(ctx, planned, log)
	if len(faults) > 0 {
		return nil, errors.Join(faults...)
	}
	return in, errors.Join(s.PinPackages(ctx, in, log)...)
}

// Gather pins all of a job's inputs but its packages. It goes on after a fault, to find the others.
// The result is nil if the job's recipe or the lock is at fault.
func (s *Session) Gather(ctx context.Context, planned *plan.Job, log io.Writer) (in *Inputs, faults []error) {
	in = &Inputs{Job: render.New(planned, s.Project.Catalog), Trees: map[string]Tree{}}
	remedies := s.Remedies(in.Axes)
	// note reports whether there is any use in going on.
	note := func(err error) bool {
		if err != nil {
			faults = append(faults, err)
		}
		return !diag.IsInput(err) && !errors.Is(err, engine.ErrNoEngine) && ctx.Err() == nil || err == nil
	}
	in.Sources.Vars = in.Values
	if in.ForKernel() {
		in.Sources.Others = append(in.Sources.Others, s.Runner.KernelSources(in.Distro, in.Values))
	}
	base, err := s.Runner.Base(ctx, in.Axes, log)
	if err == nil {
		in.Base = base
	}
	if !note(inLog(remedies.Input(spec.RootInput).For(err))) {
		return nil, faults
	}
	for _, input := range in.Words(in.Spec.Inputs) {
		if !note(remedies.Input(input).For(s.provide(ctx, in, input))) {
			return nil, faults
		}
	}
	in.Source, err = s.source(ctx, in.Job)
	if !note(remedies.Source(planned).For(err)) {
		return nil, faults
	}
	in.From(in.Source.Origin)
	in.Patches = s.patches(in.Job)
	in.toolchain, in.tools = in.Toolchain(), in.Tools()
	if !note(in.Err()) || err == nil && !note(s.refuseSecrets(ctx, in)) {
		return nil, faults
	}
	return in, faults
}

// inLog notes on a Fault that the job's log has its details.
func inLog(err error) error {
	if fault := new(Fault); errors.As(err, &fault) {
		fault.InLog = true
	}
	return err
}

// TreeMounts returns the mounts of some inputs' archives.
func (s *Session) TreeMounts(ctx context.Context, in *Inputs, inputs ...string) ([]engine.Mount, error) {
	var mounts []engine.Mount
	for _, input := range inputs {
		if tree, ok := in.Trees[input]; ok {
			dir, err := s.unpack(ctx, tree)
			if err != nil {
				return nil, err
			}
			mounts = append(mounts, engine.Mount{Source: dir, Target: tree.Mount})
		}
	}
	return mounts, nil
}

// SourceMounts returns the mounts of the source and the patches.
func (s *Session) SourceMounts(ctx context.Context, in *Inputs) ([]engine.Mount, error) {
	if in.Source.Digest == "" {
		return nil, nil
	}
	source, err := s.sourcePath(ctx, in.Source)
	if err != nil {
		return nil, err
	}
	mounts := []engine.Mount{{Source: source, Target: render.SourceMount}}
	if len(in.Patches) == 0 {
		return mounts, nil
	}
	dir, err := s.Cache.TempDir()
	if err != nil {
		return nil, err
	}
	for _, patch := range in.Patches {
		if err := os.WriteFile(filepath.Join(dir, patch.Name), patch.Data, 0o644); err != nil {
			return nil, err
		}
	}
	return append(mounts, engine.Mount{Source: dir, Target: render.PatchesMount}), nil
}

// FetchAll brings every pinned file of a job into the cache.
func (s *Session) FetchAll(ctx context.Context, in *Inputs, log io.Writer) error {
	files := slices.Clone(in.Source.Files)
	for _, tree := range in.Trees {
		files = append(files, tree.Files...)
	}
	for _, file := range files {
		if _, err := s.Runner.Fetch(ctx, file); err != nil {
			return err
		}
	}
	return s.Runner.FetchSystem(ctx, in.System, log)
}
