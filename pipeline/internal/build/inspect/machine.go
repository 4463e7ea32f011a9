package inspect

import (
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

var machines = map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}

// deviceMachines never run on the host's processor.
var deviceMachines = []elf.Machine{elf.EM_NONE, elf.EM_CUDA, elf.EM_AMDGPU, elf.EM_BPF}

// Loadable reports whether the file is a program or a shared library for arch.
func (e *ELF) Loadable(arch string) bool {
	machine, known := machines[arch]
	return e != nil && known && e.Machine == machine && (e.Type == elf.ET_EXEC || e.Type == elf.ET_DYN)
}

// WrongMachine finds host code for another processor than arch, which is
// amd64, arm64 or, to allow none, "all". GPU code and firmware pass.
func WrongMachine(tree *Tree, arch string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if entry.ELF == nil || slices.Contains(deviceMachines, entry.ELF.Machine) || strings.Contains(entry.Path, "/firmware/") {
			continue
		}
		if entry.ELF.Machine != machines[arch] {
			findings = append(findings, Finding{"machine", entry.Path,
				fmt.Sprintf("is built for %v, and the package is for %s; check the compiler or the download", entry.ELF.Machine, arch)})
		}
	}
	return findings
}
