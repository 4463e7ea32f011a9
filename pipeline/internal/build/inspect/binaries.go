package inspect

import (
	"debug/elf"
	"fmt"
	"path"
	"slices"
	"strings"
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// deviceMachines never run on the host's processor.
var deviceMachines = []elf.Machine{elf.EM_NONE, elf.EM_CUDA, elf.EM_AMDGPU, elf.EM_BPF}

// Loadable reports whether the file is a program or a shared library for arch.
func (e *ELF) Loadable(arch string) bool {
	machine, known := machines[arch]
	return e != nil && known && e.Machine == machine && (e.Type == elf.ET_EXEC || e.Type == elf.ET_DYN)
}

// WrongMachine finds host code for another processor than arch, which is
// amd64, arm64 or, to allow none, "all". GPU code and firmware pass.
func WrongMachine(tree *Tree, arch string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if entry.ELF == nil || slices.Contains(deviceMachines, entry.ELF.Machine) || strings.Contains(entry.Path, "/firmware/") {
			continue
		}
		if entry.ELF.Machine != machines[arch] {
			findings = append(findings, Finding{"machine", entry.Path,
				fmt.Sprintf("is built for %v, and the package is for %s; check the compiler or the download", entry.ELF.Machine, arch)})
		}
	}
	return findings
}

// LargePages has the largest page of each architecture whose kernels differ in that.
var LargePages = map[string]uint64{"arm64": 64 << 10}

// SmallPages finds programs and libraries that a kernel with arch's largest pages could not load.
// A vendor's files cannot be linked again, so of those it finds only the ones that patching has spoiled.
func SmallPages(tree *Tree, arch string, vendors bool) (findings []Finding) {
	page := LargePages[arch]
	for _, entry := range tree.Entries {
		if !entry.isLoaded(arch) || vendors && entry.ELF.LinkedPage < page {
			continue
		}
		if least := slices.Min(entry.ELF.PageSizes); least < page {
			findings = append(findings, Finding{"page-size", entry.Path, fmt.Sprintf(
				"has a segment that is aligned to %d bytes, so a kernel with %d KiB pages cannot load it; link it with -z max-page-size=%d", least, page>>10, page)})
		}
	}
	return findings
}

