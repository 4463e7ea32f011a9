package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/spec"
)

func (a *program) imageCommand() *cobra.Command {
	var opt app.ImageOptions
	command := &cobra.Command{
		Use:   "image",
		Short: "Make OCI images from a build's packages",
		Example: "  gdrstack image\n  gdrstack image --kind runtime --cell distro=rocky9,cuda=12.8\n" +
			"  gdrstack image --push --repository registry.example.org/hpc/site",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			made, err := app.Images(command.Context(), a.env(), opt)
			if len(made) == 0 {
				return err
			}
			result := struct {
				Images []app.Image `json:"images"`
			}{made}
			return errors.Join(err, show(a, result, func(w io.Writer) { printImages(w, made) }))
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&opt.Kinds, "kind", nil, "any of "+strings.Join(spec.ImageKinds, ", ")+" (default: images.kinds in the stack, else runtime and devel)")
	flags.StringVar(&opt.Cell, "cell", "",
		"only the cells with these values, such as distro=rocky9,cuda=12.8 (default: those of images.when in the stack)")
	flags.StringVar(&opt.Repository, "repository", "", "the images' name without a tag (default: images.repository in the stack)")
	flags.BoolVar(&opt.Push, "push", false, "push the images in place of writing them, with a login from the settings or from Docker")
	flags.BoolVar(&opt.Layout, "layout", false, "write each image as an OCI layout directory, not as a .tar")
	flags.BoolVar(&opt.Locked, "locked", false, "fail if the lock does not pin an image's base and system packages")
	command.MarkFlagsMutuallyExclusive("push", "layout")
	_ = command.RegisterFlagCompletionFunc("kind", // The flag exists.
		cobra.FixedCompletions(spec.ImageKinds, cobra.ShellCompDirectiveNoFileComp))
	fromFlag(command, &opt.From)
	engineFlags(command, &opt.Engines)
	return command
}

func printImages(w io.Writer, images []app.Image) {
	for _, one := range images {
		where := "pushed"
		if one.Path != "" {
			where = "in " + one.Path
		}
		fmt.Fprintf(w, "%s\n  %s, %s\n  %s\n", one.Reference, disk.FormatSize(one.Size), where, one.Digest)
	}
	printHelmValues(w, images)
}

// printHelmValues prints each set of values once: the images for all kernels of a driver share theirs.
func printHelmValues(w io.Writer, images []app.Image) {
	var printed []string
	for _, one := range images {
		if one.Helm == nil {
			continue
		}
		driver := one.Helm.Driver
		text := fmt.Sprintf("driver:\n  usePrecompiled: %t\n  repository: %q\n  image: %q\n  version: %q\n",
			driver.UsePrecompiled, driver.Repository, driver.Image, driver.Version)
		if !slices.Contains(printed, text) {
			printed = append(printed, text)
			fmt.Fprintf(w, "\n# Values for the GPU Operator's Helm chart\n%s", text)
		}
	}
}
