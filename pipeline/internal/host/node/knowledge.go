package node

import (
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/yamlfile"
	"gdrstack/specs"
)

// Knowledge is specs/node/hardware.yaml.
type Knowledge struct {
	Format        int        `yaml:"format,required"`
	GPUs          []GPURange `yaml:"gpus"`
	ModuleInfixes []string   `yaml:"module_infixes"`
	MPI           MPI        `yaml:"mpi"`
	SelfTest      SelfTest   `yaml:"selftest"`
}

// A GPURange gives the architecture of some PCI device ids, each of four hex digits.
type GPURange struct {
	From string `yaml:"from,required"`
	To   string `yaml:"to,required"`
	Arch string `yaml:"arch,required"`
}

// MPI says how to find an MPI and the transport library that it loads.
type MPI struct {
	Launcher  string   `yaml:"launcher"`
	Prefixes  []string `yaml:"prefixes"`
	Users     []string `yaml:"users"`
	Library   string   `yaml:"library"`
	GPUPlugin string   `yaml:"gpu_plugin"`
}

// SelfTest says where the self-test's runner is installed.
type SelfTest struct {
	Program  string   `yaml:"program"`
	Prefixes []string `yaml:"prefixes"`
}

// DecodeSpec reads a file of specs/node.
func DecodeSpec(name string, into any) error {
	data, err := specs.FS.ReadFile("node/" + name)
	if err != nil {
		return err
	}
	_, errs := yamlfile.Decode("specs/node/"+name, data, spec.Format, into)
	return errs.Err()
}
