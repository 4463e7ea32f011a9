package image

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/specs"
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

var operatorSpec = func() (file operatorFile) {
	if err := spec.ReadNodeFile("operator.yaml", &file); err != nil {
		panic(err)
	}
	return file
}()

// embeddedSpec reads a file that is compiled in, so only a fault of ours can make it fail.
func embeddedSpec(name string) []byte {
	data, err := specs.FS.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return data
}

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
