package kmod_test

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// copyingPackage builds by copying finished modules, which is quick. Release 2 fails while there is a /broken.
func copyingPackage(name, release string, format pkgfmt.Format) pkgfmt.Package {
	dkms := kmod.DKMS{Package: name, Version: "1.0", Modules: []kmod.Description{{Name: "lower"}, {Name: "upper-half"}},
		Build: fmt.Sprintf("[ %[1]s = 1 ] || [ ! -e /broken ]\ncp /in/%[1]s/*.ko \"$MODULES\"", release)}
	slot := []pkgfmt.Relation{{Name: "pair-slot"}}
	return pkgfmt.Package{Name: name, Release: release, Provides: slot, Conflicts: slot,
		Files: append(dkms.Files(), pkgfmt.File{Path: dkms.Dir(), Kind: pkgfmt.Dir}), Scripts: dkms.Scripts(format)}
}

// savingNothing makes a package as nodes have them from a gdrstack whose scripts only removed and built.
func savingNothing(pkg pkgfmt.Package, format pkgfmt.Format) pkgfmt.Package {
	pkg.Files = slices.DeleteFunc(pkg.Files, func(file pkgfmt.File) bool { return strings.HasSuffix(file.Path, "/dkms-drop-kept.sh") })
	for i, file := range pkg.Files {
		pkg.Files[i].Content = regexp.MustCompile(`PRE_INSTALL=.*\n`).ReplaceAll(file.Content, nil)
	}
	remove := "dkms remove -m " + pkg.Name + " -v 1.0 --all\n"
	install := "#!/bin/sh\ndkms install -m " + pkg.Name + " -v 1.0 -k $(head -n 1 /kernels) --force\n"
	pkg.Scripts = pkgfmt.Scripts{PostInstall: install, PreRemove: "#!/bin/sh\n" + remove}
	if format == pkgfmt.RPM {
		pkg.Scripts = pkgfmt.Scripts{PostTransaction: install, PreRemove: "#!/bin/sh\n[ $1 = 0 ] || exit 0\n" + remove}
	}
	return pkg
}

const failedUpgrades = `
case $format in
deb)
	move() { apt-get install -qy /in/$1.deb; }
	leave() { apt-get remove -qy $1; } ;;
rpm)
	move() { dnf -y --releasever=1 --disablerepo='*' install --allowerasing /in/$1.rpm; }
	leave() { drop $1; } ;;
esac
fails() {
	"$@" >/tmp/log 2>&1 || { cat /tmp/log; exit 1; }
	holds first $old
	grep "did not build for $old" /tmp/log
	grep "kernel $old keeps the modules that it had before" /tmp/log
}
rm -r /lib/modules/$new
touch /broken

: a new release, and then another name, with the modules kept all along
add a-1; fails add a-2
fails move b-2
: the command that the message gives
rm /broken
$(sed -n 's/.* and run: //p' /tmp/log | tr -d '\r'); holds later $old
touch /broken

: another name that compiles, then one that does not, then its removal
move a-1; holds first $old
fails move b-2
leave pair-b; clean

: from a package that saves nothing
add earlier; fails add a-2
rm /broken
again a-2; holds later $old
drop pair-a; clean
touch /broken
if [ $format = deb ]; then
	: dpkg alone takes the place of the other package
	add a-1; echo pair-a deinstall | dpkg --set-selections; fails add b-2
	drop pair-b; clean
fi
: with no terminal, debconf works only when it is told not to ask
export DEBIAN_FRONTEND=noninteractive
add earlier; fails move b-2
drop pair-b
test -z "$(dkms status)"
clean`

func TestDKMSUpgradeThatFailsKeepsTheModules(t *testing.T) {
	f := pair(t)
	eachFormat(t, func(t *testing.T, format pkgfmt.Format) {
		dir := t.TempDir()
		for release, edition := range editions {
			for _, name := range []string{"lower.ko", "upper-half.ko"} {
				testenv.WriteFile(t, dir+"/"+release+"/"+name, string(bytes.ReplaceAll(f.bytes("old/"+name), []byte(editions["1"]), []byte(edition))))
			}
		}
		writePackage(t, dir, "earlier", format, savingNothing(copyingPackage("pair-a", "1", format), format))
		writePackage(t, dir, "a-1", format, copyingPackage("pair-a", "1", format))
		writePackage(t, dir, "a-2", format, copyingPackage("pair-a", "2", format))
		writePackage(t, dir, "b-2", format, copyingPackage("pair-b", "2", format))
		dnf := enginetest.Shell("apt-get install -qy --no-install-recommends -o Dpkg::Options::=--force-unsafe-io dnf apt-utils")
		dnf.Network = true
		inRoot(t, dir, "format="+string(format)+lifecycleTools+failedUpgrades, dnf)
	})
}
