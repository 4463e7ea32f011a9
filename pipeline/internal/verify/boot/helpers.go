package boot

import (
	"embed"
	"fmt"
	"os"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
)

//go:embed files
var files embed.FS

// guestDir is where a guest has the helpers and the scripts that drive it.
const guestDir = "/var/lib/gdrstack-verify"

// Helpers are the modules that set a guest up, compiled for one kernel. No package has them.
// A helper that could not be made is a file NAME.error, which says why.
type Helpers map[string][]byte

var helperNames = []string{"fake_device", "open_keyring"}

// HelpersScript returns shell that leaves the helpers in the directory out. It needs what kernel.sh sets.
func HelpersScript(out string) string {
	var script strings.Builder
	for _, name := range helperNames {
		fmt.Fprintf(&script, `cd "$(mktemp -d)"
printf %%s %[2]s >%[1]s.c
echo obj-m := %[1]s.o >Kbuild
if make -C "$KERNEL_BUILD" M="$PWD" CC="$KERNEL_CC" modules; then strip --strip-debug -o %[3]s/%[1]s.ko %[1]s.ko; fi
`, name, shell.Quote(embedded(name+".c")), shell.Quote(out))
	}
	return script.String()
}

func embedded(name string) string {
	text, _ := files.ReadFile("files/" + name) // the tests name each one
	return string(text)
}

// ReadHelpers reads what HelpersScript left.
func ReadHelpers(out *os.Root, kernel string) Helpers {
	helpers := Helpers{}
	for _, name := range helperNames {
		if module, err := out.ReadFile(name + ".ko"); err == nil {
			helpers[name+".ko"] = module
		} else {
			helpers[name+".error"] = []byte("the helper module does not compile for " + kernel)
		}
	}
	return helpers
}

// NoHelpers stands for helpers that could not be compiled.
func NoHelpers(why string) Helpers {
	helpers := Helpers{}
	for _, name := range helperNames {
		helpers[name+".error"] = []byte(why)
	}
	return helpers
}

// A Device is a PCI device as a driver looks for it, in C's notation.
type Device struct {
	Vendor string `yaml:"vendor,required"`
	Class  string `yaml:"class,required"`
}

// A Setup is what a guest does before it loads the modules under test.
type Setup struct {
	// Helpers are by kernel.
	Helpers map[string]Helpers
	// Device is faked.
	Device Device
	// Certificate, if set, is a file in the guest. It is trusted, and then signatures are enforced.
	Certificate string
	// foreign modules are loaded before that.
	foreign []string
}

// files returns what the guest needs under guestDir.
func (s Setup) files() map[string][]byte {
	values := fmt.Sprintf("vendor=%s class=%s certificate=%s foreign=%s\n", shell.Quote(s.Device.Vendor), shell.Quote(s.Device.Class),
		shell.Quote(s.Certificate), shell.Quote(strings.Join(s.foreign, " ")))
	all := map[string][]byte{"prepare": []byte(values + embedded("prepare.sh"))}
	for kernel, helpers := range s.Helpers {
		for name, content := range helpers {
			all[kernel+"/"+name] = content
		}
	}
	return all
}

// Prepared says why a part of a Setup is not in force. A field is empty for one that is.
type Prepared struct {
	NoDevice, NotEnforced string
}

func readPrepared(output string) Prepared {
	whyNot := func(part string) string {
		_, rest, found := strings.Cut(output, marker+part+" ")
		why, _, _ := strings.Cut(rest, "\n")
		if why = strings.TrimSpace(why); !found || why == "" {
			return "the guest did not say why"
		} else if why == "yes" {
			return ""
		}
		return why
	}
	return Prepared{whyNot("device"), whyNot("signatures")}
}
