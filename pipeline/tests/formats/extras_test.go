package formats

import (
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/repotest"
)

func TestSourcesAndSBOMsFollowAPackageOutOfAnOldSnapshot(t *testing.T) {
	w := newWorkspace(t)
	w.run(w.repo("stable", "promote", "--from", w.path(publishedRepo+"/snapshots/week-1"), "tiny-libgreet-1.0")...)
	var got []string
	for name := range repotest.Tree(t, w.path("stable")) {
		if strings.HasPrefix(name, "sources/") || strings.HasPrefix(name, "attest/") {
			got = append(got, name)
		}
	}
	slices.Sort(got)
	want := []string{
		"attest/debian12/tiny-libgreet-1.0-1.0-1.debian12.x86_64.rpm.cdx.json",
		"attest/debian12/tiny-libgreet-1.0_1.0-1.debian12_amd64.deb.cdx.json",
		"attest/provenance-b17891e95622ca21.intoto.json",
		"sources/ca2d3b9b68679c2c-libgreet-1.0.tar.gz",
		"sources/libgreet-1.0-debian12-amd64-1.debian12/SOURCES",
		"sources/libgreet-1.0-debian12-amd64-1.debian12/build.sh",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	w.run(w.repo("stable", "check")...)
}
