package kmod_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var pairNode = kmod.Node{Load: []string{"upper-half"}, Devices: []kmod.Device{{Module: "upper-half", Name: "upper"}}}

// editions tell apart the contents of two releases of one version.
var editions = map[string]string{"1": "first edition", "2": "later edition"}

func writePackage(t *testing.T, dir, file string, format pkgfmt.Format, pkg pkgfmt.Package) {
	t.Helper()
	pkg.Version, pkg.Arch, pkg.Summary, pkg.License, pkg.Maintainer = "1.0", runtime.GOARCH, "Test modules", "MIT", "HPC team <hpc@example.org>"
	written, err := pkgfmt.Write(pkg, pkgfmt.Options{Format: format, Time: time.Unix(1.7e9, 0)}, dir)
	testenv.Must(t, err)
	testenv.Must(t, os.Rename(written.Path, filepath.Join(dir, file+"."+string(format))))
}

func (f fixture) writePrebuilt(dir, which, release string, format pkgfmt.Format) {
	prebuilt := kmod.Prebuilt{Package: "pair-" + f.kernel(which), Kernel: f.kernel(which), Node: pairNode}
	for _, name := range []string{"lower.ko", "upper-half.ko"} {
		content := bytes.ReplaceAll(f.bytes(which+"/"+name), []byte(editions["1"]), []byte(editions[release]))
		prebuilt.Modules = append(prebuilt.Modules, kmod.File{Name: name, Content: content})
	}
	writePackage(f.T, dir, which+"-"+release, format,
		pkgfmt.Package{Name: prebuilt.Package, Release: release, Files: prebuilt.Files(format), Scripts: prebuilt.Scripts(format)})
}

// lifecycleTools defines the package manager's verbs, and `holds`, which
// fails unless the module tree has exactly the pair for the kernels it is given.
const lifecycleTools = `
case $format in
deb)
	add() { dpkg -i /in/$1.deb; }
	again() { add $1; }
	drop() { dpkg --purge $1; } ;;
rpm)
	add() { rpm -U /in/$1.rpm; }
	again() { rpm --reinstall /in/$1.rpm; }
	drop() { rpm -e $1; } ;;
esac
holds() {
	edition=$1; shift
	want=$(for kernel in "$@"; do echo $kernel lower.ko; echo $kernel upper-half.ko; done | sort)
	got=$(find /lib/modules/ -name '*.ko*' -printf '%P %f\n' | sed 's,/[^ ]*,,' | sort)
	[ "$got" = "$want" ] || { echo "FAILED: the tree holds [$got], not [$want]"; exit 1; }
	for kernel in $old $new; do
		case " $* " in
		*" $kernel "*)
			modinfo -k $kernel -F vermagic upper-half | grep "^$kernel "
			modinfo -k $kernel -F description upper-half | grep "$edition" ;;
		*) if grep -s upper-half /lib/modules/$kernel/modules.dep; then echo "FAILED: depmod's index is stale"; exit 1; fi ;;
		esac
	done
}
clean() {
	holds none
	left=$(find /etc /usr /var/lib/dkms /run \( -name '*pair*' -path '*pair-*' -o -name gdrstack-dkms \))
	[ -z "$left" ] || { echo "FAILED: left behind: $left"; exit 1; }
}
set -x
`

func eachFormat(t *testing.T, test func(*testing.T, pkgfmt.Format)) {
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
		t.Run(string(format), func(t *testing.T) { test(t, format) })
	}
}

