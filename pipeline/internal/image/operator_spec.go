package image

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/spec"
)

// operatorFile is specs/node/operator.yaml, whose comments describe each key.
type operatorFile struct {
	Format        int        `yaml:"format,required"`
	System        spec.Words `yaml:"system,required"`
	WithoutDriver string     `yaml:"without_driver,required"`
	Program       string     `yaml:"program,required"`
	Packages      []string   `yaml:"packages,required"`
	Env           []string   `yaml:"env"`
}

var operatorSpec = embeddedNodeFile[operatorFile]("operator.yaml")

// operatorScript returns a script of specs/node/operator, with the variables that it reads.
func operatorScript(name string, variables map[string]string) string {
	var script strings.Builder
	script.WriteString("#!/bin/bash\n")
	for _, variable := range slices.Sorted(maps.Keys(variables)) {
		fmt.Fprintf(&script, "%s=%s\n", variable, shell.Quote(variables[variable]))
	}
	script.Write(embeddedSpec("node/operator/" + name))
	return script.String()
}
