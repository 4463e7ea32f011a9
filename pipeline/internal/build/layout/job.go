// Package layout turns the staged tree of one user-space job into packages.
//
// FinishScript runs in the build container. Check and Packages then read
// what it left, on the host.
package layout

import (
	"gdrstack/pipeline/internal/pkgfmt"
)

// A Job describes how one installed tree is packaged.
type Job struct {
	// Base gives every package its name, version, release, architecture and
	// metadata. Its relations, scripts and files go to the runtime package.
	Base pkgfmt.Package
	// Root holds all our packages, as /opt/site does. Prefix is this job's directory below it.
	Root, Prefix string
	Parts        []Part
	Siblings     []Sibling
	// RunPath adds directories to every run path, for libraries opened with dlopen.
	RunPath []string
	// LinkedFromBeside says that the libraries in lib are also loaded through links in a directory beside it.
	LinkedFromBeside bool
	// DriverLibraries are globs of the sonames that a node's driver brings.
	DriverLibraries []string
	// Prebuilt keeps a vendor's binaries from being stripped.
	Prebuilt bool
	// DriverPart says that a node links the files into the system's directories.
	// They need no run path of ours, and may be the driver's own libraries.
	DriverPart bool
	// Out is where FinishScript finds the staged tree, in "root".
	Out string
}

// A Part is one package of a job. The first part with a matching glob takes a
// file. A part whose globs match nothing is left out, and so are dependencies on it.
type Part struct {
	// Suffix follows the name and a dash. It is empty for the runtime package.
	Suffix  string
	Summary string
	// Files and Config are globs relative to Prefix. Config marks those of
	// the part's files whose local edits survive an upgrade.
	Files, Config []string
	// SetUID lists, relative to Prefix, those of its programs that run as root for any user.
	SetUID []string
	// Needs lists other parts of the job, by suffix.
	Needs               []string
	Depends, Recommends []pkgfmt.Relation
}

// DebugSuffix names the part that takes the debug symbols. A job need not list it.
const DebugSuffix = "dbg"

// A Sibling is another job, or a vendor's tree, that a job links against.
type Sibling struct {
	Prefix string
	// Libraries is keyed by soname.
	Libraries map[string]SiblingLibrary
}

// A SiblingLibrary says where a library is installed, and by which package.
type SiblingLibrary struct {
	Dir     string `json:"dir"`
	Package string `json:"package"`
	// Symbols is the name that the package provides for as long as its libraries export the same.
	Symbols string `json:"symbols,omitempty"`
}

// PackageName returns the name of the part with the suffix.
func (j Job) PackageName(suffix string) string {
	if suffix == "" {
		return j.Base.Name
	}
	return j.Base.Name + "-" + suffix
}
