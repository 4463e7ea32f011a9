package modules

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

func (p *packager) Inspect(context.Context, *packaging.Steps) (result packaging.Inspection, err error) {
	if len(p.shipped.Modules) == 0 {
		return result, nil
	}
	if result.SystemPackages, err = p.systemPackages(); err != nil {
		return result, err
	}
	if p.job.Inputs.ForDKMS() {
		result.Checks = []string{"the sources hold no finished module"}
		return result, p.inspectSources()
	}
	built, err := p.builtModules()
	if err != nil {
		return result, err
	}
	if err := p.check(built, nil); err != nil {
		return result, err
	}
	if result.Parameters, err = parameters(built); err != nil {
		return result, err
	}
	result.Checks = []string{
		"holds exactly the recipe's modules, in their versions", "built for this kernel, with its compiler",
		"every import resolves, with the right CRC", "no GPL-only symbol is hidden from a module",
	}
	for _, want := range p.shipped.Modules {
		if len(want.Imports) > 0 {
			result.Checks = append(result.Checks, want.Name+" imports "+strings.Join(want.Imports, ", "))
		}
	}
	if p.certificate != nil {
		result.Checks = append(result.Checks, "signed by "+p.certificate.Subject.String()+", as taken back out of the package")
	}
	return result, nil
}

func (p *packager) inspectSources() error {
	var problems []string
	err := p.walkInstalled(func(name string, entry fs.DirEntry) error {
		if !entry.IsDir() && kmod.IsModuleFile(name) {
			problems = append(problems, name+" is a finished module among the DKMS sources")
		}
		return nil
	})
	return errors.Join(err, packaging.InspectionError(problems...))
}

// walkInstalled visits what the job left in $destdir, which holds no links.
func (p *packager) walkInstalled(visit func(name string, entry fs.DirEntry) error) error {
	dir, err := p.job.Destdir()
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() && !entry.Type().IsRegular() {
			return packaging.InspectionError(name + " is neither a file nor a directory")
		}
		return visit(name, entry)
	})
}

func (p *packager) installed(name string) string {
	return filepath.Join(p.job.CompiledDir, render.RootDir, name)
}

func (p *packager) builtModules() (files []kmod.File, err error) {
	err = p.walkInstalled(func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			return nil
		}
		if path.Ext(name) != ".ko" {
			return packaging.InspectionError(name + " was installed, and is not a .ko file")
		}
		content, err := os.ReadFile(p.installed(name))
		files = append(files, kmod.File{Name: path.Base(name), Content: content})
		return err
	})
	return files, err
}

func (p *packager) check(files []kmod.File, certificate *x509.Certificate) error {
	target, err := p.target()
	if err != nil {
		return err
	}
	target.Certificate = certificate
	parsed := make([]*kmod.Module, len(files))
	for i, file := range files {
		if parsed[i], err = kmod.Read(file.Name, file.Content); err != nil {
			return packaging.InspectionError(err.Error())
		}
	}
	var problems []string
	for _, finding := range kmod.Check(parsed, p.shipped.Modules, target) {
		problems = append(problems, strings.ReplaceAll(finding.String(), "\n", "\n    "))
	}
	return packaging.InspectionError(problems...)
}

// target gathers the symbols of the cell: the kernel's, and those of each job that this one uses.
func (p *packager) target() (kmod.Target, error) {
	target := kmod.Target{Kernel: p.job.Axes[spec.KernelAxis], Arch: p.job.Axes[spec.ArchAxis]}
	config, err := kept(p.job, render.KernelConfigFile)
	if err != nil {
		return target, err
	}
	kernel, err := keptSymbols(p.job, render.KernelSymversFile)
	if err != nil {
		return target, err
	}
	target.Config, target.Providers = kmod.ParseConfig(config), []kmod.Provider{{Name: "the kernel", Symbols: kernel}}
	for _, used := range p.job.Used {
		symbols, err := keptSymbols(used, render.SymversFile)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return target, err
		}
		// Module.symvers does not say what licence the exporter has.
		for name, symbol := range symbols {
			symbol.Proprietary = used.Axes[spec.FlavorAxis] != "" && !used.Axes.IsDefault(spec.FlavorAxis)
			symbols[name] = symbol
		}
		target.Providers = append(target.Providers, kmod.Provider{Name: used.Recipe.Name + " " + used.Version, Symbols: symbols})
	}
	return target, nil
}

func kept(job *packaging.Job, name string) ([]byte, error) {
	return packaging.ReadOutput(job.CompiledDir, path.Join(render.KeepDir, name))
}

func keptSymbols(job *packaging.Job, name string) (kmod.Symbols, error) {
	content, err := kept(job, name)
	if err != nil {
		return nil, err
	}
	symbols, err := kmod.ParseSymvers(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", job.ID, err)
	}
	return symbols, nil
}

// CheckFile repeats the inspection on the modules as a node will get them.
func (p *packager) CheckFile(file string) error {
	if !p.job.IsPrebuiltModule() {
		return nil
	}
	var files []kmod.File
	err := pkgfmt.ReadBack(file, func(file pkgfmt.File, content io.Reader) error {
		if !file.HasContent() || !kmod.IsModuleFile(file.Path) {
			return nil
		}
		data, err := io.ReadAll(content)
		files = append(files, kmod.File{Name: path.Base(file.Path), Content: data})
		return err
	})
	if err != nil {
		return err
	}
	return p.check(files, p.certificate)
}
