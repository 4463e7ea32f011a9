package e2e

import "testing"

func TestAModuleOptionMustExistAndCompilesNothing(t *testing.T) {
	s := kernelSite(t)
	const source = "nvidia-open/kernel-open/nvidia/nv.c"
	s.write(source, s.read(source)+"static int NVreg_EnableStreamMemOPs;\nmodule_param(NVreg_EnableStreamMemOPs, int, 0);\n")
	s.run("lock")
	s.build("--only", "nvidia-open")

	s.edit("stack.yaml", "modules:\n", "modules:\n  options: {nvidia: NVreg_EnableStreamMemOPs=1, nvme_core: multipath=N}\n")
	s.run("build", "--only", "nvidia-open").says("compiles no module nvme_core")
	wantCompiled(t, s.report())

	s.edit("stack.yaml", "MemOPs", "MemOps")
	s.exits(1, "build", "--only", "nvidia-open").says("stack.yaml:7:21: the module nvidia of nvidia-open 535.261.03 has no option",
		`did you mean "NVreg_EnableStreamMemOPs"?`)
}
