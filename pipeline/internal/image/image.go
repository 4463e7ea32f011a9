// Package image makes OCI images from a build's packages.
//
// A step installs them on the pinned base root and tars the result, because an
// engine's own export may lose the files' owners. The host then drops the files that
// differ between runs, checks the rest, and splits it into layers by the packages that own it.
package image

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// Options say where the packages are, and where the images go.
type Options struct {
	Builds report.Outputs
	// Out gets images/ and logs/.
	Out string
	// Repository takes the place of the stack's.
	Repository string
	// Push sends the images to their registry; Layout writes directories; with neither, each is a tar.
	Push, Layout bool
	// Limited is told, before a push, of each product in the image that limits redistribution and is no job's.
	Limited func(product string)
}

// A Result is a finished image.
type Result struct {
	Kind      spec.ImageKind `json:"kind"`
	Axes      spec.Axes      `json:"axes"`
	Reference string         `json:"reference"`
	Digest    string         `json:"digest"`
	// Size is that of its compressed layers, the base's included.
	Size int64 `json:"size"`
	// Path is empty for an image that was pushed.
	Path string `json:"path,omitempty"`
	SBOM string `json:"sbom"`
	// Helm is set for an image that a chart deploys.
	Helm *HelmValues `json:"helm_values,omitempty"`
}

// A Maker has the images to make, each with its packages found.
type Maker struct {
	session *provision.Session
	opt     Options
	builds  []*imageBuild
}

// An imageBuild makes one image.
type imageBuild struct {
	Request
	kind    kind
	session *provision.Session
	stack   *spec.Stack
	distro  *spec.Distro
	tag     name.Tag
	// packages are those of the stack that go into the image.
	packages []builtPackage
	// built has all that the build made for the image's system, by name.
	built map[string][]builtPackage
	// jobOf has the same names. It is nil for a package that none of the image's jobs made, such as a meta package.
	jobOf map[string]*plan.Job
}

// A builtPackage is a package, and the output directory that has it.
type builtPackage struct {
	report.Package
	outDir string
}

func (pkg builtPackage) file() string { return filepath.Join(pkg.outDir, pkg.Path) }

// fullVersion is the version as a package manager prints it.
func (pkg builtPackage) fullVersion() string { return pkg.Version + "-" + pkg.Release }

// NewMaker checks all that it can without a container, so that a mistake shows before any image is made.
func NewMaker(session *provision.Session, requests []Request, opt Options) (*Maker, error) {
	stack := session.Project.Stack
	repository, err := opt.repository(stack)
	if err != nil {
		return nil, err
	}
	m := &Maker{session: session, opt: opt}
	for _, request := range requests {
		b := &imageBuild{Request: request, kind: kinds[request.Kind], session: session, stack: stack, distro: request.Jobs[0].Distro}
		if b.tag, err = name.NewTag(repository+":"+request.Tag(), name.StrictValidation); err != nil {
			return nil, diag.Usage("the %s image for %s cannot be named: %v", request.Kind, request.Axes, err)
		}
		if err := b.findPackages(opt.Builds); err != nil {
			return nil, err
		}
		b.indexPackages(opt.Builds)
		m.builds = append(m.builds, b)
	}
	return m, nil
}

func (opt Options) repository(stack *spec.Stack) (string, error) {
	named := stack.Images.Repository
	if opt.Repository != "" {
		named = spec.Text{Value: opt.Repository}
	}
	if named.Value == "" && opt.Push {
		return "", diag.Usage("--push needs a repository").WithFix("give --repository, or images.repository in the stack")
	}
	// Strictness keeps a name without a host from meaning Docker Hub.
	text := cmp.Or(named.Value, "localhost/"+strings.TrimRight(stack.Name.Value, "-"))
	if _, err := name.NewRepository(text, name.StrictValidation); err != nil || strings.Contains(text, "@") || strings.Contains(text, "//") {
		// The message does not quote the name, which may hold a password.
		return "", diag.At(named.Pos, "the images' repository must be a registry's host and a lower-case path, with no scheme, login or tag").
			WithFix("write it like registry.example.org/hpc/site")
	}
	return text, nil
}

func (b *imageBuild) findPackages(builds report.Outputs) error {
	format := b.distro.NativeFormat()
	for _, job := range plan.Closure(b.Jobs...) {
		built, output, ok := builds.Built(job.ID)
		if !ok {
			return diag.Usage("the %s image for %s needs the job %s, which %s does not have", b.Kind, b.Axes, job.ID, builds[0].Dir).
				WithFix("run gdrstack build, give every shard with --from, or choose other images with --kind and --cell")
		}
		for _, pkg := range built.Packages {
			if pkg.Format == format && slices.Contains(b.kind.roles, pkg.Role) {
				b.packages = append(b.packages, builtPackage{pkg, output.Dir})
			}
		}
	}
	if b.kind.withMeta && len(b.packages) > 0 {
		return b.findMeta(builds)
	}
	if len(b.packages) == 0 {
		return diag.Usage("the %s image for %s is made from %s packages, and the build has none", b.Kind, b.Axes, format).
			WithFix("add %s to formats in the stack, and build again", format)
	}
	return nil
}

