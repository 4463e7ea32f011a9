package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/container"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/spec"
)

var modulesKind = kind{holds: "prebuilt kernel module", sets: (*plan.Plan).ModuleSets, roles: []report.Role{report.Module}, contents: (*imageBuild).modules, unpacked: true}

const (
	// modulesBase is above lib/modules in a modules image, where the Kernel Module Management operator looks.
	modulesBase  = "/opt"
	modulesMount = "/inputs/modules"
)

// modules takes the files out of the packages, since installing them would bring the kernel.
func (b *imageBuild) modules(_ context.Context, _ *container.System, scratch string, _ io.Writer) (contents, error) {
	dir := filepath.Join(scratch, "modules")
	for _, pkg := range b.packages {
		if err := pkg.extract(dir); err != nil {
			return contents{}, err
		}
	}
	var errs diag.List
	tools := b.distro.PackageNames([]string{"kmod"}, b.Jobs[0].Vars, &errs)
	kernel := b.Axes[spec.KernelAxis]
	return contents{
		packages: tools,
		mounts:   []engine.Mount{{Source: dir, Target: modulesMount}},
		lines: []string{
			// The modes of the host's directories depend on its umask.
			"cp -dR " + modulesMount + " /tmp/files", "chmod -R go+rX /tmp/files",
			// modprobe does not pass -d on to the modprobe that an install or remove line runs.
			`for file in /tmp/files/{etc,lib,usr/lib}/modprobe.d/*; do`,
			`  [ ! -f "$file" ] || sed -i 's| /sbin/modprobe | /sbin/modprobe -d ` + modulesBase + ` |g' "$file"`,
			"done",
			"mv /tmp/files/lib " + modulesBase + "/",
			`for top in /tmp/files/*; do cp -dR "$top/." "/${top##*/}/"; done`,
			// depmod warns without these, which belong to the kernel's own package.
			"(cd " + shell.Quote(path.Join(modulesBase, "lib/modules", kernel)) + "; touch modules.order modules.builtin modules.builtin.modinfo)",
			shell.Join("depmod", "-b", modulesBase, kernel),
		},
	}, errs.Err()
}

// extract puts the package's files in dir, once it has found the package to be the one that was built.
func (pkg builtPackage) extract(dir string) error {
	err := cache.CheckSum(pkg.file(), pkg.SHA256)
	if wrong := new(cache.WrongSumError); errors.As(err, &wrong) {
		return diag.WithFix(fmt.Errorf("%s is not the file that was built", pkg.file()), "remove it, and run gdrstack build")
	} else if err != nil {
		return err
	}
	return pkgfmt.Extract(pkg.file(), dir)
}
