package project

import (
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// CatalogOf returns the catalogue that a stack file sees. It overlooks the
// file's other faults, since people ask for the catalogue in order to mend them.
func CatalogOf(file string) (*spec.Catalog, error) {
	data, err := yamlfile.Read(file)
	if err != nil {
		return nil, diag.At(diag.Pos{File: file}, "cannot read the stack file: %v", err)
	}
	var stack spec.Stack
	yamlfile.Decode(file, data, spec.Format, &stack)
	return (&Project{File: file}).loadCatalog(stack.Specs)
}
