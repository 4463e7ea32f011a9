// Package sbom records what went into a package or an image, as a CycloneDX
// bill of materials and as SLSA provenance. Both depend only on their input,
// in whatever order it is listed.
package sbom

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/package-url/packageurl-go"

	"gdrstack/pipeline/internal/pkgfmt"
)

// A File is a path, or an output's name, and its digest.
type File struct{ Path, SHA256 string }

// An Input is something that went in: a source, a patch, a package or a base image.
type Input struct {
	// Name is required, and the rest is given where known.
	Name, Version string
	PURL          string
	SHA256        string
	License       string
	// URL is recorded without its credentials and query, which may be secret.
	URL string
	// Mirror and Path stand in for an address that differs between sites.
	Mirror, Path string
}

// location returns where the input came from, as a URI, or nothing.
func (in Input) location() (string, error) {
	if in.Mirror != "" {
		return "mirror:" + (&url.URL{Path: in.Mirror + "/" + strings.TrimLeft(in.Path, "/")}).EscapedPath(), nil
	}
	address, err := url.Parse(in.URL)
	if err != nil {
		// The error would quote the address, password and all.
		return "", fmt.Errorf("%s has a malformed URL", in.Name)
	}
	address.User, address.RawQuery = nil, ""
	return address.String(), nil
}

func (in Input) validate() error {
	if in.Name == "" {
		return fmt.Errorf("an input with version %q and sha256 %q has no name", in.Version, in.SHA256)
	}
	if in.SHA256 == "" {
		return nil
	}
	return checkSHA256(in.Name, in.SHA256)
}

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

func checkSHA256(name, sum string) error {
	if !sha256Hex.MatchString(sum) {
		return fmt.Errorf("the sha256 of %s is %q, not 64 lower-case hex digits", name, sum)
	}
	return nil
}

func sortedInputs(inputs []Input) []Input {
	key := func(in Input) []string {
		return []string{in.Name, in.Version, in.PURL, in.SHA256, in.License, in.URL, in.Mirror, in.Path}
	}
	return slices.Compact(slices.SortedFunc(slices.Values(inputs), func(a, b Input) int { return slices.Compare(key(a), key(b)) }))
}

func sortedFiles(files []File) []File {
	return slices.Compact(slices.SortedFunc(slices.Values(files), func(a, b File) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.SHA256, b.SHA256))
	}))
}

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
	version := pkg.FullVersion()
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
		// Only an exact requirement gives a version. Of alternatives, only the first is listed.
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
