package cli

import (
	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
)

// env returns what the flags that all commands share say.
func (a *program) env() app.Env {
	return app.Env{StackFile: a.stackFile, OutDir: a.outDir, CacheDir: a.cacheDir, Notice: a.notice}
}

func (a *program) notice(line string) { a.note("%s", line) }

// engineFlags adds the flags of a command that may run containers.
func engineFlags(command *cobra.Command, engines *app.Engines) {
	flags := command.Flags()
	flags.StringSliceVar(&engines.Addresses, "engine", nil, "embedded, docker, dagger, or a buildkitd address; repeat it for several workers (default: $GDRSTACK_ENGINE, else dagger under dagger run, else embedded)")
	flags.StringVar(&engines.TLSCA, "tls-ca", "", "the CA certificate of tcp:// engines")
	flags.StringVar(&engines.TLSCert, "tls-cert", "", "the client certificate for tcp:// engines")
	flags.StringVar(&engines.TLSKey, "tls-key", "", "the client key for tcp:// engines")
}

func keyFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "key", "", "the signing key (default: $GDRSTACK_SIGNING_KEY, else sign.key in the stack)")
}

func fromFlag(command *cobra.Command, dirs *[]string) {
	command.Flags().StringArrayVar(dirs, "from", nil, "a shard's output directory, or one that holds several (default: the output directory)")
}
