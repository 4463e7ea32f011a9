package image

import (
	"archive/tar"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/bootable"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func planNode(t *testing.T, matrix, rest string) *plan.Plan {
	t.Helper()
	loaded, err := project.Parse(filepath.Join(t.TempDir(), "stack.yaml"), []byte("format: 1\nname: site\nmatrix: {arch: amd64, "+matrix+"}\n"+rest))
	testenv.Must(t, err)
	planned, err := loaded.Plan()
	testenv.Must(t, err)
	return planned
}

const (
	debianNode = "distro: debian12, kernel: 6.1.0-50-amd64, driver: 550.163.01"
	rockyNode  = "distro: rocky9, kernel: 5.14.0-503.40.1.el9_5.x86_64, driver: 550.163.01"
	ownDriver  = "components: {nvidia-open: {}, nvidia-driver: {}}"
)

func TestWhichNodesGetAnImage(t *testing.T) {
	for _, c := range []struct{ matrix, rest, want string }{
		{debianNode + ", cuda: [12.2, 12.4]", "components: {ucx: 1.18.1, nvidia-open: {}}", "node-debian12-nv550.163.01-k6.1.0-50-amd64-amd64"},
		{rockyNode, ownDriver, "node-rocky9-nv550.163.01-k5.14.0-503.40.1.el9.5.x86.64-amd64"},
		{"distro: debian12", "components: {ucx: 1.18.1}", "error: have no node package"},
		{debianNode, "components: {nvidia-open: {options: {prebuilt: false}}}", "error: nvidia-open has no prebuilt modules"},
		{rockyNode + ", cuda: 12.4", "components: {gdrcopy: 2.5.1}", "error: gdrcopy needs a vendor's DKMS packages"},
		{debianNode, "providers: {node-driver: runfile}\ncomponents: {nvidia-open: {}}", "error: NVIDIA's installer"},
	} {
		requests, err := Choose(planNode(t, c.matrix, c.rest), Choice{Kinds: []string{"node"}})
		if message, fails := strings.CutPrefix(c.want, "error: "); fails {
			if !diag.IsInput(err) || !strings.Contains(err.Error(), message) {
				t.Errorf("%s: got %v, want %q", c.rest, err, message)
			}
		} else if err != nil || len(requests) != 1 || requests[0].Tag() != c.want {
			t.Errorf("%s: got %q and %v, want %s", c.rest, digest.Map(requests, Request.Tag), err, c.want)
		}
	}
}

// No test installs an EL or Ubuntu node, so this at least fills their lists in and parses their shell.
func TestEachFamilyOfDistrosGetsANetworkAndSoundShell(t *testing.T) {
	root, err := bootable.ReadRoot()
	testenv.Must(t, err)
	for matrix, wanted := range map[string][]string{
		debianNode: {"ifupdown", "openssh-client", "rdma-core"},
		rockyNode:  {"NetworkManager", "openssh-clients", "rdma-core"},
		"distro: ubuntu24.04, kernel: 6.8.0-60-generic, driver: 550.163.01": {"netplan.io", "linux-modules-extra-6.8.0-60-generic"},
	} {
		p := planNode(t, matrix, ownDriver)
		job := bootable.Job(p, p.Nodes()[0].Axes)
		names := job.Packages(nodeSpec.Packages)
		if slices.ContainsFunc(wanted, func(name string) bool { return !slices.Contains(names, name) }) {
			t.Errorf("%s gets %q, want %q among them", matrix, names, wanted)
		}
		testenv.Run(t, "bash", "-nc", strings.Join([]string{job.Shell(root.Prepare), job.Shell(nodeSpec.Configure), root.FindBootFiles(job, "")}, "\n"))
		testenv.Must(t, job.Err())
	}
}

