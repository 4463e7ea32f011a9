package dagger

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/daggertest"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func open(t *testing.T, options Options) *Engine {
	t.Helper()
	opened, err := Open(t.Context(), options)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, opened.Close()) })
	return opened
}

// sessionOf is the session as a program under `dagger run` finds it.
func sessionOf(server *daggertest.Server) *Session {
	env := map[string]string{}
	for _, pair := range server.Env() {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	session, _ := SessionFrom(func(name string) string { return env[name] })
	return session
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestConformanceStandIn(t *testing.T) {
	server := daggertest.NewServer(t, daggertest.Options{})
	subject := open(t, Options{Session: sessionOf(server)})
	enginetest.Conformance(t, subject)
	testenv.Must(t, subject.Close())
	for _, command := range server.Commands() {
		if !command.Shown {
			t.Errorf("%q is not below the caller's span", command.Path)
		}
	}
}

func TestConformanceRealDagger(t *testing.T) {
	session, err := SessionFrom(os.Getenv)
	testenv.Must(t, err)
	if _, err := exec.LookPath("dagger"); err != nil && session == nil {
		t.Skip("needs the dagger command and an engine for it")
	}
	enginetest.Conformance(t, open(t, Options{Session: session}))
}

func TestStandInValidatesQueries(t *testing.T) {
	if len(daggertest.Schemas(t)) == 0 {
		t.Skipf("needs Dagger's published schemas in %s", daggertest.SchemaVariable)
	}
	transport := newTransport(*sessionOf(daggertest.NewServer(t, daggertest.Options{})))
	for _, text := range []string{
		`{container{withExec(args:["true"],noNetwork:true){id}}}`,
		`{loadContainerFromID(id:"x"){id}}`,                // Only before 1.0.
		`{container{from(address:"x",protocol:HTTP){id}}}`, // Only from 1.0.
	} {
		_, err := transport.post(t.Context(), text)
		wantError(t, err, "refused a query")
	}
}

// A restricted engine has no log stream and no privileged commands.
func TestRestrictedEngine(t *testing.T) {
	server := daggertest.NewServer(t, daggertest.Options{NoLogStream: true, ForbidPrivileged: true})
	subject := open(t, Options{Session: sessionOf(server)})
	step := engine.Step{Name: "probe", Root: enginetest.Root(t), Run: enginetest.Shell("seq 100000; exit 2")}
	wantError(t, subject.Run(t.Context(), step, "", nil), "--engine dagger:unprivileged")

	subject = open(t, Options{Session: sessionOf(server), Unprivileged: true})
	if subject.Info().IsolatesNetwork {
		t.Error("an unprivileged engine claims to switch the network off")
	}
	var log bytes.Buffer
	wantError(t, subject.Run(t.Context(), step, "", &log), "exit status 2")
	if lines := strings.Fields(log.String()); len(lines) != 100000 || lines[0] != "1" {
		t.Errorf("the log has %d lines, and starts %.40q", len(lines), &log)
	}
}

func TestOneSession(t *testing.T) {
	server := daggertest.NewServer(t, daggertest.Options{})
	subject := open(t, Options{Session: sessionOf(server)})
	step := engine.Step{Name: "probe", Root: enginetest.Root(t), Run: enginetest.Shell("echo started; sleep 600")}

	t.Run("RefusesARootThatItCannotIsolate", func(t *testing.T) {
		bare := step
		bare.Setup = []engine.Command{enginetest.Shell("rm /usr/bin/perl")}
		var log bytes.Buffer
		wantError(t, subject.Run(t.Context(), bare, "", &log), "exit status 125")
		if !strings.Contains(log.String(), "add ip, perl or python3") || strings.Contains(log.String(), "started") {
			t.Errorf("the log is %q", &log)
		}
	})
	t.Run("KeepsTwoSecretsAtOneTargetApart", func(t *testing.T) {
		for _, data := range []string{rand.Text(), rand.Text()} {
			_, release, err := subject.secrets.add(t.Context(), engine.Secret{Target: "/key", Data: []byte(data)})
			defer release()
			testenv.Must(t, err)
		}
		if files, _ := filepath.Glob(subject.secrets.scratch + "/gdrstack-*"); len(files) != 2 {
			t.Errorf("the secrets are in %q", files)
		}
	})
	t.Run("MakesNoDevices", func(t *testing.T) {
		var log bytes.Buffer
		maker := step
		maker.Run = enginetest.Shell("mknod /tmp/null c 1 3")
		wantError(t, subject.Run(t.Context(), maker, "", &log), "exit status 1")
		if !strings.Contains(log.String(), "not permitted") {
			t.Errorf("the log is %q", &log)
		}
	})
	t.Run("DropsTheBuildTreeButNoCache", func(t *testing.T) {
		build := step
		build.Setup = []engine.Command{enginetest.Shell("mkdir /tools")}
		build.Run = enginetest.Shell("mkdir -p /build/src; touch /build/src/main.o; echo run >>/cache/runs; cat /cache/runs")
		build.Run.Caches = []engine.Cache{{Key: rand.Text(), Target: "/cache"}}
		var log bytes.Buffer
		testenv.Must(t, subject.Run(t.Context(), build, "", nil))
		testenv.Must(t, subject.Run(t.Context(), build, "", &log))
		if server.Keeps("/build") || !server.Keeps("/tools") || log.String() != "run\nrun\n" {
			t.Errorf("/build is kept: %t; /tools: %t; the cache holds %q", server.Keeps("/build"), server.Keeps("/tools"), &log)
		}
	})
	t.Run("ShowsAndKeepsNoSecretOfAFailedCommand", func(t *testing.T) {
		password := rand.Text()
		failing := step
		failing.Run = enginetest.Shell(`echo "login $(cat /password) refused"; exit 3`)
		failing.Run.Secrets = []engine.Secret{{Target: "/password", Data: []byte(password)}}
		var log bytes.Buffer
		wantError(t, subject.Run(t.Context(), failing, "", &log), "exit status 3")
		if log.String() != "login *** refused\n" {
			t.Errorf("the log is %q", &log)
		}
		for _, command := range server.Commands() {
			if strings.Contains(command.Printed, password) {
				t.Errorf("%q shows the password", command.Path)
			}
		}
		search := step
		search.Run = enginetest.Shell("grep -rl " + password + " " + logDir)
		wantError(t, subject.Run(t.Context(), search, "", nil), "exit status 1")
	})
	t.Run("Dies", func(t *testing.T) {
		if files, _ := os.ReadDir(subject.uploads.stage.content); len(files) > 0 {
			t.Errorf("uploads are left: %v", files)
		}
		if files, _ := filepath.Glob(subject.secrets.scratch + "/gdrstack-*"); len(files) > 0 {
			t.Errorf("secrets are left: %v", files)
		}
		log := enginetest.Watch("started")
		go func() { <-log.Seen; server.Kill() }()
		for range 2 {
			if err := subject.Run(t.Context(), step, "", log); !errors.Is(err, engine.ErrLost) {
				t.Errorf("got %v, want ErrLost", err)
			}
		}
	})
}

func TestOpen(t *testing.T) {
	server := daggertest.NewServer(t, daggertest.Options{})
	bin := t.TempDir()
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	install := func(script string) {
		testenv.Must(t, os.WriteFile(bin+"/dagger", []byte("#!/bin/sh\n"+script), 0o755))
	}

	install(fmt.Sprintf(`test "$1" = session || exit; echo '{"port":%d,"session_token":%q}'; cat; touch %s/ended`, server.Port, server.Token, bin))
	started := open(t, Options{})
	if _, err := os.Stat(bin + "/ended"); err == nil {
		t.Error("the session ended before Close")
	}
	testenv.Must(t, started.Close())
	if _, err := os.Stat(bin + "/ended"); err != nil {
		t.Error("Close did not end the session by closing its input")
	}

	install("echo no container runtime found >&2; exit 1")
	_, err := Open(t.Context(), Options{})
	wantError(t, err, "no container runtime found")

	_, err = Open(t.Context(), Options{Session: &Session{Port: server.Port, Token: "wrong"}})
	wantError(t, err, "refused the token")

	_, err = Open(t.Context(), Options{Session: sessionOf(daggertest.NewServer(t, daggertest.Options{Version: "v0.20.3"}))})
	wantError(t, err, "install Dagger 0.21.1 or later")
}

func TestSessionTroubleIsALoss(t *testing.T) {
	for status, want := range map[int]bool{400: true, 500: true, 502: true, 503: true, 200: false, 401: false, 422: false} {
		_, err := parseAnswer(status, []byte(`{"errors":[{"message":"no"}]}`))
		if err == nil || errors.Is(err, errUnreachable) != want {
			t.Errorf("HTTP %d gave %v", status, err)
		}
	}
}

func TestRemainder(t *testing.T) {
	for _, test := range []struct{ written, whole, want string }{
		{"", "all", "all"},
		{"a\n", "a\nb\n", "b\n"},
		{"a\n", "a\n", ""},
		{"a\xffb", "a\uFFFDbc", "c"},
		{"a\xc3", "aéb", "\xa9b"},
		{"1\n3\n", "1\n2\n3\n", "\n[gdrstack: the live log had a gap; here is the rest in full]\n2\n3\n"},
	} {
		if got := remainder(test.written, test.whole); got != test.want {
			t.Errorf("remainder(%q, %q) = %q, want %q", test.written, test.whole, got, test.want)
		}
	}
}
