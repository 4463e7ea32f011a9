package verify

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
)

// hasThisBuild names a check of both an upgraded node and an image.
const hasThisBuild = "the node has this build's packages"

// checkVersions catches an upgrade that ends well and leaves packages behind.
func (g guest) checkVersions(changed []repo.Package) error {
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
	installed := splitLines(listed)
	g.record(upgradeResult(leftBehind(wanted, g.offered.Driver, installed), changed, installed, g.opt.UpgradeFrom.String()))
	return nil
}

// upgradeResult adds to the faults each installed package whose contents changed while its version did not,
// as happens with no lock. from is where it was published.
func upgradeResult(faults []string, changed []repo.Package, installed []string, from string) Result {
	result := Result{Check: hasThisBuild}
	for _, pkg := range changed {
		if line := pkg.Name + " " + pkg.Version; slices.Contains(installed, line) {
			faults = append(faults, line+" is published with other contents")
			result.Detail = "nodes keep a package whose version does not rise; run `gdrstack lock --after " + from + "`, and build again"
		}
	}
	result.Passed, result.Output = len(faults) == 0, diag.Some(faults, 15)
	return result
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