// rootWith indexes a tar of files with these contents.
func rootWith(t *testing.T, contents map[string]string) *fileSystem {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "root.tar"))
	testenv.Must(t, err)
	t.Cleanup(func() { file.Close() })
	archive := tar.NewWriter(file)
	for name, content := range contents {
		testenv.Must(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		_, err := archive.Write([]byte(content))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	_, err = file.Seek(0, 0)
	testenv.Must(t, err)
	files, err := readFileSystem(file)
	testenv.Must(t, err)
	return files
}

func TestANodesInspection(t *testing.T) {
	const kernel, gone, id = "6.1.0-50-amd64", "(removed)", "0123456789abcdef0123456789abcdef"
	testenv.Need(t, "openssl")
	key := testenv.Run(t, "openssl", "genpkey", "-algorithm", "ed25519")
	sound := map[string]string{"boot/vmlinuz-" + kernel: "x", "boot/initrd.img-" + kernel: "x", "usr/sbin/init": "x", "etc/machine-id": ""}
	for _, c := range []struct{ file, content, want string }{
		{"etc/ssh/sshd_config", "#HostKey /etc/ssh/ssh_host_rsa_key", ""},
		{"usr/lib/modules/" + kernel + "/vmlinuz", "x", ""},
		{"usr/lib/systemd/systemd-random-seed", "x", ""},
		{"usr/share/doc/tool/example.pem", key, ""},
		{"boot/vmlinuz-" + kernel, gone, "must hold the kernel"},
		{"boot/vmlinuz-6.1.0-51-amd64", "x", "6.1.0-51-amd64"},
		{"usr/lib/modules/5.14.0/vmlinuz", "x", "5.14.0"},
		{"boot/initrd.img-" + kernel, gone, "lacks the initramfs"},
		{"usr/sbin/init", gone, "lacks /sbin/init"},
		{"usr/sbin/dkms", "x", "holds DKMS"},
		{"etc/ssh/ssh_host_ed25519_key", "x", "an ssh host key"},
		{"etc/dropbear/dropbear_rsa_host_key", "x", "an ssh host key"},
		{"etc/machine-id", id, "machine-id is not an empty file"},
		{"etc/machine-id", gone, "machine-id is not an empty file"},
		{"boot/loader/entries/" + id + "-5.14.0.conf", "x", "a machine id"},
		{"var/lib/systemd/random-seed", "x", "a random seed"},
		{"etc/munge/munge.key", "x", "a secret"},
		{"etc/krb5.keytab", "x", "a secret"},
		{"var/lib/tool/tls.pem", key, "a private key (/var/lib/tool/tls.pem)"},
		{"etc/apt/sources.list.d/site.list", "deb file:/inputs/repo-0 debian12 main", "a path of the step"},
		{"etc/tool.conf", "proxy=http://me:pw@proxy.example.org:3128", "your proxy's address (/etc/tool.conf)"},
	} {
		contents := maps.Clone(sound)
		if contents[c.file] = c.content; c.content == gone {
			delete(contents, c.file)
		}
		files := rootWith(t, contents)
		problems := slices.Concat(unbootable(files, kernel), notForNodes(files, settings.Proxy{HTTPS: "http://me:pw@proxy.example.org:3128/"}))
		if c.want == "" && len(problems) > 0 || c.want != "" && (len(problems) != 1 || !strings.Contains(problems[0], c.want)) {
			t.Errorf("%s: got %q, want %q", c.file, problems, c.want)
		}
	}
}

func TestANodeImageRecordsEachOfTheStacksPackages(t *testing.T) {
	p := planNode(t, debianNode, ownDriver)
	requests, err := Choose(p, Choice{Kinds: []string{"node"}})
	testenv.Must(t, err)
	sum := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	built := func(name, version string) builtPackage {
		return builtPackage{Package: report.Package{Name: name, Version: version, Release: "1", Arch: "amd64", SHA256: sum(name + version)}}
	}
	b := &imageBuild{
		Request: requests[0], kind: nodeKind, stack: p.Stack, distro: p.Jobs[0].Distro, packages: []builtPackage{built("node", "2")},
		built: map[string][]builtPackage{"node": {built("node", "2")}, "driver": {built("driver", "1"), built("driver", "2")}, "ucx": {built("ucx", "2")}},
	}
	// This ucx is the distro's, whose name an alias of the stack also has.
	root := &installedRoot{base: &baseRoot{System: &container.System{}}, vendor: "debian",
		packages: []systemPackage{{"driver", "2-1", "amd64"}, {"libc6", "2-1", "amd64"}, {"node", "2-1", "amd64"}, {"ucx", "1-1", "amd64"}}}

	labels := b.labels(root)
	maps.DeleteFunc(labels, func(name, _ string) bool { return !strings.HasPrefix(name, "gdrstack.package.") })
	if want := map[string]string{"gdrstack.package.node": sum("node2"), "gdrstack.package.driver": sum("driver2")}; !maps.Equal(labels, want) {
		t.Errorf("the labels are %v, want %v", labels, want)
	}
	bill, err := b.billOfMaterials(root, sum("image"))
	testenv.Must(t, err)
	if !strings.Contains(string(bill), "pkg:deb/site/driver@") || !strings.Contains(string(bill), "pkg:deb/debian/ucx@") {
		t.Errorf("the SBOM mistakes whose a package is:\n%s", bill)
	}
}
