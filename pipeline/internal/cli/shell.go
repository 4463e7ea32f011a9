package cli

import (
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/diag"
)

func (a *program) shellCommand() *cobra.Command {
	var opt app.ShellOptions
	command := &cobra.Command{
		Use:   "shell JOB [-- COMMAND...]",
		Short: "Open a job's build environment, to find out why it fails",
		Long: "Open a job's build environment: its root, its inputs and its patched source.\n" +
			"JOB is an id from a build's error or gdrstack plan --json, or a start of one that fits no other.\n" +
			"Inside, step runs the recipe's steps, and changes prints your edits as a patch.\n" +
			"The tree is kept between calls, and no build uses it. The exit status is the command's.",
		Example: "  gdrstack shell ucx\n  gdrstack shell ucx --with nano,gdb\n" +
			"  gdrstack shell ucx -- patch -p1 <fix.patch\n  gdrstack shell ucx -- step make",
		ValidArgsFunction: a.completeJob,
		RunE: func(command *cobra.Command, args []string) error {
			switch dash := command.ArgsLenAtDash(); {
			case len(args) == 0 || dash == 0:
				return diag.Usage("shell needs a job").WithFix("name one by its id or its component, as in gdrstack shell ucx; gdrstack plan --json has the ids")
			case len(args) > 1 && dash != 1:
				return diag.Usage("shell takes one job, and then a command after --").WithFix("write gdrstack shell %s -- COMMAND", args[0])
			case a.json:
				return diag.Usage("shell has no result to print as JSON").WithFix("leave out --json")
			}
			opt.Job, opt.Command = args[0], args[1:]
			return a.shell(command, opt)
		},
	}
	flags := command.Flags()
	flags.BoolVar(&opt.Fresh, "fresh", false, "start from a new tree")
	flags.StringSliceVar(&opt.With, "with", nil, "also install these packages of the distro, such as an editor")
	jobsFlag(command, &opt.Jobs)
	offlineFlag(command, &opt.Offline)
	engineFlags(command, &opt.Engines)
	return command
}

func (a *program) shell(command *cobra.Command, opt app.ShellOptions) error {
	console := &app.Console{Stdout: a.stdout, Stderr: a.stderr}
	progress := a.startProgress()
	defer progress.stop()
	opt.Events = progress.event
	opt.Attach = func(interactive bool) (*app.Console, func(), error) {
		progress.stop()
		stdin := command.InOrStdin()
		in, typed := terminalOf(stdin)
		out, shown := terminalOf(a.stdout)
		switch {
		case !interactive:
			if isRedirected(stdin) {
				a.notice("warning: this engine gives the command no input")
			}
		case typed && shown:
			console.Stdin = stdin
			detach, err := takeTerminal(console, in, out)
			return console, detach, err
		case !typed || len(opt.Command) == 0:
			// A command that only prints must not take what is typed for a pager.
			console.Stdin = stdin
		}
		return console, func() {}, nil
	}
	status, err := app.Shell(command.Context(), a.env(), opt)
	if err == nil && status != 0 {
		return exitStatus(status)
	}
	return err
}

func terminalOf(stream any) (fd int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func isRedirected(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice == 0
}

// takeTerminal passes every key to the console, Ctrl-C too, and the window's size as it changes.
func takeTerminal(console *app.Console, in, out int) (giveBack func(), err error) {
	before, err := term.MakeRaw(in)
	if err != nil {
		return nil, err
	}
	sizes, changed, done := make(chan app.WindowSize), make(chan os.Signal, 1), make(chan struct{})
	console.Sizes = sizes
	signal.Notify(changed, syscall.SIGWINCH)
	go func() {
		for {
			columns, rows, _ := term.GetSize(out) // zero is how a terminal says that it does not know
			select {
			case sizes <- app.WindowSize{Rows: rows, Columns: columns}:
			case <-done:
				return
			}
			select {
			case <-changed:
			case <-done:
				return
			}
		}
	}()
	return func() {
		signal.Stop(changed)
		close(done)
		_ = term.Restore(in, before) // the terminal may have gone
	}, nil
}
