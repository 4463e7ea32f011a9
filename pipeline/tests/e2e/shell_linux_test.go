package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// A terminal is the user's end of a pseudo-terminal.
type terminal struct {
	t      *testing.T
	file   *os.File
	unread string
}

func openTerminal(t *testing.T) (user *terminal, program *os.File) {
	t.Helper()
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	testenv.Must(t, err)
	testenv.Must(t, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	testenv.Must(t, err)
	program, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	testenv.Must(t, err)
	user = &terminal{t: t, file: os.NewFile(uintptr(fd), "/dev/ptmx")}
	t.Cleanup(func() { user.file.Close(); program.Close() })
	return user, program
}

// types sends keys, and then reads until each text has come.
func (term *terminal) types(keys string, texts ...string) {
	term.t.Helper()
	_, err := term.file.WriteString(keys)
	testenv.Must(term.t, err)
	testenv.Must(term.t, term.file.SetReadDeadline(time.Now().Add(10*time.Minute)))
	for _, text := range texts {
		for !strings.Contains(term.unread, text) {
			buffer := make([]byte, 4096)
			n, err := term.file.Read(buffer)
			if term.unread += string(buffer[:n]); err != nil {
				term.t.Fatalf("waiting for %q: %v; the terminal shows:\n%s", text, err, term.unread)
			}
		}
		_, term.unread, _ = strings.Cut(term.unread, text)
	}
}

func TestAShellOnATerminal(t *testing.T) { useShellOnTerminal(t, fixtureSite(t)) }

func useShellOnTerminal(t *testing.T, s *site) {
	user, tty := openTerminal(t)
	resize := func(rows, columns uint16) {
		testenv.Must(t, unix.IoctlSetWinsize(int(tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
	}
	modes := func() unix.Termios {
		modes, err := unix.IoctlGetTermios(int(tty.Fd()), unix.TCGETS)
		testenv.Must(t, err)
		return *modes
	}
	resize(31, 117)
	before := modes()
	shell := s.command("shell", "libgreet")
	shell.Stdin, shell.Stdout, shell.Stderr = tty, tty, tty
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	testenv.Must(t, shell.Start())
	ended := make(chan struct{})
	go func() {
		_ = shell.Wait() // the test reads its status
		_ = user.file.SetReadDeadline(time.Now().Add(5 * time.Second))
		close(ended)
	}()

	const prompt = "(libgreet) /build/src# "
	user.types("", libgreetJob+", with its source in /build/src", "Steps: make, install, collect", prompt)
	user.types("stty size\r", "31 117", prompt)
	resize(40, 90)
	user.types(`until [ "$(stty size)" = '40 90' ]; do sleep 0.1; done; echo re''sized`+"\r", "resized", prompt)

	// Ctrl-Z, fg and Ctrl-C reach a step, and not gdrstack.
	user.types(`sed -i "s/^\tgcc/\ttrap 'echo resumed' CONT; echo waiting; while :; do sleep 0.1; done; gcc/" Makefile`+"\r", prompt)
	user.types("step make\r", "waiting\r\n")
	user.types("\x1a", "Stopped", prompt)
	user.types("fg\r", "resumed\r\n")
	user.types("\x03", "step make failed", prompt)

	user.types("exit 7\r", "your edits are in out/logs/shell/"+libgreetJob)
	if <-ended; shell.ProcessState.ExitCode() != 7 {
		t.Errorf("it ended with %v", shell.ProcessState)
	}
	if after := modes(); after != before {
		t.Errorf("the terminal's modes are %+v, and were %+v", after, before)
	}
}
