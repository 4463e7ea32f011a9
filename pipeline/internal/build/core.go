package build

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/relocate"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// coreKeyFile, in a compile's result, holds the key of its core.
const coreKeyFile = "core-key"

// A coreView is what a job's core may see: all of its inputs but those that depend on the CUDA release.
type coreView struct {
	paths relocate.Paths
	// hidden holds the mounts' targets that it does not get, and keys a digest of all that it does.
	hidden, keys []string
	// toolkit is set if the system may hold that directory of one release.
	toolkit string
}

func coreViewOf(job *packaging.Job) coreView {
	in, input := job.Inputs, spec.AxisNames[spec.CUDAAxis]
	home := in.Values.Get("cuda_home")
	view := coreView{
		paths:  relocate.Paths{Prefix: job.Prefix, Varying: in.ReleaseDirs(), Releases: []string{job.Axes[spec.CUDAAxis], in.Values.Get("cuda_release")}},
		hidden: append(in.ReleaseDirs(), render.SourceMount, render.PatchesMount, in.Trees[input].Mount),
	}
	var toolkitPackages []string
	if view.paths.Masks(home) {
		view.toolkit = home
		for _, provider := range in.Providers {
			toolkitPackages = append(toolkitPackages, in.Words(provider.ToolkitPackages)...)
		}
	}
	view.keys = []string{in.System.KeyWithout(toolkitPackages)}
	for _, other := range slices.Sorted(maps.Keys(in.Trees)) {
		if tree := in.Trees[other]; other != input {
			view.keys = append(view.keys, tree.Mount, tree.Key())
		}
	}
	for _, used := range job.Below() {
		if !used.DependsOnCUDA() {
			view.paths.Fixed, view.keys = append(view.paths.Fixed, used.Prefix), append(view.keys, used.CompileKey)
		} else if i := slices.Index(job.Used, used); i >= 0 {
			view.hidden = append(view.hidden, render.UsedMount+"/"+job.Uses[i].Alias)
		}
	}
	return view
}

// compileOverCore configures the job, takes or makes the core for what configure wrote, and makes the rest in dir.
func (t *task) compileOverCore(ctx context.Context, mounts []engine.Mount, dir string) error {
	tars, err := t.build.session.Cache.TempDir()
	if err != nil {
		return err
	}
	defer os.RemoveAll(tars)
	if err := t.runScript(ctx, "configure", t.job.Core.Configure, engine.Command{Mounts: mounts}, tars); err != nil {
		return err
	}
	key, err := t.addCore(ctx, mounts, tars)
	if errors.Is(err, relocate.ErrUnfit) {
		fmt.Fprintf(t.log, "gdrstack compiles all of this job, since %v\n", err)
		return t.compileWhole(ctx, mounts, dir)
	} else if err != nil {
		return err
	}
	rest := engine.Command{Mounts: append(slices.Clone(mounts), engine.Mount{Source: tars, Target: render.CoreMount})}
	if err := t.runScript(ctx, "compile", t.job.Core.Rest, rest, dir); err != nil {
		return err
	}
	return packaging.WriteOutput(dir, coreKeyFile, func(to io.Writer) error {
		_, err := io.WriteString(to, key)
		return err
	})
}

// addCore puts the core, with this release's paths, beside the configured source in tars. It returns the core's key.
func (t *task) addCore(ctx context.Context, mounts []engine.Mount, tars string) (key string, err error) {
	reasons, err := packaging.ReadOutput(tars, render.UnfitFile)
	if err != nil {
		return "", err
	}
	if reason, _, found := strings.Cut(string(reasons), "\n"); found {
		return "", fmt.Errorf("%w: %s", relocate.ErrUnfit, reason)
	}
	masked, err := t.build.session.Cache.TempDir()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(masked)
	view, configured := coreViewOf(t.job), ""
	err = convert(tars, masked, render.ConfiguredTar, func(to io.Writer, from io.Reader) (err error) {
		configured, err = view.paths.Mask(to, from)
		return err
	})
	if err != nil {
		return "", fmt.Errorf("the configured source: %w", err)
	}

	script, made := view.paths.MaskText(t.job.Core.Make), false
	key = digest.Of(append([]string{"core", relocate.Version, configured, script}, view.keys...)...)
	core, err := t.steps.InContainer(ctx, key, func(dir string) error {
		made = true
		seen := slices.DeleteFunc(slices.Clone(mounts), func(m engine.Mount) bool { return slices.Contains(view.hidden, m.Target) })
		command := engine.Command{Env: []string{render.ToolkitVariable + "=" + view.toolkit}, Mounts: append(seen, engine.Mount{Source: masked, Target: render.CoreMount})}
		return t.runScript(ctx, "make the core", script, command, dir)
	})
	if err != nil {
		return "", err
	}
	if !made {
		fmt.Fprintln(t.log, render.PhaseMark+"take the core from the cache")
	}
	return key, convert(core, tars, render.CoreTar, view.paths.Unmask)
}

// keepCore adds the core of a cached compile to the job's results, so that an exported cache still serves a new CUDA release.
func (t *task) keepCore() {
	if key, err := packaging.ReadOutput(t.job.CompiledDir, coreKeyFile); err == nil {
		if _, kept := t.steps.Results.Tree(string(key)); kept {
			t.steps.Trees = append(t.steps.Trees, string(key))
		}
	}
}

// convert writes a file in one directory from the file of that name in another.
func convert(fromDir, toDir, name string, change func(to io.Writer, from io.Reader) error) error {
	from, err := os.OpenInRoot(fromDir, name)
	if err != nil {
		return err
	}
	defer from.Close()
	return packaging.WriteOutput(toDir, name, func(to io.Writer) error { return change(to, bufio.NewReaderSize(from, 1<<20)) })
}
