package boot

import (
	"context"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
)

// A Failure is a guest that crashed, hung or stopped early.
type Failure struct {
	Why string
	// Lines are the start of the kernel's crash report, or else the console's last.
	Lines []string
}

func (f *Failure) Error() string { return f.Why + ":\n" + strings.Join(f.Lines, "\n") }

// keptConsole bounds what a guest that prints without end can cost. The log has all of it.
const keptConsole = 4 << 20

// A process is a running QEMU. Its output is the guest's console.
type process struct {
	ctx     context.Context
	command *exec.Cmd
	log     io.Writer
	// printed gets a value when there is new output, and ended is closed once the process is gone.
	printed, ended chan struct{}
	exit           error

	mutex   sync.Mutex
	console []byte
}

func startProcess(ctx context.Context, command *exec.Cmd, log io.Writer) (*process, error) {
	p := &process{ctx: ctx, command: command, log: log, printed: make(chan struct{}, 1), ended: make(chan struct{})}
	command.Stdout, command.Stderr, command.SysProcAttr = p, p, dieWithParent()
	started := make(chan error)
	go func() {
		// The kernel takes the thread that started a process for its parent.
		runtime.LockOSThread()
		err := command.Start()
		if started <- err; err != nil {
			return
		}
		stop := context.AfterFunc(ctx, p.kill)
		p.exit = command.Wait()
		stop()
		close(p.ended)
	}()
	return p, <-started
}

func (p *process) Write(text []byte) (int, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.console = append(p.console, text...); len(p.console) > 2*keptConsole {
		p.console = slices.Clone(p.console[len(p.console)-keptConsole:])
	}
	select {
	case p.printed <- struct{}{}:
	default:
	}
	return p.log.Write(text)
}

func (p *process) output() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return string(p.console)
}

// kill returns once the process is gone.
func (p *process) kill() {
	_ = p.command.Process.Kill() // it may have ended by itself
	<-p.ended
}

// await waits for text on the console.
func (p *process) await(text string, limit time.Duration) error {
	timeout := time.After(limit)
	for ended := false; !strings.Contains(p.output(), text); {
		if ended {
			return p.stopped()
		}
		select {
		case <-p.printed:
		case <-p.ended:
			ended = true
		case <-timeout:
			return p.hung(limit)
		}
	}
	return nil
}

// stopped is the error for a process that has ended before its time.
func (p *process) stopped() error {
	if p.exit != nil {
		return p.failure("QEMU ended with " + p.exit.Error())
	}
	return p.failure("the guest crashed or shut down")
}

func (p *process) hung(limit time.Duration) error {
	return p.failure("the guest did not finish within " + strings.TrimSuffix(limit.String(), "0s"))
}

func (p *process) failure(why string) error {
	if err := p.ctx.Err(); err != nil {
		return err
	}
	return &Failure{why, crashLines(p.output())}
}

// crashLines returns the start of a kernel's crash report, or else the console's end.
func crashLines(console string) []string {
	const shown = 20
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(console, "\r", "")), "\n")
	first := slices.IndexFunc(lines, func(line string) bool {
		return strings.Contains(line, "BUG: ") || strings.Contains(line, "Oops") || strings.Contains(line, "Kernel panic")
	})
	if first < 0 {
		first = len(lines) - shown + 3
	}
	first = max(first-3, 0)
	return lines[first:min(first+shown, len(lines))]
}
