package pkgfmt

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"gdrstack/pipeline/internal/pkgfmt/payload"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var fixedTime = time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)

const oddName = "/opt/site/x/share/a [b]*{c} $d\\é"

// samplePackage has a version that semver would rewrite, and every kind of file.
func samplePackage(t *testing.T) Package {
	source := filepath.Join(t.TempDir(), "lib[1]{a}*.so")
	testenv.WriteFile(t, source, "library\n")
	return Package{
		Name: "site-x", Version: "535.104.05", Release: "1.debian12", Arch: ArchAll,
		Summary: "A sample", Description: "First.\n\nDepends: injected\n%post", License: "MIT",
		Maintainer: "HPC team <hpc@example.org>", Homepage: "https://example.org/x",
		Files: []File{
			{Path: "/opt/site/x/lib/libx.so.1", Mode: 0o755, Source: source},
			{Path: "/opt/site", Kind: Dir},
			{Path: "/opt/site/x", Kind: Dir},
			{Path: "/opt/site/x/lib", Kind: Dir},
			{Path: "/opt/site/x/share", Kind: Dir, Mode: 0o750},
			{Path: "/opt/site/x/lib-notes", Content: []byte("odd")},
			{Path: "/opt/site/x/lib/libx.so", Kind: Symlink, Target: "./libx.so.1"},
			{Path: "/opt/site/x/etc", Kind: Symlink, Target: "/etc"},
			{Path: "/opt/site/x/share/" + strings.Repeat("long", 50)},
			{Path: oddName, Mode: 0o666, Content: []byte("x")},
			{Path: "/etc/x.conf", Kind: Config, Content: []byte("default\n")},
		},
	}
}

func mustWrite(t *testing.T, pkg Package, opt Options) Written {
	t.Helper()
	if opt.Time.IsZero() {
		opt.Time = fixedTime
	}
	written, err := Write(pkg, opt, t.TempDir())
	testenv.Must(t, err)
	return written
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	testenv.Must(t, err)
	return content
}

func forEachEncoding(t *testing.T, test func(*testing.T, Options)) {
	for _, format := range []Format{Deb, RPM} {
		for compression := range payload.Codecs {
			t.Run(string(format)+"/"+compression, func(t *testing.T) {
				test(t, Options{Format: format, Compression: compression})
			})
		}
	}
}

func checkInstalled(t *testing.T, root string, files []File) {
	t.Helper()
	for _, file := range files {
		path := filepath.Join(root, file.Path)
		info, err := os.Lstat(path)
		testenv.Must(t, err)
		if uint32(info.Mode().Perm()) != file.Permissions() || info.IsDir() != (file.Kind == Dir) {
			t.Errorf("%s has mode %v, want %o", file.Path, info.Mode(), file.Permissions())
		}
		if target, _ := os.Readlink(path); target != file.Target {
			t.Errorf("%s points to %q, want %q", file.Path, target, file.Target)
		}
		if file.Source != "" {
			file.Content = readFile(t, file.Source)
		}
		if file.HasContent() && !bytes.Equal(readFile(t, path), file.Content) {
			t.Errorf("%s has other content", file.Path)
		}
	}
}

// A manager runs the real dpkg or rpm on a root of its own.
type manager struct {
	root                    string
	command                 []string
	install, verify, remove string
}

func newManager(t *testing.T, format Format) manager {
	testenv.NeedRoot(t)
	testenv.Need(t, "dpkg", "rpm")
	root := t.TempDir()
	testenv.WriteFile(t, root+"/opt/other", "")
	if format == RPM {
		return manager{root, []string{"rpm", "--root", root, "--dbpath", "/rpmdb"}, "-U", "-V", "-e"}
	}
	testenv.WriteFile(t, root+"/var/lib/dpkg/status", "")
	return manager{root, []string{"dpkg", "--root", root, "--log", root + "/log", "--force-confold"}, "-i", "-V", "-P"}
}

func (m manager) try(args ...string) (string, error) {
	output, err := exec.Command(m.command[0], append(m.command[1:], args...)...).CombinedOutput()
	return string(output), err
}

func (m manager) run(t *testing.T, args ...string) string {
	t.Helper()
	return testenv.Run(t, m.command[0], append(m.command[1:], args...)...)
}

