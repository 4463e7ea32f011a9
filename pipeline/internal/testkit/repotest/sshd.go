package repotest

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// An SSHServer is the distro's sshd on loopback, with keys of its own and a umask of 077. The host "web" leads to it.
type SSHServer struct {
	// Dir is the home of User.
	Dir string
	// Keys holds the private keys host and user, and known_hosts.
	Keys       string
	User, Port string

	t    *testing.T
	sshd func() *exec.Cmd
	// received counts the bytes from clients. The write that would pass cutAt ends its connection.
	received, cutAt atomic.Int64
	connections     atomic.Int32
}

// NewSSHServer serves until the test ends, and points gdrstack's ssh at a configuration that reads nothing of the user's.
func NewSSHServer(t *testing.T) *SSHServer {
	if testing.Short() {
		t.Skip("downloads sshd, which -short leaves out")
	}
	testenv.Need(t, "ssh", "ssh-keygen", "apt-get", "dpkg-deb")
	top, err := os.MkdirTemp("", "sshd-") // Only we can enter t.TempDir.
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, os.RemoveAll(top)) })
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	s := &SSHServer{Dir: top + "/www", Keys: top, User: "publisher", Port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), t: t}
	s.install()
	s.Configure("")

	var sessions sync.WaitGroup
	sessions.Go(func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			s.connections.Add(1)
			sessions.Go(func() { s.serve(connection) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		sessions.Wait()
	})
	return s
}

// unpackedSSHD returns a directory with sshd and its libraries. Installing the package would start it.
func unpackedSSHD(t *testing.T) string {
	return testenv.Cached(t, "sshd", func(dir string) {
		download := exec.CommandContext(t.Context(), "apt-get", "download", "openssh-server", "libwrap0", "libnsl2", "libnss-wrapper")
		download.Dir = t.TempDir()
		if output, err := download.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		debs, _ := filepath.Glob(download.Dir + "/*.deb")
		for _, deb := range debs {
			testenv.Run(t, "dpkg-deb", "--extract", deb, dir)
		}
	})
}

func (s *SSHServer) install() {
	t, top := s.t, s.Keys
	testenv.Run(t, "cp", "-R", unpackedSSHD(t), top+"/root")
	testenv.Must(t, os.Mkdir(s.Dir, 0o755))
	for _, key := range []string{"host", "user"} {
		testenv.Run(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", top+"/"+key)
	}
	s.Trust("host")
	config := fmt.Sprintf(`HostKey %[1]s/host
AuthorizedKeysFile %[1]s/user.pub
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
PermitOpen 127.0.0.1:%[2]s
Subsystem sftp internal-sftp -u 077
`, top, s.Port)
	for option, program := range map[string]string{"SshdSessionPath": "sshd-session", "SshdAuthPath": "sshd-auth"} {
		if found, _ := filepath.Glob(top + "/root/usr/lib/openssh/" + program); len(found) > 0 { // Later releases have these.
			config += option + " " + found[0] + "\n"
		}
	}
	testenv.WriteFile(t, top+"/sshd_config", config)
	// The account exists only for this sshd. As root, sshd would need a user and a directory that its installation makes.
	uid, gid := os.Geteuid(), os.Getegid()
	if uid == 0 {
		uid, gid = 60123, 60123
	}
	testenv.WriteFile(t, top+"/passwd", fmt.Sprintf("%s:x:%d:%d::%s:/bin/sh\n", s.User, uid, gid, s.Dir))
	testenv.WriteFile(t, top+"/group", fmt.Sprintf("%s:x:%d:\n", s.User, gid))
	testenv.Run(t, "chown", "-R", strconv.Itoa(uid), top)
	testenv.Must(t, os.Chmod(top, 0o755))

	libraries, _ := filepath.Glob(top + "/root/usr/lib/*-linux-*")
	s.sshd = func() *exec.Cmd {
		cmd := exec.Command(top+"/root/usr/sbin/sshd", "-i", "-e", "-f", top+"/sshd_config")
		cmd.Env = []string{"LD_LIBRARY_PATH=" + strings.Join(libraries, ":"), "LD_PRELOAD=libnss_wrapper.so",
			"NSS_WRAPPER_PASSWD=" + top + "/passwd", "NSS_WRAPPER_GROUP=" + top + "/group"}
		if uid != os.Geteuid() {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}
		}
		return cmd
	}
}

// Configure writes the client's configuration, with some lines that win over the rest.
func (s *SSHServer) Configure(first string) {
	testenv.WriteFile(s.t, s.Keys+"/ssh_config", first+fmt.Sprintf(`
Host web
  Port %[2]s
  User %[3]s
Host * !by-agent
  IdentityFile %[1]s/user
Host *
  HostName 127.0.0.1
  IdentityAgent none
  UserKnownHostsFile %[1]s/known_hosts
  GlobalKnownHostsFile /dev/null
  BatchMode yes
  KexAlgorithms curve25519-sha256
`, s.Keys, s.Port, s.User))
	s.t.Setenv("GDRSTACK_SSH_CONFIG", s.Keys+"/ssh_config")
}

// Trust makes one of the keys the server's in known_hosts.
func (s *SSHServer) Trust(key string) {
	testenv.WriteFile(s.t, s.Keys+"/known_hosts", "[127.0.0.1]:"+s.Port+" "+Read(s.t, s.Keys+"/"+key+".pub"))
}

// Received returns how many bytes clients have sent.
func (s *SSHServer) Received() int64 { return s.received.Load() }

// Connections returns how many there have been.
func (s *SSHServer) Connections() int { return int(s.connections.Load()) }

// CutAfter ends one connection, once clients have sent that many more bytes. With 0 it ends none.
func (s *SSHServer) CutAfter(bytes int64) {
	if bytes > 0 {
		bytes += s.Received()
	}
	s.cutAt.Store(bytes)
}

// serve runs sshd for one connection, as inetd does.
func (s *SSHServer) serve(connection net.Conn) {
	defer connection.Close()
	var log strings.Builder
	cmd := s.sshd()
	cmd.Stdout, cmd.Stderr = struct{ io.Writer }{connection}, &log
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		s.t.Error(err)
		return
	}
	go func() {
		_, _ = io.Copy(cutter{input, s}, connection)
		connection.Close()
		input.Close()
	}()
	go func() {
		<-s.t.Context().Done()
		connection.Close()
	}()
	if _ = cmd.Wait(); s.t.Failed() && !strings.Contains(log.String(), "Accepted publickey") {
		s.t.Logf("sshd: %s", &log)
	}
}

type cutter struct {
	to     io.Writer
	server *SSHServer
}

func (c cutter) Write(data []byte) (int, error) {
	if at := c.server.cutAt.Load(); c.server.received.Add(int64(len(data))) > at && at > 0 && c.server.cutAt.CompareAndSwap(at, 0) {
		return 0, io.ErrClosedPipe
	}
	return c.to.Write(data)
}
