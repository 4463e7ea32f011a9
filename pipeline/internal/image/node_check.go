package image

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/spec"
)

const (
	sharedByAll = "every node would share it, and so would whoever can read the image"
	machineID   = "etc/machine-id"
)

var nodeBans = []ban{
	{what: "DKMS", why: "the modules are prebuilt", paths: regexp.MustCompile(`bin/dkms$`)},
	{what: "an ssh host key", why: sharedByAll, paths: regexp.MustCompile(`^etc/.*(ssh_host_\w*key|_host_key)$`)},
	{what: "a random seed", why: sharedByAll, paths: regexp.MustCompile(`^(var|boot)/.*/random[-_]seed$`)},
	{what: "a secret", why: sharedByAll, paths: regexp.MustCompile(`^(etc|var)/.*(/munge\.key|/credential\.secret|\.keytab)$`)},
	{what: "a machine id", why: sharedByAll, paths: regexp.MustCompile(`^boot/(.*/)?[0-9a-f]{32}\b`)},
}

var (
	// kernelFile has a kernel's release in its one group that matches.
	kernelFile = regexp.MustCompile(`^(?:boot/vmlinuz-(.+)|(?:usr/)?lib/modules/([^/]+)/vmlinuz)$`)
	// writtenOnInstall are the trees in which install scripts keep what they make.
	writtenOnInstall = regexp.MustCompile(`^(etc|var|root|home)/`)
	privateKey       = regexp.MustCompile(`(?m)^-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----\r?$`)
	// installStepPath matches the places of the build's repository, and of the settings for the package manager.
	installStepPath = regexp.MustCompile(`/inputs/repo|/run/gdrstack/`)
)

func (b *imageBuild) inspectNode(root *installedRoot) []string {
	return slices.Concat(unbootable(root.files, b.Axes[spec.KernelAxis]), notForNodes(root.files, b.session.Settings.Proxy))
}

// unbootable says why a root would not boot that kernel, and no other.
func unbootable(files *fileSystem, kernel string) (problems []string) {
	var kernels []string
	for _, name := range files.names() {
		if match := kernelFile.FindStringSubmatch(name); match != nil {
			kernels = append(kernels, match[1]+match[2])
		}
	}
	if kernels = slices.Compact(slices.Sorted(slices.Values(kernels))); !slices.Equal(kernels, []string{kernel}) {
		problems = append(problems, fmt.Sprintf("it must hold the kernel %s alone, and it holds %q", kernel, kernels))
	}
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return files.entries[name] != nil })
	}
	if !has("boot/initrd.img-"+kernel, "boot/initramfs-"+kernel+".img") {
		problems = append(problems, "it lacks the initramfs of "+kernel)
	}
	if !has("sbin/init", "usr/sbin/init") {
		problems = append(problems, "it lacks /sbin/init")
	}
	return problems
}

// notForNodes finds what must not be copied to every node.
func notForNodes(files *fileSystem, proxy settings.Proxy) (problems []string) {
	for _, rule := range nodeBans {
		problems = append(problems, rule.findIn(files)...)
	}
	if id := files.entries[machineID]; id == nil || id.Typeflag != tar.TypeReg || id.Size > 0 {
		problems = append(problems, "its /"+machineID+" is not an empty file, so a node would not make an id of its own")
	}
	namesProxy := func(text []byte) bool {
		return slices.ContainsFunc([]string{proxy.HTTP, proxy.HTTPS}, func(address string) bool {
			return address != "" && bytes.Contains(text, []byte(strings.TrimRight(address, "/")))
		})
	}
	rules := []struct {
		what, why string
		matches   func([]byte) bool
	}{
		{"a private key", sharedByAll, privateKey.Match},
		{"a path of the step that installed it", "no node has that", installStepPath.Match},
		{"your proxy's address", "that is for this machine alone", namesProxy},
	}
	found := make([][]string, len(rules))
	for _, name := range files.names() {
		// Keys and settings are small. Larger files are databases of packages and of hardware.
		const largest = 1 << 20
		e := files.entries[name]
		if e.Typeflag != tar.TypeReg || e.Size > largest || !writtenOnInstall.MatchString(name) {
			continue
		}
		text, err := io.ReadAll(files.content(e))
		if err != nil {
			return append(problems, fmt.Sprintf("/%s cannot be read: %v", name, err))
		}
		for i, rule := range rules {
			if rule.matches(text) {
				found[i] = append(found[i], name)
			}
		}
	}
	for i, rule := range rules {
		if len(found[i]) > 0 {
			problems = append(problems, fmt.Sprintf("it holds %s (/%s): %s", rule.what, diag.SomeInLine(found[i], 1), rule.why))
		}
	}
	return problems
}
