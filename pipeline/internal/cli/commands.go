package cli

import "github.com/spf13/cobra"

func (a *program) commands() []*cobra.Command {
	return []*cobra.Command{
		a.cacheCommand(),
		a.completionCommand(),
		a.imageCommand(),
		a.doctorCommand(),
		a.initCommand(),
		a.keygenCommand(),
		a.listCommand(),
		a.schemaCommand(),
		a.planCommand(),
		a.repoCommand(),
		a.buildCommand(),
		a.lockCommand(),
		a.verifyCommand(),
		a.versionCommand(),
		a.watchCommand(),
	}
}
