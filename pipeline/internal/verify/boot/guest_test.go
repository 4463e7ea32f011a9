package boot

import (
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/kmod"
)

func console(lines ...string) string {
	return "noise\r\n" + marker + strings.Join(lines, "\r\n"+marker) + "\r\n"
}

func TestVerdicts(t *testing.T) {
	const (
		noGPU  = "log nvidia NVRM: No NVIDIA GPU found."
		enodev = "log nvidia modprobe: ERROR: could not insert 'nvidia': No such device"
	)
	loads := []load{
		{Description: kmod.Description{Name: "nvidia", NoDevice: "No NVIDIA GPU found"}},
		{Description: kmod.Description{Name: "gdrdrv", Device: "gdrdrv", Needs: []string{"nvidia"}}},
	}
	for _, test := range []struct {
		name           string
		said           []string
		nvidia, gdrdrv Verdict
	}{
		{"all load", []string{"live nvidia", "live gdrdrv", "node gdrdrv gdrdrv"}, Loaded, Loaded},
		{"no node", []string{"live nvidia", "live gdrdrv"}, Loaded, Failed},
		{"no GPU", []string{enodev, noGPU, "absent nvidia", "waits gdrdrv nvidia"}, NoDevice, NotLoaded},
		{"ENODEV for another reason", []string{enodev, "absent nvidia", "waits gdrdrv nvidia"}, Failed, Failed},
		{"another error", []string{noGPU, "log nvidia Invalid argument", "absent nvidia", "waits gdrdrv nvidia"}, Failed, Failed},
		{"silence", nil, Failed, Failed},
	} {
		results, err := readResults("6.1", loads, console(append(append([]string{"kernel 6.1"}, test.said...), "finished")...))
		if err != nil || results[0].Verdict != test.nvidia || results[1].Verdict != test.gdrdrv {
			t.Errorf("%s: %+v, %v", test.name, results, err)
		}
	}
}

func TestABootThatProvesNothingIsAnError(t *testing.T) {
	for want, text := range map[string]string{
		"booted as 6.2":             console("kernel 6.2", "finished"),
		"BUG: kernel NULL pointer":  console("kernel 6.1") + "BUG: kernel NULL pointer\n" + strings.Repeat("trace\n", 80),
		"stopped before every modu": "",
	} {
		if _, err := readResults("6.1", nil, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
}

func FuzzConsole(f *testing.F) {
	f.Add(console("kernel 6.1", "waits a b", "log a", "finished"))
	f.Fuzz(func(t *testing.T, text string) {
		results, err := readResults("6.1", []load{{Description: kmod.Description{Name: "a"}}}, text)
		if err == nil && results[0].Verdict == Loaded && !strings.Contains(text, marker+"live a") {
			t.Error("loaded, though the guest never said so")
		}
	})
}
