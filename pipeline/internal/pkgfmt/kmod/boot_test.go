package kmod_test

import (
	"bytes"
	"runtime"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/verify/boot"
)

// TestKernelAgrees boots the real kernel, to show that it refuses what the
// checks refuse, and that each verdict means what it says.
func TestKernelAgrees(t *testing.T) {
	testenv.NeedFull(t)
	testenv.Must(t, boot.Check(runtime.GOARCH))
	f, dir := pair(t), t.TempDir()
	f.writePrebuilt(dir, "new", "1", pkgfmt.Deb)
	testenv.Run(t, "cp", f.dir+"/changed/lower.ko", f.dir+"/old/upper-half.ko", f.dir+"/signed-sha256.ko", dir)
	image := enginetest.Shell(`cd /tmp; apt-get download linux-image-$(tail -n 1 /kernels); dpkg-deb --fsys-tarfile linux-image-*.deb | tar -xC / ./boot`)
	image.Network = true
	test := boot.Test{Kernel: f.kernel("new"), Arch: runtime.GOARCH, Modules: []kmod.Description{
		{Name: "upper-half", Device: "upper"},
		{Name: "lower", NoDevice: "no card found"},
	}}
	machine := boot.NewMachine(false)
	for _, c := range []struct {
		name, change string
		lower, upper boot.Verdict
	}{
		{"sound and signed", "cp /in/signed-sha256.ko $modules/lower.ko", boot.Loaded, boot.Loaded},
		{"no hardware", "echo options lower no_device=1 >/etc/modprobe.d/test.conf", boot.NoDevice, boot.NotLoaded},
		{"no hardware and a wrong CRC", "echo options lower no_device=1 >/etc/modprobe.d/test.conf; cp /in/lower.ko $modules", boot.NoDevice, boot.Failed},
		// The kernel ignores the release in a module that has CRCs, and two releases may share all that
		// this one uses. It always compares the options that follow the release.
		{"a kernel with other options", "sed 's/ mod_unload / unknown_op /' /in/upper-half.ko >$modules/upper-half.ko", boot.Loaded, boot.Failed},
		{"no device node", "rm /usr/lib/modprobe.d/50-pair*", boot.Loaded, boot.Failed},
	} {
		t.Run(c.name, func(t *testing.T) {
			staged := inRoot(t, dir, "dpkg -i /in/new-1.deb\nmodules=/lib/modules/$new/updates/pair-$new\n"+c.change+"\n"+test.StageScript("/out"), image)
			var console bytes.Buffer
			outcome, err := machine.Boot(t.Context(), test, staged, &console)
			testenv.Must(t, err)
			results := outcome.Results
			if results[0].Verdict != c.lower || results[1].Verdict != c.upper {
				t.Errorf("got %+v\n%s", results, &console)
			}
			t.Log(results)
		})
	}
}
