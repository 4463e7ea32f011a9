package kmod

import (
	"fmt"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/pkgfmt"
)

// DKMS describes a package of sources that a node builds for its own kernels.
type DKMS struct {
	// Package is also the name that DKMS knows it by.
	Package string
	Version string
	// Modules are the .ko files that Build leaves in the directory $MODULES.
	Modules []Description
	// Build is shell that runs at the top of the sources, with $KERNEL and $JOBS set.
	Build string
	// After names DKMS modules that a node must build first, if it has them.
	After []string
	Node  Node
}

// Dir returns where the sources go.
func (d DKMS) Dir() string {
	return "/usr/src/" + d.Package + "-" + d.Version
}

const (
	dkmsBuildScript = "dkms-build.sh"
	dkmsOutput      = "dkms-modules"
)

// Files returns all that the package installs beside the sources.
func (d DKMS) Files() []pkgfmt.File {
	conf := []string{
		"PACKAGE_NAME=" + shell.Quote(d.Package),
		"PACKAGE_VERSION=" + shell.Quote(d.Version),
		"AUTOINSTALL=yes",
		// A link from another kernel's directory would skip the CRCs of OFED and the driver.
		"NO_WEAK_MODULES=yes",
		`MAKE[0]="bash ` + dkmsBuildScript + ` $kernelver ${parallel_jobs:-1}"`,
		"CLEAN=true",
	}
	// For a new kernel DKMS otherwise goes by the order of names.
	for _, name := range d.After {
		conf = append(conf, fmt.Sprintf(`[ ! -d /var/lib/dkms/%[1]s ] || BUILD_DEPENDS+=(%[1]s)`, shell.Quote(name)))
	}
	build := []string{"set -eu", "KERNEL=$1 JOBS=$2 MODULES=$PWD/" + dkmsOutput, `mkdir -p "$MODULES"`, d.Build}
	for i, module := range d.Modules {
		// A node checks the imports again, because its OFED may differ from the one that was built against.
		for _, symbol := range module.Imports {
			build = append(build, fmt.Sprintf(`nm -u "$MODULES"/%s | grep -w %s || { echo %s >&2; exit 1; }`,
				shell.Quote(module.Name+".ko"),
				shell.Quote(symbol), shell.Quote("error: "+module.Name+" does not import "+symbol+", so it cannot work")))
		}
		conf = append(conf,
			fmt.Sprintf("BUILT_MODULE_NAME[%d]=%s", i, shell.Quote(module.Name)),
			fmt.Sprintf("BUILT_MODULE_LOCATION[%d]=%s", i, dkmsOutput),
			fmt.Sprintf("DEST_MODULE_LOCATION[%d]=/updates/dkms", i))
	}
	return append([]pkgfmt.File{
		textFile(d.Dir()+"/dkms.conf", conf...),
		textFile(d.Dir()+"/"+dkmsBuildScript, build...),
		// Else DKMS keeps a module of the same version that is there already.
		textFile("/usr/share/dkms/modules_to_force_install/"+d.Package, d.Package),
	}, d.Node.Files(d.Package)...)
}

// Scripts returns the maintainer scripts. Installing always starts from
// nothing, so a new release of the same version is really rebuilt.
func (d DKMS) Scripts(format pkgfmt.Format) pkgfmt.Scripts {
	remove := fmt.Sprintf(`name=%s version=%s
if [ -e "/var/lib/dkms/$name/$version" ]; then
	dkms remove -m "$name" -v "$version" --all || echo "dkms could not remove $name/$version" >&2
fi
`, shell.Quote(d.Package), shell.Quote(d.Version))
	install := remove + `dkms add -m "$name" -v "$version"
kernel=
for headers in /lib/modules/*/build/Makefile; do
	[ -e "$headers" ] || continue
	kernel=${headers#/lib/modules/}
	kernel=${kernel%%/*}
	dkms install -m "$name" -v "$version" -k "$kernel" --force ||
		echo "$name did not build for $kernel; see /var/lib/dkms/$name/$version/build/make.log" >&2
done
[ -n "$kernel" ] || echo "$name built nothing yet: install the kernel's headers" >&2
` + d.Node.loadNow(`[ -e "/lib/modules/$(uname -r)/build" ]`)
	if format == pkgfmt.RPM {
		// In an upgrade the old package's removal runs after the new one's
		// %post, so it is skipped, and the build waits for the transaction's end.
		return pkgfmt.Scripts{PostTransaction: script(install), PreRemove: script("[ \"$1\" = 0 ] || exit 0\n" + remove)}
	}
	return pkgfmt.Scripts{
		PostInstall: script(onlyFor("configure", "abort-upgrade", "abort-remove", "abort-deconfigure") + install),
		PreRemove:   script(onlyFor("remove", "upgrade", "deconfigure") + remove),
	}
}
