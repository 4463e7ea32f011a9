package render

import (
	_ "embed"
	"regexp"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
)

var (
	//go:embed cache_compiler.sh
	cacheCompiler string
	//go:embed cache_miss.sh
	cacheMiss string
)

const exportCache = "  export CCACHE_DIR=" + CacheMount + " CCACHE_COMPILERCHECK=content"

// cacheFromStart returns the lines that put ccache before the compilers.
// No two kernels or drivers share an object, so ccache would only slow modules down.
func (j *Job) cacheFromStart() []string {
	if j.Spec.Module != nil || len(j.varyingMacros()) > 0 {
		return nil
	}
	return []string{
		"if ccache=$(command -v ccache); then",
		`  for tool in "$cc" "$cxx"; do ln -sf "$ccache" "/build/bin/$tool"; done`,
		exportCache,
		"fi",
	}
}

var macroGlob = regexp.MustCompile(`^[A-Za-z0-9_*]+$`)

// varyingMacros returns a regular expression for each.
func (j *Job) varyingMacros() (patterns []string) {
	for _, glob := range j.Spec.VaryingMacros.Texts(j.Values, &j.Errs) {
		switch {
		case j.Spec.Style != "autotools":
			j.Errs.Add(glob.Pos, "varying_macros works only with the style autotools")
		case !macroGlob.MatchString(glob.Value):
			j.Errs.Add(glob.Pos, "%q is not a macro's name, with * for any letters", glob.Value)
		}
		patterns = append(patterns, strings.ReplaceAll(glob.Value, "*", "[A-Za-z0-9_]*"))
	}
	return patterns
}

// cacheAfterConfigure returns the lines that start ccache for a job whose
// headers differ between builds only in the macros that its recipe names.
func (j *Job) cacheAfterConfigure() []string {
	patterns := j.varyingMacros()
	if len(patterns) == 0 {
		return nil
	}
	macros := "(" + strings.Join(patterns, "|") + ")"
	return []string{
		"if ccache=$(command -v ccache); then",
		exportCache,
		"  macros=" + shell.Quote(macros),
		"  definition=" + shell.Quote(`^(#define|/\* #undef) `+macros+`( (.*[^\\])?)?$`),
		`  headers=$(grep -rlE --include='*.h' "$definition" "$PWD" | grep -x '[A-Za-z0-9_./+-]*' || true)`,
		"  mkdir -p /build/steady/compilers",
		// A new header can change a compile that never read it: by hiding another, or through __has_include.
		`  find /usr/include "$PWD" -name '*.h' | sort | sha256sum >/build/steady/names`,
		"  export CCACHE_EXTRAFILES=/build/steady/names",
		`  for header in $headers; do`,
		`    mkdir -p "/build/steady${header%/*}"`,
		`    sed -E "s@$definition@@" "$header" >"/build/steady$header"`,
		"  done",
		`  printf "%s='%s'\n" ccache "$ccache" macros "$macros" definition "$definition" headers "$headers" >/build/steady/settings`,
		writeProgram("/build/steady/compiler", cacheCompiler),
		writeProgram("/build/steady/miss", cacheMiss),
		`  for tool in "$cc" "$cxx"; do`,
		`    command -v "$tool" >"/build/steady/compilers/$tool"`,
		`    ln -sf /build/steady/compiler "/build/bin/$tool"`,
		"  done",
		"fi",
	}
}

// writeProgram leaves out comments, so that rewording one compiles nothing again.
func writeProgram(path, script string) string {
	var kept strings.Builder
	for line := range strings.Lines(script) {
		if !strings.HasPrefix(strings.TrimSpace(line), "# ") {
			kept.WriteString(line)
		}
	}
	return "cat >" + path + " <<'END'\n" + kept.String() + "END\nchmod +x " + path
}
