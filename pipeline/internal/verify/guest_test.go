package verify

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/verify/boot"
)

func TestAnOptionIsComparedAsTheKernelReadsIt(t *testing.T) {
	for _, c := range []struct {
		wanted, shown, separator string
		same                     bool
	}{
		{"1", "1", "", true}, {"1", "0", "", false}, {"1", "Y", "", true}, {"0", "Y", "", false},
		{"0666", "438", "", true}, {"0x10", "16", "", true}, {"-1", "4294967295", "", true}, {"666", "438", "", false},
		{"/var/tmp", `"/var/tmp"`, "", true}, {"/var/tmp", `""`, "", false},
		{"A=1;", `"B=2;A=1;"`, ";", true}, {"A=1;B=2", `"B=2"`, ";", false}, {"A=1", `"AA=1"`, ";", false},
	} {
		if got := inForce(c.wanted, c.shown, c.separator); got != c.same {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestTheKernelsLogIsJudgedByLevelAndSubject(t *testing.T) {
	guests, err := readGuestSpecs()
	testenv.Must(t, err)
	for message, want := range map[boot.Message]bool{
		{Level: 4, Text: "NVRM: API mismatch: the client has the version 535.309.01, but"}:                        true,
		{Level: 4, Text: "nvidia_fs: Unknown symbol nvidia_p2p_get_pages (err -2)"}:                               true,
		{Level: 4, Text: "nvidia-fs: cannot make its devices"}:                                                    true,
		{Level: 3, Text: "kvm: no hardware support"}:                                                              false,
		{Level: 4, Text: "WARNING: CPU: 0 PID: 1 at mm/slab.c"}:                                                   true,
		{Level: 3, Text: "nvidia-nvswitch 0000:00:01.0: probe with driver nvidia-nvswitch failed with error -22"}: false,
		{Level: 6, Text: "nvidia_fs: registered correctly with major number 240"}:                                 false,
		{Level: 4, Text: "hrtimer: interrupt took 1200 ns"}:                                                       false,
		{Level: 4, Text: "nvidia-nvswitch: probe of 0000:00:03.0 failed with error -22"}:                          false,
		{Level: 4, Text: "nvidia_fs: loading out-of-tree module taints kernel."}:                                  false,
		{Level: 4, Text: "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  550.54"}:                       false,
	} {
		if got, _ := guests.sortLog([]boot.Message{message}, []string{"nvidia", "nvidia-fs"}); len(got) > 0 != want {
			t.Errorf("%+v: unexpected is %q", message, got)
		}
	}
}

func TestAnUpgradeStartsFromTheSameDriverPackageOrTheFirst(t *testing.T) {
	guide := repo.Guide{Distro: "debian12", Format: pkgfmt.Deb}
	published := repo.Setup{Guides: []repo.Guide{
		{Distro: "debian12", Format: pkgfmt.RPM, Offers: []repo.Offer{{Package: "rpm", Arch: "amd64", Driver: "b"}}},
		{Distro: "debian12", Format: pkgfmt.Deb, Offers: []repo.Offer{
			{Package: "first", Arch: "amd64", Driver: "a"}, {Package: "same", Arch: "amd64", Driver: "b"}, {Package: "last", Arch: "amd64", Driver: "c"},
		}},
	}}
	for to, want := range map[*repo.Offer]string{
		{Arch: "amd64", Driver: "b"}: "same", {Arch: "amd64", Driver: "new"}: "first", {Arch: "arm64", Driver: "b"}: "",
	} {
		if _, from, found := startingPoint(published, guide, *to); from.Package != want || found != (want != "") {
			t.Errorf("%+v starts from %+v", to, from)
		}
	}
}

func TestAnUpgradeThatLeavesPackagesBehindIsNoticed(t *testing.T) {
	wanted := []report.Package{{Name: "driver", Version: "2", Release: "1"}, {Name: "ucx", Version: "1", Release: "2"}, {Name: "ucx-debug", Version: "1", Release: "2"}}
	for installed, faults := range map[string]int{"driver 2-1\nucx 1-2": 0, "driver 2-1\nucx 1-1": 1, "driver 2-11\nucx 1-2": 1, "driver-old 1-1": 1} {
		if got := leftBehind(wanted, "driver", splitLines(installed)); len(got) != faults {
			t.Errorf("%q: %q", installed, got)
		}
	}
}

func TestAnUpgradeToOtherContentsOfTheSameVersionFails(t *testing.T) {
	write := func(key string, packages ...pkgfmt.Package) *repo.Repo {
		var inputs []repo.Input
		for _, pkg := range packages {
			for _, path := range repotest.Write(t, pkg) {
				inputs = append(inputs, repo.Input{Path: path, Distro: "os1"})
			}
		}
		r := repo.InDir(filepath.Join(t.TempDir(), "repo"))
		_, err := r.Add(t.Context(), inputs, repo.Options{Key: repotest.Key(t, key), Name: "site", Time: repotest.Time})
		testenv.Must(t, err)
		return r
	}
	same := repotest.Package("same", "1", "old")
	published := write("main", same, repotest.Package("patched", "1", "old"), repotest.Package("raised", "1", "old"))
	built := write("other", same, repotest.Package("patched", "1", "new"), repotest.Package("raised", "2", "new"))
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
		changed, err := published.ChangedInPlace(t.Context(), built, repo.Guide{Distro: "os1", Format: format}, "amd64")
		testenv.Must(t, err)
		installed := []string{"same 1-1", "raised 2-1"}
		if got := upgradeResult(nil, changed, installed, "www"); !got.Passed || got.Detail != "" {
			t.Errorf("%s, with no changed package on the node: %+v", format, got)
		}
		got := upgradeResult(nil, changed, append(installed, "patched 1-1"), "www")
		if got.Passed || !slices.Equal(got.Output, []string{"patched 1-1 is published with other contents"}) || !strings.Contains(got.Detail, "lock --after www") {
			t.Errorf("%s: %+v", format, got)
		}
	}
}

// The lines for EL run in no other test.
func TestTheGuestsFilesAreValidShellOnEveryDistro(t *testing.T) {
	guests, err := readGuestSpecs()
	testenv.Must(t, err)
	for _, cell := range []string{"distro: debian12, kernel: 6.1.0-59-amd64", "distro: ubuntu24.04, kernel: 6.8.0-50-generic", "distro: rocky9, kernel: 5.14.0-503.14.1.el9_5.x86_64"} {
		file := filepath.Join(t.TempDir(), "stack.yaml")
		testenv.WriteFile(t, file, "format: 1\nname: site\nmatrix: {"+cell+", driver: 580.178.04}\ncomponents: {nvidia-open: {}, nvidia-driver: {}}\n")
		loaded, err := project.Load(file)
		testenv.Must(t, err)
		p, err := loaded.Plan()
		testenv.Must(t, err)
		n := &node{verifier: &verifier{plan: p}, group: []builtJob{{Job: p.Jobs[0]}}}
		job, how, cluster := n.renderFor(p.Nodes()[0].Axes), guests.Upgrade, guests.cluster
		scripts := []spec.Script{guests.Prepare, guests.root.BootFiles, guests.root.Prepare, guests.Quiet, guests.Provision, guests.Versions, how.Command, how.KeepFiles, how.KeepSources, how.Offline,
			cluster.Prepare, cluster.Join, cluster.NoAdapter, guests.Fake.Without, cluster.Counter}
		checks := slices.Concat(guests.Installed, guests.Booted, guests.WithDriver, guests.Image, guests.NextBoot)
		for _, group := range cluster.Groups {
			scripts, checks = append(scripts, group.Build), append(checks, group.Checks...)
		}
		for _, script := range scripts {
			testenv.Run(t, "bash", "-n", "-c", job.Shell(script))
		}
		for _, p := range probesOf(job, checks) {
			testenv.Run(t, "bash", "-n", "-c", p.probe.Script)
		}
		if packages := job.Packages(guests.root.Packages); slices.Contains(packages, "dracut") == slices.Contains(packages, "initramfs-tools") {
			t.Errorf("%s: %q has not one maker of an initramfs", cell, packages)
		}
		testenv.Must(t, job.Err())
	}
}
