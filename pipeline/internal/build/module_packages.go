package build

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

// relations returns a package with only its relations set.
func (p *modules) relations(job *render.Job) pkgfmt.Package {
	recipe := job.Spec.Module
	pkg := pkgfmt.Package{
		Depends: parseRelations(job, recipe.Depends), Recommends: parseRelations(job, recipe.Recommends),
		Provides: parseRelations(job, recipe.Provides), Conflicts: parseRelations(job, recipe.Conflicts),
	}
	for _, used := range p.uses {
		if other, ok := used.product.(*modules); ok {
			pkg.Depends = append(pkg.Depends, other.usersDepend...)
		}
	}
	// A kernel has room for one module of a name, and DKMS takes it in every kernel.
	slot := p.plan.Stack.Name.Value + "-" + job.ModuleSlot() + "-for-"
	if job.ForKernel() {
		own := slot + plan.PackageWord(job.Axes[spec.KernelAxis])
		pkg.Depends = slices.Concat(parseRelations(job, spec.Words{{Pos: recipe.Pos, Text: "${image_relation}"}}), relations("kmod"), pkg.Depends)
		pkg.Provides = append(pkg.Provides, relations(own, slot+"one-kernel")...)
		pkg.Conflicts = append(pkg.Conflicts, relations(own)...)
	} else {
		pkg.Depends = append(relations("dkms", "make", "gcc"), pkg.Depends...)
		pkg.Provides = append(pkg.Provides, relations(slot+"every-kernel")...)
		pkg.Conflicts = append(pkg.Conflicts, relations(slot+"every-kernel", slot+"one-kernel")...)
	}
	return pkg
}

func parseRelations(job *render.Job, words spec.Words) []pkgfmt.Relation {
	var list []pkgfmt.Relation
	for _, text := range words.Texts(job.Values, &job.Errs) {
		relation, err := parseRelation(text.Value)
		if err != nil {
			job.Errs.Add(text.Pos, "%v", err).WithFix("write it as: a (>= 1) | b")
		}
		list = append(list, relation)
	}
	return list
}

var relationForm = regexp.MustCompile(`^\s*([^\s()]+)\s*(?:\((=|>=|<=|>|<) ([^\s()]+)\))?\s*$`)

func parseRelation(text string) (pkgfmt.Relation, error) {
	var choices []pkgfmt.Relation
	for choice := range strings.SplitSeq(text, "|") {
		match := relationForm.FindStringSubmatch(choice)
		if match == nil {
			return pkgfmt.Relation{}, fmt.Errorf("%q is not a package relation", text)
		}
		choices = append(choices, pkgfmt.Relation{Name: match[1], Op: match[2], Version: match[3]})
	}
	first := choices[0]
	first.Or = choices[1:]
	return first, nil
}

// foundDepends returns what the used jobs learned only as they ran, such as the exact OFED package.
func (p *modules) foundDepends() (list []pkgfmt.Relation, err error) {
	for _, used := range p.uses {
		text, err := used.kept(render.DependsFile)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			relation, err := parseRelation(line)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", used.job.ID, err)
			}
			list = append(list, relation)
		}
	}
	return list, nil
}

// systemPackages names the first choice of each dependency that is not of this stack.
func (p *modules) systemPackages() ([]string, error) {
	found, err := p.foundDepends()
	var names []string
	for _, need := range slices.Concat(p.shipped.Relations.Depends, found) {
		if !strings.HasPrefix(need.Name, p.plan.Stack.Name.Value+"-") {
			names = append(names, need.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

func (p *modules) dkms() kmod.DKMS {
	return kmod.DKMS{
		Package: p.job.Package, Version: packageVersion(p.job.Version),
		Modules: p.shipped.Wants, Build: p.shipped.DKMSBuild, After: p.shipped.DKMSAfter, Node: p.shipped.Node,
	}
}

// generated returns the package's scripts, and its files but for sources and licences.
func (p *modules) generated(format pkgfmt.Format, built ...kmod.File) ([]pkgfmt.File, pkgfmt.Scripts) {
	if p.inputs.ForDKMS() {
		return p.dkms().Files(), p.dkms().Scripts(format)
	}
	prebuilt := kmod.Prebuilt{Package: p.job.Package, Kernel: p.job.Axes[spec.KernelAxis], Modules: built, Certificate: p.shipped.Certificate, Node: p.shipped.Node}
	return prebuilt.Files(format), prebuilt.Scripts(format)
}

func (p *modules) packages(format pkgfmt.Format) ([]made, error) {
	if len(p.shipped.Wants) == 0 || format == pkgfmt.Tar {
		return nil, nil
	}
	pkg, role, related := p.releasedBase(), report.Module, p.shipped.Relations
	found, err := p.foundDepends()
	if err != nil {
		return nil, err
	}
	pkg.Depends, pkg.Recommends, pkg.Provides, pkg.Conflicts = slices.Concat(related.Depends, found), related.Recommends, related.Provides, related.Conflicts

	var sources []pkgfmt.File
	if p.inputs.ForDKMS() {
		role, pkg.Summary = report.DKMS, pkg.Summary+": sources for DKMS"
		sources, err = p.sourceFiles()
	} else {
		pkg.Summary += ": for kernel " + p.job.Axes[spec.KernelAxis]
		err = p.finish()
	}
	if err != nil {
		return nil, err
	}
	licenseDir := "/usr/share/doc/" + pkg.Name
	if format == pkgfmt.RPM {
		licenseDir = "/usr/share/licenses/" + pkg.Name
	}
	licenses, err := p.licenseFiles(licenseDir)
	pkg.Files, pkg.Scripts = p.generated(format, p.finished...)
	pkg.Files = slices.Concat(pkg.Files, sources, licenses, []pkgfmt.File{{Path: licenseDir, Kind: pkgfmt.Dir}})
	return []made{{pkg, role}}, err
}

// finish signs the stripped modules and then compresses them; no other order keeps a signature.
func (p *modules) finish() error {
	if p.finished != nil {
		return nil
	}
	files, err := p.builtModules()
	if err != nil {
		return err
	}
	text, err := p.kept(render.KernelConfigFile)
	if err != nil {
		return err
	}
	config := kmod.ParseConfig(text)
	for i, file := range files {
		if p.certificate != nil {
			module, err := kmod.Read(file.Name, file.Content)
			if err != nil {
				return err
			}
			if file.Content, err = p.moduleKey.Sign(module, config); err != nil {
				return fmt.Errorf("cannot sign %s: %w", file.Name, err)
			}
		}
		content, suffix, err := kmod.Compress(file.Content, config)
		if err != nil {
			return err
		}
		files[i] = kmod.File{Name: file.Name + suffix, Content: content}
	}
	p.finished = files
	return nil
}

func (p *modules) sourceFiles() (files []pkgfmt.File, err error) {
	dir := p.dkms().Dir()
	err = p.walkInstalled(func(name string, entry fs.DirEntry) error {
		info, err := entry.Info()
		if err != nil {
			return err
		}
		file := pkgfmt.File{Path: path.Join(dir, name), Kind: pkgfmt.Dir}
		if !entry.IsDir() {
			file.Kind, file.Source = pkgfmt.Regular, p.installed(name)
		}
		if info.Mode()&0o100 != 0 {
			file.Mode = 0o755
		}
		files = append(files, file)
		return nil
	})
	return files, err
}
