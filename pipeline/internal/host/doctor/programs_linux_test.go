package doctor

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/host/node"
	"gdrstack/pipeline/internal/testkit/nodetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const sources = "../../../../specs/sources/selftest"

// withPrograms returns a GPU node that has this machine's files and programs, with dir first on PATH.
func withPrograms(t *testing.T, dir string) *node.Node {
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	n := nodetest.GPUNode().Node(t)
	n.System, n.Known.MPI.Prefixes = node.This(), nil
	return n
}

func writeProgram(t *testing.T, path, text string) {
	testenv.WriteFile(t, path, text)
	testenv.Must(t, os.Chmod(path, 0o755))
}

func TestWhichUCXOpenMPILoads(t *testing.T) {
	testenv.Need(t, "gcc", "ldd")
	dir := t.TempDir()
	library := func(name string, flags ...string) {
		file := filepath.Join(dir, name)
		testenv.Must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		testenv.Run(t, "gcc", append([]string{"-shared", "-o", file, "-Wl,--no-as-needed,-soname," + filepath.Base(file)}, append(flags, "-xc", os.DevNull)...)...)
	}
	library("ours/libucp.so.0")
	library("ofed/libucp.so.0")
	library("mpi/lib/openmpi/mca_pml_ucx.so", dir+"/ours/libucp.so.0", "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../../../ours")
	writeProgram(t, dir+"/mpi/bin/mpirun", "")
	n := withPrograms(t, dir+"/mpi/bin")
	check := func(want string) {
		t.Helper()
		e := &checker{Node: n}
		e.checkMPI(t.Context())
		expect(t, e.findings, want)
	}
	check("warning mpi: /ours/libucp.so.0, which has no CUDA transport")
	testenv.WriteFile(t, dir+"/ours/ucx/libuct_cuda.so.0", "")
	check("ok mpi: loads " + dir + "/ours/libucp.so.0")
	t.Setenv("LD_LIBRARY_PATH", dir+"/ofed")
	check("warning mpi: take " + dir + "/ofed out of LD_LIBRARY_PATH")
}

func TestSelfTestsCheckTheirData(t *testing.T) {
	testenv.Need(t, "gcc", "timeout")
	prefix := filepath.Join(t.TempDir(), "a prefix")
	runner, err := os.ReadFile(sources + "/gdrstack-selftest")
	testenv.Must(t, err)
	writeProgram(t, prefix+"/bin/gdrstack-selftest", string(runner))
	testenv.Must(t, os.Mkdir(prefix+"/libexec", 0o755))
	for _, name := range []string{"copy", "peer", "gdrcopy"} {
		testenv.Run(t, "gcc", "-O1", "-Itestdata/gpu", sources+"/"+name+".c", "-o", prefix+"/libexec/"+name)
	}
	n := withPrograms(t, prefix+"/bin")
	all := func(want ...string) {
		t.Helper()
		expect(t, SelfTest(t.Context(), n, func(string) {}), want...)
	}
	all("skipped host-copy: no NVIDIA driver", "skipped mpi-send: the stack does not list openmpi")
	t.Setenv("GPUS", "1")
	all("ok host-copy: GB/s", "skipped peer-copy: two GPUs", "ok gdrcopy: GB/s written")

	t.Setenv("GPUS", "2")
	for _, test := range []struct{ fault, name, want string }{
		{"", "peer-copy", "ok peer-copy: 2 directions"},
		{"copy", "host-copy", "failed host-copy: wrong data after a copy to the GPU and back: word 4194303"},
		{"peer", "peer-copy", "failed peer-copy: wrong data from GPU 0 to GPU 1"},
		{"write", "gdrcopy", "failed gdrcopy: wrong data written"},
		{"read", "gdrcopy", "failed gdrcopy: wrong data read"},
		{"start", "host-copy", "failed host-copy: CUDA cannot start"},
	} {
		t.Setenv("FAULT", test.fault)
		expect(t, []Finding{runTest(t.Context(), n, prefix+"/bin/gdrstack-selftest", test.name)}, test.want)
	}

	writeProgram(t, prefix+"/libexec/nccl", "#!/bin/sh\necho 'result: 1 GB/s'; echo 'its last words'; kill -ABRT $$\n")
	writeProgram(t, prefix+"/libexec/nvshmem", "#!/bin/sh\n")
	crashed := runTest(t.Context(), n, prefix+"/bin/gdrstack-selftest", "nccl-allreduce")
	silent := runTest(t.Context(), n, prefix+"/bin/gdrstack-selftest", "nvshmem-ring")
	expect(t, []Finding{crashed, silent}, "failed nccl-allreduce: exit status 134", "failed nvshmem-ring: it gave no result")
	if !strings.Contains(crashed.Output, "its last words") {
		t.Errorf("the output is lost: %q", crashed.Output)
	}
}

func TestSelfTestWithoutItsPackage(t *testing.T) {
	expect(t, SelfTest(t.Context(), nodetest.GPUNode().Node(t), nil), "failed selftest: list selftest: {} in the stack")
}

func TestPerftestTakesTheActivePort(t *testing.T) {
	dir := t.TempDir()
	writeProgram(t, dir+"/ib_write_bw", `#!/bin/sh
case $* in
--help) echo --size --use_cuda ;;
--ib-dev=mlx5_1\ --ib-port=2*--use_cuda=0\ --use_cuda_dmabuf\ 127.0.0.1) echo ' 1048576  1000  190.1  184.0  0.02' ;;
*127.0.0.1) exit 1 ;;
esac
`)
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	run := func(code int, want string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "sh", sources+"/perftest.sh", dir)
		if output, _ := command.Output(); command.ProcessState.ExitCode() != code || !strings.Contains(string(output), want) {
			t.Errorf("want %d and %q, got %v: %s", code, want, command.ProcessState, output)
		}
	}
	testenv.WriteFile(t, dir+"/class/infiniband/mlx5_0/ports/1/state", "1: DOWN\n")
	run(77, "no RDMA port is active")
	testenv.WriteFile(t, dir+"/class/infiniband/mlx5_1/ports/2/state", "4: ACTIVE\n")
	run(0, "23.0 GB/s on mlx5_1 port 2 with DMA-BUF")
	testenv.WriteFile(t, dir+"/module/nvidia_peermem/initstate", "live\n")
	run(1, "moved nothing on mlx5_1 port 2 with peer memory")
}
