package e2e

import (
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// oneNodeSlurm starts munge and Slurm on loopback, and loads Open MPI's module.
const oneNodeSlurm = `hostname node1
ip link set lo up
# Slurm resolves no name on a machine that has only the address 127.0.0.1.
ip address add 192.0.2.1/32 dev lo
echo '192.0.2.1 node1' >>/etc/hosts
mount -t sysfs sys /sys
mount -t tmpfs run /run
# With the state of an earlier start, Slurm would wait for that start's jobs.
mount -t tmpfs spool /var/spool
mkdir -p /dev/shm /run/munge /var/spool/slurmctld /var/spool/slurmd
mount -t tmpfs shm /dev/shm
chown munge /run/munge
cat >/etc/slurm/slurm.conf <<END
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
StateSaveLocation=/var/spool/slurmctld
SlurmdSpoolDir=/var/spool/slurmd
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MessageTimeout=100
SlurmdParameters=config_overrides
NodeName=node1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
END
# slurmd wants a cgroup plugin even if nothing uses it, and this one starts with none mounted.
echo CgroupPlugin=cgroup/v1 >/etc/slurm/cgroup.conf
runuser -u munge -- munged
slurmctld
slurmd
for _ in $(seq 60); do [ "$(sinfo -h -o %T)" != idle ] || break; sleep 1; done
set +e; . /etc/profile.d/modules.sh; set -e
module --silent load demo/openmpi
`

// slurmNode installs the stack's user space beside Debian's Slurm, and has the recipe's programs in /tmp.
func (s *site) slurmNode(printed string) freshNode {
	n := s.freshNode(strings.ReplaceAll(printed, "demo-node", "demo-openmpi"))
	n.shell("apt-get install --no-install-recommends demo-openmpi gcc libc6-dev openssh-client environment-modules mount iproute2 hostname munge slurmctld slurmd slurm-client libpmix-dev")
	self, err := os.Executable()
	testenv.Must(s.t, err)
	testenv.Run(s.t, "cp", self, n.root+"/usr/local/bin/gdrstack")
	testenv.Run(s.t, "cp", "-r", repoPath(s.t, "specs/components/openmpi")+"/.", n.root+"/tmp")
	testenv.WriteFile(s.t, n.root+"/tmp/slurm.sh", oneNodeSlurm)
	return n
}

// underSlurm returns all that a script prints, in a network of its own.
func (n freshNode) underSlurm(script string) string {
	n.t.Helper()
	testenv.WriteFile(n.t, n.root+"/tmp/job.sh", ". ./slurm.sh\nexec 2>&1\n"+script)
	return n.shell("cd /tmp; timeout -s KILL 300 unshare --net --uts bash -e job.sh </dev/null")
}

func TestSrunPrintsOnlyTheProgramsOutput(t *testing.T) {
	for name, file := range map[string]string{"bundled PMIx": "specs/stacks/reference.yaml", "the stack's PMIx": "testdata/stacks/mpi.yaml"} {
		t.Run(name, func(t *testing.T) {
			s := realSite(t, file)
			n := s.slurmNode(s.run("build").stdout)
			s.wantBuiltOverACore("openmpi")
			got := n.underSlurm(`mpicc sum.c -o sum
				mpicc -DFREE_FIRST requests.c -o requests
				srun --mpi=pmix -n2 ./sum
				env -i HOME=/root "$(command -v srun)" --mpi=pmix -n2 ./sum
				mpirun --allow-run-as-root --oversubscribe -n 2 ./sum
				MALLOC_PERTURB_=165 srun --mpi=pmix -n1 ./requests
				OMPI_MCA_pml_base_verbose=10 ./sum 2>&1 | grep -o 'component [a-z0-9]* selected'`)
			if want := strings.Repeat("sum 3\n", 6) + "all requests completed\ncomponent ucx selected\n"; got != want {
				t.Errorf("it printed:\n%swant:\n%s", got, want)
			}

			result{t: t, stdout: n.underSlurm(`srun -n2 ./sum
				gdrstack doctor || :
				echo MpiDefault=pmix >>/etc/slurm/slurm.conf
				scontrol reconfigure
				srun -n2 ./sum
				gdrstack doctor || :`)}.
				says("sum 1\nsum 1\n", "MpiDefault is none, so plain srun cannot join", "sum 3\nsum 3\n", "MpiDefault is pmix, which")
		})
	}
}

func TestOpenMPI4StartsByPMI2AndByPMIx(t *testing.T) {
	s := realSite(t, "testdata/stacks/mpi4.yaml")
	n := s.slurmNode(s.run("build").stdout)
	s.wantBuiltOverACore("openmpi")
	got := n.underSlurm(`mpicc sum.c -o sum
		srun --mpi=pmi2 -n2 ./sum
		srun --mpi=pmix -n2 ./sum`)
	if want := strings.Repeat("sum 3\n", 4); got != want {
		t.Errorf("it printed:\n%swant:\n%s", got, want)
	}
}
