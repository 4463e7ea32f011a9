package render

import (
	"slices"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/plan"
)

// The tars that pass between the steps of a Core. A step writes one to OutDir, and later ones find it in CoreMount.
const (
	CoreMount     = "/inputs/core"
	ConfiguredTar = "configured.tar"
	CoreTar       = "core.tar"
)

// UnfitFile, in the output of Core.Configure, has a line for each reason to compile the job in one step after all.
const UnfitFile = "unfit"

// ToolkitVariable names a directory that Core.Make deletes first. It comes
// from the environment because it must stay out of the cache key.
const ToolkitVariable = "GDRSTACK_TOOLKIT"

// A Core holds the scripts of a compile in three steps, of which the second can serve several CUDA releases.
type Core struct {
	// Configure packs the configured source as ConfiguredTar.
	Configure string
	// Make builds and installs all of that which needs no CUDA, and packs what it wrote as CoreTar.
	Make string
	// Rest takes both tars, and runs each recursive make that failed in Make.
	Rest string
}

// SharesCore reports whether the job compiles as a Core.
func (j *Job) SharesCore() bool {
	// A script may read any variable that prepare has set.
	oneShell := len(j.Spec.Prepare.Select(j.Values)) > 0 && len(j.Spec.Script.Select(j.Values)) > 0
	return j.Spec.Style == "autotools" && !j.Prebuilt() && !oneShell && j.DependsOnCUDA() && j.Spec.SharedCore.IsGivenAndHolds(j.Values)
}

const (
	coreDir     = BuildDir + "/core"
	environment = coreDir + "/environment"

	// settle dates what was written since its last call, a second after the rest.
	// So make sees the true order, and no clock reaches the core's key.
	settle      = `_settle() { find ` + BuildDir + ` -newermt "@$_time" -exec touch -h -d "@$((_time + 1))" {} +; _time=$((_time + 1)); }`
	startTime   = `_time=$(find . -type f -printf '%T@\n' | sort -n | tail -n 1); _time=$((${_time%.*} + 1))`
	noteExports = `declare -A _given; for _name in $(compgen -e); do _given[$_name]=${!_name}; done`
	saveExports = `for _name in $(compgen -e); do [ "${_given[$_name]-unset}" = "${!_name}" ] || declare -p "$_name"; done >` + environment + `
echo "_time=$((_time + 1))" >>` + environment
	loadExports = ". " + environment + `; cd "$PWD"`

	// Automake enters each directory through $(MAKE), so noteMakes and skipMakes see every one.
	//
	// noteMakes keeps the errors of what lacks CUDA out of the log. A true one comes again in the last step.
	// Where a plugin stops an install, it still installs the libraries beside it, which libtool links later ones against.
	noteMakes = `errors=$(mktemp)
if make "$@" 2>"$errors"; then
  echo "$PWD $*" >>` + coreDir + `/made
  exec cat "$errors" >&9
fi
echo "$PWD" >>` + coreDir + `/failed
case $* in
install | install-am) grep -qsxF "$PWD install-am" ` + coreDir + `/made || make install-libLTLIBRARIES ;;
esac
exit 2`
	// skipMakes repeats all of a directory above one that failed, since its hooks may read what that makes.
	skipMakes = `grep -qsxF "$PWD $*" ` + coreDir + `/made && ! grep -qsxF "$PWD" ` + coreDir + `/failed || exec make "$@"`
)

// Core returns the job's compile in three steps, or nil unless it SharesCore.
func (j *Job) Core(source Source) *Core {
	if !j.SharesCore() {
		return nil
	}
	var prepare, configure, making, later []step
	for _, s := range j.steps() {
		switch s.name {
		case prepareStep:
			prepare = append(prepare, s)
		case configureStep:
			configure = append(configure, s)
		case makeStep, installStep:
			making = append(making, s)
		default:
			later = append(later, s)
		}
	}
	return &Core{
		Configure: j.Script(slices.Concat(
			[]string{noteExports, settle, ": >/started"}, j.setUp(), source.unpacking(), []string{startTime},
			source.patching(), []string{"_settle"}, j.exports(j.Spec.Env), linesOf(prepare...), []string{"_settle"}, linesOf(configure...),
			[]string{"mkdir " + coreDir, saveExports, "_settle", j.findUnfit(), "tar -C / -cf " + OutDir + "/" + ConfiguredTar + " ." + BuildDir},
		)...),
		Make: j.Script(slices.Concat(
			[]string{
				phase("make the core"),
				`rm -rf "$` + ToolkitVariable + `"`, "unset " + ToolkitVariable, setJobs, untar(ConfiguredTar), loadExports,
				`mkdir -p "$destdir"`, ": >/unpacked", useAsMake(noteMakes), `export MAKEFLAGS="${MAKEFLAGS-} -k"`, "exec 9>&1 2>/dev/null", "set +e",
			},
			commandsOf(making),
			[]string{
				// A copy can keep an old time, which the time of its inode gives away.
				"set -e", "exec 2>&1", "cd /", `{ find .` + BuildDir + ` \( -newermt "@$_time" -o -cnewer /unpacked \) -print0; find ".$destdir" -print0; } |`,
				"  tar --null --no-recursion -T - -cf " + OutDir + "/" + CoreTar, `rm -rf "$destdir"`,
			},
		)...),
		Rest: j.Script(slices.Concat(
			j.setUp(), []string{settle, untar(ConfiguredTar), untar(CoreTar) + " --touch", loadExports, "_settle", useAsMake(skipMakes)},
			linesOf(making...), []string{"unset MAKE"}, linesOf(later...),
		)...),
	}
}

// commandsOf is linesOf without the phases.
func commandsOf(steps []step) (lines []string) {
	for _, s := range steps {
		lines = append(lines, s.lines...)
	}
	return lines
}

// ReleaseDirs returns the directories of the job's inputs that depend on the CUDA release.
func (j *Job) ReleaseDirs() (dirs []string) {
	if home := j.Values.Get("cuda_home"); home != "" {
		dirs = append(dirs, home)
	}
	for _, job := range plan.Closure(j.Job) {
		if job != j.Job && job.DependsOnCUDA() {
			dirs = append(dirs, job.Prefix)
		}
	}
	return dirs
}

// findUnfit looks for files that the later steps would lack, and for headers of the system that would hide the lack of CUDA.
func (j *Job) findUnfit() string {
	return `{
  find / "$destdir" "$keep" -xdev -path ` + BuildDir + ` -prune -o ! -type d ! -name '*.pyc' -cnewer /started -printf '%p was written before make\n'
  for _dir in ` + shell.Join(j.ReleaseDirs()...) + `; do
    [ ! -d "$_dir/include" ] || find "$_dir/include/" -name '*.h' -printf '/usr/include/%P\n/usr/local/include/%P\n'
  done | while read -r _header; do [ ! -e "$_header" ] || echo "it would take the system's $_header"; done
} | sort >` + coreDir + `/unfit
mv ` + coreDir + "/unfit " + OutDir + "/" + UnfitFile
}

func untar(name string) string { return "tar -C / -xf " + CoreMount + "/" + name }

func useAsMake(script string) string {
	return "export MAKE=" + coreDir + "/make\ncat >$MAKE <<'END'\n#!/bin/sh\n" + script + "\nEND\nchmod +x $MAKE"
}
