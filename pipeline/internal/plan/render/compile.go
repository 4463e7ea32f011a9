package render

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// JobsVariable tells a script how many compiles to run at once. It comes from
// the environment because it must stay out of the cache key.
const JobsVariable = "GDRSTACK_JOBS"

// PhaseMark starts the lines with which a script says what it is doing.
const PhaseMark = "==> "

// Phase returns the phase that a line starts. Ours are in lower case, which
// tells them from the sentences that Open MPI's configure marks the same way.
func Phase(line string) (string, bool) {
	name, marked := strings.CutPrefix(line, PhaseMark)
	return strings.TrimSpace(name), marked && name != "" && name[0] >= 'a' && name[0] <= 'z'
}

// A Source tells what a job is given: a directory at SourceMount, or a file there when raw, and each patch as a file in PatchesMount.
type Source struct {
	IsTree  bool
	Patches []Patch
}

// Compile returns the script that builds and installs the job.
func (j *Job) Compile(source Source) string {
	return j.Script(slices.Concat(j.setUp(), source.unpacking(), source.patching(), j.exports(j.Spec.Env), linesOf(j.steps()...))...)
}

func (s Source) unpacking() []string {
	if !s.IsTree {
		return nil
	}
	return []string{phase("unpack"), unpack}
}

func (s Source) patching() (lines []string) {
	for _, patch := range s.Patches {
		lines = append(lines, phase("patch "+patch.Name), patch.command())
	}
	return lines
}

func linesOf(steps ...step) (lines []string) {
	for _, s := range steps {
		if !s.silent {
			lines = append(lines, phase(s.name))
		}
		lines = append(lines, s.lines...)
	}
	return lines
}

// unpack keeps times, or make would run the autotools again.
const unpack = "cp -dR --preserve=mode,timestamps " + SourceMount + "/. .\nchmod -R u+w ."

// A Patch names a file in PatchesMount.
type Patch struct {
	Name string
	// Optional is set for a fix that the stack's own source or patches may already have.
	Optional bool
}

func (p Patch) command() string {
	apply := "patch -p1 --forward --batch --no-backup-if-mismatch -i " + shell.Quote(path.Join(PatchesMount, p.Name))
	if !p.Optional {
		return apply
	}
	return "if " + apply + " --dry-run >/dev/null; then " + apply + "; else echo " + shell.Quote(p.Name+" does not apply to this source, and is left out") + "; fi"
}

const setJobs = `jobs=${` + JobsVariable + `:-1}`

func (j *Job) setUp() []string {
	return append(j.environment(), setJobs, `mkdir -p `+SourceDir+` "$destdir" "$keep"`, "cd "+SourceDir)
}

// A step is a part of the compile that a shell can run alone.
type step struct {
	name  string
	lines []string
	// silent is set for a step that starts no phase in a build's log.
	silent bool
}

const (
	prepareStep   = "prepare"
	configureStep = "configure"
	makeStep      = "make"
	installStep   = "install"
)

// steps returns all that follows the patches.
func (j *Job) steps() []step {
	steps := []step{{name: prepareStep, lines: j.Spec.Prepare.Select(j.Values), silent: true}}
	steps = append(append(steps, j.styleSteps()...), step{name: "modules", lines: j.moduleCommands()})
	if script := j.Spec.Script.Select(j.Values); len(script) > 0 {
		steps = append(steps, step{name: "script", lines: append([]string{"cd " + SourceDir}, script...)})
	}
	// Libtool archives name build directories, and would put them in dependants' run paths.
	collect := append(j.dkmsCommands(), `find "$destdir" -name '*.la' ! -type d -delete`)
	steps = append(steps, step{name: "collect", lines: append(collect, j.copyLicenses()...), silent: true})
	return slices.DeleteFunc(steps, func(s step) bool { return len(s.lines) == 0 })
}

func phase(name string) string { return "echo " + shell.Quote(PhaseMark+name) }

// environment returns the lines that put the compiler, the inputs and the used jobs on the search paths.
func (j *Job) environment() []string {
	lines := []string{"export HOME=/build USER=gdrstack HOSTNAME=" + engine.Hostname, "mkdir -p /build/bin"}
	lines = append(lines, j.compilerOnPath()...)
	if suffix := j.Compiler.Suffix; suffix != "" {
		lines = append(lines, "export "+shell.Join("CC=gcc"+suffix, "CXX=g++"+suffix, "FC=gfortran"+suffix))
	}
	lines = append(append(lines, j.compilerCache()...), "PATH=/build/bin:$PATH")
	for _, job := range plan.Closure(j.Job) {
		if job != j.Job && job.Spec.Module == nil {
			prefix := shell.Quote(job.Prefix)
			lines = append(lines,
				"PATH="+prefix+"/bin:$PATH",
				"export PKG_CONFIG_PATH="+prefix+"/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}",
				"export LD_LIBRARY_PATH="+prefix+"/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}")
		}
	}
	for _, input := range j.Providers {
		lines = append(lines, input.Setup.Select(j.Values)...)
	}
	return lines
}

