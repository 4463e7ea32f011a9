package spec

import (
	"cmp"
	"io/fs"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A Recipe builds every version of one component.
type Recipe struct {
	Pos                  diag.Pos
	Given                yamlfile.Given
	Format               int           `yaml:"format,required"`
	Name                 string        `yaml:"name,required"`
	Like                 Text          `yaml:"like" help:"A recipe whose keys stand where this file gives none; jobs merge by kind, and maps by key"`
	Summary              string        `yaml:"summary"`
	Homepage             string        `yaml:"homepage"`
	License              Words         `yaml:"license" help:"SPDX expressions, joined by AND"`
	LimitsRedistribution cond.Expr     `yaml:"limits_redistribution" help:"When the licence limits redistribution, so that publishing warns"`
	Proof                Proof         `yaml:"proof"`
	Internal             bool          `yaml:"internal" help:"Planned only when another recipe uses it; a stack cannot list it"`
	VersionFrom          cond.Template `yaml:"version_from" help:"Takes its version from an axis, such as ${driver}"`
	SourceOf             Words         `yaml:"source_of" help:"For an internal recipe: components whose source and patches in the stack are its own too"`

	Origins    []Origin                `yaml:"origins" help:"Where the source comes from; the first usable one is the default"`
	Versions   yamlfile.Map[Release]   `yaml:"versions"`
	Options    yamlfile.Map[Option]    `yaml:"options" help:"Each is the value opt_<name>"`
	Conditions yamlfile.Map[cond.Expr] `yaml:"conditions" help:"Names for conditions, to use in this recipe's other conditions"`
	Jobs       []JobRecipe             `yaml:"jobs"`

	// Files is the specs directory that the recipe came from.
	Files fs.FS
	// Written holds its file, then those of the recipes that it is like.
	Written []File
	// Beside holds the files that its scripts write.
	Beside []File
	// FromBuiltIn is set for a built-in recipe, and for one that is like it.
	FromBuiltIn bool

	// replaces is the recipe of the same name in an earlier specs directory.
	replaces *Recipe
}

// A File is a recipe's own file, or one that lies beside it.
type File struct {
	// Name is the component's for a recipe, and else what the recipe calls the file.
	Name string
	Path string
	Data []byte
}

// A Condition is a condition with a name.
type Condition = yamlfile.Entry[cond.Expr]

// neededWithoutLike are the keys that a recipe must give, unless it is like another.
var neededWithoutLike = []string{"summary", "license", "jobs"}

func (r *Recipe) checkKeys(errs *diag.List) {
	requireUnless("like", neededWithoutLike, r.Given, r.Pos, errs)
}

// An Origin is a place to get an archive, or several that unpack into one tree.
type Origin struct {
	Pos        diag.Pos
	Given      yamlfile.Given
	Name       string        `yaml:"name"`
	When       cond.Expr     `yaml:"when"`
	URL        Words         `yaml:"url" help:"The first one whose condition holds"`
	Mirror     string        `yaml:"mirror" help:"A mirror's name, with path, in place of url"`
	Path       Words         `yaml:"path"`
	Conda      Words         `yaml:"conda" help:"conda-forge packages, without their dependencies; one that ends in ? may be absent"`
	Redist     *Redist       `yaml:"redist"`
	Dir        string        `yaml:"dir" help:"A directory inside the specs directory"`
	SHA256     Text          `yaml:"sha256" help:"For an origin that has only one file"`
	SumKey     cond.Template `yaml:"sum_key" help:"The key of its sha256 under a version (default: its name)"`
	ListedOnly bool          `yaml:"listed_only" help:"Usable only for versions that give it a sha256"`
	Raw        bool          `yaml:"raw" help:"Not unpacked: the file is ${source_file}"`
}

// Redist names components in one of NVIDIA's redistrib manifests.
type Redist struct {
	Given      yamlfile.Given
	Manifest   cond.Template `yaml:"manifest,required"`
	Platform   Words         `yaml:"platform,required"`
	Components Words         `yaml:"components,required" help:"A name that ends in ? may be absent"`
}

// A Release is a version that the catalogue knows.
type Release struct {
	SHA256 yamlfile.Map[Text]   `yaml:"sha256" help:"By origin"`
	Vars   yamlfile.Map[string] `yaml:"vars" help:"Values for this version alone"`
	Proof  Proof                `yaml:"proof"`
}

// An Option is a switch or a value that a stack may set.
type Option struct {
	Given   yamlfile.Given
	Default string   `yaml:"default,short"`
	Values  []string `yaml:"values" help:"The values allowed; an option whose default is true or false is a switch"`
	Help    string   `yaml:"help"`
}

// IsSwitch reports whether the option takes true or false.
func (o Option) IsSwitch() bool {
	return len(o.Values) == 0 && (o.Default == "true" || o.Default == "false")
}

// A JobRecipe is one kind of job of a component.
type JobRecipe struct {
	Pos      diag.Pos
	Given    yamlfile.Given
	Kind     string    `yaml:"kind,required" help:"library, tools, module, dkms, ...; all but library go into package names"`
	When     cond.Expr `yaml:"when" help:"When a cell wants this job at all"`
	OnDemand bool      `yaml:"on_demand" help:"Planned only when another job uses it"`
	Axes     Words     `yaml:"axes" help:"The axes that it depends on, beside distro, arch and those of the jobs it uses; also gpu_arch"`
	Requires []Axis    `yaml:"requires" help:"Axes without which it is refused"`
	Uses     []Use     `yaml:"uses"`
	Compiler cond.Expr `yaml:"compiler" help:"The distro's first compiler for which this holds is taken; it reads gcc, as fits_cuda does"`
	Inputs   Words     `yaml:"inputs" help:"What providers supply: cuda, rdma, cmake, kernel"`
	Tools    Words     `yaml:"tools" help:"Build-time packages, by the names that distros translate"`
	Linked   Words     `yaml:"linked" help:"System packages that its libraries link, which the jobs that use it need too"`
	Seconds  int       `yaml:"seconds" help:"Rough compile time on one core, to start long chains first"`
	MemoryMB int       `yaml:"memory_mb" help:"Memory for each parallel compile"`

	NoSource        bool      `yaml:"no_source"`
	Patches         Words     `yaml:"patches" help:"Files in patches/<component>/"`
	OptionalPatches Words     `yaml:"optional_patches" help:"More such files, applied after the stack's; one that does not apply is left out"`
	Env             Words     `yaml:"env" help:"NAME=value, exported to the build"`
	Prepare         Script    `yaml:"prepare,script" help:"Shell, in the source directory, after the patches"`
	Style           string    `yaml:"style" enum:"autotools cmake make"`
	Configure       Flags     `yaml:"configure" help:"Arguments for configure or cmake"`
	SharedCore      cond.Expr `yaml:"shared_core" help:"When what compiles without CUDA is built once for all CUDA releases; for the style autotools"`
	VaryingMacros   Words     `yaml:"varying_macros" help:"Has no effect; shared_core saves that work"`
	Make            Words     `yaml:"make" help:"Targets and variables for make"`
	Install         Words     `yaml:"install" help:"Targets and variables for the make that installs"`
	Script          Script    `yaml:"script,script" help:"Shell, after the style's commands; it installs into $destdir and leaves files for later jobs in $keep"`
	Finish          Script    `yaml:"finish,script" help:"Shell that edits text files in $destdir; changing it compiles nothing"`
	LicenseFiles    Words     `yaml:"license_files" help:"Shell globs in the source directory"`
	Prebuilt        cond.Expr `yaml:"prebuilt" help:"When the binaries are a vendor's: the style is left out, and nothing is stripped"`
	RunPath         Words     `yaml:"run_path" help:"Directories of libraries that it opens with dlopen"`

	Features     []Feature `yaml:"features" help:"What inspection must find"`
	MustNotNeed  []Unlinks `yaml:"must_not_need"`
	Packages     []Part    `yaml:"packages" help:"The first whose glob matches takes a file; with none the job ships nothing"`
	Prepend      Words     `yaml:"prepend" help:"NAME=directory for env.sh and the modulefile, beside the standard ones"`
	Set          Words     `yaml:"set" help:"NAME=value for env.sh and the modulefile"`
	Bundled      Words     `yaml:"bundled" help:"Globs, such as lib/libhwloc*, of its own copies of system libraries; they stay off LD_LIBRARY_PATH"`
	ModuleFamily Text      `yaml:"module_family" help:"A family of modulefiles, such as MPI, of which only one can be loaded"`
	Checks       []Check   `yaml:"checks" help:"What verify runs on the installed packages"`

	Module  *Module     `yaml:"module" help:"Makes this a job of the kernel side"`
	Driver  *DriverPart `yaml:"driver" help:"Makes this job a part of the driver, which a node links while it runs that release"`
	Aliases []Alias     `yaml:"aliases" help:"Built when the stack sets modules.aliases"`
}

// MainKind is the kind of job that carries the component's plain name.
const MainKind = "library"

// A Use names another job that this one is built against, if the stack lists
// its component. It sets <as> to that job's version, and <as>_prefix,
// <as>_package and <as>_keep.
type Use struct {
	Pos       diag.Pos
	Given     yamlfile.Given
	Component string    `yaml:"component,required,short"`
	Kind      string    `yaml:"kind" help:"Default: library"`
	As        string    `yaml:"as" help:"Default: the component's name, with _ for -"`
	When      cond.Expr `yaml:"when"`
	Required  bool      `yaml:"required" help:"Refuse the job when the stack does not list the component"`
	// BuiltInOnly keeps a site's packages as they were when gdrstack gains a component that the site already had.
	BuiltInOnly bool `yaml:"built_in_only" help:"Pass over a site's own recipe of that name, unless it is like a built-in one or the stack's uses names it"`
}

// Alias is the name under which a job sees the one that it uses.
func (u Use) Alias() string { return cmp.Or(u.As, VarName(u.Component)) }

// JobKind is the kind of job that is used.
func (u Use) JobKind() string { return cmp.Or(u.Kind, MainKind) }

// A Feature is something that a finished build must show.
type Feature struct {
	Pos    diag.Pos
	Given  yamlfile.Given
	Name   string        `yaml:"name,required"`
	When   cond.Expr     `yaml:"when"`
	Files  Words         `yaml:"files" help:"Globs under the prefix; each must match"`
	Run    Script        `yaml:"run,script" help:"Shell that must succeed in the build root"`
	Expect cond.Template `yaml:"expect" help:"A regular expression that a line of its output must match"`

	IfMissing string `yaml:"if_missing" help:"What users lose without it; with this, a build that lacks it warns and goes on"`
}

// Unlinks is one entry of must_not_need: files that may not link some libraries.
type Unlinks struct {
	Given     yamlfile.Given
	When      cond.Expr `yaml:"when"`
	Files     Words     `yaml:"files,required"`
	Libraries Words     `yaml:"libraries,required"`
}

// A Part is one entry of packages: one package of a job.
type Part struct {
	Pos        diag.Pos
	Given      yamlfile.Given
	Suffix     string    `yaml:"suffix" help:"Empty for the runtime package"`
	When       cond.Expr `yaml:"when"`
	Summary    string    `yaml:"summary"`
	Files      Words     `yaml:"files" help:"Globs under the prefix"`
	Config     Words     `yaml:"config" help:"Those of its files that an admin may edit"`
	SetUID     []string  `yaml:"setuid" help:"Paths under the prefix, with no globs, of programs that run as root for any user"`
	Needs      []string  `yaml:"needs" help:"Suffixes of this job's other packages; the runtime package is implied"`
	NeedsUsed  Words     `yaml:"needs_used" help:"Packages of jobs that it uses, as <as> or <as>/<suffix>"`
	Depends    Words     `yaml:"depends" help:"System packages, by the names that distros translate"`
	Recommends Words     `yaml:"recommends"`
	Devel      bool      `yaml:"devel" help:"For building programs: left out of runtime images"`
}

// A Check is a test of installed packages, on a node with no driver.
type Check struct {
	Pos    diag.Pos
	Given  yamlfile.Given
	Name   string        `yaml:"name,required"`
	When   cond.Expr     `yaml:"when"`
	Tools  Words         `yaml:"tools" help:"System packages that only the check needs"`
	Inputs Words         `yaml:"inputs" help:"Inputs of the job that the check needs too, such as cuda"`
	Run    Script        `yaml:"run,required,script" help:"Shell; it runs once after module load and once after sourcing env.sh"`
	Expect cond.Template `yaml:"expect" help:"A regular expression that a line of its output must match"`
	Reject cond.Template `yaml:"reject" help:"One that no line may match"`
	Skip   cond.Template `yaml:"skip" help:"One that makes a failed run a stated skip; the rest of the line that matches is the reason"`

	JobCompiler bool `yaml:"job_compiler" help:"It needs the compiler that the job was given, as $cc and $cxx"`
}

// Job returns the job of a kind, or nil.
func (r *Recipe) Job(kind string) *JobRecipe {
	if i := slices.IndexFunc(r.Jobs, func(job JobRecipe) bool { return job.Kind == kind }); i >= 0 {
		return &r.Jobs[i]
	}
	return nil
}
