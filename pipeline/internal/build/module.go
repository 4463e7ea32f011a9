package build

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

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// modules is the product of a job of the kernel side.
type modules struct {
	*unit
	shipped     moduleDescription
	certificate *x509.Certificate
	// usersDepend is what the packages of the jobs that use this one require.
	usersDepend []pkgfmt.Relation
	// finished holds the modules, signed and compressed, once a format has needed them.
	finished []kmod.File
}

// moduleDescription is all that the recipe and the stack put into the package.
type moduleDescription struct {
	Wants       []kmod.Want
	Node        kmod.Node
	Relations   pkgfmt.Package
	DKMSBuild   string
	DKMSAfter   []string
	Certificate []byte
}

func newModules(u *unit) (_ product, err error) {
	job := u.inputs.OnNode(u.plan.Stack)
	p := &modules{unit: u, usersDepend: parseRelations(job, job.Spec.Module.UsersDepend)}
	p.shipped.Node.Modprobe = job.Words(job.Spec.Module.Modprobe)
	for _, module := range job.Modules() {
		p.shipped.Wants = append(p.shipped.Wants, kmod.Want{Name: module.Name, Version: module.Version, Imports: module.Imports, Info: module.Info})
		if module.Load {
			p.shipped.Node.Load = append(p.shipped.Node.Load, module.Name)
		}
		if module.Device != "" {
			p.shipped.Node.Devices = append(p.shipped.Node.Devices, kmod.Device{Module: module.Name, Name: module.Device})
		}
	}
	p.shipped.Relations = p.relations(job)
	if job.ForDKMS() {
		p.shipped.DKMSBuild, p.shipped.DKMSAfter = job.DKMSBuild(), job.Spec.Module.DKMSAfter
	}
	if u.job.IsPrebuiltModule() {
		if p.certificate, err = u.moduleCertificate(); p.certificate != nil {
			p.shipped.Certificate = p.certificate.Raw
		}
	}
	return p, errors.Join(job.Err(), err)
}

// description includes the generated scripts and files, so that a change in them raises the release.
func (p *modules) description() digest.Packaging {
	d, shipped := digest.Modules{UsersDepend: hashedRelations(p.usersDepend)}, p.shipped
	if len(shipped.Wants) == 0 {
		return d
	}
	d.Package = &digest.ModulePackage{
		Node:      digest.Node{Load: shipped.Node.Load, Modprobe: shipped.Node.Modprobe},
		Relations: hashedPackage(shipped.Relations), DKMSBuild: shipped.DKMSBuild, DKMSAfter: shipped.DKMSAfter, Certificate: shipped.Certificate,
	}
	for _, m := range shipped.Wants {
		d.Package.Modules = append(d.Package.Modules, digest.Module{Name: m.Name, Version: m.Version, Imports: m.Imports, Info: m.Info})
	}
	for _, device := range shipped.Node.Devices {
		d.Package.Node.Devices = append(d.Package.Node.Devices, digest.Device{Module: device.Module, Name: device.Name})
	}
	generated := func(format pkgfmt.Format) digest.Generated {
		files, scripts := p.generated(format)
		return digest.Generated{Files: hashedFiles(files), Scripts: hashedScripts(scripts)}
	}
	d.Deb, d.RPM = generated(pkgfmt.Deb), generated(pkgfmt.RPM)
	return d
}

func (p *modules) proofs() any { return nil }

