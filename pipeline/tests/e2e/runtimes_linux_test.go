package e2e

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// podmanStep runs a script in a container that has Debian's Podman, and with it all of Podman's state.
func podmanStep(t *testing.T, script string) (engine.Engine, engine.Step) {
	install := enginetest.Shell("apt-get -qq update; DEBIAN_FRONTEND=noninteractive apt-get -qq -y --no-install-recommends install podman crun")
	install.Network = true
	run := enginetest.Shell(`podman() { command podman --storage-driver vfs --cgroup-manager cgroupfs --events-backend none "$@"; }` + "\n" + script)
	privileged := enginetest.Privileged(t, func(c engine.Command) bool { return !strings.HasPrefix(c.Args[2], "apt-get") })
	return privileged, engine.Step{Root: enginetest.Root(t), Setup: []engine.Command{install}, Run: run}
}

func TestImagesRunInDockerPodmanAndApptainer(t *testing.T) {
	testenv.NeedFull(t)
	s := fixtureSite(t)
	s.run("lock")
	first := s.build("--locked")

	// The image is made on Docker, from packages that Docker compiles again.
	host := enginetest.Dockerd{Release: enginetest.Docker26}.Start(t)
	other := s.elsewhere()
	inputs := t.TempDir()
	s.run("cache", "export", inputs)
	other.engine, other.env = "docker", append(other.env, "DOCKER_HOST="+host)
	wantSameBytes(t, other.build("--locked", "--cache-from", inputs), first)
	image := other.images(1, "--kind", "runtime")[0]
	archive := other.path(image.Path)
	greets := func(t *testing.T, output string) { result{t: t, stdout: output}.says("hello from 1.0") }

	t.Run("Docker", func(t *testing.T) {
		docker := func(args ...string) string {
			return testenv.Run(t, enginetest.Docker26.Programs(t)+"/docker", append([]string{"--config", t.TempDir(), "--host", host}, args...)...)
		}
		docker("load", "--input", archive)
		greets(t, docker("run", "--rm", "--pull=never", "--network=none", image.Reference, "greeter"))
	})
	t.Run("Podman", func(t *testing.T) {
		runner, step := podmanStep(t, "podman run --rm --network none --cgroups disabled oci-archive:/image.tar greeter")
		step.Run.Mounts = []engine.Mount{{Source: archive, Target: "/image.tar"}}
		var log bytes.Buffer
		if err := runner.Run(t.Context(), step, "", &log); err != nil {
			t.Fatalf("%v\n%s", err, &log)
		}
		greets(t, log.String())
	})
	t.Run("Apptainer", func(t *testing.T) {
		testenv.Need(t, "micromamba")
		// A conda prefix cannot be moved, so it is made in place.
		prefix := filepath.Join(testenv.Cached(t, "apptainer", func(path string) { testenv.Must(t, os.Mkdir(path, 0o755)) }), "prefix")
		if _, err := os.Stat(prefix + "/bin/apptainer"); err != nil {
			testenv.Run(t, "micromamba", "create", "-q", "-y", "-p", prefix, "-c", "conda-forge", "--override-channels", "apptainer")
		}
		state := t.TempDir()
		apptainer := func(args ...string) string {
			command := exec.CommandContext(t.Context(), prefix+"/bin/apptainer", args...)
			command.Dir = state
			command.Env = []string{"PATH=" + prefix + "/bin:" + os.Getenv("PATH"), "APPTAINER_CONFIGDIR=" + state + "/config", "APPTAINER_CACHEDIR=" + state, "APPTAINER_TMPDIR=" + state}
			output, err := command.CombinedOutput()
			if err != nil {
				t.Fatalf("apptainer %q: %v\n%s", args, err, output)
			}
			return string(output)
		}
		apptainer("build", "--sandbox", "sandbox", "oci-archive:"+archive)
		greets(t, apptainer("exec", "--no-privs", "--containall", "sandbox", "greeter"))
	})
}

func TestPodmanBehindDockersNameIsRecognised(t *testing.T) {
	testenv.NeedFull(t)
	address := enginetest.FreeAddress(t)
	runner, step := podmanStep(t, "podman --log-level info system service --time 0 tcp://"+address)
	step.Run.Network = true
	ctx, stop := context.WithCancel(t.Context())
	log, ended := enginetest.Watch("API service listening"), make(chan error, 1)
	go func() { ended <- runner.Run(ctx, step, "", log) }()
	select {
	case <-log.Seen:
		defer func() { stop(); <-ended }()
	case err := <-ended:
		stop()
		t.Fatalf("Podman ended: %v", err)
	}
	s := fixtureSite(t)
	s.engine = "docker"
	s.env = []string{"DOCKER_HOST=tcp://" + address, "DOCKER_CONFIG=" + t.TempDir(), "PATH=" + enginetest.Docker26.Programs(t) + ":" + os.Getenv("PATH")}
	s.exits(2, "shell", "libgreet", "--", "true").says("the daemon is Podman", "use --engine embedded")
}
