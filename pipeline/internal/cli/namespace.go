package cli

import (
	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/userns"
)

// readsLayers marks a command that measures or removes the embedded engine's layers, in which subordinate ids own files.
const readsLayers = "reads layers"

// enterNamespace makes an ordinary user the root of a user namespace, if the command may need that.
func enterNamespace(command *cobra.Command, _ []string) {
	_, needed := command.Annotations[readsLayers]
	if addresses, err := command.Flags().GetStringSlice("engine"); err == nil {
		needed = app.UsesEmbedded(app.Engines{Addresses: addresses})
	}
	if needed {
		// A run that starts no container does without. One that does is told by the engine what is missing.
		_ = userns.Enter()
	}
}
