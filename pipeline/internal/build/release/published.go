package release

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
)

// Compared returns the published packages, but with no reason on each that a build made again
// from the same inputs and with other bytes. The lock then cannot take its release for ours.
func Compared(published []repo.Released, outputs report.Outputs) ([]repo.Released, error) {
	type id struct {
		format                      pkgfmt.Format
		distro, name, version, arch string
	}
	type file struct{ path, sha256 string }
	built := map[id]file{}
	for _, out := range outputs {
		for _, pkg := range out.Packages() {
			format := pkgfmt.Format(pkg.Format)
			built[id{format, pkg.Distro, pkg.Name, pkg.Version + "-" + pkg.Release, pkgfmt.ArchName(pkg.Arch, format)}] =
				file{filepath.Join(out.Dir, pkg.Path), pkg.SHA256}
		}
	}
	published = slices.Clone(published)
	for i, pkg := range published {
		own, found := built[id{pkg.Format, pkg.Distro, pkg.Name, pkg.Version, pkg.Arch}]
		if !found || own.sha256 == pkg.SHA256 {
			continue
		}
		info, err := readPackage(own.path)
		if err != nil {
			return nil, diag.WithFix(fmt.Errorf("cannot compare the build with the repository: %w", err), "build again, or remove the output directory")
		}
		if info.Stamp() == pkg.Stamp && info.Content != pkg.Content {
			published[i].Reason = ""
		}
	}
	return published, nil
}

func readPackage(path string) (*pkgfmt.Info, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := pkgfmt.Read(file, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return info, nil
}
