package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
)

// engineFlags adds the flags of a command that may run containers.
func engineFlags(command *cobra.Command, opt *provision.Options) {
	flags := command.Flags()
	flags.StringSliceVar(&opt.Engine.Addresses, "engine", nil, "embedded, docker, dagger, or a buildkitd address; repeat it for several workers (default: $GDRSTACK_ENGINE, else dagger under dagger run, else embedded)")
	flags.StringVar(&opt.Engine.TLSCA, "tls-ca", "", "the CA certificate of tcp:// engines")
	flags.StringVar(&opt.Engine.TLSCert, "tls-cert", "", "the client certificate for tcp:// engines")
	flags.StringVar(&opt.Engine.TLSKey, "tls-key", "", "the client key for tcp:// engines")
}

func keyFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "key", "", "the signing key (default: $GDRSTACK_SIGNING_KEY, else sign.key in the stack)")
}

func (a *app) keySettings(file string) build.KeySettings {
	return build.KeySettings{File: file, Getenv: os.Getenv, ConfigDir: provision.ConfigDir(), Notice: a.notice}
}

func (a *app) notice(line string) { a.note("%s", line) }

// withSession loads the stack, and calls use as provision.With does.
func (a *app) withSession(ctx context.Context, opt provision.Options, strict bool, use func(*provision.Session, *plan.Plan) error) error {
	loaded, err := project.Load(a.stackFile)
	if err != nil {
		return err
	}
	opt.Notice = a.notice
	return provision.With(ctx, loaded, a.cacheDir, opt, strict, use)
}
