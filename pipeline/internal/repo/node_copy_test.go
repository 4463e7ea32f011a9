package repo

import (
	"os"
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestACopyForNodesServesWithoutTheOriginal(t *testing.T) {
	for i, node := range repotest.Nodes(t) {
		s, dir := newSite(t), t.TempDir()
		s.add(repotest.Package("tool", "1", "first"), repotest.Package("tool", "2", "second"))
		like := Guide{Distro: "os1", Format: []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM}[i]}
		_, err := s.CopyForNodes(t.Context(), dir, "file://"+dir, nil, like, "amd64")
		testenv.Must(t, err)
		testenv.Must(t, os.RemoveAll(s.dir))
		node.Use("site-os1", func(file string) string { return repotest.Read(t, filepath.Join(dir, file)) }).Install("tool", "second")
	}
}
