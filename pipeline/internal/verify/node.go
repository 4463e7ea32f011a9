package verify

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
)

// A node is a clean root that has the build's repository, as a user's machine would.
type node struct {
	*verifier
	name    string
	format  string
	group   []builtJob
	log     *os.File
	logPath string
	// vendors are further repositories, beside those that its jobs were built from.
	vendors []container.Sources
	// console is that of the guest which the results are from, if any.
	console string
	results []Result
	// Results that are recorded in a copy would be lost, so go vet must refuse one.
	_ sync.Mutex
}

func (n *node) record(result Result) {
	result.Node, result.Console = n.name, cmp.Or(result.Console, n.console)
	n.results = append(n.results, result)
}

// unmetLine matches the lines in which apt explains a refusal. Its last line does not.
var unmetLine = regexp.MustCompile(`(?m)^ +(\S+ : )?(Depends|PreDepends|Conflicts|Breaks): .*$`)

func (n *node) excerpt() []string {
	text, _ := os.ReadFile(n.logPath) // without it the failure is still reported
	_, unmet, _ := strings.Cut(string(text), "have unmet dependencies:")
	const shown = 10
	return append(unmetLine.FindAllString(unmet, shown), render.Excerpt(string(text))...)
}

// rpmOnDebian reports whether these are rpms built for a Debian root, which has no rpm database.
func (n *node) rpmOnDebian() bool { return n.format != n.group[0].Distro.NativeFormat() }

// manager is the package manager of the node's format.
func (n *node) manager() pkgmgr.Manager {
	if n.rpmOnDebian() {
		return pkgmgr.For("dnf")
	}
	return pkgmgr.For(n.group[0].Distro.Manager)
}

// buildsForRunningKernel reports whether vendors' DKMS packages compile only for what uname -r prints.
// Their rpms do, and their debs compile for every kernel that has headers.
func (n *node) buildsForRunningKernel() bool {
	return n.format == string(pkgfmt.RPM) && !n.rpmOnDebian()
}

// asIfRunning makes uname -r print a node's kernel during some lines, where install scripts go by that.
// In a container it would print the host's.
func (n *node) asIfRunning(kernel string, lines []string) []string {
	if !n.buildsForRunningKernel() {
		return lines
	}
	const kept = "/var/tmp/gdrstack-uname/uname"
	wrapper := fmt.Sprintf("#!/bin/sh\n[ \"$*\" = -r ] || exec %s \"$@\"\necho %s\n", kept, shell.Quote(kernel))
	return slices.Concat(
		[]string{"install -D /usr/bin/uname " + kept, "printf %s " + shell.Quote(wrapper) + " | install /dev/stdin /usr/bin/uname"},
		lines,
		// The lines may have upgraded coreutils.
		[]string{fmt.Sprintf("! grep -qF %[1]s /usr/bin/uname || mv %[1]s /usr/bin/uname; rm -r %s", kept, path.Dir(kept))})
}

// A step is one container run on a node.
type step struct {
	name string
	// tools are system packages that are there before it starts.
	tools []string
	// cell, if set, is that of the node package which follow installs.
	cell spec.Axes
	// machine are the packages that make its root bootable, in layers that steps can share. Only follow takes them.
	machine [][]string
	lines   []string
	mounts  []engine.Mount
	// read gets the directory that was /out.
	read func(outDir string) error
}

// runStep runs a step. Its shell has the network, and the build's repository with signature checks on.
func (n *node) runStep(ctx context.Context, do step) error {
	first := n.group[0]
	system, err := n.session.Runner.Base(ctx, first.Axes, n.log)
	if err != nil {
		return err
	}
	sources := n.vendorSources()
	if n.rpmOnDebian() {
		if system, err = n.withRPM(ctx, system, sources); err != nil {
			return err
		}
	}
	tools := slices.Compact(slices.Sorted(slices.Values(do.tools)))
	if system, err = n.session.Runner.Extend(ctx, system, "verify", tools, sources, n.log); err != nil {
		return err
	}
	ours, mount, err := output.OwnRepo(n.opt.Out, first.Distro, first.Axes[spec.ArchAxis], pkgfmt.Format(n.format))
	if err != nil {
		return err
	}

	var command engine.Command
	if n.rpmOnDebian() {
		prelude, secrets, err := pkgmgr.Configure(n.manager(), []pkgmgr.Repo{ours}, nil, n.session.Settings)
		if err != nil {
			return err
		}
		lines := append([]string{prelude, describeRootToRPM}, do.lines...)
		command = container.Shell(render.Script(n.plan.Catalog, first.inputs.Values, lines...))
		command.Secrets = secrets
	} else {
		sources.Ready, sources.Stock = []pkgmgr.Repo{ours}, true
		if command, err = n.session.Runner.Online(ctx, system, sources, n.log, do.lines...); err != nil {
			return err
		}
	}
	command.Mounts = append(slices.Clone(do.mounts), mount)
	fmt.Fprintln(n.log, render.PhaseMark+do.name)
	return n.session.Runner.RunInTemp(ctx, system, do.name, command, n.log, func(out *os.Root) error { return do.read(out.Name()) })
}

