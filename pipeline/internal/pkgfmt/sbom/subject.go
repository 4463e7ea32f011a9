package sbom

import (
	"time"

	"github.com/package-url/packageurl-go"

	"gdrstack/pipeline/internal/pkgfmt"
)

// A Subject is the package or image that a bill of materials describes.
type Subject struct {
	Name, Version string
	// Image tells an image, whose SHA256 is its manifest's, from a package.
	Image    bool
	PURL     string
	SHA256   string
	License  string
	Supplier string
	// Time is the build's fixed time, and ToolVersion is gdrstack's. Both are optional.
	Time        time.Time
	ToolVersion string

	Files            []File
	Sources, Patches []Input
	// BuildPackages were installed to build the subject, and are not part of it.
	BuildPackages []Input
	// Dependencies are what a package requires, or the packages in an image.
	Dependencies []Input
}

// ForPackage describes a written package: its identity, its files and its
// dependencies. vendor is the namespace of its purl, such as the stack's name.
func ForPackage(pkg pkgfmt.Package, format pkgfmt.Format, written pkgfmt.Written, vendor string) (Subject, error) {
	version := pkg.Version + "-" + pkg.Release
	subject := Subject{
		Name: pkg.Name, Version: version, SHA256: written.SHA256, License: pkg.License, Supplier: pkg.Maintainer,
		PURL: PURL(format, vendor, pkg.Name, version, pkgfmt.ArchName(pkg.Arch, format)),
	}
	for _, file := range pkg.Files {
		if !file.HasContent() {
			continue
		}
		sum, err := file.SHA256()
		if err != nil {
			return Subject{}, err
		}
		subject.Files = append(subject.Files, File{file.Path, sum})
	}
	for _, relation := range pkg.Depends {
		// A bound is no version, and of alternatives the first is preferred.
		dependency := Input{Name: relation.Name}
		if relation.Op == "=" {
			dependency.Version = relation.Version
		}
		subject.Dependencies = append(subject.Dependencies, dependency)
	}
	return subject, nil
}

// PURL returns the package URL of a deb or an rpm. arch is as the format spells it.
func PURL(format pkgfmt.Format, vendor, name, version, arch string) string {
	var qualifiers packageurl.Qualifiers
	if arch != "" {
		qualifiers = packageurl.Qualifiers{{Key: "arch", Value: arch}}
	}
	return packageurl.NewPackageURL(string(format), vendor, name, version, qualifiers, "").ToString()
}
