package build

import (
	"os"
	"path/filepath"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/spec"
)

// OwnRepo returns a build's repository as a container's package manager sees
// it, with every signature check on, and the mount that puts it there.
func OwnRepo(outDir string, d *spec.Distro, arch string, format pkgfmt.Format) (pkgmgr.Repo, engine.Mount, error) {
	const target = "/inputs/repo"
	dir, err := filepath.Abs(filepath.Join(outDir, RepoDir))
	if err != nil {
		return pkgmgr.Repo{}, engine.Mount{}, err
	}
	key, err := os.ReadFile(filepath.Join(dir, sign.PublicFile))
	ours := pkgmgr.Repo{Name: "built", Keys: [][]byte{key}, SignedIndex: true}
	if format == pkgfmt.Deb {
		ours.URL, ours.Suite, ours.Components = "file:"+target, d.Name, []string{"main"}
		return ours, engine.Mount{Source: filepath.Join(dir, "apt"), Target: target}, err
	}
	ours.URL = "file://" + target
	return ours, engine.Mount{Source: filepath.Join(dir, "yum", d.Name, spec.Machines[arch]), Target: target}, err
}
