package connect

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/daggertest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// fakeMachine has the given programs and NAME=value variables.
func fakeMachine(system string, root bool, has ...string) machine {
	return machine{
		os: system,
		checkRoot: func() error {
			if root {
				return nil
			}
			return diag.Usage("needs ids").WithFix("ask for ids")
		},
		getenv: func(name string) string {
			for _, pair := range has {
				if value, ok := strings.CutPrefix(pair, name+"="); ok {
					return value
				}
			}
			return ""
		},
		lookPath: func(program string) (string, error) {
			if !slices.Contains(has, program) {
				return "", exec.ErrNotFound
			}
			return "/usr/bin/" + program, nil
		},
	}
}

func wantUsage(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !diag.IsInput(err) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want a usage error with %q", err, text)
		}
	}
}

func TestDefaultEngine(t *testing.T) {
	for want, m := range map[string]machine{
		"embedded": fakeMachine("linux", true, "runc", "docker", "dagger"),
		"dagger":   fakeMachine("linux", true, "runc", "DAGGER_SESSION_PORT=1"),
	} {
		if got, err := m.defaultAddress(); got != want {
			t.Errorf("got %q and %v, want %s", got, err, want)
		}
	}
	for want, m := range map[string]machine{
		"sudo, or ask for ids\n":                  fakeMachine("linux", false, "runc"),
		"install the runc package":                fakeMachine("linux", true),
		"--engine docker (found on this machine)": fakeMachine("darwin", false, "docker"),
	} {
		_, err := m.defaultAddress()
		wantUsage(t, err, want, "--engine docker", "--engine dagger", "tcp://HOST:PORT")
	}
}

func TestBadOptions(t *testing.T) {
	one := func(address string) Options { return Options{Addresses: []string{address}} }
	for want, options := range map[string]Options{
		`unknown engine "podman"`:     one("podman"),
		"fix: use --engine embedded":  one("podman"),
		`unknown engine ""`:           one(""),
		"unknown kind of address":     one("http://builder.example.org"),
		"needs a host and a port":     one("tcp://builder.example.org"),
		"example.org:1 needs mutual":  one("tcp://builder.example.org:1"),
		"not absolute":                one("unix://run/buildkitd.sock"),
		"lacks pod name":              one("kube-pod://"),
		"lacks container name":        one("docker-container://"),
		"a token in DAGGER_SESSION":   one("dagger"),
		"are for tcp:// engines":      {TLSCA: os.DevNull},
		"/absent.pem":                 {Addresses: []string{"tcp://127.0.0.1:1"}, TLSCA: "/absent.pem"},
		"127.0.0.1:1 needs mutual TL": {Addresses: []string{"tcp://127.0.0.1:1"}, TLSCert: os.DevNull},
	} {
		_, err := fakeMachine("linux", true, "DAGGER_SESSION_PORT=1").parse(options)
		wantUsage(t, err, want)
	}
	_, err := fakeMachine("linux", false, "runc").open(t.Context(), one("embedded"))
	wantUsage(t, err, "engine embedded needs ids", "sudo")
}

func TestNoEngineAnswers(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(t.Context(), Options{Addresses: []string{"unix://" + dir + "/a", "unix://" + dir + "/b"}})
	if err == nil || diag.IsInput(err) || !strings.Contains(err.Error(), dir+"/a") || !strings.Contains(err.Error(), dir+"/b") {
		t.Errorf("got %v, want an error that names both", err)
	}
}

func TestOpenByName(t *testing.T) {
	for _, pair := range daggertest.Start(t) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	for want, addresses := range map[string][]string{
		"embedded":         {"buildkit", "embedded"},
		"dagger":           {"dagger"},
		"dagger, embedded": {"dagger:unprivileged", "embedded"},
	} {
		opened, err := Open(t.Context(), Options{Addresses: addresses, StateDir: t.TempDir()})
		testenv.Must(t, err)
		if info := opened.Info(); info.Name != want || info.IsolatesNetwork == slices.Contains(addresses, "dagger:unprivileged") {
			t.Errorf("%q opened %+v", addresses, info)
		}
		testenv.Must(t, opened.Close())
	}
	for _, cloud := range []string{"", "1"} {
		t.Setenv("DAGGER_CLOUD_ENGINE", cloud)
		opened, err := Open(t.Context(), Options{Addresses: []string{"dagger:unprivileged"}, StateDir: t.TempDir()})
		testenv.Must(t, err)
		if opened.Info().Local != (cloud == "") {
			t.Errorf("with DAGGER_CLOUD_ENGINE=%s it opened %+v", cloud, opened.Info())
		}
		testenv.Must(t, opened.Close())
	}
}