func (b *imageBuild) indexPackages(builds report.Outputs) {
	b.built, b.jobOf = map[string][]builtPackage{}, map[string]*plan.Job{}
	for _, output := range builds {
		for _, pkg := range output.Packages() {
			if pkg.Format == b.distro.NativeFormat() && pkg.Distro == b.Axes[spec.DistroAxis] && pkg.Arch == b.Axes[spec.ArchAxis] {
				b.built[pkg.Name], b.jobOf[pkg.Name] = append(b.built[pkg.Name], builtPackage{pkg, output.Dir}), nil
			}
		}
	}
	for _, pkg := range b.packages {
		b.built[pkg.Name] = []builtPackage{pkg}
		if pkg.Role == report.Meta {
			b.keepMetasAt(pkg.Version)
		}
	}
	for _, job := range plan.Closure(b.Jobs...) {
		built, _, _ := builds.Built(job.ID) // findPackages has found them all
		for _, pkg := range built.Packages {
			b.jobOf[pkg.Name] = job
		}
	}
}

// Jobs returns those whose packages go into an image.
func (m *Maker) Jobs() []*plan.Job {
	var jobs []*plan.Job
	for _, b := range m.builds {
		jobs = append(jobs, b.Jobs...)
	}
	return plan.Closure(jobs...)
}

// Run makes the images in turn. One that fails does not stop the others, which come back beside the error.
func (m *Maker) Run(ctx context.Context) (results []Result, err error) {
	for _, dir := range []string{imagesDir, "logs"} {
		if err := os.MkdirAll(filepath.Join(m.opt.Out, dir), 0o755); err != nil {
			return nil, err
		}
	}
	var failures []error
	for _, b := range m.builds {
		m.session.Notice("making " + b.tag.String())
		result, err := m.make(ctx, b)
		if err == nil {
			results = append(results, result)
			continue
		}
		failures = append(failures, fmt.Errorf("the image %s: %w", b.Tag(), err))
		if ctx.Err() != nil || errors.Is(err, engine.ErrNoEngine) {
			break
		}
	}
	return results, errors.Join(failures...)
}

const (
	imagesDir     = "images"
	archiveSuffix = ".tar"
)

// stem is the path of the image's layout in an output directory. Its archive and its SBOM add a suffix to that.
func (r Request) stem(out string) string {
	return filepath.Join(out, imagesDir, r.plan.Stack.Name.Value+"-"+r.Tag())
}

func (m *Maker) make(ctx context.Context, b *imageBuild) (result Result, err error) {
	scratch, err := m.session.Cache.TempDir()
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(scratch)

	var log strings.Builder
	logPath := filepath.Join(m.opt.Out, "logs", "image-"+b.Tag()+".log")
	var root *installedRoot
	base, err := b.openBase(ctx, &log)
	if err == nil {
		defer base.files.Close()
		root, err = b.install(ctx, base, scratch, &log)
	}
	if exit := new(engine.ExitError); errors.As(err, &exit) {
		err = fmt.Errorf("%w\n  the log is %s", container.WithLog(err, &log), logPath)
	}
	if err = errors.Join(err, os.WriteFile(logPath, []byte(log.String()), 0o644)); err != nil {
		return result, err
	}
	defer root.files.Close()
	if err := b.check(root); err != nil {
		return result, err
	}
	image, err := b.assemble(root, scratch)
	if err != nil {
		return result, err
	}
	sbomText, err := b.billOfMaterials(root, image.digest.Hex)
	if err != nil {
		return result, err
	}

	stem := b.stem(m.opt.Out)
	result = Result{
		Kind: b.Kind, Axes: b.Axes, Reference: b.tag.String(),
		Digest: image.digest.String(), Size: image.size(), SBOM: stem + ".cdx.json",
	}
	result.Helm = b.helm.in(b.tag.Repository)
	switch {
	case m.opt.Push:
		for _, product := range b.limitedProducts(root) {
			m.opt.Limited(product)
		}
		if err = remote.Write(b.tag, image.Image, m.session.Fetcher.RegistryOptions(ctx)...); err != nil {
			err = diag.WithFix(fmt.Errorf("cannot push it: %w", err),
				"check the repository's name, and log in with docker login %s", b.tag.RegistryStr())
		}
	case m.opt.Layout:
		result.Path = stem
		err = image.writeLayout(result.Path, b.tag)
	default:
		result.Path = stem + archiveSuffix
		err = image.writeArchive(result.Path, b.tag)
	}
	if err != nil {
		return result, err
	}
	return result, disk.WriteFile(result.SBOM, sbomText, 0o644)
}
