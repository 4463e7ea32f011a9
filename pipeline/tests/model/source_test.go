package model

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A source is one state of the stack in testdata/fixture.
type source struct {
	// library and program number the edits, which the program prints.
	library, program int
	// symbol numbers the function that the library has, and the program calls, beside greeting.
	symbol int
	// moved puts the library's link into its runtime package, and noPart everything.
	moved, noPart bool
	// broken keeps the program from compiling.
	broken bool
}

func (s source) greeting() string {
	return fmt.Sprintf("hello from 1.0, library %d, program %d", s.library, s.program)
}

// write makes the site's files those of the source.
func (s source) write(t *testing.T, dir string, m *manager) {
	const fixture = "../../../testdata/fixture/"
	edit := func(name string, pairs ...string) {
		text := repotest.Read(t, fixture+name)
		for pair := range slices.Chunk(pairs, 2) {
			if !strings.Contains(text, pair[0]) {
				t.Fatalf("the fixture's %s does not hold %q", name, pair[0])
			}
			text = strings.Replace(text, pair[0], pair[1], 1)
		}
		testenv.WriteFile(t, filepath.Join(dir, name), text)
	}
	edit("stack.yaml", "formats: [deb, rpm]", "formats: "+string(m.format)+"\npublish: ../testing")

	function := fmt.Sprint("edition", s.symbol)
	edit("libgreet/greet.h", ";", ";\nint "+function+"(void);")
	edit("libgreet/greet.c", "}", fmt.Sprintf("}\nint %s(void) { return %d; }", function, s.library))
	call := fmt.Sprintf(`printf("%%s, library %%d, program %d\n", greeting(), %s())`, s.program, function)
	if s.broken {
		call = "not C"
	}
	edit("greeter/main.c", "puts(greeting())", call)

	const recipe, runtime = "specs/components/libgreet.yaml", "- files: lib/libgreet.so.1"
	switch {
	case s.noPart:
		edit(recipe, `      - {suffix: devel, summary: headers, devel: true, files: ["include/*", lib/libgreet.so]}`+"\n", "",
			runtime, `- files: ["include/*", "lib/*"]`)
	case s.moved:
		edit(recipe, ", lib/libgreet.so]", "]", runtime, `- files: "lib/*"`)
	default:
		edit(recipe)
	}
}
