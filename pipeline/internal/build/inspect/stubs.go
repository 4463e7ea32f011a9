package inspect

import "path"

var driverLibraries = []string{"libcuda.so*", "libnvidia-ml.so*"}

// DriverStubs finds copies of the driver's libraries, by name or by soname.
func DriverStubs(tree *Tree) (findings []Finding) {
	for _, entry := range tree.Entries {
		if MatchesName(path.Base(entry.Path), driverLibraries...) ||
			entry.ELF != nil && MatchesName(entry.ELF.Soname, driverLibraries...) {
			findings = append(findings, Finding{"driver-stub", entry.Path,
				"could be loaded in place of the node's own driver library; remove it after installing"})
		}
	}
	return findings
}
