package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
)

// A ban keeps some files out of some kinds of image.
type ban struct {
	what, why string
	kinds     []spec.ImageKind
	paths     *regexp.Regexp
	except    *regexp.Regexp
}

var bans = []ban{
	{
		what: "a driver library", why: "it would hide the node's, which alone fits the loaded module",
		kinds: []spec.ImageKind{spec.RuntimeImage, spec.DevelImage, spec.ModulesImage},
		paths: regexp.MustCompile(`/lib(cuda|nvcuvid|nvoptix|nvidia-[\w-]+)\.so[.\d]*$`),
		// The toolkit's stubs have no .so.1 name, so the loader never takes them.
		except: regexp.MustCompile(`/stubs/lib[\w-]+\.so$`),
	},
	{
		what: "a kernel module", why: "modules belong on the node",
		kinds: []spec.ImageKind{spec.RuntimeImage, spec.DevelImage},
		paths: regexp.MustCompile(`\.ko(\.(xz|zst|gz))?$`),
		// Korean translations end so too.
		except: regexp.MustCompile(`^usr/share/`),
	},
	{
		what: "a compiler", why: "compilers belong in the devel image",
		kinds: []spec.ImageKind{spec.RuntimeImage, spec.NodeImage, spec.ModulesImage, spec.OperatorImage},
		paths: regexp.MustCompile(`/(cc1|cc1plus|f951)$|bin/([\w.]+-)*(cc|c\+\+|gcc|g\+\+|gfortran|clang|clang\+\+|nvcc)(-[\d.]+)?$`),
	},
}

// check inspects the installed root, since any dependency can bring a banned file. What the base has is its maker's choice.
func (b *imageBuild) check(root *installedRoot) error {
	added := &fileSystem{entries: maps.Clone(root.files.entries)}
	maps.DeleteFunc(added.entries, func(name string, _ *entry) bool { return root.base.files.entries[name] != nil })
	problems := append(banned(b.Kind, added), b.missingLicenses(root)...)
	for _, pkg := range b.packages {
		version := pkg.fullVersion()
		has := slices.ContainsFunc(root.packages, func(found systemPackage) bool { return found.name == pkg.Name && found.version == version })
		if !has && !b.kind.unpacked {
			problems = append(problems, fmt.Sprintf("it lacks %s %s, for which the package manager took another package", pkg.Name, version))
		}
	}
	if b.kind.inspect != nil {
		problems = append(problems, b.kind.inspect(b, root)...)
	}
	if len(problems) == 0 {
		return nil
	}
	return diag.WithFix(errors.New("inspection failed:"+diag.Below(problems)),
		"look for the cause in images.packages and the recipes' depends and recommends")
}

func banned(kind spec.ImageKind, files *fileSystem) (problems []string) {
	for _, rule := range bans {
		if slices.Contains(rule.kinds, kind) {
			problems = append(problems, rule.findIn(files)...)
		}
	}
	return problems
}

// findIn returns one problem if some of the files break the ban.
func (rule ban) findIn(files *fileSystem) []string {
	found := slices.DeleteFunc(files.names(), func(name string) bool {
		return files.entries[name].Typeflag == tar.TypeDir ||
			!rule.paths.MatchString(name) || rule.except != nil && rule.except.MatchString(name)
	})
	if len(found) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("it holds %s (/%s): %s", rule.what, diag.SomeInLine(found, 1), rule.why)}
}
