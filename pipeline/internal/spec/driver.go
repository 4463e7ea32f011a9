package spec

import (
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A DriverPart makes a user-space job a part of the driver. The parts of several
// releases are installed side by side, and a node links those of the module that it runs.
type DriverPart struct {
	Pos      diag.Pos
	Given    yamlfile.Given
	Links    []Link `yaml:"links" help:"What a node links into the system's directories"`
	Units    []Unit `yaml:"units" help:"systemd units, enabled with the driver package"`
	Provides Words  `yaml:"provides" help:"What the driver package provides, such as: libcuda1 (= ${version})"`
	Replaces Words  `yaml:"replaces" help:"Vendors' packages that installing the driver package removes"`
}

// A Link puts files of a driver part where programs look for them.
type Link struct {
	Pos   diag.Pos
	Given yamlfile.Given
	Files Words `yaml:"files,required" help:"Shell globs under the prefix"`
	To    Words `yaml:"to,required" help:"The directory of the links; the first whose condition holds"`
	// Always is for firmware, which a module reads whatever user space is current.
	Always bool `yaml:"always" help:"Link them for every installed release, and not only for the running one"`
}

// A Unit is a systemd service.
type Unit struct {
	Pos   diag.Pos
	Given yamlfile.Given
	Name  string        `yaml:"name,required" help:"Without .service"`
	When  cond.Expr     `yaml:"when"`
	Text  cond.Template `yaml:"text,required"`
}

// NodeSettings is what a stack says about its nodes.
type NodeSettings struct {
	HoldKernel *bool `yaml:"hold_kernel" help:"Whether a new kernel waits until its modules are published (default: true)"`
}

// HoldsKernel reports whether a new kernel waits for its modules.
func (n NodeSettings) HoldsKernel() bool { return n.HoldKernel == nil || *n.HoldKernel }

// Lists of packages under the node-driver input's relations that the driver package reads.
const (
	// UserSpaceList is the vendor's user space of exactly the cell's release.
	UserSpaceList = "user-space"
	// PinnedList holds globs for the vendor's packages that apt must keep at that release.
	PinnedList = "pinned"
)

// Relations returns a list of packages from an input's providers file. It is empty if there is none.
func (c *Catalog) Relations(input, key string) Words {
	list, _ := c.relations[input].Get(key)
	return list
}
