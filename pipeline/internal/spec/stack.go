package spec

import (
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A Stack is a user's stack file.
type Stack struct {
	Pos        diag.Pos
	Format     int                       `yaml:"format,required" help:"The version of this file's format: 1"`
	Name       Text                      `yaml:"name,required" help:"Starts every package name, and names the directory under /opt"`
	Maintainer Text                      `yaml:"maintainer" help:"Name <address>, for packages"`
	Matrix     []Block                   `yaml:"matrix,required" help:"Blocks, each a cross product of its axes"`
	GPUArch    []Text                    `yaml:"gpu_arch" help:"GPU architectures to compile for: 80, sm_90, 10.0"`
	Components yamlfile.Map[[]Component] `yaml:"components,required" help:"For each: a version, a list of versions, or a map"`

	Formats   []Text                `yaml:"formats" enum:"deb rpm tar" help:"Default: each distro's own"`
	Prefix    Text                  `yaml:"prefix" help:"Default: /opt/<name>"`
	Providers yamlfile.Map[[]Text]  `yaml:"providers" help:"For an input (root, source, cuda, ...), the providers to try in order"`
	Mirrors   yamlfile.Map[Text]    `yaml:"mirrors" help:"Addresses of named mirrors; the user's settings win"`
	Specs     []Text                `yaml:"specs" help:"Directories that add to or override the catalogue"`
	Waive     []Text                `yaml:"waive" help:"Ids of rules that should warn and not refuse"`
	Sign      Sign                  `yaml:"sign"`
	Watch     yamlfile.Map[[]Range] `yaml:"watch" help:"For an axis or a component, the ranges in which gdrstack watch looks for releases"`
	Modules   ModuleSettings        `yaml:"modules" help:"How the nodes get their driver and load our modules"`
	Nodes     NodeSettings          `yaml:"nodes" help:"How the nodes take upgrades"`
	Images    Images                `yaml:"images" help:"What gdrstack image makes"`
	Publish   []Destination         `yaml:"publish" help:"Where gdrstack repo publish sends a build"`

	// Chosen holds the providers that turned out to have an input. It is no part of the file.
	Chosen *Choices
}

// Sign says how packages and repositories are signed.
type Sign struct {
	Key Text `yaml:"key" help:"An armored OpenPGP private key, as gdrstack keygen writes it"`
}

// A Destination is a repository that a stack's builds are published to.
type Destination struct {
	Pos     diag.Pos
	To      Text   `yaml:"to,required,short" help:"s3://BUCKET/PREFIX, sftp://[USER@]HOST[:PORT]/PATH, or a directory relative to the stack file"`
	URL     Text   `yaml:"url" help:"Where nodes find it"`
	Exact   bool   `yaml:"exact" help:"Also unlist its packages that the build does not have"`
	Require []Text `yaml:"require" enum:"verify boot dkms node upgrade cluster" help:"That the build's last verify passed, and the flags that it must have had"`
}

// AnyVerify requires a verify with any flags.
const AnyVerify = "verify"

// WholeNodeTests are the requirements that no part of a build can meet by itself.
var WholeNodeTests = []string{"node", "upgrade", "cluster"}

// A Block is a cross product of axis values.
type Block struct {
	Pos diag.Pos
	AxisValues
	GPUArch []Text      `yaml:"gpu_arch" help:"This block's GPU architectures; default: the stack's"`
	Exclude []Exclusion `yaml:"exclude" help:"Cells to leave out"`

	// Minors holds, for each distro that the block names only by minor releases, those releases. It is no part of the file.
	Minors map[string][]string
}

// An Exclusion matches the cells that have one of its values on each axis it names.
type Exclusion struct {
	Pos diag.Pos
	AxisValues
}

// AxisValues lists values for each axis.
type AxisValues struct {
	Distro []Text `yaml:"distro" help:"As gdrstack list prints it"`
	Arch   []Text `yaml:"arch" help:"amd64 or arm64; default: this machine's"`
	Kernel []Text `yaml:"kernel" help:"As uname -r prints it, or latest"`
	Driver []Text `yaml:"driver" help:"The NVIDIA driver's full version"`
	Flavor []Text `yaml:"flavor" help:"open (the default) or proprietary"`
	CUDA   []Text `yaml:"cuda" help:"Such as 12.8"`
	OFED   []Text `yaml:"ofed" help:"inbox (the default), mlnx-<version> or doca-<version>"`
}

// On returns the values of one axis.
func (v *AxisValues) On(axis Axis) []Text {
	return [AxisCount][]Text{v.Distro, v.Arch, v.Kernel, v.Driver, v.Flavor, v.CUDA, v.OFED}[axis]
}

// A Component is a stack's request for some versions of a recipe.
type Component struct {
	Pos       diag.Pos
	Given     yamlfile.Given
	Version   []Text               `yaml:"version,short"`
	When      cond.Expr            `yaml:"when" example:"cuda >= 13 and distro == rocky9" help:"The cells that get it, such as cuda >= 13; default: all"`
	Uses      yamlfile.Map[[]Text] `yaml:"uses" example:"{nccl: 2.28.7, openmpi: [4.1.8, 5.0.10]}" help:"For a component that it uses, the listed versions to build with; default: each"`
	Options   yamlfile.Map[Text]   `yaml:"options" help:"gdrstack list COMPONENT shows them"`
	Overrides []Override           `yaml:"overrides" help:"Options for some cells"`
	Configure Words                `yaml:"configure" help:"More arguments for configure, cmake or make"`
	Patches   Words                `yaml:"patches" help:"Patch files, relative to the stack file"`
	Source    *Source              `yaml:"source" help:"In place of the recipe's origins"`
	Env       yamlfile.Map[Text]   `yaml:"env" example:"{NCCL_IB_HCA: mlx5}" help:"Variables that its modulefile and env.sh set, such as NCCL_IB_HCA"`
}

// An Override sets options where its condition holds.
type Override struct {
	Pos     diag.Pos
	Given   yamlfile.Given
	When    cond.Expr          `yaml:"when,required"`
	Options yamlfile.Map[Text] `yaml:"options,required"`
}

// A Source says where a component's source is, in place of the recipe's origins.
type Source struct {
	Pos    diag.Pos
	Origin Text          `yaml:"origin,short" help:"One of the recipe's origins"`
	URL    cond.Template `yaml:"url"`
	Path   cond.Template `yaml:"path" help:"An archive or a directory, relative to the stack file"`
	SHA256 Text          `yaml:"sha256"`
}

// Root is the directory under which all user space is installed.
func (s *Stack) Root() string {
	if s.Prefix.Value != "" {
		return s.Prefix.Value
	}
	return "/opt/" + s.Name.Value
}

// ProvidersFor returns the providers that the stack names for an input.
func (s *Stack) ProvidersFor(input string) []string {
	names, _ := s.Providers.Get(input)
	return yamlfile.Values(names)
}
