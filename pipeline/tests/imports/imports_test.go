// Package imports holds the product's code to the layout in docs/architecture.md.
package imports

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

const internal = "gdrstack/pipeline/internal/"

// allowed lists the folders of pipeline/internal that each may import, beside its own and base.
var allowed = map[string]string{
	"base":   "",
	"cache":  "",
	"engine": "",
	"pkgfmt": "",
	"spec":   "pkgfmt",
	"plan":   "spec engine pkgfmt",
	"report": "spec plan",
	"host":   "spec plan pkgfmt",
	"input":  "spec plan repo cache engine pkgfmt",
	"repo":   "pkgfmt",
	"build":  "spec plan input repo report cache engine pkgfmt",
	"verify": "spec plan input build repo report cache engine pkgfmt",
	"image":  "spec plan input build report cache engine pkgfmt",
	"watch":  "spec plan input repo pkgfmt",
	"app":    "spec plan input build repo verify image watch report host cache engine pkgfmt",
	"dist":   "cli pkgfmt",
	// The command line and the public API import the others only for the types of results.
	"cli": "app spec plan report repo",
	"":    "app cli plan report input",
}

// confined names the only folder that may import a library.
var confined = map[string]string{
	"github.com/moby/buildkit":   "engine/buildkit",
	"github.com/goreleaser/nfpm": "pkgfmt",
	"github.com/spf13/cobra":     "cli",
	"github.com/minio/":          "repo/backend",
	"github.com/aws/":            "repo/backend",
	"github.com/pkg/sftp":        "repo/backend",
	"github.com/google/renameio": "base/disk",
	"github.com/gofrs/flock":     "base/disk",
	"testing":                    "testkit",
}

func TestImportsFollowTheStages(t *testing.T) {
	code, seen := os.DirFS("../.."), map[string]bool{}
	testenv.Must(t, fs.WalkDir(code, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.HasPrefix(name, "internal/testkit/") {
			return err
		}
		source, err := fs.ReadFile(code, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		place, stage := "", ""
		if rest, ok := strings.CutPrefix(name, "internal/"); ok {
			place = rest
			stage, _, _ = strings.Cut(rest, "/")
		}
		seen[stage] = true
		for _, spec := range file.Imports {
			if imported := strings.Trim(spec.Path.Value, `"`); !mayImport(stage, place, imported) {
				t.Errorf("pipeline/%s may not import %s", name, imported)
			}
		}
		return nil
	}))
	if got, want := slices.Sorted(maps.Keys(seen)), slices.Sorted(maps.Keys(allowed)); !slices.Equal(got, want) {
		t.Errorf("the stages are %q, want %q", got, want)
	}
}

func mayImport(stage, file, imported string) bool {
	if rest, ok := strings.CutPrefix(imported, internal); ok {
		other, _, _ := strings.Cut(rest, "/")
		return other == stage || other == "base" || slices.Contains(strings.Fields(allowed[stage]), other)
	}
	for library, folder := range confined {
		if strings.HasPrefix(imported, library) {
			return strings.HasPrefix(file, folder+"/")
		}
	}
	return true
}