func TestInstallUpgradeRemove(t *testing.T) {
	forEachEncoding(t, func(t *testing.T, opt Options) {
		m, pkg := newManager(t, opt.Format), samplePackage(t)
		m.run(t, m.install, mustWrite(t, pkg, opt).Path)
		checkInstalled(t, m.root, pkg.Files)
		if differences := m.run(t, m.verify, pkg.Name); differences != "" {
			t.Errorf("a fresh install does not verify:\n%s", differences)
		}
		testenv.WriteFile(t, m.root+"/opt/site/x/lib-notes", "bad")
		if differences, _ := m.try(m.verify, pkg.Name); !strings.Contains(differences, "lib-notes") {
			t.Errorf("a changed file verifies: %q", differences)
		}

		testenv.WriteFile(t, m.root+"/etc/x.conf", "edited\n")
		pkg.Release = "2.debian12"
		pkg.Files[len(pkg.Files)-1].Content = []byte("new default\n")
		m.run(t, m.install, mustWrite(t, pkg, opt).Path)
		if got := string(readFile(t, m.root+"/etc/x.conf")); got != "edited\n" {
			t.Errorf("the upgrade replaced an edited file with %q", got)
		}

		m.run(t, m.remove, pkg.Name)
		if left, _ := filepath.Glob(m.root + "/opt/*"); len(left) != 1 || filepath.Base(left[0]) != "other" {
			t.Errorf("removal left %q", left)
		}
	})
}

func TestAlternativesAreResolved(t *testing.T) {
	for _, format := range []Format{Deb, RPM} {
		m, opt := newManager(t, format), Options{Format: format}
		empty := func(name, version string, depends ...Relation) string {
			return mustWrite(t, Package{Name: name, Version: version, Release: "1", Arch: ArchAll, Depends: depends}, opt).Path
		}
		meta := empty("meta", "1", Relation{Name: "aa", Or: []Relation{{Name: "bb", Op: ">", Version: "2-1"}}})
		m.run(t, m.install, empty("bb", "2"))
		if output, err := m.try(m.install, meta); err == nil {
			t.Errorf("%s: bb 2-1 satisfied > 2-1:\n%s", format, output)
		}
		m.run(t, m.install, empty("bb", "3"))
		m.run(t, m.install, meta)
	}
}