func TestPrebuiltLifecycle(t *testing.T) {
	eachFormat(t, func(t *testing.T, format pkgfmt.Format) {
		f, dir := pair(t), t.TempDir()
		f.writePrebuilt(dir, "old", "1", format)
		f.writePrebuilt(dir, "old", "2", format)
		f.writePrebuilt(dir, "new", "2", format)
		inRoot(t, dir, "format="+string(format)+lifecycleTools+`
add old-1; holds first $old
add old-2; holds later $old
again old-2; holds later $old
add new-2; holds later $old $new

# A driver's own module of the same name must lose, wherever it lies.
for dir in updates updates/dkms updates/zz; do
	install -D /dev/null /lib/modules/$new/$dir/marker
	cp /lib/modules/$new/*/pair-$new/lower.ko /lib/modules/$new/$dir/
done
depmod $new
modinfo -k $new -n lower | grep /pair-$new/
rm /lib/modules/$new/updates/lower.ko /lib/modules/$new/updates/dkms/lower.ko /lib/modules/$new/updates/zz/lower.ko

drop pair-$old; holds later $new

# On a booted node whose kernel refuses the module, the install still succeeds.
mkdir -p /run/systemd/system
printf '#!/bin/sh\necho %s\n' $new >/usr/bin/uname
again new-2 >/tmp/log 2>&1
grep 'upper-half is installed but did not load' /tmp/log

# With its kernel gone, removal must not write a new index.
rm /lib/modules/$new/modules.*
drop pair-$new
test ! -e /lib/modules/$new/modules.dep
clean`)
	})
}

func writeDKMS(t *testing.T, dir, release string, format pkgfmt.Format) {
	dkms := kmod.DKMS{Package: "pair-dkms", Version: "1.0", Modules: []kmod.Description{{Name: "lower"}, {Name: "upper-half", Imports: []string{"lower_plain"}}}, Node: pairNode,
		Build: `[ ! -e /broken ] || sed -i 's/lower_plain(0)/0/' upper-half.c
make -j"$JOBS" -C "/lib/modules/$KERNEL/build" M="$PWD" modules
cp ./*.ko "$MODULES"`}
	files := append(dkms.Files(), pkgfmt.File{Path: dkms.Dir(), Kind: pkgfmt.Dir})
	sources, _ := filepath.Glob("testdata/pair/*")
	for _, source := range sources {
		content := bytes.ReplaceAll(fixture{T: t}.bytes(source), []byte(editions["1"]), []byte(editions[release]))
		files = append(files, pkgfmt.File{Path: dkms.Dir() + "/" + filepath.Base(source), Content: content})
	}
	writePackage(t, dir, "dkms-"+release, format, pkgfmt.Package{Name: dkms.Package, Release: release, Files: files, Scripts: dkms.Scripts(format)})
}

// By name, a-user would be built before z-base.
func TestDKMSBuildsInOrderForANewKernel(t *testing.T) {
	dir := t.TempDir()
	for name, after := range map[string][]string{"a-user": {"z-base", "not-there"}, "z-base": nil} {
		dkms := kmod.DKMS{Package: name, Version: "1.0", Modules: []kmod.Description{{Name: name}}, After: after,
			Build: `echo ` + name + ` >>/order; cp /in/lower.ko "$MODULES/` + name + `.ko"`}
		writePackage(t, dir, name, pkgfmt.Deb, pkgfmt.Package{Name: name, Release: "1", Files: dkms.Files(), Scripts: dkms.Scripts(pkgfmt.Deb)})
	}
	testenv.WriteFile(t, dir+"/lower.ko", string(pair(t).bytes("new/lower.ko")))
	inRoot(t, dir, `mv /lib/modules/$new /tmp/arrives-later
dpkg -i /in/*.deb
rm /order
mv /tmp/arrives-later /lib/modules/$new
dkms autoinstall -k $new
test "$(xargs </order)" = "z-base a-user"`)
}

func TestDKMSLifecycle(t *testing.T) {
	eachFormat(t, func(t *testing.T, format pkgfmt.Format) {
		// rpm's order of scripts is the one that loses modules.
		if format == pkgfmt.Deb {
			testenv.NeedFull(t)
		}
		dir := t.TempDir()
		writeDKMS(t, dir, "1", format)
		writeDKMS(t, dir, "2", format)
		inRoot(t, dir, "format="+string(format)+lifecycleTools+`
mv /lib/modules/$new /tmp/arrives-later

# A module that lacks a required import is refused, and the install goes on.
touch /broken
add dkms-1 >/tmp/log 2>&1
grep "pair-dkms did not build for $old" /tmp/log
holds none
rm /broken
again dkms-1; holds first $old
add dkms-2; holds later $old

mv /tmp/arrives-later /lib/modules/$new
/etc/kernel/header_postinst.d/dkms $new; holds later $old $new
drop pair-dkms
test -z "$(dkms status)"
clean`)
	})
}
