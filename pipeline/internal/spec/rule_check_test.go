package spec_test

import (
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestARuleThatCouldNeverHoldIsAnError(t *testing.T) {
	for keys, want := range map[string]string{
		"when: cuda > 12 and with_ucx and gpu_arch_min < 80": "",
		"when: version < 2, components: ucx, kinds: library": "",
		"when: version < 2":                           "reads version, which only a job has",
		"when: cuda, components: ucx, concerns: cuda": "has both components and concerns",
		"when: cuda, kinds: module":                   "has kinds and no components",
		"when: cuda, components: uxc":                 `did you mean "ucx"?`,
		"when: cuda, components: '*', kinds: modul":   `did you mean "module"?`,
		"when: cdua > 12":                             `unknown name "cdua"`,
		"when: openmpi_is_there":                      "fix: docs/recipes.md lists the names under Values",
		"when: machine":                               "fix: use one of: arch_machine",
	} {
		dir := t.TempDir()
		testenv.WriteFile(t, filepath.Join(dir, "rules", "site.yaml"), "format: 1\nrules: {id: site, grade: firm, reason: r, fix: f, source: s, "+keys+"}")
		if _, err := project.Catalog(dir); want == "" && err != nil || want != "" && (!diag.IsInput(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}
