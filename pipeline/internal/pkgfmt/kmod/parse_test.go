package kmod

import (
	"encoding/binary"
	"maps"
	"testing"
)

func TestSymversOfEveryAge(t *testing.T) {
	for line, want := range map[string]Symbol{
		"0x0000002a\tsym\tvmlinux\tEXPORT_SYMBOL":                         {CRC: 42, Module: "vmlinux"},
		"0x0000002a\tsym\tNS\tdrivers/ib-core\tEXPORT_SYMBOL_GPL":         {CRC: 42, Module: "ib_core", GPLOnly: true, Namespace: "NS"},
		"0x0000002a\tsym\t\tvmlinux\tEXPORT_SYMBOL":                       {CRC: 42, Module: "vmlinux"},
		"0xffffffff\tsym\t/build/nvidia\tEXPORT_SYMBOL_GPL\tDMA_BUF":      {CRC: 1<<32 - 1, Module: "nvidia", GPLOnly: true, Namespace: "DMA_BUF"},
		"0x0000002a\tsym\tvmlinux\tEXPORT_SYMBOL_GPL\tEXPORT_FOR_TESTS\n": {CRC: 42, Module: "vmlinux", GPLOnly: true, Namespace: "EXPORT_FOR_TESTS"},
	} {
		if got, err := ParseSymvers([]byte(line)); err != nil || got["sym"] != want {
			t.Errorf("%q gives %+v, %v; want %+v", line, got, err, want)
		}
	}
	for _, line := range []string{"0x1 sym vmlinux EXPORT_SYMBOL", "crc\tsym\tvmlinux\tEXPORT_SYMBOL", "0x1\tsym\tvmlinux\t"} {
		if _, err := ParseSymvers([]byte(line)); err == nil {
			t.Errorf("%q was accepted", line)
		}
	}
}

func TestVersionTables(t *testing.T) {
	order := binary.LittleEndian
	want := map[string]uint32{"one": 0x11111111, "module_layout": 2}
	// Padded to 64 bytes, where its length alone would pass for the fixed form.
	variable := "\x0c\x00\x00\x00\x11\x11\x11\x11one\x00" + "\x34\x00\x00\x00\x02\x00\x00\x00module_layout" + string(make([]byte, 31))
	if got, err := basicVersions([]byte(variable), order); err != nil || !maps.Equal(got, want) {
		t.Errorf("entries of variable length give %v, %v", got, err)
	}
	if got, err := extendedVersions([]byte("\x11\x11\x11\x11\x02\x00\x00\x00"), []string{"one", "module_layout"}, order); err != nil || !maps.Equal(got, want) {
		t.Errorf("the extended table gives %v, %v", got, err)
	}
	if _, err := extendedVersions([]byte("\x11\x11\x11\x11"), []string{"one", "two"}, order); err == nil {
		t.Error("an extended table with a CRC missing was accepted")
	}
}

func FuzzParsers(f *testing.F) {
	f.Add([]byte("0x0000002a\tsym\tNS\tvmlinux\tEXPORT_SYMBOL\n"))
	f.Add([]byte("\x0c\x00\x00\x00\x11\x11\x11\x11one\x00"))
	f.Add([]byte("\x7fELF" + pkcs7Descriptor + "\x00\x00\x00\x01" + signatureMarker))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = ParseSymvers(data)
		_, _ = basicVersions(data, binary.LittleEndian)
		if image, signature, err := splitSignature(data); err == nil && len(image)+len(signature) > len(data) {
			t.Error("the parts are longer than the whole")
		}
		_, _ = Read("fuzz.ko", data)
	})
}
