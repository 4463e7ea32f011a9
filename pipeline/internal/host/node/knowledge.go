package node

import (
	"regexp"
)

// Knowledge is specs/node/hardware.yaml.
type Knowledge struct {
	Format        int        `yaml:"format,required"`
	GPUs          []GPURange `yaml:"gpus"`
	Driver        Driver     `yaml:"driver"`
	RDMA          RDMA       `yaml:"rdma"`
	DMABuf        DMABuf     `yaml:"dma_buf"`
	ModuleInfixes []string   `yaml:"module_infixes"`
	MPI           MPI        `yaml:"mpi"`
	SelfTest      SelfTest   `yaml:"selftest"`

	GPUsWithoutRDMA []GPUModel      `yaml:"gpus_without_rdma"`
	OwnPeerMemory   []OwnPeerMemory `yaml:"own_peer_memory"`
	RDMAModules     []RDMAModule    `yaml:"rdma_modules"`
	Fabric          Fabric          `yaml:"fabric"`
	IBGDA           IBGDA           `yaml:"ibgda"`
	Boot            Boot            `yaml:"boot"`
	Slurm           Slurm           `yaml:"slurm"`
}

// A GPUModel is known by its PCI device id, or by the driver's name for it.
type GPUModel struct {
	ID    string `yaml:"id,required"`
	Model string `yaml:"model,required"`
}

// OwnPeerMemory is the peer-memory module of the adapters that one kernel driver has.
type OwnPeerMemory struct {
	Driver string `yaml:"driver,required"`
	Name   string `yaml:"name,required"`
	Module string `yaml:"module,required"`
	// From is what installs the module.
	From string `yaml:"from,required"`
}

// An RDMAModule makes RDMA devices of the cards that a kernel driver has.
type RDMAModule struct {
	Driver string `yaml:"driver,required"`
	Module string `yaml:"module,required"`
}

// Fabric says how to recognise NVSwitches, and what must run beside them.
type Fabric struct {
	Switches       string   `yaml:"switches,required"`
	BridgeMark     string   `yaml:"bridge_mark,required"`
	BridgeModule   string   `yaml:"bridge_module,required"`
	SubnetManagers []string `yaml:"subnet_managers,required"`
	Program        string   `yaml:"program,required"`
	Unit           string   `yaml:"unit,required"`
	Component      string   `yaml:"component,required"`
}

// IBGDA says where the GPU-initiated transport is installed, and what it needs.
type IBGDA struct {
	Transports   []string `yaml:"transports,required"`
	Library      string   `yaml:"library,required"`
	FallbackFrom string   `yaml:"fallback_from,required"`
	// Variable turns it on.
	Variable      string `yaml:"variable,required"`
	AdapterDriver string `yaml:"adapter_driver,required"`
	Module        string `yaml:"module,required"`
	// InForce matches the file Parameters when the driver has the Options.
	Parameters string         `yaml:"parameters,required"`
	InForce    *regexp.Regexp `yaml:"in_force,required"`
	Options    string         `yaml:"options,required"`
}

// Boot says where to read what the next boot does.
type Boot struct {
	GrubConfigs    []string `yaml:"grub_configs,required"`
	Entries        string   `yaml:"entries,required"`
	Images         string   `yaml:"images,required"`
	RebootRequired string   `yaml:"reboot_required,required"`
}

// A GPURange gives the architecture of some PCI device ids, each of four hex digits.
type GPURange struct {
	From string `yaml:"from,required"`
	To   string `yaml:"to,required"`
	Arch string `yaml:"arch,required"`
}

// Driver says how to recognise the GPU driver's files.
type Driver struct {
	Module string `yaml:"module,required"`
	// ProprietaryLicense is the modinfo license of the closed modules.
	ProprietaryLicense string `yaml:"proprietary_license,required"`
	// FirmwareDirs each hold a directory for each release, with files that match FirmwareFiles.
	FirmwareDirs  []string `yaml:"firmware_dirs,required"`
	FirmwareFiles string   `yaml:"firmware_files,required"`
	// LogPrefix starts its lines in the kernel's log.
	LogPrefix string `yaml:"log_prefix,required"`
}

// RDMA names what a peer-memory module needs of the RDMA modules.
type RDMA struct {
	PeerMemorySymbol string `yaml:"peer_memory_symbol,required"`
	// CoreModules may export that symbol. Every RDMA stack has the first.
	CoreModules []string `yaml:"core_modules,required"`
}

// DMABuf says what GPUDirect RDMA needs without a peer-memory module.
type DMABuf struct {
	MinGPUArch string `yaml:"min_gpu_arch,required"`
	MinGPUName string `yaml:"min_gpu_name,required"`
	MinKernel  string `yaml:"min_kernel,required"`
}

// MPI says how to find an MPI and the transport library that it loads.
type MPI struct {
	Launcher  string   `yaml:"launcher"`
	Prefixes  []string `yaml:"prefixes"`
	Users     []string `yaml:"users"`
	Library   string   `yaml:"library"`
	GPUPlugin string   `yaml:"gpu_plugin"`
}

// Slurm says how to learn which plugin srun starts ranks with, and which ones an MPI can use.
type Slurm struct {
	Program  string `yaml:"program,required"`
	Setting  string `yaml:"setting,required"`
	Variable string `yaml:"variable,required"`
	// An MPI with MPIMark under its prefix can use Plugin, and with OldSupport also OldPlugin.
	MPIMark    string `yaml:"mpi_mark,required"`
	Plugin     string `yaml:"plugin,required"`
	OldSupport string `yaml:"old_support,required"`
	OldPlugin  string `yaml:"old_plugin,required"`
}

// SelfTest says where the self-test's runner is installed.
type SelfTest struct {
	Program  string   `yaml:"program"`
	Prefixes []string `yaml:"prefixes"`
}