func (p *modules) inspect(context.Context) (result inspection, err error) {
	if len(p.shipped.Wants) == 0 {
		return result, nil
	}
	if result.SystemPackages, err = p.systemPackages(); err != nil {
		return result, err
	}
	if p.inputs.ForDKMS() {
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
	result.Checks = []string{
		"holds exactly the recipe's modules, in their versions", "built for this kernel, with its compiler",
		"every import resolves, with the right CRC", "no GPL-only symbol is hidden from a module",
	}
	for _, want := range p.shipped.Wants {
		if len(want.Imports) > 0 {
			result.Checks = append(result.Checks, want.Name+" imports "+strings.Join(want.Imports, ", "))
		}
	}
	if p.certificate != nil {
		result.Checks = append(result.Checks, "signed by "+p.certificate.Subject.String()+", as taken back out of the package")
	}
	return result, nil
}

func (p *modules) inspectSources() error {
	var problems []string
	err := p.walkInstalled(func(name string, entry fs.DirEntry) error {
		if !entry.IsDir() && kmod.IsModuleFile(name) {
			problems = append(problems, name+" is a finished module among the DKMS sources")
		}
		return nil
	})
	return errors.Join(err, inspectionError(problems))
}

// walkInstalled visits what the job left in $destdir, which holds no links.
func (p *modules) walkInstalled(visit func(name string, entry fs.DirEntry) error) error {
	dir, ok := subdirectory(p.compiledDir, render.RootDir)
	if !ok {
		return errors.New("the build left no $destdir")
	}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() && !entry.Type().IsRegular() {
			return inspectionError([]string{name + " is neither a file nor a directory"})
		}
		return visit(name, entry)
	})
}

func (p *modules) installed(name string) string {
	return filepath.Join(p.compiledDir, render.RootDir, name)
}

func (p *modules) builtModules() (files []kmod.File, err error) {
	err = p.walkInstalled(func(name string, entry fs.DirEntry) error {
		if entry.IsDir() {
			return nil
		}
		if path.Ext(name) != ".ko" {
			return inspectionError([]string{name + " was installed, and is not a .ko file"})
		}
		content, err := os.ReadFile(p.installed(name))
		files = append(files, kmod.File{Name: path.Base(name), Content: content})
		return err
	})
	return files, err
}

func (p *modules) check(files []kmod.File, certificate *x509.Certificate) error {
	target, err := p.target()
	if err != nil {
		return err
	}
	target.Certificate = certificate
	parsed := make([]*kmod.Module, len(files))
	for i, file := range files {
		if parsed[i], err = kmod.Read(file.Name, file.Content); err != nil {
			return inspectionError([]string{err.Error()})
		}
	}
	var problems []string
	for _, finding := range kmod.Check(parsed, p.shipped.Wants, target) {
		problems = append(problems, strings.ReplaceAll(finding.String(), "\n", "\n    "))
	}
	return inspectionError(problems)
}

// target gathers the symbols of the cell: the kernel's, and those of each job that this one uses.
func (p *modules) target() (kmod.Target, error) {
	target := kmod.Target{Kernel: p.job.Axes[spec.KernelAxis], Arch: p.job.Axes[spec.ArchAxis]}
	config, err := p.kept(render.KernelConfigFile)
	if err != nil {
		return target, err
	}
	kernel, err := p.keptSymbols(render.KernelSymversFile)
	if err != nil {
		return target, err
	}
	target.Config, target.Providers = kmod.ParseConfig(config), []kmod.Provider{{Name: "the kernel", Symbols: kernel}}
	for _, used := range p.uses {
		symbols, err := used.keptSymbols(render.SymversFile)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return target, err
		}
		// Module.symvers does not say what licence the exporter has.
		for name, symbol := range symbols {
			symbol.Proprietary = used.job.Axes[spec.FlavorAxis] != "" && !used.job.Axes.IsDefault(spec.FlavorAxis)
			symbols[name] = symbol
		}
		target.Providers = append(target.Providers, kmod.Provider{Name: used.job.Recipe.Name + " " + used.job.Version, Symbols: symbols})
	}
	return target, nil
}

func (u *unit) kept(name string) ([]byte, error) {
	return readOutput(u.compiledDir, path.Join(render.KeepDir, name))
}

func (u *unit) keptSymbols(name string) (kmod.Symbols, error) {
	content, err := u.kept(name)
	if err != nil {
		return nil, err
	}
	symbols, err := kmod.ParseSymvers(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u.job.ID, err)
	}
	return symbols, nil
}

// checkWritten repeats the inspection on the modules as a node will get them.
func (p *modules) checkWritten(_ made, file string) error {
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
