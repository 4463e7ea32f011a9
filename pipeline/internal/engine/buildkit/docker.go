package buildkit

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"

	"github.com/docker/cli/cli/connhelper/commandconn"
	"github.com/moby/buildkit/client"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/engine"
)

// oldestDocker is the first release that passes the conformance suite, of those that were tried.
const oldestDocker = 26

// Docker describes the BuildKit inside the Docker daemon. host is the value of DOCKER_HOST. notice may be nil.
func Docker(host string, notice func(string)) Remote {
	upgrade := dockerHost(host).upgrade
	return Remote{
		name:   "docker",
		target: "passthrough:///docker",
		local:  host == "" || strings.HasPrefix(host, "unix://"),
		docker: &dockerDaemon{dockerHost(host), notice},
		options: []client.ClientOpt{
			client.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
				return upgrade(ctx, "/grpc", "h2c", nil)
			}),
			client.WithSessionDialer(func(ctx context.Context, protocol string, header map[string][]string) (net.Conn, error) {
				return upgrade(ctx, "/session", protocol, header)
			}),
		},
	}
}

type dockerDaemon struct {
	host   dockerHost
	notice func(string)
}

// describe asks the daemon about its machine, which may be another one or a small VM, whatever the address.
func (d dockerDaemon) describe(ctx context.Context, info *engine.Info) error {
	about, answered := d.host.info(ctx)
	if !answered {
		return nil // A proxy may pass only the builder's calls, and those report a daemon that is down.
	}
	if strings.HasPrefix(about.server, "Libpod") {
		return diag.Usage("engine docker: the daemon is Podman, which has no BuildKit").WithFix("%s", PodmanFix)
	}
	if hostname, _ := os.Hostname(); about.Name != hostname || !info.Local {
		info.Local, info.Cores, info.MemoryMB = false, about.NCPU, int(about.MemTotal>>20)
	}
	major, _, _ := strings.Cut(about.ServerVersion, ".")
	if release, err := strconv.Atoi(major); err == nil && release < oldestDocker && d.notice != nil {
		d.notice(fmt.Sprintf("warning: Docker %s is older than %d, the oldest that gdrstack is tested on; "+
			"logs may lack lines, and images may hold extra empty directories", about.ServerVersion, oldestDocker))
	}
	return nil
}

// PodmanFix is the advice for a user who has Podman.
const PodmanFix = "use --engine embedded, which needs no more than rootless Podman does, and runc; or podman-container://NAME for a buildkitd in Podman"

type dockerHost string

// dockerInfo is part of the answer to GET /info.
type dockerInfo struct {
	Name, ServerVersion string
	NCPU                int
	MemTotal            int64
	// server is the header of that name.
	server string
}

func (h dockerHost) info(ctx context.Context) (about dockerInfo, answered bool) {
	api := http.Client{Timeout: dialTimeout, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return h.dial(ctx) },
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://docker/info", nil)
	if err != nil {
		return about, false
	}
	response, err := api.Do(request)
	if err != nil {
		return about, false
	}
	defer response.Body.Close()
	about.server = response.Header.Get("Server")
	answered = response.StatusCode == http.StatusOK && json.NewDecoder(response.Body).Decode(&about) == nil
	return about, answered
}

// dial leaves all but a plain socket to the docker command, which knows the
// user's contexts, certificates and ssh settings.
func (h dockerHost) dial(ctx context.Context) (net.Conn, error) {
	if path, ok := strings.CutPrefix(string(h), "unix://"); ok {
		return new(net.Dialer).DialContext(ctx, "unix", path)
	}
	line := userns.Outside("docker", "system", "dial-stdio")
	return commandconn.New(context.WithoutCancel(ctx), line[0], line[1:]...)
}

// upgrade turns a request to Docker's API into a connection to BuildKit.
func (h dockerHost) upgrade(ctx context.Context, path, protocol string, header http.Header) (net.Conn, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://docker"+path, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", protocol)

	connection, err := h.dial(ctx)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	upgraded := bufferedConn{connection, bufio.NewReader(connection)}
	if err := upgraded.exchange(request); err != nil {
		_ = connection.Close()
		return nil, err
	}
	return upgraded, nil
}

// A bufferedConn keeps what was read beyond the HTTP answer.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

func (c bufferedConn) exchange(request *http.Request) error {
	if err := request.Write(c); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.reader, request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusSwitchingProtocols {
		return fmt.Errorf("docker answered %s to %s, so it has no BuildKit", response.Status, request.URL.Path)
	}
	return nil
}
