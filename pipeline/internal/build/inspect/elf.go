package inspect

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
)

// ELF is what linking and packaging need to know of an ELF file.
type ELF struct {
	Type    elf.Type
	Machine elf.Machine
	Soname  string
	Needed  []Needed
	// Imports are the symbols that other files must define.
	Imports []Import
	// Exports is a digest of the symbols that it defines for others. Weak ones are left out: they vary with the compiler.
	Exports string
	// RunPath is RUNPATH or, without it, RPATH, as the loader chooses.
	RunPath  []string
	HasDebug bool
	// PageSizes has, for each loadable segment, the largest page with which it can be mapped.
	PageSizes []uint64
	// LinkedPage is the page that it was linked for. That shows in the code's segment, as patchelf adds none for code.
	LinkedPage uint64
}

// Needed is a library that the loader must find.
type Needed struct {
	Soname string
	// Versions are the symbol versions that it must define, sorted.
	Versions []string
}

// An Import is a symbol from a library. Version is empty if it has none.
type Import struct{ Name, Version string }

func readELF(content io.ReaderAt) (*ELF, error) {
	file, err := elf.NewFile(content)
	if err != nil {
		return nil, fmt.Errorf("damaged ELF file: %w", err)
	}
	info := &ELF{
		Type:     file.Type,
		Machine:  file.Machine,
		HasDebug: file.Section(".debug_info") != nil || file.Section(".zdebug_info") != nil,
	}
	for _, segment := range file.Progs {
		if segment.Type == elf.PT_LOAD {
			// The page divides both the stated alignment, and the distance between the address and the offset.
			both := segment.Align | (segment.Vaddr - segment.Off)
			info.PageSizes = append(info.PageSizes, both&-both)
			if segment.Flags&elf.PF_X != 0 || len(info.PageSizes) == 1 {
				info.LinkedPage = both & -both
			}
		}
	}
	if file.SectionByType(elf.SHT_DYNAMIC) == nil {
		return info, nil
	}
	if err := errors.Join(info.readDynamic(file), info.readSymbols(file)); err != nil {
		return nil, fmt.Errorf("damaged ELF file: %w", err)
	}
	return info, nil
}

func (e *ELF) readDynamic(file *elf.File) error {
	values := map[elf.DynTag][]string{}
	for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_NEEDED, elf.DT_RUNPATH, elf.DT_RPATH} {
		var err error
		if values[tag], err = file.DynString(tag); err != nil {
			return err
		}
	}
	if sonames := values[elf.DT_SONAME]; len(sonames) > 0 {
		e.Soname = sonames[0]
	}
	for _, soname := range values[elf.DT_NEEDED] {
		e.Needed = append(e.Needed, Needed{Soname: soname})
	}
	// The loader ignores a run path that is wholly empty.
	if paths := slices.Concat(values[elf.DT_RUNPATH], values[elf.DT_RPATH]); len(paths) > 0 && paths[0] != "" {
		e.RunPath = strings.Split(paths[0], ":")
	}
	return nil
}

func (e *ELF) readSymbols(file *elf.File) error {
	symbols, err := file.DynamicSymbols()
	if errors.Is(err, elf.ErrNoSymbols) {
		return nil
	} else if err != nil {
		return err
	}
	var exports []string
	for _, symbol := range symbols {
		// A variable that is copied out of a library counts as defined here.
		if symbol.Name != "" && (symbol.Section == elf.SHN_UNDEF || symbol.Library != "") {
			e.Imports = append(e.Imports, Import{symbol.Name, symbol.Version})
		} else if elf.ST_BIND(symbol.Info) == elf.STB_GLOBAL {
			exports = append(exports, symbol.Name+"@"+symbol.Version)
		}
	}
	slices.Sort(exports)
	e.Exports = digest.List(exports)
	if file.SectionByType(elf.SHT_GNU_VERNEED) == nil {
		return nil
	}
	needs, err := file.DynamicVersionNeeds()
	for _, need := range needs {
		i := slices.IndexFunc(e.Needed, func(n Needed) bool { return n.Soname == need.Name })
		if i < 0 {
			continue
		}
		for _, version := range need.Needs {
			e.Needed[i].Versions = append(e.Needed[i].Versions, version.Dep)
		}
		slices.Sort(e.Needed[i].Versions)
	}
	return err
}
