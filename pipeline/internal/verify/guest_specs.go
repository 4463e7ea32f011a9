package verify

import (
	"errors"
	"regexp"
	"strings"

	"gdrstack/pipeline/internal/input/bootable"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/verify/boot"
)

// guestSpecs is what specs/node/ says about nodes and guests.
type guestSpecs struct {
	checksFile
	guestFile
	cluster clusterFile
	root    bootable.Root
}

// checksFile is checks.yaml, whose comments describe each key.
type checksFile struct {
	Format     int          `yaml:"format,required"`
	Installed  []spec.Check `yaml:"installed,required"`
	Booted     []spec.Check `yaml:"booted,required"`
	WithDriver []spec.Check `yaml:"with_driver,required"`
	Image      []spec.Check `yaml:"image,required"`
	NextBoot   []spec.Check `yaml:"next_boot,required"`
}

// guestFile is guest.yaml.
type guestFile struct {
	Format       int           `yaml:"format,required"`
	Unbootable   spec.Words    `yaml:"unbootable"`
	Prepare      spec.Script   `yaml:"prepare,required"`
	Quiet        spec.Script   `yaml:"quiet"`
	Provision    spec.Script   `yaml:"provision"`
	DiskTools    spec.Words    `yaml:"disk_tools,required"`
	Versions     spec.Script   `yaml:"versions,required"`
	Upgrade      upgradeSpec   `yaml:"upgrade,required"`
	Fake         fakeSpec      `yaml:"fake,required"`
	Log          logSpec       `yaml:"log,required"`
	OptionsFiles []optionsFile `yaml:"options_files"`
}

type upgradeSpec struct {
	Command     spec.Script `yaml:"command,required"`
	KeepFiles   spec.Script `yaml:"keep_files,required"`
	Files       spec.Words  `yaml:"files,required"`
	KeepSources spec.Script `yaml:"keep_sources,required"`
	Offline     spec.Script `yaml:"offline,required"`
}

type fakeSpec struct {
	Device  boot.Device `yaml:"device,required"`
	Module  string      `yaml:"module,required"`
	Log     []string    `yaml:"log"`
	Doctor  []string    `yaml:"doctor"`
	Without spec.Script `yaml:"without,required"`
}

type logSpec struct {
	Watched  []string `yaml:"watched"`
	Harmless []string `yaml:"harmless"`
}

type optionsFile struct {
	Module string `yaml:"module,required"`
	File   string `yaml:"file,required"`
	Prefix string `yaml:"prefix"`
}

// clusterFile is cluster.yaml.
type clusterFile struct {
	Format    int            `yaml:"format,required"`
	Packages  spec.Words     `yaml:"packages,required"`
	Prepare   spec.Script    `yaml:"prepare,required"`
	Join      spec.Script    `yaml:"join,required"`
	NoAdapter spec.Script    `yaml:"no_adapter,required"`
	Counter   spec.Script    `yaml:"counter,required"`
	Groups    []clusterGroup `yaml:"groups,required"`
}

type clusterGroup struct {
	Component string       `yaml:"component"`
	When      cond.Expr    `yaml:"when"`
	Absent    string       `yaml:"absent"`
	Packages  spec.Words   `yaml:"packages"`
	Build     spec.Script  `yaml:"build"`
	Packets   int          `yaml:"packets,required"`
	Checks    []spec.Check `yaml:"checks,required"`
}

func readGuestSpecs() (s guestSpecs, err error) {
	s.root, err = bootable.ReadRoot()
	err = errors.Join(err, spec.ReadNodeFile("checks.yaml", &s.checksFile), spec.ReadNodeFile("guest.yaml", &s.guestFile),
		spec.ReadNodeFile("cluster.yaml", &s.cluster))
	return s, err
}

// renderFor returns the job by which those files are filled in for a node.
func (n *node) renderFor(axes spec.Axes) *render.Job { return bootable.Job(n.plan, axes) }

// probesOf fills in those of the checks that apply.
func probesOf(job *render.Job, checks []spec.Check) (probes []jobProbe) {
	for _, check := range job.ChecksOf(checks) {
		probes = append(probes, jobProbe{job: job.ID, probe: check.Probe})
	}
	return probes
}

// anyOf matches what one of the regular expressions does.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?:" + strings.Join(patterns, ")|(?:") + ")")
}
