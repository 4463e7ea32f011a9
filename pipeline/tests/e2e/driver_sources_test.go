package e2e

import (
	"runtime"
	"testing"

	"gdrstack/pipeline/internal/input/rootfs"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// standInModules writes a stand-in for a release of nvidia-open's source into a directory of the site.
func (s *site) standInModules(dir, release string) {
	s.t.Helper()
	s.copyIn("standins/nvidia-open", dir)
	s.edit(dir+"/kernel-open/Kbuild", "535.261.03", release)
	s.write(dir+"/kernel-open/nvidia/nv-p2p.h", realP2PHeader(s.t))
}

// standInDriver does the same for nvidia-driver.
func (s *site) standInDriver(dir, release string) {
	s.t.Helper()
	testenv.Need(s.t, "gcc")
	testenv.Run(s.t, repoPath(s.t, "testdata/standins/nvidia-driver/write-tree"), release, s.path(dir))
}

// repackedDriver is the name by which stacks in testdata ask for repackDebianDriver's archive.
const repackedDriver = "debian-driver.tar.gz"

// repackDebianDriver returns the path of a driver archive of Debian's real 535.261.03 files.
func repackDebianDriver(t testing.TB) string {
	t.Helper()
	testenv.Need(t, "curl", "dpkg-deb")
	if runtime.GOARCH != "amd64" {
		t.Skip("the checksums of Debian's driver packages are known only for amd64")
	}
	root, _ := testenv.DebianRoot(t)
	mirror, err := rootfs.AptMirror(root)
	testenv.Must(t, err)
	return testenv.Cached(t, repackedDriver, func(path string) {
		testenv.Run(t, repoPath(t, "testdata/repack/debian-driver"), mirror, path)
	})
}
