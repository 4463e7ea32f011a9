package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world/el"
)

// ofNewUser returns a copy of the site in the home of a new account, with no output and an empty cache.
func (s *site) ofNewUser() *site {
	s.t.Helper()
	user := testenv.NewAccount(s.t)
	other := &site{t: s.t, dir: filepath.Join(user.Home, "my site"), cache: filepath.Join(user.Home, "cache"), engine: "embedded", key: s.key, user: user}
	testenv.Must(s.t, os.CopyFS(other.dir, os.DirFS(s.dir)))
	testenv.Must(s.t, os.RemoveAll(other.path("out")))
	user.Give(s.t, other.dir)
	return other
}

func wantSameBytes(t *testing.T, got, want *report.Report) {
	t.Helper()
	if got.Count(report.Built) == 0 || got.Count(report.Cached) > 0 || !maps.Equal(sums(got), sums(want)) {
		t.Errorf("%d jobs were compiled, into %v; want %v", got.Count(report.Built), sums(got), sums(want))
	}
	t.Logf("compared %d packages", len(sums(got)))
}

// wantAllRemovable checks that the user owns what is in the site, and can get rid of the cache.
func (s *site) wantAllRemovable() {
	s.t.Helper()
	testenv.Must(s.t, filepath.WalkDir(s.dir, func(path string, entry fs.DirEntry, err error) error {
		testenv.Must(s.t, err)
		info, err := entry.Info()
		if err == nil && int(info.Sys().(*syscall.Stat_t).Uid) != s.user.UID {
			s.t.Errorf("%s is not the user's", path)
		}
		return err
	}))
	s.run("cache", "prune", "--all").says("engine: 1), leaving 0")
	if output, err := s.user.Command(s.t, "rm", "-r", s.cache, s.dir).CombinedOutput(); err != nil {
		s.t.Errorf("%v: %s", err, output)
	}
}

func TestAnOrdinaryUserRunsEveryCommand(t *testing.T) {
	testenv.NeedFull(t)
	root := fixtureSite(t)
	user := root.ofNewUser()
	user.run("lock")
	root.write("stack.lock", user.read("stack.lock"))
	wantSameBytes(t, user.build("--locked"), root.build("--locked"))
	user.run("verify").says("it greets, after env.sh")
	if got, want := user.images(1, "--kind", "runtime")[0], root.images(1, "--kind", "runtime")[0]; got.Digest != want.Digest {
		t.Errorf("the image is %s, and root's is %s", got.Digest, want.Digest)
	}
	t.Run("a shell on a terminal", func(t *testing.T) { useShellOnTerminal(t, user.in(t)) })
	t.Run("signals", func(t *testing.T) {
		for signal, want := range map[syscall.Signal]string{syscall.SIGINT: "exit status 1", syscall.SIGTERM: "exit status 1", syscall.SIGKILL: "signal: killed"} {
			shell := user.in(t).command("shell", "libgreet", "--", "sh", "-c", "echo started; sleep 600")
			output, err := shell.StdoutPipe()
			testenv.Must(t, err)
			testenv.Must(t, shell.Start())
			_, err = output.Read(make([]byte, 1))
			testenv.Must(t, err)
			testenv.Must(t, shell.Process.Signal(signal))
			if err := shell.Wait(); err == nil || err.Error() != want {
				t.Errorf("after %v it ended with %v, want %s", signal, err, want)
			}
		}
		user.in(t).exits(7, "shell", "libgreet", "--", "sh", "-c", "exit 7")
	})

	// With every result cached, nothing needs the ids.
	subuid := filepath.Join(user.user.Etc, "subuid")
	testenv.Must(t, os.Rename(subuid, subuid+".away"))
	wantCompiled(t, user.build("--locked"))
	user.exits(2, "shell", "libgreet", "--", "true").says("engine embedded needs 65536 subordinate ids", "usermod --add-subuids 100000-165535 "+user.user.Name)
	testenv.Must(t, os.Rename(subuid+".away", subuid))
	user.wantAllRemovable()
}

func TestAnOrdinaryUserBuildsTheQuickstart(t *testing.T) {
	root := realSite(t, "specs/stacks/quickstart.yaml")
	root.run("lock")
	want := root.build("--locked")
	user := root.ofNewUser()
	// The conda client may be anywhere on root's PATH.
	user.env = []string{"PATH=" + os.Getenv("PATH")}
	wantSameBytes(t, user.build("--locked"), want)
	t.Log(user.run("verify").stdout)
	user.wantAllRemovable()
}

// The root is a pulled image, and rpm sets the owners.
func TestAnOrdinaryUserBuildsForEL(t *testing.T) {
	testenv.NeedFull(t)
	root, _ := worldSite(t, testenv.CodeBlocks(t, repoPath(t, "README.md"), "Your own stack", "format: 1"), el.Publish)
	user := root.ofNewUser()
	for _, pair := range root.env {
		// Only root can reach the world's own copy of its certificate.
		if file, ok := strings.CutPrefix(pair, "GDRSTACK_CA_FILE="); ok {
			testenv.WriteFile(t, user.user.Home+"/ca.pem", readFile(t, file))
			pair = "GDRSTACK_CA_FILE=" + user.user.Home + "/ca.pem"
		}
		user.env = append(user.env, pair)
	}
	_, _, verified := user.lockBuildVerify()
	verified.says(wholeDriver...)
	user.wantAllRemovable()
}

func TestAnOrdinaryUserIsToldWhatToAskFor(t *testing.T) {
	s := fixtureSite(t).ofNewUser()
	doctor := func() result {
		output, _ := s.command("doctor").CombinedOutput() // its status depends on the machine
		return result{t: t, stdout: strings.Join(strings.Fields(string(output)), " ")}
	}
	doctor().says("BuildKit with /")

	few := filepath.Join(s.user.Home, "bin")
	testenv.Run(t, "sh", "-ec", `mkdir -m 755 "$0"; for program; do ln -s "$(command -v "$program")" "$0"; done`, few, "sh", "mount", "setpriv", "runc")
	s.env = []string{"PATH=" + few}
	doctor().says("needs newuidmap", "install the package uidmap")

	s.env = nil
	testenv.WriteFile(t, s.user.Etc+"/subuid", "other:100000:65536\n"+s.user.Name+":165536:1000\n")
	testenv.WriteFile(t, s.user.Etc+"/subgid", "")
	lack := []string{"has 1000 in /etc/subuid and 0 in /etc/subgid", "usermod --add-subuids 166536-232071 --add-subgids 100000-165535 " + s.user.Name}
	doctor().says(lack...)
	s.run("plan")
	s.run("cache")
}
