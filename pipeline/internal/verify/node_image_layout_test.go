package verify

import (
	"slices"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestAnImageOfAnEarlierBuildIsNoticedAtTheSameVersions(t *testing.T) {
	labelled, err := mutate.Config(empty.Image, v1.Config{Labels: map[string]string{
		"gdrstack.kind": "node", "gdrstack.package.driver": "d1", "gdrstack.package.node": "n1", "gdrstack.package.ucx-1.18": "u1",
	}})
	testenv.Must(t, err)
	dir := t.TempDir()
	testenv.Must(t, archive.WriteOCILayout(dir, labelled, nil))
	image, err := openImage(dir, t.TempDir())
	testenv.Must(t, err)

	pkg := func(name, sum string) report.Package {
		return report.Package{Name: name, Version: "1", Release: "1", SHA256: sum}
	}
	driver, node, ucx := pkg("driver", "d1"), pkg("node", "n1"), pkg("ucx-1.18", "u1")
	for _, c := range []struct {
		build  string
		built  []report.Package
		faults []string
	}{
		{"the same", []report.Package{driver, node, ucx}, nil},
		{"with a second kernel", []report.Package{pkg("driver", "d2"), driver, node, ucx}, nil},
		{"a later shard", []report.Package{ucx}, nil},
		{"with another module option", []report.Package{pkg("driver", "d2"), node, ucx}, []string{"its driver is from another build"}},
		{"with another component", []report.Package{driver, pkg("node", "n2"), pkg("nccl", "c1")}, []string{"its node is from another build"}},
		{"of other names", []report.Package{pkg("nccl", "c1")}, []string{"its labels name none of them"}},
	} {
		if got := image.compareWith(c.built); got.Passed != (c.faults == nil) || !slices.Equal(got.Output, c.faults) {
			t.Errorf("a build that is %s: got %+v, want %q", c.build, got, c.faults)
		}
	}
}
