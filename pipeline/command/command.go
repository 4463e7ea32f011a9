// Package command is the gdrstack command line as a function.
package command

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"gdrstack/pipeline/internal/cli"
)

// Main runs the process's command line and returns its exit code. For an ordinary user, a command
// that needs the embedded engine starts the program again in a user namespace, so call Main first.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second Ctrl-C ends the process without waiting for the clean-up.
	context.AfterFunc(ctx, stop)
	return cli.Main(ctx)
}
