package image

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

func pinLabel(what string, axes spec.Axes) string {
	return strings.Join(slices.Concat([]string{what}, plan.AxisWords(axes), []string{plan.Target(axes)}), " ")
}

func baseLabel(axes spec.Axes) string { return pinLabel("base", axes) }

func packagesLabel(kind spec.ImageKind, axes spec.Axes) string {
	return pinLabel(string(kind)+" packages", axes)
}

// helperSuffix ends the label of the packages for a step that only helps to make an image.
const helperSuffix = " helper"

// helperSystem pins packages for such a step. An image can have one.
func (b *imageBuild) helperSystem(ctx context.Context, base *container.System, names []string, sources container.Sources, log io.Writer) (*container.System, error) {
	wanted := container.Installation{Label: packagesLabel(b.Kind, b.Axes) + helperSuffix, System: names, Sources: sources}
	pinned, err := b.session.Runner.PinInstallation(ctx, base, wanted, log)
	return base.With(pinned), err
}

// Lock pins the bases that a stack names. It cannot choose an image's packages, which needs a
// build. So it drops those that are to be updated, with the pins of images that are gone, and returns them.
func Lock(ctx context.Context, session *provision.Session, p *plan.Plan) (dropped []lock.Pin, err error) {
	var chosen []Request
	if len(p.Stack.Images.Base) > 0 {
		if chosen, err = Choose(p, Choice{Kinds: []string{string(spec.RuntimeImage)}}); err != nil {
			return nil, err
		}
	}
	for _, request := range chosen {
		var log strings.Builder
		if _, err := request.pinBase(ctx, session, &log); err != nil {
			return nil, container.WithLog(err, &log)
		}
	}
	// possible says, by label, whether a pin that this run did not use may still be needed.
	possible := sync.OnceValue(func() map[string]bool {
		labels := map[string]bool{}
		for name, of := range kinds {
			for _, set := range of.sets(p) {
				labels[packagesLabel(name, set.Axes)], labels[baseLabel(set.Axes)] = true, len(chosen) > 0
			}
		}
		for _, request := range chosen {
			labels[baseLabel(request.Axes)] = false
		}
		return labels
	})
	return session.Ledger.DropImagePins(func(pin lock.Pin) bool {
		return !possible()[strings.TrimSuffix(pin.For, helperSuffix)] || slices.ContainsFunc(session.Pinner.Updating(), func(word string) bool { return pinning.Matches(word, pin) })
	}), nil
}

// installation tells the build's packages from the system's.
func (b *imageBuild) installation(base *baseRoot, add contents) (in container.Installation, err error) {
	in = container.Installation{Label: packagesLabel(b.Kind, b.Axes), Sources: add.sources, Choosing: add.choosing}
	in.IsOwn = func(name string) bool { return len(b.built[name]) > 0 }
	for _, mount := range add.mounts {
		for _, repo := range add.sources.Ready {
			if strings.HasSuffix(repo.URL, mount.Target) {
				in.Sources.Mounts = append(in.Sources.Mounts, mount)
			}
		}
	}
	names := add.packages
	if base.files.entries[base.files.resolve("/bin/tar")] == nil {
		names = append(slices.Clone(names), "tar")
	}
	var own []string
	for _, wanted := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if strings.HasPrefix(wanted, "-") {
			return in, diag.At(b.stack.Images.Pos, "%q is not a package's name", wanted)
		}
		if name := b.ownName(wanted); name != "" {
			in.Own, own = append(in.Own, wanted), append(own, name)
		} else {
			in.System = append(in.System, wanted)
		}
	}
	in.Needs, err = b.systemNeeds(own)
	return in, err
}

// ownName returns the build's package that a word for the package manager means, with a version or without, or "".
func (b *imageBuild) ownName(word string) string {
	if name, _, _ := strings.Cut(word, "="); len(b.built[name]) > 0 {
		return name
	}
	for name, versions := range b.built {
		if slices.ContainsFunc(versions, func(pkg builtPackage) bool { return word == name+"-"+pkg.Version }) {
			return name
		}
	}
	return ""
}

// systemNeeds returns what some of the build's packages, and those that they bring, require of others.
// It leaves out the least versions, which move with each new symbol that a program uses.
func (b *imageBuild) systemNeeds(names []string) ([]string, error) {
	var needs []pkgfmt.Relation
	provided := map[string]bool{}
	for seen := map[string]bool{}; len(names) > 0; names = names[1:] {
		if seen[names[0]] {
			continue
		}
		seen[names[0]] = true
		for _, pkg := range b.built[names[0]] {
			requires, provides, err := relations(pkg.file())
			if err != nil {
				return nil, err
			}
			provided[pkg.Name], needs = true, append(needs, requires...)
			for _, relation := range provides {
				provided[relation.Name] = true
			}
			for _, relation := range requires {
				names = append(names, relation.Name)
			}
		}
	}
	var words []string
	for _, need := range needs {
		if provided[need.Name] || strings.HasPrefix(need.Name, "rpmlib(") {
			continue
		}
		word := need.Name
		if soname, _, versioned := strings.Cut(word, "("); versioned && strings.Contains(soname, ".so") {
			word = soname
		} else if need.Op == "=" {
			word += "=" + need.Version
		}
		words = append(words, word)
	}
	return slices.Compact(slices.Sorted(slices.Values(words))), nil
}

func relations(path string) (requires, provides []pkgfmt.Relation, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := pkgfmt.Read(file, nil)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	if info.RPM != nil {
		return info.Needs(), info.RPM.Provides, nil
	}
	if field := info.Control.Get("Provides"); field != "" {
		provides, err = deb.ParseRelations(field)
	}
	return info.Needs(), provides, err
}
