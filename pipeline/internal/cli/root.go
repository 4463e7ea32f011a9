// Package cli is the command line: it reads flags, calls package app, and prints the result.
// No other package prints.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/base/diag"
)

// Exit codes.
const (
	exitDone     = 0
	exitFailed   = 1
	exitBadInput = 2
)

// An exitStatus is that of a user's own command, which has said what went wrong.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// program holds the flags that all commands share, and where they print.
type program struct {
	stdout, stderr io.Writer

	stackFile string
	outDir    string
	cacheDir  string
	json      bool
	// given reports whether one of these flags is on the command line.
	given func(flag string) bool
}

// Run runs one command line and returns its exit code.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return run(ctx, args, stdout, stderr, nil)
}

// Main runs the process's own command line, for which it may start the process again in a user namespace.
func Main(ctx context.Context) int {
	return run(ctx, os.Args[1:], os.Stdout, os.Stderr, enterNamespace)
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer, before func(*cobra.Command, []string)) int {
	a := &program{stdout: stdout, stderr: stderr}
	root := a.rootCommand()
	root.PersistentPreRun = before
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	// Whatever fails before a command starts is cobra refusing the command line.
	started := false
	markStart(root, &started)
	command, err := root.ExecuteContextC(ctx)
	switch status, passedOn := errors.AsType[exitStatus](err); {
	case err == nil:
		return exitDone
	case passedOn:
		return int(status)
	case !started:
		fmt.Fprintln(stderr, diag.WithFix(err, "see %s --help", command.CommandPath()))
		return exitBadInput
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		fmt.Fprintln(stderr, "interrupted")
		return exitFailed
	}
	fmt.Fprintln(stderr, err)
	if diag.IsInput(err) {
		return exitBadInput
	}
	return exitFailed
}

// Commands returns the tree of commands, to be described and not run.
func Commands() *cobra.Command {
	return (&program{stdout: io.Discard, stderr: io.Discard}).rootCommand()
}

func markStart(command *cobra.Command, started *bool) {
	if run := command.RunE; run != nil {
		command.RunE = func(c *cobra.Command, args []string) error {
			*started = true
			return run(c, args)
		}
	}
	for _, child := range command.Commands() {
		markStart(child, started)
	}
}

func (a *program) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "gdrstack",
		Short:         "Build the GPUDirect stack into signed apt and yum repositories",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&a.stackFile, "file", "f", "stack.yaml", "the stack file")
	flags.StringVar(&a.outDir, "out", "out", "the output directory")
	flags.StringVar(&a.cacheDir, "cache", "", "the cache directory (default: gdrstack in the user's cache directory)")
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	a.given = flags.Changed
	root.AddCommand(a.commands()...)
	a.completeFlags(root)
	refuseUnknownTopics(root)
	return root
}
