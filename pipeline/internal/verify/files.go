package verify

import (
	"fmt"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/plan/render"
)

// listFunction defines "list PATH...", which prints those that exist and all below them. It uses only coreutils:
// some images have no find, and installing it could hide that a package needs it. A search that breaks fails its probe.
const listFunction = `set -o pipefail
list() { for top; do [ ! -e "$top" ] || du -al "$top" | cut -f 2- || return; done; }
`

// librariesProbe asks the loader about every program and library below root.
func librariesProbe(root string) jobProbe {
	return jobProbe{probe: render.Probe{
		Name: "every library resolves, but the driver's", Reject: "not found", Expect: "=>|statically linked",
		Script: listFunction + fmt.Sprintf(`list %s >files
while IFS= read -r file; do
  if [[ -f $file && ! -L $file && $file != *.debug && (-x $file || ${file##*/} = *.so*) ]]; then set -- "$@" "$file"; fi
done <files
ldd "$@" 2>&1 | grep -vF %s || true`, shell.Quote(root), patterns(inspect.DriverLibraries)),
	}}
}

// patterns returns words as arguments of grep.
func patterns(words []string) string {
	var arguments []string
	for _, word := range words {
		arguments = append(arguments, "-e", word)
	}
	return shell.Join(arguments...)
}

// leftovers are what must be gone once some packages are removed.
type leftovers struct {
	paths []string
	// names must be in no path below searched, and in no kernel's index of modules.
	names, searched []string
	// prefix, if set, is where no link below linked may lead.
	prefix string
	linked []string
}

// moduleLeftovers are those of module packages, whose every path holds the package's name.
func moduleLeftovers(packages []string) leftovers {
	return leftovers{names: packages, searched: []string{"/etc", "/lib/modules/", "/usr/lib", "/usr/libexec", "/usr/share", "/usr/src", "/var/lib/dkms"}}
}

func (l leftovers) probe() jobProbe {
	script := listFunction + "list " + shell.Join(l.paths...) + "\n"
	if len(l.names) > 0 {
		script += fmt.Sprintf("list %s >files\ngrep -F %s files || [ $? = 1 ]\ngrep -lsF %[2]s /lib/modules/*/modules.dep || true\n",
			shell.Join(l.searched...), patterns(l.names))
	}
	if l.prefix != "" {
		script += fmt.Sprintf(`ls -lAR %s | awk -v link=%s '/^\// { dir = $0 } index($0, link) { print dir, $0 }'`,
			shell.Join(l.linked...), shell.Quote(" -> "+l.prefix+"/"))
	}
	return jobProbe{probe: render.Probe{Name: "removal leaves nothing", Reject: "^/", Script: script}}
}
