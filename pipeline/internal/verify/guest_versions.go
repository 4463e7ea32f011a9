package verify

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/report"
)

// hasThisBuild names a check of both an upgraded node and an image.
const hasThisBuild = "the node has this build's packages"

// checkVersions catches an upgrade that ends well and leaves packages behind.
func (g guest) checkVersions() error {
	listed, err := g.read(g.shell(g.guests.Versions))
	if err != nil {
		return err
	}
	wanted := slices.DeleteFunc(slices.Clone(g.report.Metas), func(pkg report.Package) bool {
		return pkg.Name != g.offered.Driver || pkg.Version != g.offered.Version || pkg.Distro != g.job.Distro.Name || pkg.Arch != g.offered.Arch
	})
	for _, b := range g.group {
		wanted = append(wanted, b.packages...)
	}
	wanted = slices.DeleteFunc(wanted, func(pkg report.Package) bool { return pkg.Format != g.format })
	behind := leftBehind(wanted, g.offered.Driver, splitLines(listed))
	g.record(Result{Check: hasThisBuild, Passed: len(behind) == 0, Output: diag.Some(behind, 15)})
	return nil
}

// leftBehind compares lines of name and version with the packages wanted. Of those, only the one required must be there.
func leftBehind(wanted []report.Package, required string, installed []string) (faults []string) {
	for _, pkg := range wanted {
		version := pkg.Version + "-" + pkg.Release
		i := slices.IndexFunc(installed, func(line string) bool { return strings.HasPrefix(line, pkg.Name+" ") })
		if i < 0 && pkg.Name == required {
			faults = append(faults, pkg.Name+" is not installed")
		} else if i >= 0 && !slices.Contains(installed, pkg.Name+" "+version) {
			faults = append(faults, fmt.Sprintf("it has %s, and this build has %s", installed[i], version))
		}
	}
	return faults
}
