package image

import (
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// The needs of another kernel's packages would change what the lock is asked, and so move this image's pins.
func TestAnImageSeesOnlyTheMetaPackagesOfItsOwnKernel(t *testing.T) {
	b := runtimeBuild(t, mpiStack)
	b.distro = b.Jobs[0].Distro
	meta := func(name, version string) report.Package {
		return report.Package{Name: name, Version: version, Role: report.Meta, Format: "rpm", Distro: "rocky9", Arch: b.Axes[spec.ArchAxis]}
	}
	b.packages = []builtPackage{{Package: meta("node", "2")}}
	metas := []report.Package{meta("node", "1"), meta("node", "2"), meta("driver", "1"), meta("driver", "2"), meta("userspace", "7")}
	b.indexPackages(report.Outputs{{Report: &report.Report{Metas: metas}}})
	for name, want := range map[string]string{"node": "2", "driver": "2", "userspace": "7"} {
		if got := b.built[name]; len(got) != 1 || got[0].Version != want {
			t.Errorf("%s is %v, want only version %s", name, got, want)
		}
	}
}
