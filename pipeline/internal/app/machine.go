package app

import (
	"context"

	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/spec"
)

const bootstrapProgram = "mmdebstrap"

// thisMachine reads the machine, and the built-in catalogue to judge it by.
func thisMachine(ctx context.Context) (*node.Node, *spec.Catalog, error) {
	catalog, err := project.Catalog()
	if err != nil {
		return nil, nil, err
	}
	machine, err := node.Detect(ctx, node.This())
	return machine, catalog, err
}
