package transcripts

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A terminal is one script's state.
type terminal struct {
	t   testing.TB
	env []string
	scrubber
}

type terminalKey struct{}

// setUp gives a script an empty home, and no settings, key or engine of the developer's.
func setUp(env *testscript.Env) error {
	t, ok := env.T().(testing.TB)
	if !ok {
		return errors.New("testscript gave no testing.TB")
	}
	bin := t.TempDir()
	if err := os.Symlink(binary(t), filepath.Join(bin, "gdrstack")); err != nil {
		return err
	}
	env.Setenv("PATH", bin+":"+absolute(t, "testdata/bin")+":"+env.Getenv("PATH"))
	env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
	env.Setenv("FIXTURE", absolute(t, repoRoot+"/testdata/fixture"))
	env.Setenv("LC_ALL", "C")
	env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	term := &terminal{t: t, env: env.Vars}
	term.nameValue("WORK", env.WorkDir)
	env.Values[terminalKey{}] = term
	return nil
}

func scriptCommand(run func(*terminal, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts.Value(terminalKey{}).(*terminal), ts, args)
	}
}

// export sets a variable whose value differs between runs. Output shows it by its name.
func (term *terminal) export(ts *testscript.TestScript, name, value string) {
	ts.Setenv(name, value)
	term.env = append(term.env, name+"="+value)
	term.nameValue(name, value)
}

// need skips the script unless the machine has each thing: amd64, root, containers or a program.
func (term *terminal) need(ts *testscript.TestScript, things []string) {
	for _, thing := range things {
		switch thing {
		case "amd64":
			if runtime.GOARCH != "amd64" {
				term.t.Skip(needsAMD64)
			}
		case "root":
			testenv.NeedRoot(term.t)
		case "containers":
			term.useContainers(ts)
		default:
			testenv.Need(term.t, thing)
		}
	}
}

// useContainers sets $CACHE to the cache that tests share, and lets builds reach Debian's archive.
func (term *terminal) useContainers(ts *testscript.TestScript) {
	testenv.NeedRoot(term.t)
	testenv.Need(term.t, "runc", "mmdebstrap")
	term.export(ts, "CACHE", testenv.SharedCache(term.t))
	term.env = append(term.env, "GDRSTACK_ENGINE=embedded")
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		if strings.HasSuffix(name, "_PROXY") || strings.HasPrefix(name, "SSL_CERT_") || strings.HasPrefix(name, "GDRSTACK_MIRROR_") {
			term.env = append(term.env, variable)
		}
	}
}

// keys makes a directory of each name with a key of that name. Keys are slow to make, so they are kept between runs.
func (term *terminal) keys(ts *testscript.TestScript, names []string) {
	for _, name := range names {
		kept := testenv.Cached(term.t, "transcripts-key-"+name, func(dir string) {
			keygen := exec.CommandContext(term.t.Context(), binary(term.t), "keygen", "--out", dir, "--name", name)
			keygen.Env = term.env
			ts.Check(keygen.Run())
		})
		ts.Check(os.CopyFS(ts.MkAbs(name), os.DirFS(kept)))
		ts.Check(os.Chmod(ts.MkAbs(name+"/signing.key"), 0o600))
	}
}

// serveFiles serves a directory at $FILES.
func (term *terminal) serveFiles(ts *testscript.TestScript, args []string) {
	if len(args) != 1 {
		ts.Fatalf("usage: files DIR")
	}
	term.export(ts, "FILES", fixture.Files(term.t, ts.MkAbs(args[0])))
}

// serveRegistry runs an empty image registry at $REGISTRY.
func (term *terminal) serveRegistry(ts *testscript.TestScript, _ []string) {
	term.export(ts, "REGISTRY", fixture.Registry(term.t))
}

// replay runs the commands of a session and writes the session as it went to NAME.got.
func (term *terminal) replay(ts *testscript.TestScript, args []string) {
	if len(args) != 1 {
		ts.Fatalf("usage: replay NAME")
	}
	var got []string
	state := "" // Each command has its own shell, which first repeats the session's cd and export commands.
	for line := range strings.Lines(ts.ReadFile(args[0])) {
		command, isCommand := strings.CutPrefix(line, "$ ")
		if !isCommand {
			continue
		}
		output := term.run(ts, state+command)
		if strings.HasPrefix(command, "cd ") || strings.HasPrefix(command, "export ") {
			state += command
		}
		if output != "" {
			output += "\n"
		}
		got = append(got, line, output)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]+".got"), []byte(strings.Join(got, "")), 0o644))
}

func (term *terminal) run(ts *testscript.TestScript, command string) string {
	var stdout, stderr strings.Builder
	shell := exec.CommandContext(term.t.Context(), "sh", "-c", command)
	shell.Dir, shell.Env, shell.Stdout, shell.Stderr = ts.MkAbs("."), term.env, &stdout, &stderr
	if err, exit := shell.Run(), new(exec.ExitError); !errors.As(err, &exit) {
		ts.Check(err)
	}
	output := prefixLines("", term.scrub(stdout.String())) + prefixLines("2> ", term.scrub(stderr.String()))
	if code := shell.ProcessState.ExitCode(); code != 0 {
		output += fmt.Sprintf("[exit %d]\n", code)
	}
	return output
}

func prefixLines(prefix, text string) string {
	var lines strings.Builder
	for line := range strings.Lines(text) {
		lines.WriteString(prefix + line)
		if !strings.HasSuffix(line, "\n") {
			lines.WriteString("[no newline]\n")
		}
	}
	return lines.String()
}
