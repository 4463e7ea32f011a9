package watch

import (
	"fmt"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// userSpace serves a suite's component with packages, each written NAME=VERSION.
func (w *world) userSpace(suite, component string, packages ...string) {
	text := ""
	for _, pkg := range packages {
		name, version, _ := strings.Cut(pkg, "=")
		text += "Package: " + name + "\nVersion: " + version + "\n\n"
	}
	data, sum := gzipped(text)
	index, before := component+"/binary-amd64/Packages.gz", httptest.NewRecorder()
	w.serve(suite+"/"+index, data)
	w.pages[suite+"/InRelease"](before, nil)
	w.serve(suite+"/InRelease", strings.Replace(before.Body.String(), "SHA512:\n", " "+sum+" 1 "+index+"\nSHA512:\n", 1))
}

// waits checks what waits against the starts of lines of "watch version after release: fix".
func (w *world) waits(want ...string) {
	w.t.Helper()
	news, err := w.try()
	testenv.Must(w.t, err)
	testenv.Must(w.t, news.Err())
	var got []string
	for _, wait := range news.Waiting {
		got = append(got, fmt.Sprintf("%s %s after %s: %s", wait.Watch, wait.Version, wait.After, wait.Fix))
	}
	if len(news.Unchecked) > 0 || !slices.EqualFunc(got, want, strings.HasPrefix) {
		w.t.Errorf("waiting %q, unchecked %v; want %q", got, news.Unchecked, want)
	}
}

func debianWorld(t *testing.T, stack string) *world {
	w := newWorld(t, stack)
	w.index(driverIndex, "535.261.03/")
	w.debian([]string{"6.1.0-10-amd64", "6.1.0-10-cloud-amd64"}, []string{"6.1.0-11-amd64", "6.1.0-12-amd64", "6.1.0-11-cloud-amd64", "6.12.1+deb12-amd64"})
	w.userSpace("debian/dists/bookworm", "non-free", "libcuda1=535.261.03-1", "libnvidia-tesla-470-cuda1=470.256.02-2")
	w.userSpace("debian/dists/bookworm-updates", "non-free")
	w.userSpace("debian-security/dists/bookworm-security", "non-free", "libcuda1=535.309.01-0+deb12u1")
	return w
}

func TestNamesWhatNodesHold(t *testing.T) {
	const stack = "matrix: {distro: debian12, kernel: 6.1.0-10-amd64, driver: 535.261.03}\ncomponents: {nvidia-open: {}}\nwatch: {driver: 535}\n"
	const kernel, driver = "kernel 6.1.0-11-amd64 after 6.1.0-10-amd64: add kernel 6.1.0-11-amd64 to the matrix", "driver 535.309.01 after 535.261.03: add driver 535.309.01"
	for name, test := range map[string]struct{ old, new, want string }{
		"both, though neither is news": {"", "", kernel + "|" + driver},
		"no hold":                      {"watch:", "nodes: {hold_kernel: false}\nwatch:", driver},
		"DKMS":                         {"open: {}", "open: {options: {prebuilt: false}}", driver},
		"a runfile":                    {"watch:", "providers: {node-driver: runfile}\nwatch:", kernel},
		"the stack has the kernel":     {"6.1.0-10-amd64", "[6.1.0-10-amd64, 6.1.0-11-amd64]", driver},
		"the stack has the driver":     {"535.261.03", "[535.261.03, 535.309.01]", kernel},
		"another flavour":              {"10-amd64", "10-cloud-amd64", "kernel 6.1.0-11-cloud-amd64 after|" + driver},
		"a latest kernel with no lock": {"6.1.0-10-amd64", "latest", driver},
	} {
		t.Run(name, func(t *testing.T) {
			debianWorld(t, strings.Replace(stack, test.old, test.new, 1)).waits(strings.Split(test.want, "|")...)
		})
	}

	w := debianWorld(t, strings.Replace(stack, "6.1.0-10-amd64", "latest", 1))
	_, err := (&lock.File{Format: lock.Format, Pins: []lock.Pin{{Input: lock.LatestInput, For: "debian12/amd64", Value: "6.1.0-10-amd64"}}}).
		Write(strings.TrimSuffix(w.file, "yaml") + "lock")
	testenv.Must(t, err)
	w.userSpace("debian/dists/bookworm-updates", "non-free", "libcuda1=550.163.01-2")
	w.waits("kernel 6.1.0-11-amd64 after 6.1.0-10-amd64: take it with watch --update; then lock, build, publish, and upgrade the nodes",
		"driver 550.163.01 after 535.261.03")
}

func TestADriverWaitsInItsBranchWhereNamesHaveOne(t *testing.T) {
	w := newWorld(t, "matrix: {distro: ubuntu24.04, kernel: 6.8.0-88-generic, driver: 570.195.03}\ncomponents: {nvidia-open: {}}\nwatch: {driver: 570}\n")
	w.index(driverIndex, "570.211.01/")
	for _, suite := range []string{"noble", "noble-updates", "noble-security"} {
		suite = "archive.ubuntu.com/ubuntu/dists/" + suite
		w.apt(suite, "linux-headers-generic", "6.8.0-88.89", "6.8.0-88-generic", "6.14.0-37-generic")
		w.userSpace(suite, "restricted", "libnvidia-compute-570=570.211.01-0ubuntu0.24.04.1", "libnvidia-compute-580=580.95.05-0ubuntu0.24.04.2")
	}
	w.waits("driver 570.211.01 after 570.195.03: take it with watch --update; then lock, build, publish, and install site-node-nv570-")
}

func TestOnELTheNextMinorReleaseWaits(t *testing.T) {
	w := newWorld(t, "matrix: {distro: rocky9, kernel: 5.14.0-570.10.1.el9_6.x86_64, driver: 580.95.05}\ncomponents: {nvidia-open: {}}\nwatch: {driver: 580}\n")
	w.index(driverIndex, "580.95.05/")
	w.yum("dl.rockylinux.org/pub/rocky/9/AppStream/x86_64/os/", "611.5.1.el9_7")
	primary := "<metadata>"
	for _, version := range []string{"580.105.08", "590.44.01"} {
		primary += `<package><name>nvidia-driver-cuda-libs</name><arch>x86_64</arch><version epoch="3" ver="` + version + `" rel="1.el9"/></package>`
	}
	const top = "developer.download.nvidia.com/compute/cuda/repos/rhel9/x86_64/"
	data, sum := gzipped(primary + "</metadata>")
	w.serve(top+"repodata/p.xml.gz", data)
	w.serve(top+"repodata/repomd.xml", `<repomd><data type="primary"><checksum type="sha256">`+sum+`</checksum><location href="repodata/p.xml.gz"/></data></repomd>`)
	w.waits("kernel 5.14.0-611.5.1.el9_7.x86_64 after 5.14.0-570.10.1.el9_6.x86_64", "driver 580.105.08 after 580.95.05")
}

func TestAnArchiveThatIsDownStopsNoUpdate(t *testing.T) {
	w := newWorld(t, "matrix: {distro: debian12, kernel: 6.1.0-10-amd64, driver: 580.95.05}\ncomponents: {nvidia-open: {}}\nwatch: {driver: 580}\n")
	w.index(driverIndex, "580.105.08/")
	news := w.finds("new 580.105.08")
	if len(news.Unchecked) != 2 {
		t.Errorf("unchecked: %v; want the kernel and the driver", news.Unchecked)
	}
	w.updates(news, "580.95.05", "[580.95.05, 580.105.08]")
}