// LinkedForSmallPages returns the paths that SmallPages passes only as a vendor's.
func LinkedForSmallPages(tree *Tree, arch string) (paths []string) {
	for _, entry := range tree.Entries {
		if entry.isLoaded(arch) && entry.ELF.LinkedPage < LargePages[arch] {
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

// isLoaded leaves out files of debug symbols, which have the segments' headers too.
func (e Entry) isLoaded(arch string) bool {
	return e.ELF.Loadable(arch) && len(e.ELF.PageSizes) > 0 && path.Ext(e.Path) != ".debug"
}

// DriverLibraries come with a node's driver, whatever installed it, so no package may require them.
var DriverLibraries = []string{"libcuda.so.1", "libnvidia-ml.so.1"}

// isDriverLibrary reports whether name is one of DriverLibraries, with any version or none.
func isDriverLibrary(name string) bool {
	return slices.ContainsFunc(DriverLibraries, func(soname string) bool {
		stem, _, _ := strings.Cut(soname, ".so")
		return MatchesName(name, stem+".so*")
	})
}

// DriverStubs finds copies of the driver's libraries, by name or by soname.
func DriverStubs(tree *Tree) (findings []Finding) {
	for _, entry := range tree.Entries {
		if isDriverLibrary(path.Base(entry.Path)) || entry.ELF != nil && isDriverLibrary(entry.ELF.Soname) {
			findings = append(findings, Finding{"driver-stub", entry.Path,
				"could be loaded in place of the node's own driver library; remove it after installing"})
		}
	}
	return findings
}

// RunPathDir returns the directory that a run path entry of the file means.
// It is not absolute if the entry depends on the working directory.
func RunPathDir(file, entry string) string {
	for _, origin := range []string{"$ORIGIN", "${ORIGIN}"} {
		if Under(entry, origin) {
			return path.Join(path.Dir(file), entry[len(origin):])
		}
	}
	return path.Clean(entry)
}

// IsStubDir reports whether dir holds libraries that are meant only for linking.
func IsStubDir(dir string) bool { return slices.Contains(strings.Split(dir, "/"), "stubs") }

// RunPaths finds run path entries that are empty, relative or lead to stubs,
// and those outside the allowed directories, as every build directory is.
func RunPaths(tree *Tree, allowed ...string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if entry.ELF == nil {
			continue
		}
		for _, item := range entry.ELF.RunPath {
			var fault string
			switch dir := RunPathDir(entry.Path, item); {
			case !path.IsAbs(dir):
				fault = "loads libraries from whatever the working directory is"
			case IsStubDir(dir):
				fault = "holds link stubs, which would be loaded in place of the driver"
			case !Under(dir, allowed...):
				fault = "is a build directory, or another that no package installs"
			default:
				continue
			}
			findings = append(findings, Finding{"run-path", entry.Path,
				fmt.Sprintf("run path entry %q %s; take it out of the link flags", item, fault)})
		}
	}
	return findings
}

// Unresolved finds needed libraries that the loader would not find. A library
// is found if a run path entry leads to it in the tree, or if elsewhere, which
// is given the run path's directories, says so.
func Unresolved(tree *Tree, elsewhere func(soname string, runPath []string) bool) (findings []Finding) {
	for _, entry := range tree.Entries {
		if entry.ELF == nil {
			continue
		}
		var dirs []string
		for _, item := range entry.ELF.RunPath {
			dirs = append(dirs, RunPathDir(entry.Path, item))
		}
		for _, needed := range entry.ELF.Needed {
			inTree := slices.ContainsFunc(dirs, func(dir string) bool {
				_, library := tree.Resolve(path.Join(dir, needed.Soname))
				return library != nil && library.ELF != nil
			})
			if !inTree && !elsewhere(needed.Soname, dirs) {
				findings = append(findings, Finding{"unresolved-library", entry.Path, fmt.Sprintf(
					"needs %s, which no package provides; install it with this component, or depend on one that has it", needed.Soname)})
			}
		}
	}
	return findings
}

// MustNotNeed finds files that match one of files and need a library that
// matches one of libraries, directly or through another library of the tree.
// If files match no ELF file, that is a finding too: the rule could never fail.
func MustNotNeed(tree *Tree, prefix string, files, libraries []string) []Finding {
	findings := BadGlobs(slices.Concat(files, libraries)...)
	if len(findings) > 0 || len(files) == 0 {
		return findings
	}
	checked := slices.DeleteFunc(tree.matching(prefix, files...), func(e *Entry) bool { return e.ELF == nil })
	if len(checked) == 0 {
		return []Finding{{"must-not-need", prefix,
			fmt.Sprintf("no program or library matches %s; fix the globs in the recipe", strings.Join(files, ", "))}}
	}
	for _, file := range checked {
		for _, chain := range tree.chainsTo(libraries, file, map[*Entry]bool{}) {
			findings = append(findings, Finding{"must-not-need", file.Path,
				fmt.Sprintf("needs %s, so it cannot load on a node without that; build that part as a plugin", chain)})
		}
	}
	return findings
}

// chainsTo describes each way in which file comes to need one of the libraries.
func (t *Tree) chainsTo(libraries []string, file *Entry, visited map[*Entry]bool) (chains []string) {
	visited[file] = true
	for _, needed := range file.ELF.Needed {
		if MatchesName(path.Base(needed.Soname), libraries...) {
			chains = append(chains, needed.Soname)
			continue
		}
		for i := range t.Entries {
			if next := &t.Entries[i]; next.ELF != nil && next.ELF.Soname == needed.Soname && !visited[next] {
				for _, chain := range t.chainsTo(libraries, next, visited) {
					chains = append(chains, chain+" through "+needed.Soname)
				}
			}
		}
	}
	return chains
}
