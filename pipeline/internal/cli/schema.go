package cli

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/spec"
)

func (a *program) schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema [" + strings.Join(spec.SchemaKinds, "|") + "]",
		Short: "Print a JSON Schema for editors",
		Long: "Print the JSON Schema of a stack file, or of a file in a specs directory.\n" +
			"To use it, start the YAML file with: # yaml-language-server: $schema=stack.schema.json",
		Example:   "  gdrstack schema > stack.schema.json\n  gdrstack schema recipe > recipe.schema.json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: spec.SchemaKinds,
		RunE: func(command *cobra.Command, args []string) error {
			catalog, err := a.catalog(command)
			if err != nil {
				return err
			}
			schema, err := catalog.Schema(append(args, "stack")[0])
			if err != nil {
				return err
			}
			a.json = true
			return show(a, schema, func(io.Writer) {})
		},
	}
}
