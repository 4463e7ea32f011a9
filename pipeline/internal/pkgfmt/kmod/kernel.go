package kmod

import (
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
