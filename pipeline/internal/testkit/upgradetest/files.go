package upgradetest

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"path"
)

// linkTo starts the content of a file that is a symbolic link.
const linkTo = "-> "

func encode(parts ...any) string {
	var out bytes.Buffer
	for _, part := range parts {
		if err := binary.Write(&out, binary.LittleEndian, part); err != nil {
			panic(err)
		}
	}
	return out.String()
}

const headerSize, segmentSize, sectionSize = 64, 56, 64

func header(kind elf.Type) elf.Header64 {
	return elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(kind), Machine: uint16(elf.EM_X86_64), Version: uint32(elf.EV_CURRENT), Ehsize: headerSize,
	}
}

// module returns the least that depmod and modinfo take for a kernel module.
func module(name, version, kernel string) string {
	names := "\x00.shstrtab\x00.modinfo\x00.strtab\x00.symtab\x00"
	info := "name=" + name + "\x00version=" + version + "\x00vermagic=" + kernel + " SMP\x00"
	h := header(elf.ET_REL)
	h.Shoff, h.Shentsize, h.Shnum, h.Shstrndx = headerSize, sectionSize, 5, 1
	const start = headerSize + 5*sectionSize
	return encode(h, []elf.Section64{
		{},
		{Name: 1, Type: uint32(elf.SHT_STRTAB), Off: start + elf.Sym64Size, Size: uint64(len(names))},
		{Name: 11, Type: uint32(elf.SHT_PROGBITS), Off: uint64(start + elf.Sym64Size + len(names)), Size: uint64(len(info))},
		{Name: 20, Type: uint32(elf.SHT_STRTAB), Off: start + elf.Sym64Size, Size: 1},
		{Name: 28, Type: uint32(elf.SHT_SYMTAB), Off: start, Size: elf.Sym64Size, Link: 3, Entsize: elf.Sym64Size},
	}, elf.Sym64{}, []byte(names+info))
}

// library returns the least that ldconfig takes for a shared library.
func library(soname string) string {
	const dynamicAt, dynamicSize = headerSize + 2*segmentSize, 4 * 16
	text := "\x00" + soname + "\x00"
	size := uint64(dynamicAt + dynamicSize + len(text))
	h := header(elf.ET_DYN)
	h.Phoff, h.Phentsize, h.Phnum = headerSize, segmentSize, 2
	return encode(h, []elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R), Filesz: size, Memsz: size, Align: 4096},
		{Type: uint32(elf.PT_DYNAMIC), Flags: uint32(elf.PF_R), Off: dynamicAt, Vaddr: dynamicAt, Filesz: dynamicSize, Memsz: dynamicSize, Align: 8},
	}, []elf.Dyn64{
		{Tag: int64(elf.DT_STRTAB), Val: dynamicAt + dynamicSize}, {Tag: int64(elf.DT_STRSZ), Val: uint64(len(text))}, {Tag: int64(elf.DT_SONAME), Val: 1}, {},
	}, []byte(text))
}

// libraryFiles returns one of the driver's libraries, with the link of its soname.
func libraryFiles(dir, name, release string) map[string]string {
	file := name + ".so." + release
	return map[string]string{path.Join(dir, file): library(name + ".so.1"), path.Join(dir, name+".so.1"): linkTo + file}
}

// programFile returns a program that prints its release.
func programFile(name, release string) map[string]string {
	return map[string]string{name: "#!/bin/sh\necho " + release + "\n"}
}

func firmwareFile(dir, release string) map[string]string {
	return map[string]string{path.Join(dir, "gsp_ga10x.bin"): release}
}

func kernelFiles(release string) map[string]string {
	dir := "/lib/modules/" + release
	return map[string]string{"/boot/vmlinuz-" + release: "", dir + "/modules.order": "", dir + "/modules.builtin": "", dir + "/modules.builtin.modinfo": ""}
}

// kernelScripts are what a kernel's package runs after its install and after its removal.
func kernelScripts(release string) (installed, removed string) {
	return "depmod " + release + "\n", "[ -f /boot/vmlinuz-" + release + " ] || rm -f /lib/modules/" + release + "/modules.*\n"
}
