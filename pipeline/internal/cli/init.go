package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/host/starter"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/project"
)

func (a *program) initCommand() *cobra.Command {
	var detect bool
	command := &cobra.Command{
		Use:     "init",
		Short:   "Write a first stack file",
		Example: "  gdrstack init\n  gdrstack init --detect -f site.yaml",
		Args:    cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			text, err := starterText(command.Context(), detect)
			if err != nil {
				return err
			}
			if err := createFile(a.stackFile, text); err != nil {
				return err
			}
			next := ""
			if command.Flags().Changed("file") {
				next = " -f " + shell.Quote(a.stackFile)
			}
			result := struct {
				File string `json:"file"`
				Text string `json:"text"`
			}{a.stackFile, text}
			return show(a, result, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %s. Read it, then run:\n  gdrstack plan%s\n  gdrstack build%[2]s\n", a.stackFile, next)
			})
		},
	}
	command.Flags().BoolVar(&detect, "detect", false, "describe this node, with the newest versions that the rules allow")
	return command
}

func starterText(ctx context.Context, detect bool) (string, error) {
	catalog, err := project.Catalog()
	if err != nil {
		return "", err
	}
	machine, err := node.Detect(ctx, node.This())
	if err != nil {
		return "", err
	}
	_, noBootstrap := machine.LookPath(bootstrapProgram)
	_, hasConda := fetch.CondaClient()
	return starter.Write(machine, catalog, starter.Options{Detect: detect, Bootstrap: noBootstrap == nil, Conda: hasConda})
}

// createFile writes a file that must not exist yet, and leaves none behind if it fails.
func createFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return diag.At(diag.Pos{File: path}, "it exists, and init never overwrites").WithFix("name another file with -f, or remove this one")
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
