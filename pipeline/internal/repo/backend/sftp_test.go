package backend

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func open(t *testing.T, location string) Backend {
	t.Helper()
	opened, err := Open(location, nil)
	testenv.Must(t, err)
	return opened
}

func lock(t *testing.T, b Backend) (unlock func()) {
	t.Helper()
	_, unlock, err := b.Lock(t.Context(), func() {})
	testenv.Must(t, err)
	return unlock
}

func put(ctx context.Context, b Backend, name, content string) error {
	return b.Put(ctx, name, strings.NewReader(content), int64(len(content)))
}

func read(ctx context.Context, b Backend, name string) (string, error) {
	file, err := b.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return string(content), err
}

func TestEveryBackEndKeepsFilesAlike(t *testing.T) {
	large := strings.Repeat(rand.Text(), readAhead/20)
	test := func(t *testing.T, b Backend) {
		ctx := t.Context()
		defer lock(t, b)()
		files := map[string]string{"a/b/large": large, "a/empty": "", "a/x+y $z": "odd"}
		for name, content := range files {
			testenv.Must(t, put(ctx, b, name, content))
		}
		if err := b.Put(ctx, "a/empty", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(fs.ErrInvalid)), 8); !errors.Is(err, fs.ErrInvalid) {
			t.Errorf("a source that fails: %v", err)
		}
		testenv.Must(t, b.Copy(ctx, "a/x+y $z", "c/copy", 3))
		for _, content := range []string{"old", "new"} {
			testenv.Must(t, b.Switch(ctx, Group{Dir: "d", Files: []File{{"d/one", []byte(content)}, {"d/two", []byte(content)}}}))
		}
		files["c/copy"], files["d/one"], files["d/two"] = "odd", "new", "new"
		for name, want := range files {
			got, err := read(ctx, b, name)
			size, sizeErr := b.Size(ctx, name)
			if got != want || size != int64(len(want)) || err != nil || sizeErr != nil {
				t.Errorf("%s: %.20q, size %d, %v, %v", name, got, size, err, sizeErr)
			}
		}
		for range 2 {
			testenv.Must(t, b.Remove(ctx, "c/copy"))
		}
		if _, err := read(ctx, b, "c/copy"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a removed file: %v", err)
		}
		testenv.Must(t, put(ctx, b, "c/again", ""))
		for dir, want := range map[string][]string{"absent": nil, "d": {"d/one", "d/two"},
			".": {"a/b/large", "a/empty", "a/x+y $z", "c/again", "d/one", "d/two"}} {
			got, err := b.List(ctx, dir)
			if got = slices.DeleteFunc(got, func(name string) bool { return name == LockFile }); !slices.Equal(got, want) || err != nil {
				t.Errorf("%s lists %q, %v", dir, got, err)
			}
		}
	}
	t.Run("directory", func(t *testing.T) { test(t, NewDir(t.TempDir())) })
	t.Run("sshd", func(t *testing.T) { test(t, open(t, "sftp://web"+repotest.NewSSHServer(t).Dir+"/new/site")) })
	repotest.OnEachS3(t, func(t *testing.T, _ *repotest.S3Server) { test(t, open(t, "s3://packages/site")) })
}

func TestAnSFTPAddressNeverBecomesAnOption(t *testing.T) {
	for location, want := range map[string]string{
		"sftp://web/srv/a%20b/":          "-s -- web sftp /srv/a b/",
		"sftp://me@example.org@web:22/~": "-l me@example.org -p 22 -s -- web sftp .",
		"sftp://[::1]/~/-oX":             "-s -- ::1 sftp -oX",
		"sftp://web/":                    "-s -- web sftp /",
	} {
		a, err := parseSSHAddress(location)
		if got := strings.Join(a.arguments(""), " ") + " " + a.dir; err != nil || !strings.HasSuffix(got, "=3 "+want) {
			t.Errorf("%s: %s, %v", location, got, err)
		}
	}
	for _, rest := range []string{"-oProxyCommand=x/a", "-F@web/a", "%2DF@web/a", "a$(b)@web/a", "a%0Ab@web/a", "w;x/a", "$(x)/a", "[::1%25$x]/a",
		"me:secret@web/a", "me:secret/x@web/a", "@web/a", "/a", "web", "web:0/a", "web:65536/a", "web:/a", "web:srv/a", "web/a/../b", "web/a?b", "web/a#", "web/a%00"} {
		if _, err := Open("sftp://"+rest, nil); !diag.IsInput(err) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", rest, err)
		}
	}
}

