package spec

import (
	"gdrstack/pipeline/internal/spec/yamlfile"
	"gdrstack/specs"
)

// ReadNodeFile reads a file of specs/node.
func ReadNodeFile[T any](name string, into *T) error {
	data, err := specs.FS.ReadFile("node/" + name)
	if err != nil {
		return err
	}
	_, errs := yamlfile.Decode("specs/node/"+name, data, Format, into)
	return errs.Err()
}
