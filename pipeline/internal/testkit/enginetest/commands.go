package enginetest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func (s suite) environment() {
	command := Shell(`exec >/out/facts
id -u; umask; pwd; uname -n; echo "$PATH"; echo "$GREETING"; env | grep -E 'SETUP|GDRSTACK' || echo "$HOME"
getent hosts "$(uname -n)" >/dev/null && echo resolves
stat -c '%U:%G %a' / /etc/shadow /usr/bin/passwd /var/cache/apt/archives/partial /owned
head -c 1000000 /dev/zero >/dev/shm/segment && echo shm`)
	command.Dir = "/made/on/demand"
	command.Env = []string{"GREETING=first", "GREETING=a=b $HOME"}
	setup := Shell(`test "$(pwd)" = /; touch /owned; chown daemon:adm /owned`)
	setup.Env = []string{"ONLY_IN_SETUP=1", "PATH=/usr/bin:/bin"}
	s.equal("facts", s.read(s.run(s.step(command, setup)), "facts"), strings.Join([]string{
		"0", "0022", "/made/on/demand", engine.Hostname, engine.DefaultPath, "a=b $HOME", "/root", "resolves",
		"root:root 755", "root:shadow 640", "root:root 4755", "_apt:root 700", "daemon:adm 644", "shm", "",
	}, "\n"))
}

func (s suite) argumentsStayText() {
	words := []string{"", "two words", `"'\`, "$HOME `id` $(id) ${PATH}", "line\nbreak", "*", "é\t}"}
	step := s.step(engine.Command{Args: append([]string{"printf", "<%s>"}, words...)})
	step.Output = ""
	r := s.run(step)
	s.equal("log", r.log, "<"+strings.Join(words, "><")+">")
	if _, err := os.Stat(r.dir); err == nil {
		s.Error("a step with no output made its directory")
	}
}

func (s suite) network() {
	// Connecting to a closed port is refused only if loopback is up.
	const script = `exec >/out/facts
bash -c ': </dev/tcp/127.0.0.1/1' 2>&1 | grep -o -m1 'Connection refused'
tail -n +2 /proc/net/route | grep -q . && echo routes || echo none`
	if !s.engine.Info().IsolatesNetwork {
		s.Skip("this engine says that it cannot switch the network off")
	}
	s.equal("with no network", s.read(s.run(s.step(Shell(script))), "facts"), "Connection refused\nnone\n")

	if routes, _ := os.ReadFile("/proc/net/route"); strings.Count(string(routes), "\n") > 1 {
		online := Shell(script)
		online.Network = true
		s.equal("with the network", s.read(s.run(s.step(online)), "facts"), "Connection refused\nroutes\n")
	}
}

// confinement shows that a step ends with its command, which lacks CAP_SYS_ADMIN.
func (s suite) confinement() {
	s.equal("log", s.run(s.step(Shell(`sleep 600 &
if unshare --mount true 2>/dev/null; then echo privileged; else echo confined; fi`))).log, "confined\n")
}

func (s suite) output() {
	r := s.run(s.step(Shell(`cd /out; test -z "$(ls -A)"
mkdir -p dir/empty; printf '\377\000' >dir/binary; echo x >tool; ln tool same
chmod 4751 tool; chmod 600 dir/binary; chmod 2750 dir; ln -s /nowhere link; ln -s ../tool dir/up
touch -d @1000000000 tool dir`), Shell("mkdir /out; touch /out/from-setup")))
	for name, mode := range map[string]fs.FileMode{
		"tool": fs.ModeSetuid | 0o751, "same": fs.ModeSetuid | 0o751, "dir/binary": 0o600,
		"dir": fs.ModeDir | fs.ModeSetgid | 0o750, "dir/empty": fs.ModeDir | 0o755,
	} {
		info, err := os.Lstat(filepath.Join(r.dir, name))
		testenv.Must(s, err)
		s.equal("mode of "+name, info.Mode().String(), mode.String())
		if name == "tool" || name == "dir" {
			s.equal("time of "+name, fmt.Sprint(info.ModTime().Unix()), "1000000000")
		}
	}
	for name, want := range map[string]string{"link": "/nowhere", "dir/up": "../tool"} {
		target, err := os.Readlink(filepath.Join(r.dir, name))
		testenv.Must(s, err)
		s.equal(name, target, want)
	}
	s.equal("binary", s.read(r, "dir/binary"), "\xff\x00")
}

func (s suite) exitCodes() {
	for _, code := range []int{3, 137, 255} {
		s.failed(s.try(s.step(Shell(fmt.Sprintf("echo why >&2; exit %d", code)))), code, "why\n")
	}
	r := s.try(s.step(Shell("echo reached"), Shell("echo no such package; exit 100")))
	s.failed(r, 100, "no such package\n")
	if strings.Contains(r.log, "reached") {
		s.Error("Run followed a failed setup command")
	}
	r = s.try(s.step(engine.Command{Args: []string{"no-such-program"}}))
	if _, ok := errors.AsType[*engine.ExitError](r.err); !ok || !strings.Contains(r.log, "no-such-program") {
		s.Errorf("a missing program gave %v and the log %q", r.err, r.log)
	}
}

// longLogs prints more than BuildKit's 2 MiB and Dagger's 100 KiB.
func (s suite) longLogs() {
	var want strings.Builder
	for i := 1; i <= 450000; i++ {
		fmt.Fprintln(&want, i)
	}
	if got := s.run(s.step(Shell("seq 450000"))).log; got != want.String() {
		s.Errorf("the log has %d bytes, want %d", len(got), want.Len())
	}
	s.failed(s.try(s.step(Shell("true"), Shell("seq 450000 >&2; exit 130"))), 130, want.String())
}

func (s suite) badSteps() {
	for want, spoil := range map[string]func(*engine.Step){
		"no riscv64 worker": func(step *engine.Step) { step.Arch = "riscv64" },
		"absent.tar":        func(step *engine.Step) { step.Root.Path = "/absent.tar" },
		"mount at /in":      func(step *engine.Step) { step.Run.Mounts = []engine.Mount{{Source: "/absent", Target: "/in"}} },
	} {
		step := s.step(Shell("true"))
		spoil(&step)
		if err := s.try(step).err; err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, engine.ErrLost) {
			s.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

// cancel also shows that logs stream, and that steps share a cache: the command
// holds a lock there, which is free only once it is dead.
func (s suite) cancel() {
	caches := []engine.Cache{{Key: rand.Text(), Target: "/cache"}}
	hold := Shell("flock /cache/lock sh -c 'trap \"\" TERM INT; echo holding; sleep 600'")
	hold.Caches = caches
	ctx, cancel := context.WithTimeout(s.Context(), 2*time.Minute)
	defer cancel()
	log := Watch("holding")
	go func() {
		select {
		case <-log.Seen:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := s.engine.Run(ctx, s.step(hold), s.TempDir(), log); !errors.Is(err, context.Canceled) || errors.Is(err, engine.ErrLost) {
		s.Fatalf("got %v, want context.Canceled", err)
	}
	take := Shell("test -e /cache/lock; flock -w 60 /cache/lock true")
	take.Caches = caches
	s.run(s.step(take))
}
