package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/image"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

func (a *app) imageCommand() *cobra.Command {
	var sessionOptions provision.Options
	var choice image.Choice
	var opt image.Options
	var cell string
	var from []string
	command := &cobra.Command{
		Use:   "image",
		Short: "Make OCI images from a build's packages",
		Example: "  gdrstack image\n  gdrstack image --kind runtime --cell distro=rocky9,cuda=12.8\n" +
			"  gdrstack image --push --repository registry.example.org/hpc/site",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			opt.Out = a.outDir
			return a.withSession(command.Context(), sessionOptions, false, func(session *provision.Session, planned *plan.Plan) (err error) {
				if choice.Cell, err = parseSelector(planned.Catalog, "--cell", cell); err != nil {
					return err
				}
				wanted, err := image.Choose(planned, choice)
				if err != nil {
					return err
				}
				if opt.Builds, err = a.readOutputs(from); err != nil {
					return err
				}
				maker, err := image.NewMaker(session, wanted, opt)
				if err != nil {
					return err
				}
				if opt.Push {
					a.warnOfLicenses(maker.Jobs())
				}
				made, err := maker.Run(command.Context())
				if len(made) == 0 {
					return err
				}
				result := struct {
					Images []image.Result `json:"images"`
				}{made}
				return errors.Join(err, show(a, result, func(w io.Writer) { printImages(w, made) }))
			})
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&choice.Kinds, "kind", nil, "runtime, devel or modules (default: images.kinds in the stack, else runtime and devel)")
	flags.StringVar(&cell, "cell", "", "only the cells with these values, such as distro=rocky9,cuda=12.8 (default: those of images.when in the stack)")
	flags.StringVar(&opt.Repository, "repository", "", "the images' name without a tag (default: images.repository in the stack)")
	flags.BoolVar(&opt.Push, "push", false, "push the images in place of writing them, with a login from the settings or from Docker")
	flags.BoolVar(&opt.Layout, "layout", false, "write each image as an OCI layout directory, not as a .tar")
	command.MarkFlagsMutuallyExclusive("push", "layout")
	_ = command.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(spec.ImageKinds, cobra.ShellCompDirectiveNoFileComp)) // The flag exists.
	fromFlag(command, &from)
	engineFlags(command, &sessionOptions)
	return command
}

func printImages(w io.Writer, images []image.Result) {
	for _, one := range images {
		where := "pushed"
		if one.Path != "" {
			where = "in " + one.Path
		}
		fmt.Fprintf(w, "%s\n  %s, %s\n  %s\n", one.Reference, cache.FormatSize(one.Size), where, one.Digest)
	}
}
