package kmod_test

import (
	"bytes"
	"fmt"
	"maps"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestReadAgreesWithTheKernelsTools(t *testing.T) {
	f := pair(t)
	if got, want := f.module("new/lower.ko").Exports, f.symbols("new/Module.symvers"); len(got) != 2 || !maps.Equal(got, want) {
		t.Errorf("exports are %v; modpost wrote %v", got, want)
	}
	upper := f.module("new/upper-half.ko")
	dump := string(f.bytes("versions.txt"))
	if len(upper.Versions) != strings.Count(dump, "\n") {
		t.Errorf("read %d versions; modprobe lists:\n%s", len(upper.Versions), dump)
	}
	for name, crc := range upper.Versions {
		if line := fmt.Sprintf("0x%08x\t%s\n", crc, name); !strings.Contains(dump, line) {
			t.Errorf("modprobe does not list %q", line)
		}
	}
	if upper.Name != "upper_half" || upper.Kernel() != f.kernel("new") || upper.Arch != runtime.GOARCH {
		t.Errorf("read %s for %s on %s", upper.Name, upper.Kernel(), upper.Arch)
	}
}

// A cell is lower.ko as the package, over which upper-half.ko is checked.
type cell struct {
	module *kmod.Module
	want   kmod.Description
	target kmod.Target
}

func TestCheck(t *testing.T) {
	f := pair(t)
	signed := func(c *cell, by string) []byte {
		c.target.Certificate = f.signer("site").Certificate
		content, err := f.signer(by).Sign(c.module, c.target.Config)
		testenv.Must(t, err)
		return content
	}
	edit := func(c *cell, name string, change func(*kmod.Symbol)) {
		symbol := c.target.Providers[1].Symbols[name]
		change(&symbol)
		c.target.Providers[1].Symbols[name] = symbol
	}
	lower := func(c *cell, file string) {
		c.module, c.want = f.as("lower.ko", f.bytes(file)), kmod.Description{Name: "lower"}
	}
	for _, test := range []struct {
		name, finding string
		change        func(*cell)
	}{
		{"sound", "", func(*cell) {}},
		{"sound and signed", "", func(c *cell) { c.module = f.as("upper-half.ko", signed(c, "site")) }},
		{"another kernel", "built for kernel " + f.kernel("old"), func(c *cell) { c.module = f.module("old/upper-half.ko") }},
		{"another architecture", "on riscv64", func(c *cell) { c.target.Arch = "riscv64" }},
		{"wrong CRC", "disagrees about the version of lower_gpl", func(c *cell) { c.target.Providers[1].Symbols = f.symbols("changed/Module.symvers") }},
		{"OFED replaces the module", "nothing in this cell exports lower_gpl, lower_plain", func(c *cell) {
			c.target.Providers = append(c.target.Providers, kmod.Provider{Name: "OFED", Symbols: kmod.Symbols{"lower_new": {Module: "lower"}}})
		}},
		{"no provider", "nothing in this cell exports lower_gpl", func(c *cell) { c.target.Providers = c.target.Providers[:1] }},
		{"no CRC", "records no CRC for lower_plain", func(c *cell) { delete(c.module.Versions, "lower_plain") }},
		{"GPL-only beside proprietary", "mixes the GPL-only lower_gpl with a proprietary module's lower_plain", func(c *cell) {
			edit(c, "lower_plain", func(s *kmod.Symbol) { s.Proprietary = true })
		}},
		{"GPL-only in a proprietary module", "hides the GPL-only lower_gpl", func(c *cell) { c.module.Info["license"] = []string{"MIT"} }},
		{"namespace", "namespace of lower_gpl (DMA_BUF)", func(c *cell) { edit(c, "lower_gpl", func(s *kmod.Symbol) { s.Namespace = "DMA_BUF" }) }},
		{"version", `version is "1.0", not 1.1`, func(c *cell) { c.want.Version = "1.1" }},
		{"empty shell", "does not import ib_register_peer_memory_client", func(c *cell) { c.want.Imports = []string{"ib_register_peer_memory_client"} }},
		{"flavour", `lacks "opensource"`, func(c *cell) { c.want.Info = map[string]string{"description": "opensource"} }},
		{"compiler", "compiled by gcc 12 and the kernel by gcc 13", func(c *cell) { c.target.Config["GCC_VERSION"] = "130200" }},
		{"debug sections", "debug sections", func(c *cell) { lower(c, "new/debug.ko") }},
		{"signature stripped off", "not signed", func(c *cell) {
			lower(c, "stripped-again.ko")
			c.target.Certificate = f.signer("site").Certificate
		}},
		{"another signer", "another certificate", func(c *cell) { c.module = f.as("upper-half.ko", signed(c, "other")) }},
		{"changed after signing", "changed after it was signed", func(c *cell) {
			c.module = f.as("upper-half.ko", bytes.Replace(signed(c, "site"), []byte("first edition"), []byte("third edition"), 1))
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			c := cell{
				module: f.module("new/upper-half.ko"),
				want:   kmod.Description{Name: "upper-half", Version: "1.0", Imports: []string{"lower_plain"}, Info: map[string]string{"description": "upper"}},
				target: kmod.Target{Kernel: f.kernel("new"), Arch: runtime.GOARCH, Config: kmod.ParseConfig(f.bytes("new/.config")), Providers: []kmod.Provider{
					{Name: "the kernel", Symbols: f.symbols("new/kernel.symvers")},
					{Name: "the driver", Symbols: f.symbols("new/Module.symvers")},
				}},
			}
			test.change(&c)
			findings := kmod.Check([]*kmod.Module{c.module}, []kmod.Description{c.want}, c.target)
			if test.finding == "" && findings != nil || test.finding != "" && (len(findings) != 1 || !strings.Contains(findings[0].Problem, test.finding)) {
				t.Errorf("found %q; want only %q", findings, test.finding)
			}
		})
	}

	t.Run("only the listed modules", func(t *testing.T) {
		target := kmod.Target{Kernel: f.kernel("new"), Arch: runtime.GOARCH, Providers: []kmod.Provider{{Symbols: f.symbols("new/kernel.symvers")}}}
		got := fmt.Sprint(kmod.Check([]*kmod.Module{f.as("nv-p2p-dummy.ko", f.bytes("new/lower.ko"))}, []kmod.Description{{Name: "gdrdrv"}}, target))
		for _, want := range []string{"gdrdrv.ko: the build did not make it", "nv_p2p_dummy.ko: the recipe does not list it"} {
			if !strings.Contains(got, want) {
				t.Errorf("no %q in %s", want, got)
			}
		}
	})
}

func TestSignatureIsSignFiles(t *testing.T) {
	f := pair(t)
	for _, hash := range []string{"sha256", "sha512"} {
		config := kmod.ParseConfig(f.bytes("new/.config"))
		config["MODULE_SIG_HASH"] = hash
		// Signing again must replace a signature, not wrap it.
		for _, from := range []string{"new/lower.ko", "signed-sha256.ko"} {
			ours, err := f.signer("site").Sign(f.module(from), config)
			testenv.Must(t, err)
			if !bytes.Equal(ours, f.bytes("signed-"+hash+".ko")) {
				t.Errorf("%s signed with %s differs from sign-file's", from, hash)
			}
		}
	}
	if _, err := kmod.NewSigner(f.bytes("other.key"), f.signer("site").Certificate); err == nil {
		t.Error("a key was paired with another's certificate")
	}
	if _, err := f.signer("site").Sign(f.module("new/lower.ko"), kmod.Config{"MODULE_SIG": "y"}); err == nil {
		t.Error("signed for a kernel that cannot read PKCS#7")
	}
}

func TestCompressionFollowsTheKernel(t *testing.T) {
	f := pair(t)
	testenv.Need(t, "xz", "zstd", "gzip")
	plain := f.bytes("signed-sha256.ko")
	for option, want := range map[string]struct{ suffix, program string }{"XZ": {".xz", "xz"}, "ZSTD": {".zst", "zstd"}, "GZIP": {".gz", "gzip"}} {
		compressed, suffix, err := kmod.Compress(plain, kmod.Config{"MODULE_COMPRESS_" + option: "y"})
		testenv.Must(t, err)
		unpack := exec.CommandContext(t.Context(), want.program, "-dc")
		unpack.Stdin = bytes.NewReader(compressed)
		if got, err := unpack.Output(); err != nil || suffix != want.suffix || !bytes.Equal(got, plain) {
			t.Errorf("%s: suffix %q, and %s gave %d of %d bytes: %v", option, suffix, want.program, len(got), len(plain), err)
		}
		testenv.Must(t, f.as("lower.ko"+suffix, compressed).Verify(f.signer("site").Certificate))
	}
	if same, suffix, _ := kmod.Compress(plain, kmod.Config{"MODULE_COMPRESS_NONE": "y"}); suffix != "" || !bytes.Equal(same, plain) {
		t.Error("compressed for a kernel whose own modules are not")
	}
}

func TestDamagedModulesAreErrors(t *testing.T) {
	f := pair(t)
	whole := f.bytes("signed-sha256.ko")
	for _, content := range [][]byte{nil, whole[:len(whole)/2], whole[len(whole)-60:], []byte("\xfd7zXZ\x00 damaged")} {
		if _, err := kmod.Read("lower.ko", content); err == nil {
			t.Errorf("read %d damaged bytes as a module", len(content))
		}
	}
}
