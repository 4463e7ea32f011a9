// Package render turns a planned job into shell and plain lists, with every
// condition decided and every value quoted.
package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
)

// Places in a build container. They are the same for every job, so that no
// path tells one build from another and the compiler cache can serve both.
const (
	SourceMount  = "/inputs/source"
	PatchesMount = "/inputs/patches"
	UsedMount    = "/inputs/used"
	CacheMount   = "/var/cache/compiler"
	SourceDir    = "/build/src"
	OutDir       = "/out"
)

// Directories of a job's output.
const (
	// RootDir holds what the job installs.
	RootDir = "root"
	// KeepDir holds what only later jobs and inspection need.
	KeepDir = "keep"
	// LicenseDir holds the source's licence files.
	LicenseDir = "licenses"
)

// Epoch is the time of every build and every packaged file: 2024-01-01 UTC.
// It is fixed so that equal inputs give equal bytes.
const Epoch = 1704067200

// A Job is a planned job with its providers and origin chosen.
type Job struct {
	*plan.Job
	Catalog   *spec.Catalog
	Providers []Input
	// Values holds the planned job's values, and those of the choices.
	Values cond.Lookup
	// Errs gathers what the recipe got wrong; check it with Err.
	Errs diag.List

	chosen cond.Vars
}

// An Input is the provider chosen for one input.
type Input struct {
	Name string
	spec.Provider
}

// Layered returns vars with some values on top.
func Layered(top cond.Vars, vars cond.Lookup) cond.Lookup { return layered{top, vars} }

// WithFormat returns vars as they are for the packages of one format.
func WithFormat(format string, vars cond.Lookup) cond.Lookup {
	return Layered(cond.Vars{spec.FormatName: format}, vars)
}

type layered struct {
	top  cond.Vars
	base cond.Lookup
}

func (l layered) Get(name string) string {
	if value, ok := l.top[name]; ok {
		return value
	}
	return l.base.Get(name)
}

// New prepares a job for rendering. Use and From then record its providers and its origin.
func New(job *plan.Job, catalog *spec.Catalog) *Job {
	chosen := cond.Vars{"destdir": OutDir + "/" + RootDir, "keep": OutDir + "/" + KeepDir}
	for _, used := range job.Uses {
		chosen[used.Alias+"_keep"] = UsedMount + "/" + used.Alias
	}
	return &Job{Job: job, Catalog: catalog, Values: Layered(chosen, job.Vars), chosen: chosen}
}

// Use records the provider of an input.
func (j *Job) Use(input string, provider spec.Provider) {
	j.Providers = append(j.Providers, Input{input, provider})
	j.chosen[spec.VarName(input)+"_provider"] = provider.Name
	for _, entry := range provider.Vars {
		j.chosen[spec.VarName(entry.Key)] = j.Expand(entry.Value, entry.Pos)
	}
}

// From records the origin of the source.
func (j *Job) From(origin string) {
	j.chosen["origin"], j.chosen["source_file"] = origin, SourceMount
}

// Err returns the faults met so far.
func (j *Job) Err() error { return j.Errs.Err() }

// Words returns the words whose conditions hold, filled in.
func (j *Job) Words(words spec.Words) []string { return words.Expand(j.Values, &j.Errs) }

// Expand fills in a template.
func (j *Job) Expand(template cond.Template, pos diag.Pos) string {
	return spec.Expand(template, pos, j.Values, &j.Errs)
}

// Packages is Words for packages, with the distro's names for them.
func (j *Job) Packages(words spec.Words) []string {
	return j.Distro.PackageNames(j.Words(words), j.Values, &j.Errs)
}

// Toolchain returns the packages that all jobs with this distro and compiler share.
func (j *Job) Toolchain() []string {
	return sorted(append(j.Packages(j.Distro.Toolchain), j.Packages(j.Compiler.Packages)...))
}

// Tools returns the packages that this job needs beside the toolchain.
func (j *Job) Tools() []string {
	names := j.Packages(j.Spec.Tools)
	for _, job := range plan.Closure(j.Job) {
		names = append(names, j.Distro.PackageNames(job.Spec.Linked.Expand(job.Vars, &j.Errs), j.Values, &j.Errs)...)
	}
	for _, input := range j.Providers {
		names = append(names, j.Packages(input.Packages)...)
	}
	return sorted(names)
}

func sorted(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

// Script makes a whole script of some shell text.
func (j *Job) Script(lines ...string) string { return Script(j.Catalog, j.Values, lines...) }

// Script makes a whole script of some shell text, with a fixed environment.
func Script(catalog *spec.Catalog, vars cond.Lookup, lines ...string) string {
	return fmt.Sprintf(`exec 2>&1
umask 022
export LC_ALL=C TZ=UTC SOURCE_DATE_EPOCH=%d
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
`, Epoch) + withValues(catalog, vars, strings.Join(lines, "\n"))
}

var shellVariable = regexp.MustCompile(`\$\{?([a-z][a-z0-9_]*)`)

// withValues sets only the values that the text mentions, so that no other can
// change its cache key. They are not exported, so that none can steer a Makefile.
func withValues(catalog *spec.Catalog, vars cond.Lookup, body string) string {
	var names []string
	for _, match := range shellVariable.FindAllStringSubmatch(body, -1) {
		if catalog.IsName(match[1]) {
			names = append(names, match[1])
		}
	}
	var script strings.Builder
	script.WriteString("set -eu\n")
	for _, name := range sorted(names) {
		fmt.Fprintf(&script, "%s=%s\n", name, shell.Quote(vars.Get(name)))
	}
	return script.String() + body + "\n"
}
