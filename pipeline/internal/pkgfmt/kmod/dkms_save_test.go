package kmod_test

import (
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// One kernel's name starts with the other's, and DKMS has built only for the longer.
func TestDKMSSavesNoModuleForAnotherFlavor(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{
		"lib/modules/6.8.0-50-generic/modules.order",
		"lib/modules/6.8.0-50-generic-64k/modules.order",
		"var/lib/dkms/pair/1.0/source/" + kmod.DKMSBuildScript,
		"var/lib/dkms/pair/kernel-6.8.0-50-generic-64k-aarch64/module/lower.ko",
	} {
		testenv.WriteFile(t, dir+"/"+name, "")
	}
	dkms := kmod.DKMS{Package: "pair", Version: "1.0", Modules: []kmod.Description{{Name: "lower"}}}
	inDir := strings.NewReplacer("/lib/modules/", "lib/modules/", "/var/lib/dkms/", "var/lib/dkms/", "/run/", "run/")
	save := inDir.Replace(dkms.Scripts(pkgfmt.RPM).PreInstall)
	got := testenv.Run(t, "sh", "-ec", `cd "$1"; sh -c "$2"; find run -type f`, "sh", dir, save)
	if want := "run/gdrstack-dkms/6.8.0-50-generic-64k/lower.ko\n"; got != want {
		t.Errorf("saved %q, want %q", got, want)
	}
}
