package spec_test

import (
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"gdrstack/patches"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/specs"
)

// A site is a specs directory: the text of each file, by path.
type site map[string]string

// load returns the built-in catalogue with the sites on top.
func load(sites ...site) (*spec.Catalog, error) {
	layers := []spec.Layer{{Name: "specs", Specs: specs.FS, Patches: patches.FS}}
	for _, s := range sites {
		files := fstest.MapFS{}
		for name, text := range s {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		patchFiles, err := fs.Sub(files, "patches")
		if err != nil {
			return nil, err
		}
		layers = append(layers, spec.Layer{Name: "site", Specs: files, Patches: patchFiles})
	}
	return spec.LoadCatalog(layers...)
}

func mustLoad(t *testing.T, sites ...site) *spec.Catalog {
	t.Helper()
	catalog, err := load(sites...)
	testenv.Must(t, err)
	return catalog
}

// tool returns a site with one recipe. Its keys are on line 6, and those of its job on line 9.
func tool(keys, jobKeys string) site {
	return site{"components/tool.yaml": "format: 1\nname: tool\nsummary: s\nlicense: MIT\nversions: {1.0: {}}\n" +
		keys + "\njobs:\n  - kind: library\n    " + strings.ReplaceAll(jobKeys, "\n", "\n    ") + "\n"}
}

func (s site) with(name, text string) site {
	s[name] = text
	return s
}

func wantRefused(t *testing.T, s site, want string) {
	t.Helper()
	if _, err := load(s); !diag.IsInput(err) || !strings.Contains(err.Error(), want) {
		t.Errorf("%v\ngot:  %v\nwant: %s", s, err, want)
	}
}
