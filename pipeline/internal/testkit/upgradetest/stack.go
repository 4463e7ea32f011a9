package upgradetest

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/layout"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// RepoDir is where a node has the stack's repository, and RepoName its name, which is not the stack's.
const RepoDir, RepoName = "/srv/repo", "hpc"

// A Stack describes a stack named demo.
type Stack struct {
	Kernel, Driver string
	// Vendor leaves the driver's user space to the vendor's packages.
	Vendor bool
	// More is added to the file, right after its components.
	More string
}

// Publish adds a stack's packages to the repository.
func (n *Node) Publish(s Stack) {
	n.t.Helper()
	text := fmt.Sprintf("format: 1\nname: demo\nmatrix: {distro: %s, kernel: %s, driver: %s}\ncomponents:\n  nvidia-open: {}\n", n.Name, s.Kernel, s.Driver)
	if !s.Vendor {
		text += "  nvidia-driver: {}\n"
	}
	n.PublishFile(text + s.More)
}

// PublishFile is Publish for the text of a stack file. Nothing is compiled: the
// modules and the user space are made up, and all the rest is the product's.
func (n *Node) PublishFile(text string) {
	t := n.t
	t.Helper()
	dir := t.TempDir()
	p, err := project.Parse(filepath.Join(dir, "stack.yaml"), []byte(text))
	testenv.Must(t, err)
	planned, err := p.Plan()
	testenv.Must(t, err)
	store, err := cache.OpenContext(t.Context(), filepath.Join(dir, "cache"))
	testenv.Must(t, err)
	defer store.Close()
	session := provision.Open(p, provision.Options{Cache: store, Pinning: pinning.Options{Preview: true, Offline: true}})
	pinned, err := release.Pin(t.Context(), session, planned, release.Options{Jobs: planned.Jobs})
	testenv.Must(t, err)
	testenv.Must(t, pinned.Unpinned())

	format := pkgfmt.Format(p.Catalog.Distros[n.Name].NativeFormat())
	var packages []pkgfmt.Package
	for _, job := range pinned.Jobs {
		if job.Spec.Module != nil {
			packages = append(packages, n.modulePackages(job, format)...)
		} else {
			packages = append(packages, userSpacePackages(job)...)
		}
	}
	for _, m := range pinned.Metas {
		if slices.Contains(m.Formats, format) {
			packages = append(packages, m.Package.Package)
		}
	}
	var inputs []repo.Input
	for _, pkg := range packages {
		written, err := pkgfmt.Write(pkg, pkgfmt.Options{Format: format, Time: packaging.Time}, dir)
		testenv.Must(t, err)
		inputs = append(inputs, repo.Input{Path: written.Path, Distro: n.Name})
	}
	_, err = repo.InDir(n.Path(RepoDir)).Add(t.Context(), inputs, repo.Options{Key: repotest.Key(t, "main"), Name: RepoName, BaseURL: "file://" + RepoDir})
	testenv.Must(t, err)
}

// Install runs the lines that the repository prints for a node, which install its first choice.
func (n *Node) Install() string {
	n.t.Helper()
	setup, err := repo.InDir(n.Path(RepoDir)).Setup(n.t.Context(), "", nil)
	testenv.Must(n.t, err)
	return n.Answer(strings.Join(setup.Lines, "\n"))
}

// Answer is Run, and says yes to every question.
func (n *Node) Answer(script string) string {
	n.t.Helper()
	// dnf takes a key only from a terminal, or with -y.
	return n.Run(`sudo() { "$@"; }; dnf() { command dnf -y "$@"; }; yes | {` + "\n" + script + "\n}")
}

func (n *Node) modulePackages(job *packaging.Job, format pkgfmt.Format) (packages []pkgfmt.Package) {
	job.CompiledDir = n.t.TempDir()
	files := map[string]string{path.Join(render.KeepDir, render.KernelConfigFile): ""}
	for _, m := range job.Inputs.Modules() {
		if job.IsPrebuiltModule() {
			files[path.Join(render.RootDir, m.Name+".ko")] = module(m.Name, m.Version, job.Axes[spec.KernelAxis])
		} else {
			files[path.Join(render.RootDir, m.Name+".c")] = ""
		}
	}
	writeTree(n.t, job.CompiledDir, files)
	described, err := job.Packager.Packages(format)
	testenv.Must(n.t, err)
	for _, pkg := range described {
		packages = append(packages, pkg.Package)
	}
	return packages
}

// userSpacePackages puts all of a job in its main package.
func userSpacePackages(job *packaging.Job) []pkgfmt.Package {
	files := programFile("bin/"+job.Recipe.Name, job.Version)
	if job.Recipe.Name == "nvidia-driver" {
		files = libraryFiles("lib", "libcuda", job.Version)
		maps.Copy(files, libraryFiles("lib", "libnvidia-ml", job.Version))
		maps.Copy(files, firmwareFile("firmware", job.Version))
		for _, name := range []string{"nvidia-smi", "nvidia-modprobe", "nvidia-persistenced"} {
			maps.Copy(files, programFile("bin/"+name, job.Version))
		}
	}
	main, full := job.Base(), job.Base()
	for name, content := range files {
		file := pkgfmt.File{Path: path.Join(job.Prefix, name), Mode: 0o755, Content: []byte(content)}
		if target, ok := strings.CutPrefix(content, linkTo); ok {
			file = pkgfmt.File{Path: file.Path, Kind: pkgfmt.Symlink, Target: target}
		}
		main.Files = append(main.Files, file)
	}
	main.Files = layout.OwnDirectories(job.Stack.Root(), main.Files)
	full.Name, full.Depends = main.Name+"-"+packaging.FullSuffix, packaging.Relations(main.Name)
	return []pkgfmt.Package{main, full}
}
