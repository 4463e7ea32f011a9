package envfile

import (
	"fmt"
	"slices"
	"strings"
)

// escapeTcl keeps text as text between double quotes, also inside braces.
var escapeTcl = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `$`, `\$`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`).Replace

// Modulefile returns a Tcl modulefile, for Environment Modules and Lmod.
func Modulefile(env Env) []byte {
	out := []byte("#%Module1.0\n")
	if err := env.Validate(); err != nil {
		return fmt.Appendf(out, "error \"%s\"\n", escapeTcl(err.Error()))
	}
	// Lmod pastes this into a Lua string that ends at ]===].
	whatis := strings.ReplaceAll(env.title(), "]=", "] =")
	out = fmt.Appendf(out, "module-whatis \"%s\"\n", escapeTcl(whatis))
	for _, name := range env.Conflicts {
		out = fmt.Appendf(out, "conflict %s\n", name)
	}
	if env.Relocatable {
		self, _ := env.belowRoot(env.Self)
		// normalize follows links in every part of a path but the last.
		out = append(out, "set root [file dirname [file normalize $ModulesCurrentModulefile/x]]\n"...)
		out = append(out, strings.Repeat("set root [file dirname $root]\n", strings.Count(self, "/"))...)
	}
	for _, v := range env.Set {
		out = fmt.Appendf(out, "setenv %s \"%s\"\n", v.Name, env.spell(v.Value, "${root}", escapeTcl))
	}
	for _, v := range env.Prepend {
		out = fmt.Appendf(out, "prepend-path %s \"%s\"\n", v.Name, env.spell(v.Value, "${root}", escapeTcl))
	}
	if slices.ContainsFunc(env.Prepend, func(v Var) bool { return v.Name == manPath }) {
		out = append(out, "append-path MANPATH \"\"\n"...)
	}
	return out
}
