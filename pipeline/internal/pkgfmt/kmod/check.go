package kmod

import (
	"crypto/x509"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// A Target is the place where modules must load.
type Target struct {
	Kernel string
	Arch   string
	Config Config
	// Providers come in load order, the kernel first. A later provider's modules replace earlier ones of the same
	// name, as OFED's replace the kernel's.
	Providers []Provider
	// Certificate, if set, must have signed every module.
	Certificate *x509.Certificate
}

// A Provider is a source of symbols: the kernel, OFED or the driver.
type Provider struct {
	Name    string
	Symbols Symbols
}

// A Description says what a recipe promises of one module, with the recipe's conditions decided.
// The fields are named after the recipe's keys.
type Description struct {
	Name string
	// Version, if set, is what its modinfo version must be.
	Version string
	// Imports are symbols that it must use. A build that lacks one can succeed and give a module that does nothing.
	Imports []string
	// Info maps modinfo fields to text that they must contain.
	Info map[string]string
	// Load says that nodes load it at boot.
	Load bool
	// Device, if set, is a character device that must be under /dev once it is loaded.
	Device string
	// NoDevice is what it logs when it finds no hardware. Without that, a module that does not stay loaded has failed.
	NoDevice string
	// Needs names modules of other packages that it cannot load without.
	Needs []string
}

// A Finding is a reason why a module must not ship.
type Finding struct {
	Module  string
	Problem string
	Fix     string
}

func (f Finding) String() string {
	return f.Module + ".ko: " + f.Problem + diag.FixLine(f.Fix)
}

// Check returns all that would keep the modules from loading on the target, or from matching their
// descriptions. A module with no description is a finding too, which keeps build aids such as nv-p2p-dummy out
// of packages.
func Check(modules []*Module, described []Description, target Target) []Finding {
	var findings []Finding
	providers := append(slices.Clone(target.Providers), Provider{Name: "this package", Symbols: exportsOf(modules)})
	symbols := resolve(providers)
	for _, want := range described {
		if !slices.ContainsFunc(modules, func(m *Module) bool { return m.Name == NameOf(want.Name) }) {
			findings = append(findings, Finding{NameOf(want.Name), "the build did not make it",
				"look for its name in the job's log"})
		}
	}
	for _, module := range modules {
		c := &checker{module: module}
		if index := slices.IndexFunc(described, func(w Description) bool { return NameOf(w.Name) == module.Name }); index < 0 {
			c.add("the recipe does not list it, so it must not ship",
				"leave it out of the install step, or list it under the recipe's modules")
		} else {
			c.checkDescription(described[index])
		}
		// In a module for another kernel nearly every CRC is wrong, so those errors would only be noise.
		if c.checkKernel(target) {
			c.checkCompiler(target.Config)
			c.checkImports(symbols)
			if target.Config.enabled("MODVERSIONS") {
				c.checkUnversioned(symbols)
				c.checkCRCs(symbols)
			}
		}
		c.checkStrippedAndSigned(target.Certificate)
		findings = append(findings, c.findings...)
	}
	return findings
}

// CheckInstalled compares a module with the others that it loads beside, as
// they are on a node. Symbols that none of them exports are left to the kernel.
func CheckInstalled(module *Module, others []*Module) []Finding {
	c := &checker{module: module}
	symbols := resolve([]Provider{{Name: "the installed modules", Symbols: exportsOf(others)}})
	c.checkCRCs(symbols)
	c.checkLicences(symbols)
	return c.findings
}

func exportsOf(modules []*Module) Symbols {
	symbols := Symbols{}
	for _, module := range modules {
		maps.Copy(symbols, module.Exports)
	}
	return symbols
}

type providedSymbol struct {
	Symbol
	provider string
}

// resolve returns the symbols that are there once each provider has replaced the earlier modules of the same names.
func resolve(providers []Provider) map[string]providedSymbol {
	symbols := map[string]providedSymbol{}
	for _, provider := range providers {
		replaced := map[string]bool{}
		for _, symbol := range provider.Symbols {
			replaced[symbol.Module] = symbol.Module != "vmlinux"
		}
		maps.DeleteFunc(symbols, func(_ string, symbol providedSymbol) bool { return replaced[symbol.Module] })
		for name, symbol := range provider.Symbols {
			symbols[name] = providedSymbol{symbol, provider.Name}
		}
	}
	return symbols
}

type checker struct {
	module   *Module
	findings []Finding
}

func (c *checker) add(problem, fix string) {
	c.findings = append(c.findings, Finding{c.module.Name, problem, fix})
}

func (c *checker) checkDescription(want Description) {
	m := c.module
	if got := m.Field("version"); want.Version != "" && got != want.Version {
		c.add(fmt.Sprintf("its version is %q, not %s", got, want.Version),
			"check that the source is the release that the stack names")
	}
	for _, name := range want.Imports {
		if !slices.ContainsFunc(m.Imports, func(i Import) bool { return i.Name == name }) {
			c.add(fmt.Sprintf("it does not import %s, so it was built as a shell that cannot work", name),
				"build it in a cell whose kernel, OFED or driver exports that symbol")
		}
	}
	for _, key := range slices.Sorted(maps.Keys(want.Info)) {
		if !strings.Contains(m.Field(key), want.Info[key]) {
			c.add(fmt.Sprintf("its %s is %q, which lacks %q", key, m.Field(key), want.Info[key]),
				"check that the source and the make variables suit the cell's flavor")
		}
	}
}

func (c *checker) checkKernel(target Target) bool {
	m := c.module
	if m.Kernel() == target.Kernel && m.Arch == target.Arch {
		return true
	}
	c.add(fmt.Sprintf("it was built for kernel %s on %s, not %s on %s", m.Kernel(), m.Arch, target.Kernel, target.Arch),
		"pass the target kernel's headers to make, which otherwise takes another's")
	return false
}

var gccComment = regexp.MustCompile(`^GCC: \(.*?\) (\d+)\.`)

// checkCompiler passes if any part was compiled by the kernel's gcc, since a module may also link a prebuilt object.
func (c *checker) checkCompiler(config Config) {
	want := config.gccMajor()
	var seen []string
	for _, line := range c.module.Compilers {
		if match := gccComment.FindStringSubmatch(line); match != nil {
			seen = append(seen, match[1])
		}
	}
	if want != 0 && len(seen) > 0 && !slices.Contains(seen, strconv.Itoa(want)) {
		c.add(fmt.Sprintf("it was compiled by gcc %s and the kernel by gcc %d", seen[0], want),
			fmt.Sprintf("install gcc %d in the build root", want))
	}
}

func (c *checker) checkImports(symbols map[string]providedSymbol) {
	var missing, unimported []string
	for _, imported := range c.module.Imports {
		symbol, found := symbols[imported.Name]
		switch {
		case !found && !imported.Weak:
			missing = append(missing, imported.Name)
		case symbol.Namespace != "" && !slices.Contains(c.module.Info["import_ns"], symbol.Namespace):
			unimported = append(unimported, imported.Name+" ("+symbol.Namespace+")")
		}
	}
	if missing != nil {
		c.add("nothing in this cell exports "+some(missing), "use a kernel, OFED and driver that this version supports")
	}
	if unimported != nil {
		c.add("it does not import the namespace of "+some(unimported), "use a version that supports this kernel")
	}
	c.checkLicences(symbols)
}

// checkLicences applies the loader's rule: GPL-only symbols are hidden from a
// module that is proprietary, or that uses a symbol of one that is.
func (c *checker) checkLicences(symbols map[string]providedSymbol) {
	var gplOnly, proprietary []string
	for _, imported := range c.module.Imports {
		symbol := symbols[imported.Name]
		if symbol.GPLOnly && !imported.Weak {
			gplOnly = append(gplOnly, imported.Name)
		}
		if symbol.Proprietary {
			proprietary = append(proprietary, imported.Name)
		}
	}
	switch {
	case gplOnly == nil:
	case c.module.proprietary():
		c.add(fmt.Sprintf("its licence is %q, so the kernel hides the GPL-only %s from it", c.module.Field("license"),
			some(gplOnly)),
			"use a newer version, which has a GPL-compatible licence or avoids those symbols")
	case proprietary != nil:
		c.add(fmt.Sprintf("it mixes the GPL-only %s with a proprietary module's %s, which the kernel refuses",
			some(gplOnly), some(proprietary)),
			"use flavor: open, or a version that avoids those symbols")
	}
}

func (c *checker) checkUnversioned(symbols map[string]providedSymbol) {
	var unversioned []string
	// module_layout stands for struct module itself, and is no import.
	for _, imported := range append([]Import{{Name: "module_layout"}}, c.module.Imports...) {
		_, found := symbols[imported.Name]
		if _, versioned := c.module.Versions[imported.Name]; found && !versioned {
			unversioned = append(unversioned, imported.Name)
		}
	}
	if unversioned != nil {
		c.add("it records no CRC for "+some(unversioned), "name the exporter's Module.symvers in KBUILD_EXTRA_SYMBOLS")
	}
}

func (c *checker) checkCRCs(symbols map[string]providedSymbol) {
	var wrong []string
	for _, name := range slices.Sorted(maps.Keys(c.module.Versions)) {
		if symbol, found := symbols[name]; found && symbol.CRC != c.module.Versions[name] {
			wrong = append(wrong, fmt.Sprintf("%s (0x%08x here, 0x%08x in %s of %s)", name, c.module.Versions[name],
				symbol.CRC, symbol.Module, symbol.provider))
		}
	}
	if wrong != nil {
		c.add("it disagrees about the version of "+some(wrong),
			"build against the same headers and Module.symvers as the module that the nodes load")
	}
}

func (c *checker) checkStrippedAndSigned(certificate *x509.Certificate) {
	if c.module.HasDebug {
		c.add("it still has its debug sections", "run strip --strip-debug on it before it is signed")
	}
	if certificate == nil {
		return
	}
	if err := c.module.Verify(certificate); err != nil {
		c.add(err.Error(), "sign it last, with the key under secure_boot; stripping removes a signature")
	}
}

// some lists the first few items, since one cause can break hundreds of symbols.
func some(items []string) string { return diag.SomeInLine(items, 4) }