// vendorSources returns the repositories that the group was built from, which its nodes have too.
func (n *node) vendorSources() container.Sources {
	sources := container.Sources{Others: slices.Clone(n.vendors)}
	for _, b := range n.group {
		sources.Others = append(sources.Others, b.inputs.Sources)
	}
	return sources
}

// withRPM adds dnf to a Debian root, and the system packages that the rpms need,
// since dnf has no repository to take those from.
func (n *node) withRPM(ctx context.Context, system *container.System, sources container.Sources, more ...string) (*container.System, error) {
	system, err := n.session.Runner.Extend(ctx, system, "verify", []string{"dnf", "rpm"}, container.Sources{}, n.log)
	if err != nil {
		return nil, err
	}
	needed := slices.Clone(more)
	for _, job := range n.report.Jobs {
		if slices.ContainsFunc(n.group, func(b builtJob) bool { return b.ID == job.ID }) {
			needed = append(needed, job.SystemPackages...)
		}
	}
	return n.session.Runner.Extend(ctx, system, "verify", slices.Compact(slices.Sorted(slices.Values(needed))), sources, n.log)
}

// describeRootToRPM fills an empty rpm database with one generated package that
// provides what the root really holds, so that dnf can check every dependency.
const describeRootToRPM = `mkdir -p /tmp/root-rpm
{
  printf '%s\n' 'Name: root-contents' 'Version: 1' 'Release: 1' 'Summary: What this root holds' 'License: none' 'AutoReqProv: no'
  {
    find /usr/lib/*-linux-gnu/ /usr/lib64/ -maxdepth 1 -name '*.so*' 2>/dev/null | /usr/lib/rpm/elfdeps --provides || true
    dpkg-query -W -f '${Package} = ${source:Upstream-Version}\n' | sed '/ = /s/-\([^ ]*\)$/_\1/'
    dpkg-query -W -f '${Provides}\n' | tr , '\n' | awk 'NF == 1 { print $1 }'
    ls -d /bin/*sh /usr/bin/*sh /usr/bin/env
  } | sort -u | sed 's/^/Provides: /'
  printf '%s\n' '%description' 'Generated by gdrstack verify.' '%files'
} >/tmp/root-rpm/root.spec
rpmbuild --quiet -bb --define '_topdir /tmp/root-rpm' /tmp/root-rpm/root.spec
rpm -i /tmp/root-rpm/RPMS/*/*.rpm
mkdir -p /etc/dnf/vars /etc/yum.repos.d
echo 1 >/etc/dnf/vars/releasever`

// packageNames returns the distro's own names for packages.
func (n *node) packageNames(names ...string) ([]string, error) {
	var errs diag.List
	first := n.group[0]
	names = first.Distro.PackageNames(names, first.inputs.Values, &errs)
	return names, errs.Err()
}

// A jobProbe is a probe with the job that it tests, and shell that runs before it.
type jobProbe struct {
	job     string
	probe   render.Probe
	prelude string
}

func (p jobProbe) command(index int) string { return p.probe.Command(strconv.Itoa(index), p.prelude) }

// recordProbes records the result of each probe, which are numbered as in their commands.
func (n *node) recordProbes(outDir string, probes []jobProbe) error {
	for i, p := range probes {
		why, output, err := p.probe.Result(outDir, strconv.Itoa(i))
		if err != nil {
			return err
		}
		n.record(n.probeResult(p, why, output))
	}
	return nil
}

// probeResult logs a probe's output, and returns its result. why is empty for a pass.
func (n *node) probeResult(p jobProbe, why, output string) Result {
	fmt.Fprintf(n.log, "--- %s %s\n%s", p.job, p.probe.Name, output)
	result := Result{Job: p.job, Check: p.probe.Name, Passed: why == "", Detail: why}
	if result.Passed {
		return result
	}
	if reason := p.probe.SkipReason(output); reason != "" {
		result.Passed, result.Skipped, result.Detail = true, true, reason
	} else {
		result.Output = lastLines(output)
	}
	return result
}

func lastLines(output string) []string {
	const shown = 15
	lines := splitLines(output)
	return lines[max(len(lines)-shown, 0):]
}

func splitLines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func (n *node) skip(check, why string) {
	n.record(Result{Check: check, Passed: true, Skipped: true, Detail: why})
}
