package kmod

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
)

// readVersions reads the CRCs that a module expects. Like the kernel, it
// prefers the extended table of 6.14 and later.
func readVersions(file *elf.File) (map[string]uint32, error) {
	crcs, err := sectionData(file, "__version_ext_crcs")
	if err != nil {
		return nil, err
	}
	if len(crcs) > 0 {
		names, err := sectionStrings(file, "__version_ext_names")
		if err != nil {
			return nil, err
		}
		return extendedVersions(crcs, names, file.ByteOrder)
	}
	table, err := sectionData(file, "__versions")
	if err != nil {
		return nil, err
	}
	return basicVersions(table, file.ByteOrder)
}

func extendedVersions(crcs []byte, names []string, order binary.ByteOrder) (map[string]uint32, error) {
	if len(crcs) != 4*len(names) {
		return nil, fmt.Errorf("its extended version table has %d names for %d bytes of CRCs", len(names), len(crcs))
	}
	versions := map[string]uint32{}
	for i, name := range names {
		versions[name] = order.Uint32(crcs[4*i:])
	}
	return versions, nil
}

const (
	versionHeaderSize = 8
	versionEntrySize  = 64
)

// basicVersions reads __versions. An entry is a 32-bit CRC in a 64-bit word
// and a name, 64 bytes in all. Kernels patched for long names, as some of
// Ubuntu's are, split that word into the entry's length and the CRC.
func basicVersions(table []byte, order binary.ByteOrder) (map[string]uint32, error) {
	versions := map[string]uint32{}
	fixed := hasFixedEntries(table, order)
	for len(table) > versionHeaderSize {
		size, crc := uint32(versionEntrySize), uint32(order.Uint64(table))
		if !fixed {
			size, crc = order.Uint32(table), order.Uint32(table[4:])
		}
		if size <= versionHeaderSize || uint64(size) > uint64(len(table)) {
			return nil, errors.New("its __versions table is damaged")
		}
		name, _, _ := bytes.Cut(table[versionHeaderSize:size], []byte{0})
		versions[string(name)] = crc
		table = table[size:]
	}
	return versions, nil
}

func hasFixedEntries(table []byte, order binary.ByteOrder) bool {
	if len(table)%versionEntrySize != 0 {
		return false
	}
	for offset := 0; offset < len(table); offset += versionEntrySize {
		if order.Uint64(table[offset:])>>32 != 0 {
			return false
		}
	}
	return true
}
