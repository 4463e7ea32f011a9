package kmod_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/testkit/enginetest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// installTools takes the two newest kernels of Debian 12's own series, since old ones leave the archive.
const installTools = `exec 2>&1
apt-get update -qq
apt-cache pkgnames linux-headers-6.1.0- | grep -E "^linux-headers-6.1.0-[0-9]+-$(dpkg --print-architecture)$" | sort -V | tail -n 2 | cut -d- -f3- >/kernels
DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
	dkms rpm mount $(sed s/^/linux-headers-/ /kernels)
for kernel in $(cat /kernels); do
	touch /lib/modules/$kernel/modules.order /lib/modules/$kernel/modules.builtin /lib/modules/$kernel/modules.builtin.modinfo
done`

// inRoot runs a script where the headers of kernels $old and $new are
// installed, with dir at /in, and returns the directory that it saw as /out.
func inRoot(t *testing.T, dir, script string, setup ...engine.Command) string {
	t.Helper()
	install := enginetest.Shell(installTools)
	install.Network = true
	run := enginetest.Shell("exec 2>&1\nold=$(head -n 1 /kernels) new=$(tail -n 1 /kernels)\n" + script)
	run.Mounts = []engine.Mount{{Source: dir, Target: "/in"}}
	step := engine.Step{Name: t.Name(), Root: enginetest.Root(t), Setup: append([]engine.Command{install}, setup...), Run: run, Output: "/out"}
	out := filepath.Join(t.TempDir(), "out")
	var log bytes.Buffer
	if err := enginetest.Embedded(t).Run(t.Context(), step, out, &log); err != nil {
		t.Fatalf("%v\n%s", err, log.Bytes()[max(0, log.Len()-6000):])
	}
	return out
}

// buildPair leaves the modules of testdata/pair for both kernels, a lower.ko
// with other CRCs, and what the kernel's sign-file makes of one of them.
const buildPair = `
build() {
	cp -r /in /tmp/$1
	make -s -j2 -C /lib/modules/$2/build M=/tmp/$1 KCFLAGS="${3:-}" modules
	mkdir /out/$1
	cp /tmp/$1/lower.ko /out/$1/debug.ko
	strip --strip-debug /tmp/$1/*.ko
	cp /tmp/$1/*.ko /tmp/$1/Module.symvers /lib/modules/$2/build/.config /out/$1
	cp /lib/modules/$2/build/Module.symvers /out/$1/kernel.symvers
	echo $2 >/out/$1/release
}
build old $old
build new $new
build changed $new -DARGUMENT=long
cd /out
modprobe --dump-modversions new/upper-half.ko >versions.txt
for name in site other; do
	openssl req -x509 -newkey rsa:2048 -nodes -subj "/O=Example/CN=$name" -keyout $name.key -outform DER -out $name.der
done
for hash in sha256 sha512; do
	/lib/modules/$new/build/scripts/sign-file $hash site.key site.der new/lower.ko signed-$hash.ko
done
strip --strip-debug -o stripped-again.ko signed-sha256.ko`

// A fixture is the output of buildPair.
type fixture struct {
	*testing.T
	dir string
}

func pair(t *testing.T) fixture {
	t.Helper()
	source, err := filepath.Abs("testdata/pair")
	testenv.Must(t, err)
	key := sha256.New()
	fmt.Fprint(key, installTools, buildPair)
	files, _ := filepath.Glob(source + "/*")
	for _, file := range files {
		key.Write(fixture{T: t}.bytes(file))
	}
	// The engine's cache decides which kernels these are, so it is asked each time.
	key.Write(fixture{t, inRoot(t, source, "cp /kernels /out")}.bytes("kernels"))
	return fixture{t, testenv.Cached(t, fmt.Sprintf("kmod-pair-%x", key.Sum(nil)[:6]), func(path string) {
		setup := enginetest.Shell("apt-get install -qy --no-install-recommends openssl")
		setup.Network = true
		testenv.Must(t, os.CopyFS(path, os.DirFS(inRoot(t, source, buildPair, setup))))
	})}
}

func (f fixture) bytes(name string) []byte {
	f.Helper()
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	testenv.Must(f, err)
	return content
}

func (f fixture) module(name string) *kmod.Module {
	f.Helper()
	return f.as(name, f.bytes(name))
}

func (f fixture) as(name string, content []byte) *kmod.Module {
	f.Helper()
	module, err := kmod.Read(name, content)
	testenv.Must(f, err)
	return module
}

func (f fixture) symbols(name string) kmod.Symbols {
	f.Helper()
	symbols, err := kmod.ParseSymvers(f.bytes(name))
	testenv.Must(f, err)
	return symbols
}

func (f fixture) kernel(which string) string {
	return strings.TrimSpace(string(f.bytes(which + "/release")))
}

func (f fixture) signer(name string) *kmod.Signer {
	f.Helper()
	certificate, err := kmod.ParseCertificate(f.bytes(name + ".der"))
	testenv.Must(f, err)
	signer, err := kmod.NewSigner(f.bytes(name+".key"), certificate)
	testenv.Must(f, err)
	return signer
}