func TestTheUsersSSHConfigurationHolds(t *testing.T) {
	server := repotest.NewSSHServer(t)
	testenv.Need(t, "ssh-agent", "ssh-add")
	testenv.WriteFile(t, server.Dir+"/file", "found")
	socket := server.Keys + "/agent"
	agent := exec.Command("ssh-agent", "-D", "-a", socket)
	started, err := agent.StdoutPipe()
	testenv.Must(t, err)
	testenv.Must(t, agent.Start())
	t.Cleanup(func() { _, _ = agent.Process.Kill(), agent.Wait() })
	_, err = started.Read(make([]byte, 1))
	testenv.Must(t, err)
	t.Setenv("SSH_AUTH_SOCK", socket)
	testenv.Run(t, "ssh-add", server.Keys+"/user")

	server.Configure(fmt.Sprintf(`Host inner
  ProxyJump web
  RemoteCommand tmux
  RequestTTY force
Host by-agent
  IdentityFile none
  IdentityAgent %s`, socket))
	for host, connections := range map[string]int{"inner": 2, "by-agent": 1} {
		before := server.Connections()
		b := open(t, "sftp://"+server.User+"@"+host+":"+server.Port+"/~")
		if got, err := read(t.Context(), b, "file"); got != "found" || server.Connections()-before != connections || b.URL() != "file://"+server.Dir {
			t.Errorf("%s: %q at %s in %d connections, %v", host, got, b.URL(), server.Connections()-before, err)
		}
	}
}

func TestAWrongHostKeyIsRefusedOnce(t *testing.T) {
	server := repotest.NewSSHServer(t)
	server.Trust("user")
	b := open(t, "sftp://web/~/site")
	for range 2 {
		if _, _, err := b.Lock(t.Context(), func() {}); err == nil || !strings.Contains(err.Error(), "Host key verification failed") ||
			!strings.HasPrefix(err.Error(), "sftp://web/~/site: ") {
			t.Errorf("got %v", err)
		}
	}
	if entries, _ := os.ReadDir(server.Dir); len(entries) > 0 || server.Connections() != 1 {
		t.Errorf("%d connections made %v", server.Connections(), entries)
	}
}

func TestATurnLastsOnlyWhileItIsRenewed(t *testing.T) {
	server, ctx := repotest.NewSSHServer(t), t.Context()
	stalled, next := open(t, "sftp://web/~").(*remoteDir), open(t, "sftp://web/~").(*remoteDir)
	stalled.leaseTime, next.leaseTime = time.Hour, 3*time.Second
	release := lock(t, stalled)
	testenv.Must(t, put(ctx, stalled, "kept", "old"))
	waited := false
	_, unlock, err := next.Lock(ctx, func() { waited = true })
	testenv.Must(t, err)
	for name, err := range map[string]error{"put": put(ctx, stalled, "kept", "late"), "remove": stalled.Remove(ctx, "kept"),
		"copy": stalled.Copy(ctx, "kept", "late", 3), "switch": stalled.Switch(ctx, Group{Files: []File{{Name: "kept"}}})} {
		if !errors.Is(err, errLockLost) || !waited {
			t.Errorf("waited %v, and the stalled publisher's %s got %v", waited, name, err)
		}
	}
	release()

	patience, cancel := context.WithTimeout(ctx, 4*time.Second)
	defer cancel()
	stalled.leaseTime = next.leaseTime
	if _, _, err := stalled.Lock(patience, func() {}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a live lock: %v", err)
	}
	unlock()
	if entries, _ := os.ReadDir(server.Dir); len(entries) != 1 || repotest.Read(t, server.Dir+"/kept") != "old" {
		t.Errorf("the directory holds %v", entries)
	}
}

func TestAKilledPublishersLockAndUploadGoAway(t *testing.T) {
	const role = "GDRSTACK_TEST_PUBLISHER"
	if os.Getenv(role) != "" {
		b := open(t, "sftp://web/~")
		lock(t, b)
		t.Fatal(b.Put(t.Context(), "half", os.Stdin, 0))
	}
	server := repotest.NewSSHServer(t)
	publisher := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	publisher.Env = append(os.Environ(), role+"=1")
	upload, err := publisher.StdinPipe()
	testenv.Must(t, err)
	testenv.Must(t, publisher.Start())
	_, err = upload.Write(make([]byte, 1<<20)) // It is more than a pipe holds, so the upload has begun.
	testenv.Must(t, err)
	_, _ = publisher.Process.Kill(), publisher.Wait()

	next, waited := open(t, "sftp://web/~").(*remoteDir), false
	next.leaseTime = time.Second
	_, unlock, err := next.Lock(t.Context(), func() { waited = true })
	testenv.Must(t, err)
	unlock()
	if entries, _ := os.ReadDir(server.Dir); len(entries) > 0 || !waited {
		t.Errorf("waited %v, and the directory holds %v", waited, entries)
	}
}