// UsesCompilerCache reports whether the job compiles through ccache. That would only slow down
// modules, since no two kernels or drivers share an object, and a core, which is kept whole.
func (j *Job) UsesCompilerCache() bool { return j.Spec.Module == nil && !j.SharesCore() }

// compilerCache returns the lines that put ccache before the compilers.
func (j *Job) compilerCache() []string {
	if !j.UsesCompilerCache() {
		return nil
	}
	return []string{
		"if ccache=$(command -v ccache); then",
		`  for tool in "$cc" "$cxx"; do ln -sf "$ccache" "/build/bin/$tool"; done`,
		"  export CCACHE_DIR=" + CacheMount + " CCACHE_COMPILERCHECK=content",
		"fi",
	}
}

func (j *Job) compilerOnPath() []string {
	if j.Compiler.Bin == "" {
		return nil
	}
	return []string{"PATH=" + shell.Quote(j.Compiler.Bin) + ":$PATH"}
}

var assignment = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=`)

// Assignments returns the NAME=value words whose conditions hold, filled in and split.
func (j *Job) Assignments(words spec.Words) (pairs [][2]string) {
	for _, word := range words.Texts(j.Values, &j.Errs) {
		if !assignment.MatchString(word.Value) {
			j.Errs.Add(word.Pos, "%q is not NAME=value", word.Value)
			continue
		}
		name, value, _ := strings.Cut(word.Value, "=")
		pairs = append(pairs, [2]string{name, value})
	}
	return pairs
}

func (j *Job) exports(words spec.Words) []string {
	var lines []string
	for _, pair := range j.Assignments(words) {
		lines = append(lines, "export "+pair[0]+"="+shell.Quote(pair[1]))
	}
	return lines
}

// Prebuilt reports whether the job repackages a vendor's binaries.
func (j *Job) Prebuilt() bool { return j.Spec.Prebuilt.IsGivenAndHolds(j.Values) }

func (j *Job) styleSteps() []step {
	if j.Prebuilt() {
		return nil
	}
	configure, targets, install := j.Words(j.Spec.Configure.Words()), j.Words(j.Spec.Make), j.Words(j.Spec.Install)
	extra := j.Words(j.Request.Configure)
	var lines []string
	switch j.Spec.Style {
	case "autotools":
		arguments := []string{"--prefix=" + j.Prefix, "--libdir=" + j.Prefix + "/lib", "--disable-dependency-tracking"}
		lines = []string{"./configure " + shell.Join(slices.Concat(arguments, configure, extra)...)}
	case "cmake":
		arguments := []string{"-DCMAKE_INSTALL_PREFIX=" + j.Prefix, "-DCMAKE_INSTALL_LIBDIR=lib", "-DCMAKE_BUILD_TYPE=Release"}
		lines = []string{"mkdir -p /build/obj", "cd /build/obj",
			"cmake " + shell.Join(slices.Concat(arguments, configure, extra)...) + " " + SourceDir}
	case "make":
		targets = slices.Concat(targets, configure, extra)
	default:
		return nil
	}
	steps := []step{
		{name: configureStep, lines: lines},
		{name: makeStep, lines: []string{`make -j"$jobs" ` + shell.Join(targets...)}},
	}
	if len(install) == 0 && j.Spec.Style != "make" {
		install = []string{"install", "DESTDIR=" + j.Values.Get("destdir")}
	}
	if len(install) > 0 {
		steps = append(steps, step{name: installStep, lines: []string{"make " + shell.Join(install...)}})
	}
	return steps
}

var globWord = regexp.MustCompile(`^[A-Za-z0-9_./*?+-]+$`)

func (j *Job) copyLicenses() []string {
	var globs []string
	for _, glob := range j.Spec.LicenseFiles.Texts(j.Values, &j.Errs) {
		if !globWord.MatchString(glob.Value) {
			j.Errs.Add(glob.Pos, "%q is not a plain path with * or ?", glob.Value)
		}
		globs = append(globs, glob.Value)
	}
	if len(globs) == 0 {
		return nil
	}
	dir, list := OutDir+"/"+LicenseDir, strings.Join(globs, " ")
	return []string{
		"cd " + SourceDir, "mkdir -p " + dir,
		fmt.Sprintf(`for file in %s; do`, list),
		fmt.Sprintf(`  if [ -f "$file" ]; then install -m 644 "$file" "%s/$(echo "${file#/}" | tr / _)"; fi`, dir),
		"done",
		fmt.Sprintf(`[ -n "$(ls %s)" ] || { echo %s; exit 1; }`, dir, shell.Quote("error: no licence file matches "+list)),
	}
}
