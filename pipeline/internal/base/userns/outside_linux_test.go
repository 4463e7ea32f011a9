package userns_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestOutsideRunsACommandAsTheUser(t *testing.T) {
	const variable = "GDRSTACK_TEST_AS_USER"
	if os.Getenv(variable) == "" {
		user := testenv.NewAccount(t)
		command := user.Command(t, user.Self, "-test.v", "-test.timeout=1m", "-test.run=^"+t.Name()+"$")
		command.Env = append(command.Env, variable+"=yes")
		if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "--- PASS") {
			t.Errorf("%v\n%s", err, output)
		}
		return
	}
	testenv.Must(t, userns.Enter())
	outside := func(args ...string) *exec.Cmd {
		line := userns.Outside(args...)
		return exec.Command(line[0], line[1:]...)
	}

	const odd = "it's $HOME\n%s"
	command := outside("sh", "-c", `id -un; cat; printf %s "$0" >&2; exit 7`, odd)
	var stderr strings.Builder
	command.Stdin, command.Stderr = strings.NewReader("input"), &stderr
	output, _ := command.Output()
	if string(output) != os.Getenv("USER")+"\ninput" || stderr.String() != odd || command.ProcessState.ExitCode() != 7 {
		t.Errorf("got %q, %q and %v", output, &stderr, command.ProcessState)
	}
	if output, err := outside("no-such-program").CombinedOutput(); err == nil || !strings.Contains(string(output), "not found") {
		t.Errorf("a missing program gave %q, %v", output, err)
	}

	// The pipe ends only when the command outside has ended too.
	command = outside("sh", "-c", "echo started; exec sleep 90")
	pipe, err := command.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, command.Start())
	_, err = bufio.NewReader(pipe).ReadString('\n')
	testenv.Must(t, err)
	testenv.Must(t, command.Process.Kill())
	_, err = io.ReadAll(pipe)
	testenv.Must(t, err)
	_ = command.Wait() // it was killed
}
