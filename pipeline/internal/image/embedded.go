package image

import (
	"gdrstack/pipeline/internal/spec"
	"gdrstack/specs"
)

// embeddedSpec reads a file that is compiled in, so only a fault of ours can make it fail.
func embeddedSpec(name string) []byte {
	data, err := specs.FS.ReadFile(name)
	if err != nil {
		panic(err)
	}
	return data
}

// embeddedNodeFile decodes such a file of specs/node.
func embeddedNodeFile[T any](name string) (file T) {
	if err := spec.ReadNodeFile(name, &file); err != nil {
		panic(err)
	}
	return file
}