func TestWritersOnTheServerAndOverSFTPTakeTurns(t *testing.T) {
	server := repotest.NewSSHServer(t)
	defer syscall.Umask(syscall.Umask(0)) // The two may be different users.
	var inside atomic.Int32
	var writers sync.WaitGroup
	for _, location := range []string{server.Dir, "sftp://web/~", "sftp://web" + server.Dir} {
		b := open(t, location)
		writers.Go(func() {
			for range 5 {
				_, unlock, err := b.Lock(t.Context(), func() {})
				if err != nil {
					t.Error(err)
					return
				}
				if inside.Add(1) > 1 {
					t.Errorf("%s has the lock beside another", b)
				}
				time.Sleep(30 * time.Millisecond)
				inside.Add(-1)
				unlock()
			}
		})
	}
	writers.Wait()
}

func TestACutNeverPartsAFileFromItsSignature(t *testing.T) {
	server, ctx := repotest.NewSSHServer(t), t.Context()
	b := open(t, "sftp://web/~")
	defer lock(t, b)()
	write := func(version int64) error {
		content := fmt.Appendf(nil, "%08d", version)
		return b.Switch(ctx, Group{Files: []File{{"index.asc", content}, {"index", content}}})
	}
	testenv.Must(t, write(0))
	before := server.Received()
	testenv.Must(t, write(1))
	whole, outcomes := server.Received()-before, map[bool]bool{}
	// No rename is as short as a step, so a cut falls on each.
	for short := int64(100); len(outcomes) < 2 && short < whole; short += 100 {
		_, err := b.Size(ctx, "index") // It connects again.
		testenv.Must(t, err)
		server.CutAfter(whole - short)
		err = write(short)
		index, signature := repotest.Read(t, server.Dir+"/index"), repotest.Read(t, server.Dir+"/index.asc")
		replaced := index == fmt.Sprintf("%08d", short)
		if outcomes[replaced] = true; index != signature || !replaced && !errors.Is(err, errDisconnected) {
			t.Fatalf("cut %d bytes early: %s is signed as %s, %v", short, index, signature, err)
		}
		b.(*remoteDir).session.lastWords()
	}
	if len(outcomes) < 2 {
		t.Errorf("every cut fell on one side of the renames: %v", outcomes)
	}
}

func TestACutDownloadIsNotAShortFile(t *testing.T) {
	server := repotest.NewSSHServer(t)
	testenv.WriteFile(t, server.Dir+"/file", strings.Repeat("x", readAhead+1))
	file, err := open(t, "sftp://web/~").Open(t.Context(), "file")
	testenv.Must(t, err)
	defer file.Close()
	server.CutAfter(1)
	if _, err := io.ReadAll(file); !errors.Is(err, errDisconnected) || errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestCtrlCDoesNotEndSSHAndFreesTheLock(t *testing.T) {
	server := repotest.NewSSHServer(t)
	// ssh runs this as its child, which so learns its process id.
	server.Configure(fmt.Sprintf(`Match exec "echo $PPID >%s/pid"`, server.Keys))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b := open(t, "sftp://web/~")
	_, unlock, err := b.Lock(ctx, func() {})
	testenv.Must(t, err)
	var ssh int
	_, err = fmt.Sscan(repotest.Read(t, server.Keys+"/pid"), &ssh)
	testenv.Must(t, err)
	testenv.Must(t, syscall.Kill(ssh, syscall.SIGINT))
	testenv.Must(t, b.Remove(ctx, "absent"))
	cancel()
	if err := put(ctx, b, "late", ""); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	unlock()
	if entries, _ := os.ReadDir(server.Dir); len(entries) > 0 || server.Connections() != 1 {
		t.Errorf("%d connections left %v", server.Connections(), entries)
	}
}

func TestAServersFullDiskIsNamed(t *testing.T) {
	testenv.NeedRoot(t)
	server := repotest.NewSSHServer(t)
	repotest.SmallDisk(t, server.Dir, "64k")
	b := open(t, "sftp://web/~")
	defer lock(t, b)()
	if err := b.Put(t.Context(), "large", bytes.NewReader(make([]byte, 128<<10)), 128<<10); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	testenv.Must(t, put(t.Context(), b, "small", "The failed upload gave its space back."))
}
