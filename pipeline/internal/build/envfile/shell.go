package envfile

import (
	"fmt"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
)

// prependFunction moves an entry to the front of a list, so sourcing twice adds
// nothing. Its arguments are the name, the entry, and the list with a colon on
// each side or, if there is no list, just one.
const prependFunction = `_gdrstack_prepend() {
	while :; do
		case $3 in
		*:"$2":*) set -- "$1" "$2" "${3%%:"$2":*}:${3#*:"$2":}" ;;
		*) break ;;
		esac
	done
	export "$1=$2${3%:}"
}
`

// findRoot strips @SELF@, the file's path below the root, from its real path.
// POSIX gives a sourced file no way to its own name. bash has one, and other
// shells hold the file open, which Linux shows.
const findRoot = `_gdrstack_root=
if [ -n "${BASH_VERSION-}" ]; then
	_gdrstack_root=$(readlink -f -- "${BASH_SOURCE:-.}")
elif [ -r /proc/self/stat ]; then
	IFS=' ' read -r _gdrstack_pid _gdrstack_root </proc/self/stat
	_gdrstack_root=$(
		set +f
		found=
		for descriptor in "/proc/$_gdrstack_pid/fd/"*; do
			file=$(readlink "$descriptor") || continue
			case $file in *@SELF@) found=$file ;; esac
		done
		printf '%s' "$found"
	)
	unset _gdrstack_pid
fi
case $_gdrstack_root in
*@SELF@) _gdrstack_root=${_gdrstack_root%@SELF@} ;;
*)
	printf 'cannot tell where %s lies; leave it in its tree, and source it from bash\n' @SELF@ >&2
	unset _gdrstack_root
	return 1
	;;
esac
`

// Shell returns a file for any POSIX shell to source. It is safe under set -eu.
func Shell(env Env) []byte {
	out := fmt.Appendf(nil, "# Source this file to use %s\n", env.title())
	if err := env.Validate(); err != nil {
		return fmt.Appendf(out, "printf '%%s\\n' %s >&2\nreturn 1\n", shell.Quote(err.Error()))
	}
	if env.Relocatable {
		self, _ := env.belowRoot(env.Self)
		out = append(out, strings.ReplaceAll(findRoot, "@SELF@", shell.Quote(self))...)
	}
	const root = `"$_gdrstack_root"`
	for _, v := range env.Set {
		out = fmt.Appendf(out, "export %s=%s\n", v.Name, env.spell(v.Value, root, shell.Quote))
	}
	out = append(out, prependFunction...)
	for _, v := range env.Prepend {
		list := fmt.Sprintf(`":${%[1]s:+$%[1]s:}"`, v.Name)
		if v.Name == manPath {
			list = `":${MANPATH-}:"`
		}
		out = fmt.Appendf(out, "_gdrstack_prepend %s %s %s\n", v.Name, env.spell(v.Value, root, shell.Quote), list)
	}
	return append(out, "unset -f _gdrstack_prepend\nunset _gdrstack_root\n"...)
}
