package spec

import (
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// An ImageKind says what an image is for.
type ImageKind string

// The kinds of image.
const (
	// RuntimeImage runs programs, and has no compiler.
	RuntimeImage ImageKind = "runtime"
	// DevelImage adds headers and compilers.
	DevelImage ImageKind = "devel"
	// ModulesImage carries one kernel's modules to Kubernetes nodes.
	ModulesImage ImageKind = "modules"
	// NodeImage is a whole node's root, with its kernel.
	NodeImage ImageKind = "node"
	// OperatorImage is a precompiled driver for the GPU Operator.
	OperatorImage ImageKind = "operator"
)

// ImageKinds names every kind.
var ImageKinds = []string{string(RuntimeImage), string(DevelImage), string(ModulesImage), string(OperatorImage), string(NodeImage)}

// Images says what gdrstack image makes.
type Images struct {
	Pos           diag.Pos
	Given         yamlfile.Given
	Repository    Text      `yaml:"repository" help:"The images' name without a tag, such as registry.example.org/hpc/site"`
	Kinds         []Text    `yaml:"kinds" enum:"runtime devel modules operator node" help:"Default: runtime and devel"`
	When          cond.Expr `yaml:"when" help:"The cells that get images, such as: cuda >= 12.8; default: all"`
	Base          Words     `yaml:"base" help:"An image of the same distro for runtime and devel images to start from; the first whose condition holds"`
	Packages      Words     `yaml:"packages" help:"More system packages for runtime and devel images"`
	DevelPackages Words     `yaml:"devel_packages" help:"More system packages for devel images alone"`
	NodePackages  Words     `yaml:"node_packages" help:"More system packages for node images"`
}

// An ImageFile is what the catalogue knows of images.
type ImageFile struct {
	Format int   `yaml:"format,required"`
	Env    Words `yaml:"env" help:"NAME=value for runtime and devel images, unless the base sets it; of several, the last counts"`

	LimitsRedistribution yamlfile.Map[[]string] `yaml:"limits_redistribution" help:"For each product whose licence limits redistribution, globs of file names that show it in an image"`
}
