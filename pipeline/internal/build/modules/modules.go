// Package modules inspects and packages a job of the kernel side: prebuilt modules, or sources for DKMS.
package modules

import (
	"crypto/x509"
	"errors"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
)

type packager struct {
	job     *packaging.Job
	shipped description
	// certificate and signer are set under Secure Boot.
	certificate *x509.Certificate
	signer      *kmod.Signer
	// usersDepend is what the packages of the jobs that use this one require.
	usersDepend []pkgfmt.Relation
	// finished holds the modules, signed and compressed, once a format has needed them.
	finished []kmod.File
}

// description is all that the recipe and the stack put into the package.
type description struct {
	Modules     []kmod.Description
	Node        kmod.Node
	Relations   pkgfmt.Package
	DKMSBuild   string
	DKMSAfter   []string
	Certificate []byte
}

// New reads the job's recipe, and the project's Secure Boot certificate.
func New(pinned *packaging.Job, from *project.Project) (_ packaging.Packager, err error) {
	job := pinned.Inputs.OnNode(pinned.Stack)
	p := &packager{job: pinned, usersDepend: parseRelations(job, job.Spec.Module.UsersDepend)}
	p.shipped.Node.Modprobe = job.Words(job.Spec.Module.Modprobe)
	p.shipped.Modules = job.Modules()
	for _, module := range p.shipped.Modules {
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
	if pinned.IsPrebuiltModule() {
		if p.certificate, err = readCertificate(from); p.certificate != nil {
			p.shipped.Certificate = p.certificate.Raw
		}
	}
	return p, errors.Join(job.Err(), err)
}

// Describe includes the generated scripts and files, so that a change in them raises the release.
func (p *packager) Describe() digest.Packaging {
	d, shipped := digest.Modules{UsersDepend: packaging.HashedRelations(p.usersDepend)}, p.shipped
	if len(shipped.Modules) == 0 {
		return d
	}
	d.Package = &digest.ModulePackage{
		Node:      digest.Node{Load: shipped.Node.Load, Modprobe: shipped.Node.Modprobe},
		Relations: packaging.HashedPackage(shipped.Relations), DKMSBuild: shipped.DKMSBuild, DKMSAfter: shipped.DKMSAfter, Certificate: shipped.Certificate,
	}
	for _, m := range shipped.Modules {
		d.Package.Modules = append(d.Package.Modules, digest.Module{Name: m.Name, Version: m.Version, Imports: m.Imports, Info: m.Info})
	}
	for _, device := range shipped.Node.Devices {
		d.Package.Node.Devices = append(d.Package.Node.Devices, digest.Device{Module: device.Module, Name: device.Name})
	}
	generated := func(format pkgfmt.Format) digest.Generated {
		files, scripts := p.generated(format)
		return digest.Generated{Files: packaging.HashedFiles(files), Scripts: packaging.HashedScripts(scripts)}
	}
	d.Deb, d.RPM = generated(pkgfmt.Deb), generated(pkgfmt.RPM)
	return d
}

func (p *packager) Output() string {
	switch {
	case len(p.shipped.Modules) == 0:
		return ""
	case p.job.Inputs.ForDKMS():
		return "dkms"
	}
	return "module"
}

func (p *packager) Parts() []string { return nil }

func (p *packager) InspectionKey() string { return "" }
