// Package packtest counts and packs a site's jobs with the product's own code.
// It compiles nothing and needs no engine: a job installs its source directory as it is.
package packtest

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/build/userspace"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A Site is a directory with a stack file, recipes in specs/, a lock, and each component's files in a directory of its name.
type Site struct {
	Dir string

	t     testing.TB
	store *cache.Store
}

// NewSite returns a site with the given files.
func NewSite(t testing.TB, files map[string]string) *Site {
	store, err := cache.OpenContext(t.Context(), t.TempDir())
	testenv.Must(t, err)
	t.Cleanup(func() { store.Close() })
	s := &Site{Dir: t.TempDir(), t: t, store: store}
	s.Write(files)
	return s
}

// Path returns where one of the site's files is.
func (s *Site) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write writes files, and removes those whose content is empty.
func (s *Site) Write(files map[string]string) {
	for name, content := range files {
		if content == "" {
			testenv.Must(s.t, os.Remove(s.Path(name)))
		} else {
			testenv.WriteFile(s.t, s.Path(name), content)
		}
	}
}

// Lock counts the releases, after the given packages, and saves the lock.
func (s *Site) Lock(after ...repo.Released) *release.Release {
	t := s.t
	t.Helper()
	p, err := project.Load(s.Path("stack.yaml"))
	testenv.Must(t, err)
	planned, err := p.Plan()
	testenv.Must(t, errors.Join(err, planned.Err(true)))
	session := provision.Open(p, provision.Options{Cache: s.store, Pinning: pinning.Options{Preview: true, Offline: true}})
	pinned, err := release.Pin(t.Context(), session, planned, release.Options{Jobs: planned.Jobs, After: after})
	testenv.Must(t, err)
	testenv.Must(t, pinned.Unpinned())
	_, err = session.Ledger.Save(true)
	testenv.Must(t, err)
	return pinned
}

// Stage leaves each job as compiling and inspecting would.
func (s *Site) Stage(r *release.Release) {
	t := s.t
	t.Helper()
	for _, job := range r.Jobs {
		dir := t.TempDir()
		job.CompiledDir, job.FinishedDir = dir, dir
		root := filepath.Join(dir, render.RootDir)
		testenv.WriteFile(t, filepath.Join(dir, render.LicenseDir, "LICENSE"), "free\n")
		if job.Spec.Module != nil {
			testenv.WriteFile(t, filepath.Join(dir, render.KeepDir, render.KernelConfigFile), "")
			testenv.Must(t, os.CopyFS(root, os.DirFS(s.Path(job.Recipe.Name))))
			continue
		}
		testenv.WriteFile(t, filepath.Join(dir, "system-libraries"), "format 1\n")
		testenv.Must(t, os.CopyFS(filepath.Join(root, job.Prefix), os.DirFS(s.Path(job.Recipe.Name))))
		_, err := userspace.Adopt(job)
		testenv.Must(t, err)
	}
}

// Build stages and packs a release, with its meta packages.
func (s *Site) Build(r *release.Release) (files []pack.File) {
	t := s.t
	t.Helper()
	s.Stage(r)
	packer := pack.Packer{Results: s.store, Key: repotest.Key(t, "main"), Stack: r.Plan.Stack}
	for _, job := range r.Jobs {
		packed, err := packer.Job(t.Context(), &packaging.Steps{Results: s.store, Job: job}, func(string) {})
		testenv.Must(t, err)
		files = append(files, packed...)
	}
	for _, m := range r.Metas {
		packed, err := packer.Meta(t.Context(), m)
		testenv.Must(t, err)
		files = append(files, packed...)
	}
	return files
}

// Add adds packages to the repository in a directory, which nodes know by url.
func Add(t testing.TB, dir, url string, files []pack.File) error {
	var inputs []repo.Input
	for _, file := range files {
		inputs = append(inputs, repo.Input{Path: file.Source(), Distro: file.Distro})
	}
	_, err := repo.InDir(dir).Add(t.Context(), inputs, repo.Options{Key: repotest.Key(t, "main"), Name: "site", BaseURL: url})
	return err
}

// Library and Program are recipes. A program uses the library.
const (
	Library = `format: 1
name: lib
summary: A library
license: MIT
versions: {"1": {}}
jobs:
  - kind: library
    style: make
    install: install
    packages:
      - {suffix: devel, summary: headers, devel: true, files: "include/*"}
      - files: "**"
    set: LIB_HOME=${prefix}
`
	Program = `format: 1
name: app
summary: A program
license: MIT
versions: {"1": {}, "2": {}}
jobs:
  - kind: library
    uses: {component: lib, required: true}
    style: make
    install: install
    packages:
      - files: "**"
`
)

// Stack returns a stack file with the library and one version of the program.
func Stack(distro, program string) string {
	return fmt.Sprintf(`format: 1
name: site
matrix: {distro: %s, arch: amd64}
specs: specs
components:
  lib: {version: "1", source: {path: lib}}
  app: {version: %q, source: {path: app}}
`, distro, program)
}

// LibraryFile returns the library's, with some symbols.
func LibraryFile(exports ...string) string {
	return Object{Soname: "liba.so.1", Exports: exports}.String()
}

// Files returns a site with Library and Program.
func Files(distro string) map[string]string {
	return map[string]string{
		"stack.yaml":                Stack(distro, "1"),
		"specs/components/lib.yaml": Library,
		"specs/components/app.yaml": Program,
		"lib/lib/liba.so.1":         LibraryFile("one"),
		"lib/lib/.debug/liba.debug": "symbols",
		"lib/include/a.h":           "header",
		"lib/share/data":            "data",
		"app/bin/app":               Object{Needs: []string{"liba.so.1"}}.String(),
		"app/bin/.debug/app.debug":  "symbols",
	}
}
