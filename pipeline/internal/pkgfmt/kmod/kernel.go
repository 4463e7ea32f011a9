package kmod

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Config is a kernel's .config, without the CONFIG_ prefixes.
type Config map[string]string

// ParseConfig reads a kernel's .config.
func ParseConfig(content []byte) Config {
	config := Config{}
	for line := range strings.Lines(string(content)) {
		if setting, ok := strings.CutPrefix(strings.TrimSpace(line), "CONFIG_"); ok {
			key, value, _ := strings.Cut(setting, "=")
			config[key] = strings.Trim(value, `"`)
		}
	}
	return config
}

func (c Config) enabled(option string) bool { return c[option] == "y" }

// gccMajor returns the major version of the gcc that built the kernel, or 0
// when it was not gcc or the kernel is too old to say.
func (c Config) gccMajor() int {
	version, _ := strconv.Atoi(c["GCC_VERSION"])
	return version / 10000
}

// A Symbol is one that the kernel or a module exports.
type Symbol struct {
	CRC uint32
	// Module is the exporter's name, or vmlinux.
	Module    string
	GPLOnly   bool
	Namespace string
	// Proprietary is set when the exporter's licence is not GPL-compatible.
	Proprietary bool
}

// Symbols maps names to exported symbols.
type Symbols map[string]Symbol

// ParseSymvers reads a Module.symvers file of any kernel from 3.10 on.
func ParseSymvers(content []byte) (Symbols, error) {
	symbols := Symbols{}
	for i, line := range strings.Split(string(content), "\n") {
		if line == "" {
			continue
		}
		name, symbol, ok := parseSymversLine(line)
		if !ok {
			return nil, fmt.Errorf("line %d of Module.symvers is not a CRC, a symbol, a module and an export: %.80q", i+1, line)
		}
		symbols[name] = symbol
	}
	return symbols, nil
}

func parseSymversLine(line string) (name string, symbol Symbol, ok bool) {
	fields := strings.Split(line, "\t")
	if len(fields) < 4 || len(fields) > 5 {
		return "", Symbol{}, false
	}
	crc, err := strconv.ParseUint(fields[0], 0, 32)
	export := 3 + slices.IndexFunc(fields[3:], func(field string) bool { return strings.HasPrefix(field, "EXPORT_") })
	if err != nil || export < 3 || fields[1] == "" {
		return "", Symbol{}, false
	}
	symbol = Symbol{CRC: uint32(crc), Module: NameOf(fields[export-1]), GPLOnly: strings.HasSuffix(fields[export], "_GPL")}
	// Linux 5.4 put the namespace third; later ones put it last.
	if export == 4 {
		symbol.Namespace = fields[2]
	} else if len(fields) == 5 {
		symbol.Namespace = fields[4]
	}
	return fields[1], symbol, true
}
