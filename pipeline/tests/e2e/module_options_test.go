package e2e

import "testing"

func TestAModuleOptionMustExistAndCompilesNothing(t *testing.T) {
	s := kernelSite(t)
	s.run("lock")
	s.build("--only", "nvidia-open")

	s.edit("stack.yaml", "modules:\n", "modules:\n  options: {nvidia: NVreg_EnableStreamMemOPs=1, nvme_core: multipath=N}\n")
	s.run("build", "--only", "nvidia-open").says("compiles no module nvme_core")
	wantCompiled(t, s.report())

	s.edit("stack.yaml", "MemOPs", "MemOps")
	s.exits(1, "build", "--only", "nvidia-open").says("stack.yaml:7:21: the module nvidia of nvidia-open 535.261.03 has no option",
		`did you mean "NVreg_EnableStreamMemOPs"?`)
}
