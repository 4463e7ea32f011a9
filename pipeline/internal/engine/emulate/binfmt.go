package emulate

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Probe returns the smallest executable for one of Arches. It only exits.
func Probe(arch string) []byte { return processors[arch].program() }

func (p processor) program() []byte {
	const address = 0x400000
	headerSize, segmentSize := binary.Size(elf.Header64{}), binary.Size(elf.Prog64{})
	start := uint64(headerSize + segmentSize)
	size := start + uint64(len(p.exit))
	// Append fails only for a type with no fixed size.
	headers, _ := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{
			Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(p.machine), Version: uint32(elf.EV_CURRENT), Entry: address + start,
			Phoff: uint64(headerSize), Ehsize: uint16(headerSize), Phentsize: uint16(segmentSize), Phnum: 1,
		},
		elf.Prog64{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: address, Filesz: size, Memsz: size, Align: 1 << 16},
	})
	return slices.Concat(headers, p.exit)
}

// runs tries such a program, since a container gets its host's handlers without seeing them in /proc.
// Root tries it in an empty root, where a handler that needs the host's files fails as it would in a step.
func (p processor) runs(ctx context.Context) bool {
	dir, err := os.MkdirTemp("", "gdrstack-probe-")
	if err != nil {
		return false
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "exit")
	// A child that is forked meanwhile would keep the file open for writing, and so from running.
	syscall.ForkLock.RLock()
	err = os.WriteFile(path, p.program(), 0o700)
	syscall.ForkLock.RUnlock()
	command := exec.CommandContext(ctx, path)
	if os.Geteuid() == 0 {
		command.Path, command.Dir, command.SysProcAttr = "/exit", "/", &syscall.SysProcAttr{Chroot: dir}
	}
	return err == nil && command.Run() == nil
}

// rule returns the line that has binfmt_misc give the processor's programs to qemu. With F the kernel
// opens qemu at once, so no root needs a copy; P keeps a program's argv[0]; O hands the program over open.
func (p processor) rule(qemu string) string {
	// An ELF header up to its machine, with any OS ABI, and of an executable or a shared object.
	const typeOffset, length = 16, 20
	mask := slices.Repeat([]byte{0xff}, length)
	mask[elf.EI_OSABI], mask[elf.EI_ABIVERSION], mask[typeOffset] = 0, 0, 0xfe
	return ":" + p.qemu + ":M::" + escaped(p.program()[:length]) + ":" + escaped(mask) + ":" + qemu + ":OPF"
}

func escaped(data []byte) string {
	var text strings.Builder
	for _, b := range data {
		fmt.Fprintf(&text, `\x%02x`, b)
	}
	return text.String()
}