func TestMetadata(t *testing.T) {
	testenv.Need(t, "dpkg-deb", "rpm")
	pkg := samplePackage(t)
	pkg.Arch = "arm64"
	pkg.Depends = []Relation{{Name: "aa", Op: "<", Version: "1:2-3"}, {Name: "bb", Or: []Relation{{Name: "cc"}}}, {Name: "aa", Op: "<", Version: "1:2-3"}}
	pkg.Recommends = []Relation{{Name: "dd"}}
	pkg.Provides = []Relation{{Name: "ee", Op: "=", Version: "1"}}
	pkg.Conflicts = []Relation{{Name: "ff"}}
	pkg.Replaces = []Relation{{Name: "gg"}}
	pkg.Scripts.PostInstall = "#!/bin/sh\necho '%{name} {{.X}}' \"$1\"  \n\n"

	deb := mustWrite(t, pkg, Options{Format: Deb}).Path
	want := `Package: site-x
Version: 535.104.05-1.debian12
Section: misc
Priority: optional
Architecture: arm64
Maintainer: HPC team <hpc@example.org>
Installed-Size: 13
Replaces: gg
Provides: ee (= 1)
Depends: aa (<< 1:2-3), bb | cc
Recommends: dd
Conflicts: ff
Homepage: https://example.org/x
Description: A sample
 First.
 .
 Depends: injected
 %post
` + pkg.Scripts.PostInstall
	if got := testenv.Run(t, "dpkg-deb", "-I", deb, "control", "postinst"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}

	rpm := mustWrite(t, pkg, Options{Format: RPM, Compression: "xz"}).Path
	got := testenv.Run(t, "rpm", "-qp", rpm, "--qf", "%{NEVRA} %{BUILDHOST} %{BUILDTIME} %{SIZE} %{SUMMARY}\n"+
		"[%{REQUIRENEVRS};]\n[%{RECOMMENDNEVRS};][%{CONFLICTNEVRS};][%{OBSOLETENEVRS};]\n[%{PROVIDENEVRS};]\n%{POSTIN}")
	for _, want := range []string{
		"site-x-535.104.05-1.debian12.aarch64 gdrstack 1709294400 20 A sample\naa < 1:2-3;(bb or cc);rpmlib",
		"rpmlib(RichDependencies) <= 4.12.0-1;", "rpmlib(PayloadIsXz)", "\ndd;ff;\n", "ee = 1;",
		"site-x = 535.104.05-1.debian12;", "\n" + pkg.Scripts.PostInstall,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
	if names := filepath.Base(deb) + " " + filepath.Base(rpm); names != "site-x_535.104.05-1.debian12_arm64.deb site-x-535.104.05-1.debian12.aarch64.rpm" {
		t.Errorf("the files are %s", names)
	}
}

func TestSameBytesEverywhere(t *testing.T) {
	forEachEncoding(t, func(t *testing.T, opt Options) {
		pkg := samplePackage(t)
		before := fmt.Sprintf("%#v", pkg)
		first := mustWrite(t, pkg, opt)
		if fmt.Sprintf("%#v", pkg) != before {
			t.Error("Write changed the caller's value")
		}

		defer syscall.Umask(syscall.Umask(0o077))
		t.Setenv("SOURCE_DATE_EPOCH", "1000000000")
		opt.Time = fixedTime.In(time.FixedZone("east", 9*3600)).Add(900 * time.Millisecond)
		pkg = samplePackage(t)
		rand.New(rand.NewPCG(1, 2)).Shuffle(len(pkg.Files), reflect.Swapper(pkg.Files))
		second := mustWrite(t, pkg, opt)

		content := readFile(t, second.Path)
		if sum := fmt.Sprintf("%x", sha256.Sum256(content)); sum != first.SHA256 || int64(len(content)) != first.Size {
			t.Errorf("wrote %+v, then %+v with sum %s", first, second, sum)
		}
		if info, _ := os.Stat(second.Path); info.Mode() != 0o644 {
			t.Errorf("the package has mode %v", info.Mode())
		}
	})
}

func TestParallelStreamsAreOrdinaryAndRepeat(t *testing.T) {
	for name, codec := range payload.Codecs {
		t.Run(name, func(t *testing.T) {
			testenv.Need(t, name, "dpkg-deb", "rpm2cpio")
			content := make([]byte, 3*codec.BlockSize+17)
			random := rand.NewChaCha8([32]byte{})
			for i := 0; i+64<<10 < len(content); i += 1<<20 - 20<<10 {
				_, _ = random.Read(content[i : i+32<<10])
				copy(content[i+32<<10:], content[i+16<<10:i+32<<10])
			}
			pkg := Package{Name: "big", Version: "1", Release: "1", Arch: ArchAll, Files: []File{{Path: "/big", Content: content}}}
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
			deb := mustWrite(t, pkg, Options{Format: Deb, Compression: name})
			runtime.GOMAXPROCS(8)
			if again := mustWrite(t, pkg, Options{Format: Deb, Compression: name}); again.SHA256 != deb.SHA256 {
				t.Error("the bytes depend on the number of cores")
			}
			dir := t.TempDir()
			testenv.Run(t, "dpkg-deb", "-x", deb.Path, dir)
			checkInstalled(t, dir, pkg.Files)
			rpm := mustWrite(t, pkg, Options{Format: RPM, Compression: name})
			if !strings.Contains(testenv.Run(t, "rpm2cpio", rpm.Path), string(content)) {
				t.Error("rpm reads other content")
			}
		})
	}
}

func TestSignedRPM(t *testing.T) {
	m := newManager(t, RPM)
	config := &packet.Config{
		DefaultHash: crypto.SHA256, Time: func() time.Time { return fixedTime }, NonDeterministicSignaturesViaNotation: new(false),
	}
	key, err := openpgp.NewEntity("Test", "", "test@example.org", config)
	testenv.Must(t, err)
	var public bytes.Buffer
	armored, err := armor.Encode(&public, openpgp.PublicKeyType, nil)
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(key.Serialize(armored), armored.Close()))
	testenv.WriteFile(t, m.root+"/key", public.String()+"\n")

	opt := Options{Format: RPM, SignRPM: func(signed io.Reader) ([]byte, error) {
		var signature bytes.Buffer
		err := openpgp.DetachSign(&signature, key, signed, config)
		return signature.Bytes(), err
	}}
	written := mustWrite(t, samplePackage(t), opt)
	if mustWrite(t, samplePackage(t), opt).SHA256 != written.SHA256 {
		t.Error("signing twice gave different bytes")
	}
	if output, err := m.try("-K", written.Path); err == nil {
		t.Errorf("verified without the key: %s", output)
	}
	m.run(t, "--import", m.root+"/key")
	output := m.run(t, "-Kv", written.Path)
	if strings.Count(output, "RSA/SHA256 Signature") != 2 || !strings.Contains(output, "Payload SHA256 digest: OK") {
		t.Errorf("want two signatures and a payload digest:\n%s", output)
	}
}

