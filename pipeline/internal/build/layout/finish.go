package layout

import (
	_ "embed"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/inspect"
)

//go:embed finish.sh
var finishFunctions string

// debugDir lies beside each stripped file. gdb looks there by default, wherever
// the tree is moved, and no two packages can clash over it.
const debugDir = ".debug"

func debugFile(name string) string {
	return path.Join(path.Dir(name), debugDir, path.Base(name)+".debug")
}

func isDebugFile(name string) bool { return path.Base(path.Dir(name)) == debugDir }

// FinishScript returns a POSIX sh script that readies the staged tree for
// packaging. It splits off debug symbols, strips, sets run paths relative to
// $ORIGIN, and records the system's libraries. Run it where the job was built,
// with patchelf and binutils on PATH.
func FinishScript(job Job, tree *inspect.Tree) string {
	var script strings.Builder
	fmt.Fprintf(&script, "set -eu\nout=%s\n%s", shell.Quote(job.Out), finishFunctions)
	if page := inspect.LargePages[job.Base.Arch]; page != 0 {
		// Before 0.12, patchelf takes the page size of the machine that compiled it.
		fmt.Fprintf(&script, "patchelf() { command patchelf --page-size %d \"$@\"; }\n", page)
	}
	fmt.Fprintf(&script, "echo %s >\"$out/%s\"\n", shell.Quote(systemListHeader), systemList)

	link := newLinker(job, tree)
	searchDirs := map[string][]string{}
	for _, file := range tree.Entries {
		if !file.ELF.Loadable(job.Base.Arch) || isDebugFile(file.Path) {
			continue
		}
		runPath := link.runPath(file)
		if steps := finishSteps(job, file, runPath); len(steps) > 0 {
			fmt.Fprintf(&script, "begin %s; %s; end\n", shell.Quote(file.Path), strings.Join(steps, "; "))
		}
		absolute := slices.DeleteFunc(runPath, func(entry string) bool { return !path.IsAbs(entry) })
		for _, needed := range file.ELF.Needed {
			if from, _ := link.locate(file, needed.Soname); from == fromSystem && !strings.ContainsAny(needed.Soname, "/\t\n") {
				searchDirs[needed.Soname] = append(searchDirs[needed.Soname], absolute...)
			}
		}
	}
	for _, soname := range slices.Sorted(maps.Keys(searchDirs)) {
		dirs := slices.Compact(slices.Sorted(slices.Values(searchDirs[soname])))
		fmt.Fprintf(&script, "system_library %s\n", shell.Join(slices.Concat([]string{soname}, dirs, systemDirs(job.Base.Arch))...))
	}
	return script.String()
}

func finishSteps(job Job, file inspect.Entry, runPath []string) (steps []string) {
	switch {
	case job.Prebuilt:
	case file.ELF.HasDebug:
		steps = append(steps, shell.Join("split_debug", debugFile(file.Path)))
	default:
		steps = append(steps, "strip_symbols")
	}
	if !slices.Equal(runPath, file.ELF.RunPath) {
		steps = append(steps, shell.Join("set_run_path", strings.Join(runPath, ":")))
	}
	return steps
}
