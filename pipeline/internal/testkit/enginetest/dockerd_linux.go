package enginetest

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A DockerRelease is the Docker of one of Debian's releases.
type DockerRelease struct{ suite, packages string }

// The releases that tests run.
var (
	Docker26 = DockerRelease{"trixie", "docker.io,docker-cli"}
	Docker20 = DockerRelease{"bookworm", "docker.io"}
)

// Programs returns a directory with the daemon, its helpers and the docker command. Nothing is installed.
// The daemon uses this machine's runc, as the release's own may need a newer C library.
func (r DockerRelease) Programs(t testing.TB) string {
	t.Helper()
	testenv.NeedFull(t)
	testenv.NeedRoot(t)
	testenv.Need(t, "mmdebstrap", "runc")
	return testenv.Cached(t, "docker-"+r.suite, func(dir string) {
		root := filepath.Join(t.TempDir(), "root")
		testenv.Run(t, "mmdebstrap", "--quiet", "--variant=extract", "--include="+r.packages, r.suite, root)
		testenv.Run(t, "sh", "-ec", `mkdir "$1"; cd "$0/usr"; cp sbin/dockerd bin/docker bin/containerd bin/containerd-shim* "$1"`, root, dir)
	})
}

// Dockerd says how to start a Docker daemon.
type Dockerd struct {
	Release DockerRelease
	// Config is the text of daemon.json.
	Config string
	// Hostname, if set, makes the daemon seem to be on another machine.
	Hostname string
}

// Start starts the daemon with its own socket and state, and returns a DOCKER_HOST for it.
// It makes no bridge, sets no firewall rule, and sees none of the machine's Docker.
func (d Dockerd) Start(t testing.TB) (host string) {
	t.Helper()
	programs, dir := d.Release.Programs(t), daemonDir(t)
	testenv.WriteFile(t, dir+"/daemon.json", cmp.Or(d.Config, "{}"))
	host = "unix://" + dir + "/sock"
	// Whatever their flags, dockerd and containerd look for each other in /run, and write to /etc and /opt.
	script := "cd " + shell.Quote(dir) + `; cp -a /etc etc; cp -L --remove-destination /etc/resolv.conf etc; rm -rf etc/docker
mount --bind etc /etc; mount -t tmpfs run /run; mount -t tmpfs opt /opt`
	var args []string
	if d.Hostname != "" {
		args = []string{"unshare", "--uts", "sh", "-ec", `echo "$0" >/proc/sys/kernel/hostname; exec "$@"`, d.Hostname}
	}
	startDaemon(t, script, daemonEnv(dir, programs+":"+os.Getenv("PATH"), false), "API listen on", append(args,
		programs+"/dockerd", "--config-file", dir+"/daemon.json", "--data-root", dir+"/data", "--exec-root", dir+"/exec", "--pidfile", dir+"/pid", "--host", host,
		"--bridge=none", "--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false", "--userland-proxy=false"))
	return host
}
