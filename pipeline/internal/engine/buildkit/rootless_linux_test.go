package buildkit_test

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// asUser tells the test binary that an ordinary user has started it, and what it is to do about that.
const asUser = "GDRSTACK_TEST_AS_USER"

func TestMain(m *testing.M) {
	if os.Getenv(asUser) == "enter" {
		if err := userns.Enter(); err != nil {
			log.Fatal(err)
		}
	}
	os.Exit(m.Run())
}

// passAs runs some of this package's tests as the user, and returns the process's id and output.
func passAs(t *testing.T, user *testenv.Account, how string, tests ...string) (pid int, output string) {
	t.Helper()
	command := user.Command(t, user.Self, "-test.v", "-test.run=^("+strings.Join(tests, "|")+")$")
	command.Env = append(command.Env, asUser+"="+how, "PATH="+os.Getenv("PATH"))
	printed, err := command.CombinedOutput()
	for _, test := range tests {
		if err != nil || !strings.Contains(string(printed), "--- PASS: "+test) {
			t.Fatalf("%s as an ordinary user: %v\n%s", test, err, printed)
		}
	}
	return command.Process.Pid, string(printed)
}

func TestAnOrdinaryUserRunsAStep(t *testing.T) {
	switch os.Getenv(asUser) {
	case "stay":
		if _, err := buildkit.Embed(t.Context(), "state", nil); err == nil || !strings.Contains(err.Error(), "unshare --map-auto") {
			t.Errorf("outside a namespace, got %v", err)
		}
		return
	case "enter":
		archive, err := os.ReadFile("root.tar")
		testenv.Must(t, err)
		root := engine.RootArchive{Path: "root.tar", SHA256: fmt.Sprintf("%x", sha256.Sum256(archive))}
		run := enginetest.Shell(`test -f /nobodys; test ! -e /device; echo /sys/class/net/* >/out/interfaces`)
		online := engine.Command{Args: []string{"sh", "-c", "test -d /sys/class/net/lo"}, Network: true}
		testenv.Must(t, embed(t, "state").Run(t.Context(), engine.Step{Root: root, Setup: []engine.Command{online}, Run: run, Output: "/out"}, "out", os.Stdout))
		fmt.Println("process", os.Getpid(), "ran it")
		return
	}
	user, root, extra := testenv.NewAccount(t), shellRoot(t), t.TempDir()
	testenv.Run(t, "sh", "-ec", `cd "$0"; mknod device c 1 3; touch nobodys; chown 65534:65534 nobodys; tar -rf "$1" device nobodys; cp "$1" "$2"`, extra, root.Path, user.Home)
	passAs(t, user, "stay", t.Name())
	if pid, output := passAs(t, user, "enter", t.Name()); !strings.Contains(output, "process "+strconv.Itoa(pid)+" ran it") {
		t.Errorf("the step did not run in process %d:\n%s", pid, output)
	}
	info, err := os.Stat(user.Home + "/out/interfaces")
	testenv.Must(t, err)
	seen, _ := os.ReadFile(user.Home + "/out/interfaces")
	if owner := info.Sys().(*syscall.Stat_t).Uid; int(owner) != user.UID || !strings.Contains(string(seen), "/sys/class/net/lo") {
		t.Errorf("the output belongs to %d, and holds %q", owner, seen)
	}
}

// userRoot is where, from the home directory, tests keep the Debian root.
const userRoot = ".cache/gdrstack-test/debian12.tar"

// accountWithRoot returns a user whose tests find the Debian root made already.
func accountWithRoot(t *testing.T) *testenv.Account {
	t.Helper()
	user := testenv.NewAccount(t)
	testenv.Run(t, "install", "-D", enginetest.Root(t).Path, user.Home+"/"+userRoot)
	user.Give(t, user.Home)
	return user
}

func TestConformanceRootless(t *testing.T) {
	testenv.NeedFull(t)
	passAs(t, accountWithRoot(t), "enter", "TestConformanceEmbedded", "TestEmbeddedCommandsReachTheHostOnlyWithNetwork", "TestKilledProcess")
}
