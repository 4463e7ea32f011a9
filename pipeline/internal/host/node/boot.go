package node

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/spec/vers"
)

// BootKernel returns the kernel that the next boot starts, and whether the boot loader says so. Where that
// cannot be read it is the newest one, and "" on a machine that has none under /boot.
func (n *Node) BootKernel() (kernel string, configured bool) {
	kernels := n.bootableKernels()
	for _, pattern := range n.Known.Boot.GrubConfigs {
		for _, config := range n.Glob(pattern) {
			if kernel := n.grubDefault(config, kernels); slices.Contains(kernels, kernel) {
				return kernel, true
			}
		}
	}
	if len(kernels) == 0 {
		return "", false
	}
	return kernels[0], false
}

// bootableKernels lists the newest first. A rescue image has no directory of modules.
func (n *Node) bootableKernels() (kernels []string) {
	for _, image := range n.Glob(n.Known.Boot.Images + "*") {
		if kernel := strings.TrimPrefix(image, n.Known.Boot.Images); n.Has("/lib/modules/" + kernel) {
			kernels = append(kernels, kernel)
		}
	}
	slices.SortFunc(kernels, func(a, b string) int { return vers.Compare(b, a) })
	return kernels
}

var (
	defaultLine = regexp.MustCompile(`(?m)^\s*set default="?([^"\n]*)`)
	savedLine   = regexp.MustCompile(`(?m)^saved_entry=(.+)`)
	nextLine    = regexp.MustCompile(`(?m)^next_entry=(.+)`)
	imageLine   = regexp.MustCompile(`(?m)^\s*linux(?:16|efi)?\s+\S*vmlinuz-(\S+)`)
	entriesLine = regexp.MustCompile(`(?m)^\s*blscfg\b`)
	menuLine    = regexp.MustCompile(`^\s*(?:menuentry|submenu)\s+['"]([^'"]*)['"](?:.*(?:menuentry_id_option|--id)\s+['"]?([^'"\s]+))?`)
)

// grubDefault returns the kernel of the entry that a grub.cfg starts, or "".
func (n *Node) grubDefault(config string, kernels []string) string {
	text, env := n.Text(config), n.Text(path.Dir(config)+"/grubenv")
	choice := ""
	for _, match := range defaultLine.FindAllStringSubmatch(text, -1) {
		if !strings.Contains(match[1], "next_entry") {
			choice = match[1]
		}
	}
	if text == "" || strings.Contains(choice, "saved_entry") {
		choice = firstGroup(savedLine, env)
	}
	choice = cmp.Or(firstGroup(nextLine, env), choice)
	// On EL each entry is a file, and grubby saves its name.
	if kernel := firstGroup(imageLine, n.Text(path.Join(n.Known.Boot.Entries, choice+".conf"))); kernel != "" {
		return kernel
	}
	if entriesLine.MatchString(text) {
		if i, err := strconv.Atoi(choice); err == nil && i >= 0 && i < len(kernels) {
			return kernels[i]
		}
		return ""
	}
	menu := parseMenu(text)
	// grub starts the first entry when the chosen one is gone.
	return cmp.Or(menu.kernelAt(choice), menu.kernelAt("0"))
}

// A menuEntry starts a kernel, or holds more entries.
type menuEntry struct {
	title, id, kernel string
	entries           []*menuEntry
}

func parseMenu(config string) *menuEntry {
	open := []*menuEntry{{}}
	for line := range strings.Lines(config) {
		inner := open[len(open)-1]
		if match := menuLine.FindStringSubmatch(line); match != nil {
			entry := &menuEntry{title: match[1], id: match[2]}
			inner.entries, open = append(inner.entries, entry), append(open, entry)
		} else if strings.TrimSpace(line) == "}" && len(open) > 1 {
			open = open[:len(open)-1]
		} else {
			inner.kernel = cmp.Or(inner.kernel, firstGroup(imageLine, line))
		}
	}
	return open[0]
}

// kernelAt follows a choice such as 1>2, of which each step is a number, an id or a title.
func (e *menuEntry) kernelAt(choice string) string {
	step, rest, _ := strings.Cut(choice, ">")
	for i, entry := range e.entries {
		if step != "" && (step == strconv.Itoa(i) || step == entry.id || step == entry.title) {
			return cmp.Or(entry.kernel, entry.kernelAt(cmp.Or(rest, "0")))
		}
	}
	return ""
}
