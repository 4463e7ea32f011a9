package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/output"
	"gdrstack/pipeline/internal/build/pack"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
)

// ShellOptions say how to open a job's shell.
type ShellOptions struct {
	// Build gives Out, Jobs, Events and ShellCommand.
	Build Options
	// Owner tells this user's trees from others' on a shared engine.
	Owner string
	// Fresh starts from a new tree.
	Fresh bool
	// With names packages to install beside the job's own.
	With []string
}

// A Shell is a job's build environment, with a tree that the engine keeps between
// calls. It shares no writable place with a build, not even the compiler cache.
type Shell struct {
	task    *task
	system  *container.System
	command engine.Command
	// programs and tree are among the command's mounts and caches.
	programs engine.Mount
	tree     engine.Cache
}

// OpenShell compiles what a job uses, unless the cache has it, and makes the job's tree ready.
func OpenShell(ctx context.Context, session *provision.Session, p *plan.Plan, job *plan.Job, opt ShellOptions) (*Shell, error) {
	// Its logs must not replace those of the build that failed.
	b := &Build{session: session, opt: opt.Build, packer: pack.Packer{Results: session.Cache}, logsDir: output.LogsDir + "/shell"}
	if err := output.Create(b.opt.Out); err != nil {
		return nil, err
	}
	if err := b.pin(ctx, p, release.Options{Jobs: plan.Closure(job)}); err != nil {
		return nil, err
	}
	b.slots = newSlots(b.opt.Jobs, b.tasks)
	s := &Shell{}
	var running sync.WaitGroup
	for _, t := range b.tasks {
		if t.job.Job == job {
			s.task = t
			continue
		}
		running.Go(func() {
			t.compileOrReuse(ctx)
			t.unusable = t.job.Err != nil
			close(t.inspected)
			t.end(ctx)
		})
	}
	running.Wait()

	err := errors.Join(ctx.Err(), s.task.job.Err)
	if err == nil {
		err = s.task.waitForUsed()
	}
	if err == nil {
		err = s.open(ctx, opt)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("no shell for %s: %w", job.ID, err), s.Close())
	}
	return s, nil
}

func (s *Shell) open(ctx context.Context, opt ShellOptions) (err error) {
	t, session := s.task, s.task.build.session
	in := t.job.Inputs
	t.enter("fetch")
	if s.system, err = session.Runner.Extend(ctx, in.System, "shell", opt.With, container.Sources{Vars: in.Values}, t.log); err != nil {
		return container.WithLog(err, t.log)
	}
	if s.command.Mounts, err = t.compileMounts(ctx); err != nil {
		return err
	}
	programs, err := writePrograms(session, t.job)
	if err != nil {
		return err
	}
	kept := func(dir string) engine.Cache {
		return engine.Cache{Key: "shell " + digest.Of(opt.Owner, t.job.ID, dir), Target: dir}
	}
	s.programs, s.tree = engine.Mount{Source: programs, Target: render.ShellMount}, kept(render.BuildDir)
	s.command.Mounts, s.command.Caches = append(s.command.Mounts, s.programs), []engine.Cache{s.tree, kept(render.OutDir)}
	runner, err := session.Engine.Open(ctx)
	if err != nil {
		return err
	}
	jobs, done, err := t.build.slots.acquire(ctx, t, runner.Info())
	if err != nil {
		return err
	}
	done()
	if jobs > 0 {
		s.command.Env = []string{render.JobsVariable + "=" + strconv.Itoa(jobs)}
	}

	t.enter("set up")
	return s.readyTree(ctx, opt.Fresh)
}

func (s *Shell) readyTree(ctx context.Context, fresh bool) error {
	var said, complained strings.Builder
	step := engine.Step{Name: "set up", Run: s.command, Console: &engine.Console{Stdout: &said, Stderr: &complained}}
	step.Run.Args, step.Run.Env = []string{render.ShellEntry}, []string{render.KeptTree}
	if fresh {
		step.Run.Env = []string{render.FreshTree}
	}
	err := s.run(ctx, step, "")
	for line := range strings.Lines(said.String() + complained.String()) {
		s.task.build.session.Notice(strings.TrimSuffix(line, "\n"))
	}
	return container.WithLog(err, s.task.log)
}

func writePrograms(session *provision.Session, job *packaging.Job) (dir string, err error) {
	files, err := job.Inputs.ShellFiles(job.Inputs.Given(), treeInputs(job))
	if err != nil {
		return "", err
	}
	if dir, err = session.Cache.TempDir(); err != nil {
		return "", err
	}
	for name, text := range files {
		if err := writeFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// treeInputs is a digest of all that the job's compile sees but its script, so that a changed step keeps the tree.
func treeInputs(job *packaging.Job) string {
	in := job.Inputs
	parts := []string{in.System.Key(), in.Source.Digest}
	for _, patch := range in.Patches {
		parts = append(parts, patch.SHA256)
	}
	for _, input := range slices.Sorted(maps.Keys(in.Trees)) {
		parts = append(parts, in.Trees[input].Key())
	}
	for _, used := range job.Used {
		parts = append(parts, used.CompileKey)
	}
	return digest.Of(parts...)
}

func (s *Shell) run(ctx context.Context, step engine.Step, outDir string) error {
	return s.task.build.session.Runner.RunKept(ctx, s.system, step, outDir, s.task.log)
}

// Run runs a command, or with none a shell, and returns its exit status.
func (s *Shell) Run(ctx context.Context, args []string, console *engine.Console) (status int, err error) {
	step := engine.Step{Name: "shell", Run: s.command, Console: console}
	step.Run.Args = append([]string{render.ShellEntry}, args...)
	err = s.run(ctx, step, "")
	if exit, ok := errors.AsType[*engine.ExitError](err); ok {
		return exit.Code, nil
	}
	return 0, err
}

// SavePatches writes the edits to the source beside the shell's log, and returns the
// files that have any. Each tree has its own, so that a new tree replaces no earlier work.
func (s *Shell) SavePatches(ctx context.Context) (saved []string, err error) {
	b := s.task.build
	dir, err := b.session.Cache.TempDir()
	if err != nil {
		return nil, err
	}
	step := engine.Step{Name: "saving the edits", Output: render.OutDir, Run: engine.Command{Args: []string{render.ShellExport}}}
	step.Run.Mounts, step.Run.Caches = []engine.Mount{s.programs}, []engine.Cache{s.tree}
	if err := s.run(ctx, step, dir); err != nil {
		return nil, container.WithLog(err, s.task.log)
	}
	err = eachFile(dir, func(name string, patch []byte) error {
		file := filepath.Join(b.opt.Out, b.logsDir, s.task.job.ID+"-"+filepath.Base(name))
		if len(patch) > 0 {
			saved = append(saved, file)
			return writeFile(file, patch, 0o644)
		}
		// The edits have been undone.
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
	return saved, err
}

// Close closes the shell's log. The tree stays.
func (s *Shell) Close() error { return s.task.log.finish(nil, "", s.task.build.session.Settings) }
