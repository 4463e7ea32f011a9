package modules

import (
	"fmt"
	"io/fs"
	"path"
	"slices"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

func (p *packager) dkms() kmod.DKMS {
	return kmod.DKMS{
		Package: p.job.Package, Version: packaging.Version(p.job.Version),
		Modules: p.shipped.Modules, Build: p.shipped.DKMSBuild, After: p.shipped.DKMSAfter, Node: p.shipped.Node,
	}
}

// generated returns the package's scripts, and its files but for sources and licences.
func (p *packager) generated(format pkgfmt.Format, built ...kmod.File) ([]pkgfmt.File, pkgfmt.Scripts) {
	if p.job.Inputs.ForDKMS() {
		return p.dkms().Files(), p.dkms().Scripts(format)
	}
	prebuilt := kmod.Prebuilt{Package: p.job.Package, Kernel: p.job.Axes[spec.KernelAxis], Modules: built, Certificate: p.shipped.Certificate, Node: p.shipped.Node, SideBySide: p.job.SideBySide}
	return prebuilt.Files(format), prebuilt.Scripts(format)
}

func (p *packager) Packages(format pkgfmt.Format) ([]packaging.Package, error) {
	if len(p.shipped.Modules) == 0 || format == pkgfmt.Tar {
		return nil, nil
	}
	pkg, role, related := p.job.Base(), report.Module, p.shipped.Relations
	found, err := p.foundDepends()
	if err != nil {
		return nil, err
	}
	pkg.Depends, pkg.Recommends, pkg.Provides, pkg.Conflicts = p.job.AsBuilt(slices.Concat(related.Depends, found)), related.Recommends, related.Provides, related.Conflicts

	var sources []pkgfmt.File
	if p.job.Inputs.ForDKMS() {
		role, pkg.Summary = report.DKMS, pkg.Summary+": sources for DKMS"
		sources, err = p.sourceFiles()
	} else {
		pkg.Summary += ": for kernel " + p.job.Axes[spec.KernelAxis]
		err = p.finish()
	}
	if err != nil {
		return nil, err
	}
	licenseDir := "/usr/share/doc/" + pkg.Name
	if format == pkgfmt.RPM {
		licenseDir = "/usr/share/licenses/" + pkg.Name
	}
	licenses, err := p.job.LicenseFiles(licenseDir)
	pkg.Files, pkg.Scripts = p.generated(format, p.finished...)
	pkg.Files = slices.Concat(pkg.Files, sources, licenses, []pkgfmt.File{{Path: licenseDir, Kind: pkgfmt.Dir}})
	return []packaging.Package{{Package: pkg, Role: role}}, err
}

// finish signs the stripped modules and then compresses them; no other order keeps a signature.
func (p *packager) finish() error {
	if p.finished != nil {
		return nil
	}
	files, err := p.builtModules()
	if err != nil {
		return err
	}
	text, err := kept(p.job, render.KernelConfigFile)
	if err != nil {
		return err
	}
	config := kmod.ParseConfig(text)
	for i, file := range files {
		if p.certificate != nil {
			module, err := kmod.Read(file.Name, file.Content)
			if err != nil {
				return err
			}
			if file.Content, err = p.signer.Sign(module, config); err != nil {
				return fmt.Errorf("cannot sign %s: %w", file.Name, err)
			}
		}
		content, suffix, err := kmod.Compress(file.Content, config)
		if err != nil {
			return err
		}
		files[i] = kmod.File{Name: file.Name + suffix, Content: content}
	}
	p.finished = files
	return nil
}

func (p *packager) sourceFiles() (files []pkgfmt.File, err error) {
	dir := p.dkms().Dir()
	err = p.walkInstalled(func(name string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := pkgfmt.File{Path: path.Join(dir, name), Kind: pkgfmt.Dir}
		if !entry.IsDir() {
			file.Kind, file.Source = pkgfmt.Regular, p.installed(name)
		}
		if info.Mode()&0o100 != 0 {
			file.Mode = 0o755
		}
		files = append(files, file)
		return nil
	})
	return files, err
}