func TestBadInputIsRefusedAndLeavesNothing(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	testenv.Must(t, os.Symlink(os.Args[0], link))
	add := func(file File) func(*Package, *Options) {
		return func(p *Package, _ *Options) { p.Files = append(p.Files, file) }
	}
	for want, spoil := range map[string]func(*Package, *Options){
		`name "../x"`:            func(p *Package, _ *Options) { p.Name = "../x" },
		`name "el9_5"`:           func(p *Package, _ *Options) { p.Name = "el9_5" },
		"no dash":                func(p *Package, o *Options) { p.Version, o.Format = "2.29.7-1", RPM },
		`release ""`:             func(p *Package, _ *Options) { p.Release = "" },
		`architecture "x86_64"`:  func(p *Package, _ *Options) { p.Arch = "x86_64" },
		"maintainer":             func(p *Package, _ *Options) { p.Maintainer = "a\nEssential: yes" },
		"summary":                func(p *Package, _ *Options) { p.Summary = "a\rb" },
		"description is longer":  func(p *Package, _ *Options) { p.Description = strings.Repeat("x", 70_000) },
		`depends: name "aa, bb"`: func(p *Package, _ *Options) { p.Depends = []Relation{{Name: "aa, bb"}} },
		"operator":               func(p *Package, _ *Options) { p.Depends = []Relation{{Name: "aa", Version: "1"}} },
		`version "1)"`:           func(p *Package, _ *Options) { p.Depends = []Relation{{Name: "aa", Op: "=", Version: "1)"}} },
		"alternatives":           func(p *Package, _ *Options) { p.Conflicts = []Relation{{Name: "aa", Or: []Relation{{Name: "bb"}}}} },
		"exact version":          func(p *Package, _ *Options) { p.Provides = []Relation{{Name: "aa", Op: ">", Version: "1"}} },
		"pre-remove script":      func(p *Package, _ *Options) { p.Scripts.PreRemove = "#!/bin/sh\nif true; then" },
		"no post-transaction":    func(p *Package, _ *Options) { p.Scripts.PostTransaction = "true" },
		"time must be set":       func(_ *Package, o *Options) { o.Time = time.Time{} },
		"unknown compression":    func(_ *Package, o *Options) { o.Compression = "lz4" },
		"deb or rpm":             func(_ *Package, o *Options) { o.Format = Tar },
		"signing: locked": func(_ *Package, o *Options) {
			o.Format, o.SignRPM = RPM, func(io.Reader) ([]byte, error) { return nil, errors.New("locked") }
		},
		"clean absolute path": add(File{Path: "/opt/../x"}),
		"line break":          add(File{Path: "/a\nb"}),
		"listed twice":        add(File{Path: "/etc/x.conf"}),
		"not a directory":     add(File{Path: "/opt/site/x/etc/file"}),
		"no target":           add(File{Path: "/a", Kind: Symlink}),
		"no such file":        add(File{Path: "/a", Source: link + "-absent"}),
		"not a regular file":  add(File{Path: "/a", Source: link}),
	} {
		pkg, opt, dir := samplePackage(t), Options{Format: Deb, Time: fixedTime}, t.TempDir()
		spoil(&pkg, &opt)
		if _, err := Write(pkg, opt, dir); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if left, _ := fs.ReadDir(os.DirFS(dir), "."); len(left) > 0 {
			t.Errorf("%s: left %v", want, left)
		}
	}
}

func TestWriteTar(t *testing.T) {
	testenv.Need(t, "tar")
	second := Package{Name: "site-y", Files: []File{
		{Path: "/opt/site", Kind: Dir},
		{Path: "/opt/site/x/lib", Kind: Dir},
		{Path: "/opt/site/y/lib", Kind: Symlink, Target: "/opt/site/x/lib"},
		{Path: "/opt/site-other/file"},
	}}
	write := func(packages ...Package) (Written, error) {
		return WriteTar(packages, "/opt/site", Options{Time: fixedTime}, filepath.Join(t.TempDir(), "stack-1.tar.gz"))
	}
	written, err := write(samplePackage(t), second)
	testenv.Must(t, err)
	if again, _ := write(second, samplePackage(t)); again.SHA256 != written.SHA256 {
		t.Error("the order of packages changes the bytes")
	}
	dir := t.TempDir()
	listing := testenv.Run(t, "tar", "-xvf", written.Path, "-C", dir)
	if strings.Count("\n"+listing, "\nstack-1/") != strings.Count(listing, "\n") || strings.Contains(listing, "conf") || strings.Contains(listing, "other") {
		t.Errorf("the archive holds:\n%s", listing)
	}
	if got := string(readFile(t, dir+"/stack-1/y/lib/libx.so")); got != "library\n" {
		t.Errorf("the moved link leads to %q", got)
	}

	second.Files = append(second.Files, File{Path: "/opt/site/x/lib-notes", Content: []byte("new")})
	if _, err := write(samplePackage(t), second); err == nil || !strings.Contains(err.Error(), "site-x and site-y hold different files") {
		t.Errorf("a clash gave %v", err)
	}
}
