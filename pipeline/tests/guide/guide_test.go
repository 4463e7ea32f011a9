// Package guide runs what docs/operating.md tells an admin to run on nodes.
// The build host's commands are run in e2e.
package guide

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/upgradetest"
)

const page = "../../../docs/operating.md"

// local points the guide's addresses at the node's own copy of the repository, and names the driver that the node has.
var local = strings.NewReplacer("https://packages.example.org/demo/demo-", "file://"+upgradetest.RepoDir+"/"+upgradetest.RepoName+"-",
	"580.126.09", upgradetest.OldDriver, "-nv580-", "-nv550-")

func inShell(t *testing.T, n *upgradetest.Node, heading string) {
	// The root has no curl.
	const curl = `curl() { cp "${4#file://}" "$3"; }` + "\n"
	n.Answer(curl + local.Replace(testenv.CodeBlocks(t, page, heading, "# On a node, with "+n.Manager)))
}

// withAnsible runs the tasks from this machine. Its modules go to the node's Python through a pipe.
func withAnsible(t *testing.T, n *upgradetest.Node, heading string) {
	testenv.Need(t, "ansible-playbook")
	dir := t.TempDir()
	testenv.WriteFile(t, filepath.Join(dir, "tasks.yaml"),
		local.Replace(testenv.CodeBlocks(t, page, heading, "# As Ansible tasks, with "+n.Manager, "# As Ansible tasks")))
	testenv.WriteFile(t, filepath.Join(dir, "play.yaml"), "- {hosts: all, gather_facts: false, tasks: [import_tasks: tasks.yaml]}\n")
	testenv.Must(t, os.WriteFile(filepath.Join(dir, "python"), []byte("#!/bin/sh\nexec chroot \"$ROOT\" /usr/bin/python3 \"$@\"\n"), 0o755))
	output, err := n.Beside("cd " + shell.Quote(dir) + `; HOME=$PWD ANSIBLE_PIPELINING=1 ansible-playbook -i node, -c local \
		-e "ansible_python_interpreter=$PWD/python" --skip-tags reboot play.yaml </dev/null`)
	if err != nil {
		t.Fatalf("%s: %v\n%s", heading, err, output)
	}
}

func TestTheGuideTakesANodeThroughItsLife(t *testing.T) {
	for _, distro := range []*upgradetest.Distro{upgradetest.Debian, upgradetest.EL} {
		for way, run := range map[string]func(*testing.T, *upgradetest.Node, string){"shell": inShell, "ansible": withAnsible} {
			t.Run(distro.Manager+"/"+way, func(t *testing.T) {
				t.Parallel()
				n := upgradetest.Stock(t, distro)
				follow := func(heading, kernel, driver string) {
					t.Helper()
					run(t, n, heading)
					n.Boot("")
					if got, want := n.State(), upgradetest.Whole(kernel, driver); got != want {
						t.Fatalf("after %q the node has %+v, want %+v", heading, got, want)
					}
				}
				first, second := distro.Kernels[0], distro.Kernels[1]

				n.Publish(upgradetest.Stack{Kernel: first, Driver: upgradetest.OldDriver})
				follow("A first node", first, upgradetest.OldDriver)

				n.ReleaseKernel(second)
				n.Publish(upgradetest.Stack{Kernel: second, Driver: upgradetest.OldDriver})
				follow("A kernel update", second, upgradetest.OldDriver)

				n.Publish(upgradetest.Stack{Kernel: second, Driver: upgradetest.NewDriver})
				follow("A driver update", second, upgradetest.NewDriver)

				_, err := repo.InDir(n.Path(upgradetest.RepoDir)).Rollback(t.Context(), "@2", repo.Options{Key: repotest.Key(t, "main")})
				testenv.Must(t, err)
				follow("A rollback", second, upgradetest.OldDriver)
			})
		}
	}
}
