package backend_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// lock --after and verify --upgrade-from read a repository from inside the embedded engine's namespace.
func TestSSHIsTheUsersOwnInANamespace(t *testing.T) {
	const variable = "GDRSTACK_TEST_LOCATION"
	if location := os.Getenv(variable); location != "" {
		testenv.Must(t, userns.Enter())
		b, err := backend.Open(location, nil)
		testenv.Must(t, err)
		file, err := b.Open(t.Context(), "greeting")
		testenv.Must(t, err)
		defer file.Close()
		_, err = io.Copy(os.Stdout, file)
		testenv.Must(t, err)
		return
	}
	user, server := testenv.NewAccount(t), repotest.NewSSHServer(t)
	testenv.Run(t, "sh", "-ec", `umask 022; echo "hello from the server" >"$1/greeting"
		mkdir "$2/.ssh"; cp "$0/user" "$2/.ssh/id_ed25519"; cp "$0/known_hosts" "$2/.ssh"`, server.Keys, server.Dir, user.Home)
	user.Give(t, user.Home)
	// EL has such a file. ssh refuses it unless root or the user owns it.
	testenv.WriteFile(t, user.Etc+"/ssh/ssh_config", "Include /etc/ssh/site.conf\n")
	testenv.WriteFile(t, user.Etc+"/ssh/site.conf", "User "+server.User+"\nBatchMode yes\nIdentityAgent none\n")

	command := user.Command(t, user.Self, "-test.run=^"+t.Name()+"$")
	command.Env = append(command.Env, "GDRSTACK_SSH_CONFIG=", variable+"=sftp://127.0.0.1:"+server.Port+server.Dir)
	if output, err := command.CombinedOutput(); err != nil || !strings.Contains(string(output), "hello from the server") {
		t.Errorf("%v\n%s", err, output)
	}
}
