package app

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// A Console connects a command to a user.
type Console = engine.Console

// A WindowSize is that of a terminal.
type WindowSize = engine.WindowSize

// ShellOptions are the arguments and flags of gdrstack shell.
type ShellOptions struct {
	// Job is an id, or the start of only one.
	Job string
	// Command is empty for a shell.
	Command        []string
	With           []string
	Jobs           int
	Fresh, Offline bool
	Engines        Engines

	// Events is called from any goroutine.
	Events func(Event)
	// Attach is called when all is ready, and detach when the command has ended.
	// Unless interactive, the console can have neither input nor a terminal.
	Attach func(interactive bool) (console *Console, detach func(), err error)
}

// Shell runs a command or a shell in a job's build environment, and returns its exit status.
func Shell(ctx context.Context, env Env, opt ShellOptions) (status int, err error) {
	if err := checkJobs(opt.Jobs); err != nil {
		return 0, err
	}
	p, err := env.project()
	if err != nil {
		return 0, err
	}
	options := sessionOptions{engines: opt.Engines, pinning: pinning.Options{Offline: opt.Offline}}
	err = env.withSession(ctx, p, options, func(session *provision.Session, planned *plan.Plan) error {
		status, err = env.shell(ctx, session, planned, opt)
		return err
	})
	return status, err
}

func (env Env) shell(ctx context.Context, session *provision.Session, planned *plan.Plan, opt ShellOptions) (status int, err error) {
	job, err := findPinnedJob(session, planned, opt.Job)
	if err != nil {
		return 0, err
	}
	runner, err := session.Engine.Open(ctx)
	if err != nil {
		return 0, err
	}
	info := runner.Info()
	if !info.Interactive && len(opt.Command) == 0 {
		return 0, diag.Usage("engine %s cannot give a shell a terminal or input", info.Name).
			WithFix("end with a command, such as -- step; or use --engine embedded, docker or a buildkitd's address")
	}
	host, _ := os.Hostname() // the paths alone are enough on one machine
	stack, _ := filepath.Abs(env.StackFile)
	opened, err := build.OpenShell(ctx, session, planned, job, build.ShellOptions{
		Build: build.Options{Out: env.OutDir, Jobs: opt.Jobs, Events: opt.Events, ShellCommand: env.shellCommand(opt.Engines, opt.Offline)},
		Owner: digest.Of(host, session.Cache.Dir(), stack), Fresh: opt.Fresh, With: opt.With,
	})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, opened.Close()) }()

	console, detach, err := opt.Attach(info.Interactive)
	if err != nil {
		return 0, err
	}
	status, err = opened.Run(ctx, opt.Command, console)
	if detach(); err != nil {
		return 0, err
	}
	patches, err := opened.SavePatches(ctx)
	for _, patch := range patches {
		env.noticef("your edits are in %s; to build with them, list a copy under components.%s.patches", patch, job.Recipe.Name)
	}
	return status, err
}

// findPinnedJob also takes the id that plan prints while no lock says which kernel is the latest.
func findPinnedJob(session *provision.Session, pinned *plan.Plan, id string) (*plan.Job, error) {
	job, notFound := findJob(pinned, id)
	if notFound == nil {
		return job, nil
	}
	unpinned, err := session.Project.PlanWith(nil)
	if err != nil {
		return nil, err
	}
	if job, err = findJob(unpinned, id); err != nil || !spec.IsLatest(job.Axes[spec.KernelAxis]) {
		return nil, notFound
	}
	word := func(kernel string) string {
		return "-" + strings.Join(plan.AxisWords(spec.Axes{spec.KernelAxis: kernel}), "") + "-"
	}
	latest, kernels := job.Axes[spec.KernelAxis], (&lock.File{Pins: session.Ledger.Pins()}).LatestKernels()
	return findJob(pinned, strings.Replace(job.ID, word(latest), word(kernels[plan.LatestKey(job.Axes, latest)]), 1))
}

// shellCommand returns a function that spells the shell command for a job, with the flags that it needs to find this run's files and engine.
func (env Env) shellCommand(engines Engines, offline bool) func(job string) string {
	if env.Project != nil {
		env.StackFile = env.Project.Stack.Pos.File
	}
	var flags []string
	for _, flag := range []struct{ name, value, usual string }{
		{"-f", env.StackFile, "stack.yaml"}, {"--out", env.OutDir, "out"}, {"--cache", env.CacheDir, ""},
		{"--engine", strings.Join(engines.Addresses, ","), ""},
		{"--tls-ca", engines.TLSCA, ""}, {"--tls-cert", engines.TLSCert, ""}, {"--tls-key", engines.TLSKey, ""},
	} {
		if flag.value != flag.usual && flag.value != "" {
			flags = append(flags, flag.name, flag.value)
		}
	}
	if offline {
		flags = append(flags, "--offline")
	}
	return func(job string) string { return shell.Join(append([]string{"gdrstack", "shell", job}, flags...)...) }
}
