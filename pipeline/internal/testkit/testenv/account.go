package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// An Account is an ordinary user, fresh from useradd, who exists only for the commands that it runs:
// they see a copy of /etc.
type Account struct {
	Name, Home string
	UID        int
	// Etc is that copy.
	Etc string
	// Self is a copy of the test binary that the user may run.
	Self string
}

// withEtc starts a command line in a mount namespace where dir is /etc.
func withEtc(dir string) []string {
	return []string{"unshare", "--mount", "--propagation=private", "sh", "-ec", `mount --bind "$0" /etc; exec "$@"`, dir}
}

// NewAccount makes an account, which ends with the test.
func NewAccount(t testing.TB) *Account {
	t.Helper()
	NeedRoot(t)
	Need(t, "useradd", "newuidmap", "unshare", "setpriv", "mount")
	// Not t.TempDir, which only root may enter.
	dir, err := os.MkdirTemp("", "account")
	Must(t, err)
	t.Cleanup(func() { Must(t, os.RemoveAll(dir)) })
	Must(t, os.Chmod(dir, 0o755))
	a := &Account{Name: "gdrstack-tester", Home: filepath.Join(dir, "home"), Etc: filepath.Join(dir, "etc"), Self: filepath.Join(dir, "self.test")}
	self, err := os.Executable()
	Must(t, err)
	Run(t, "install", "-m", "755", self, a.Self)
	Run(t, "cp", "-a", "/etc", a.Etc)
	line := append(withEtc(a.Etc), "sh", "-ec", `useradd --no-log-init --create-home --home-dir "$1" "$0" >/dev/null 2>&1; id -u "$0"`, a.Name, a.Home)
	a.UID, err = strconv.Atoi(strings.TrimSpace(Run(t, line[0], line[1:]...)))
	Must(t, err)
	return a
}

// Give makes the user the owner of a file or a tree.
func (a *Account) Give(t testing.TB, path string) {
	t.Helper()
	line := append(withEtc(a.Etc), "chown", "-R", a.Name+":", path)
	Run(t, line[0], line[1:]...)
}

// Command prepares a command to run as the user, at home, with no login session and Debian's PATH for users.
func (a *Account) Command(t testing.TB, args ...string) *exec.Cmd {
	line := slices.Concat(withEtc(a.Etc), []string{"setpriv", "--reuid", a.Name, "--regid", a.Name, "--init-groups"}, args)
	command := exec.CommandContext(t.Context(), line[0], line[1:]...)
	command.Dir = a.Home
	command.Env = slices.DeleteFunc(os.Environ(), func(pair string) bool { return strings.HasPrefix(pair, "XDG_") })
	command.Env = append(command.Env, "HOME="+a.Home, "USER="+a.Name, "LOGNAME="+a.Name, "PATH=/usr/local/bin:/usr/bin:/bin")
	return command
}
