package image

import (
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const wholeDriver = "nvidia-open: {}, nvidia-driver: {}"

func chooseOperator(t *testing.T, matrix, components string) ([]Request, error) {
	t.Helper()
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "specs/distros/local.yaml"), "format: 1\nname: local\nlike: debian12\nsummary: A site's Debian\n")
	loaded, err := project.Parse(filepath.Join(dir, "stack.yaml"),
		[]byte("format: 1\nname: site\nspecs: specs\nmatrix: {driver: 580.178.04, "+matrix+"}\ncomponents: {"+components+"}\n"))
	testenv.Must(t, err)
	planned, err := loaded.Plan()
	testenv.Must(t, err)
	return Choose(planned, Choice{Kinds: []string{"operator"}})
}

func TestOperatorTags(t *testing.T) {
	for matrix, want := range map[string]string{
		"arch: amd64, distro: debian13, kernel: 6.12.122+deb13-amd64, cuda: [13.0, 13.1]":    "-6.12.122_deb13-amd64-debian13",
		"arch: arm64, distro: debian12, kernel: 6.1.0-50-arm64":                              "-6.1.0-50-arm64-debian12",
		"arch: [amd64, arm64], distro: ubuntu24.04, kernel: 6.8.0-50-generic":                "-6.8.0-50-generic-ubuntu24.04 -arm64-6.8.0-50-generic-ubuntu24.04",
		"arch: amd64, distro: debian12, kernel: 6.1.0-50-amd64, ofed: [inbox, mlnx-24.10]":   "-6.1.0-50-amd64-debian12 -mlnx24.10-3.2.5.0-6.1.0-50-amd64-debian12",
		"arch: arm64, distro: rocky9, kernel: 5.14.0-570.12.1.el9_6.aarch64+64k":             "-5.14.0-570.12.1.el9_6.aarch64_64k-rocky9",
		"arch: amd64, distro: [alma9, rhel9, oracle9], kernel: 5.14.0-570.12.1.el9_6.x86_64": "-5.14.0-570.12.1.el9_6.x86_64-almalinux9.6 -5.14.0-570.12.1.el9_6.x86_64-rhel9.6 -5.14.0-570.12.1.el9_6.x86_64-ol9.6",
		"arch: amd64, distro: rhel10, kernel: 6.12.0-55.9.1.el10_0.x86_64":                   "-6.12.0-55.9.1.el10_0.x86_64-rhel10",
		"arch: amd64, distro: amzn2023, kernel: 6.1.141-155.222.amzn2023.x86_64":             "-6.1.141-155.222.amzn2023.x86_64-amzn2023",
	} {
		requests, err := chooseOperator(t, matrix, wholeDriver)
		var tags []string
		for _, r := range requests {
			tags = append(tags, strings.TrimPrefix(r.Tag(), "580.178.04"))
			if kernel := strings.ReplaceAll(r.Facts.Get("kernel"), "+", "_"); !strings.HasPrefix(r.Tag(), r.helm.Driver.Version+"-"+kernel+"-") {
				t.Errorf("the version %s does not lead the Operator to %s", r.helm.Driver.Version, r.Tag())
			}
		}
		if got := strings.Join(tags, " "); err != nil || got != want {
			t.Errorf("%s: got %q, %v; want %q", matrix, got, err, want)
		}
	}
}

func TestOperatorRefusals(t *testing.T) {
	const cell, noDriver = "arch: amd64, kernel: 6.1.0-50-amd64, distro: ", "no driver of the stack's own"
	for _, c := range []struct{ distros, components, want string }{
		{"debian12", "nvidia-open: {}", noDriver},
		{"debian12", "gdrcopy: 2.5.2", noDriver},
		{"debian12", "nvidia-open: {options: {prebuilt: false}}, nvidia-driver: {}", noDriver},
		{"[debian12, local]", wholeDriver, "would both have the tag 580.178.04-6.1.0-50-amd64-debian12"},
	} {
		if _, err := chooseOperator(t, cell+c.distros, c.components); !diag.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %s: got %v, want %q", c.distros, c.components, err, c.want)
		}
	}
}
