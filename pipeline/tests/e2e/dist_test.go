package e2e

import (
	"debug/elf"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// cloneSource clones this repository's last commit as a user would, so what is not committed is not tested.
func cloneSource(t *testing.T, dir string) (commit string) {
	t.Helper()
	testenv.NeedFull(t)
	testenv.Need(t, "git", "make", "go", "bash")
	if _, err := os.Stat(repoPath(t, ".git")); err != nil {
		t.Skip("the source is not a git repository")
	}
	testenv.Run(t, "git", "clone", "--quiet", "--depth=1", "file://"+repoPath(t), dir)
	return strings.TrimSpace(testenv.Run(t, "git", "-C", dir, "rev-parse", "HEAD"))
}

// bashIn runs a script that must succeed, and returns all that it printed.
func bashIn(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	return testenv.Run(t, "bash", append([]string{"-euo", "pipefail", "-c", `cd "$0"` + "\n" + script, dir}, args...)...)
}

func wantLines(t *testing.T, output string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains("\n"+output, "\n"+line+"\n") {
			t.Errorf("the line %q is not in:\n%s", line, output)
		}
	}
}

func versionLine(commit string) string {
	return "gdrstack " + buildinfo.Version + " (" + runtime.Version() + ") commit " + commit
}

func TestMakeDist(t *testing.T) {
	source := t.TempDir()
	commit := cloneSource(t, source)
	bashIn(t, source, "make dist; cd dist; sha256sum --strict -c SHA256SUMS")
	dist := filepath.Join(source, "dist")
	listed := readFile(t, filepath.Join(dist, "SHA256SUMS"))
	if files, _ := os.ReadDir(dist); len(files) != 7 || strings.Count(listed, "\n") != 6 {
		t.Fatalf("the files are %v, and the sums\n%s", files, listed)
	}

	t.Run("a source tarball elsewhere gives the same bytes", func(t *testing.T) {
		other := t.TempDir()
		bashIn(t, other, `umask 077; git -C "$1" archive HEAD | tar -xm --no-same-permissions; TZ=Asia/Tokyo GOMAXPROCS=1 GOFLAGS=-tags=other make dist`, source)
		if again := readFile(t, filepath.Join(other, "dist", "SHA256SUMS")); again != listed {
			t.Errorf("got\n%s\nwant\n%s", again, listed)
		}
	})

	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		t.Run("tar, dpkg and rpm find one static program for "+arch, func(t *testing.T) {
			testenv.Need(t, "dpkg-deb", "rpm", "rpm2cpio", "cpio")
			dir := t.TempDir()
			output := bashIn(t, dir, `tar -xf "$1"/*-linux-$2.tar.gz --strip-components 1
				dpkg-deb -x "$1"/*_$2.deb deb; dpkg-deb -f "$1"/*_$2.deb Architecture Recommends Suggests
				rpm -K "$1"/*.$3.rpm; rpm -qp --qf '%{NAME} %{VERSION} %{ARCH}\n[requires %{REQUIRENAME}\n][suggests %{SUGGESTNAME}\n]' "$1"/*.$3.rpm
				rpm2cpio "$1"/*.$3.rpm | cpio --quiet -id
				cmp bin/gdrstack deb/usr/bin/gdrstack; diff -r bin usr/bin; diff -r share usr/share`, dist, arch, pkgfmt.Machines[arch])
			wantLines(t, output, "Architecture: "+arch, "Recommends: uidmap", "Suggests: openssh-client, qemu-system-arm, qemu-system-x86, qemu-user-static",
				"gdrstack "+buildinfo.Version+" "+pkgfmt.Machines[arch], "requires runc", "requires ca-certificates", "suggests qemu-kvm")
			program, err := elf.Open(filepath.Join(dir, "bin", "gdrstack"))
			testenv.Must(t, err)
			defer program.Close()
			if program.Machine != machine || program.Section(".interp") != nil {
				t.Errorf("the program is for %v, with the loader %v", program.Machine, program.Section(".interp"))
			}
		})
	}

	t.Run("the deb builds the fixture in a clean root", func(t *testing.T) {
		testenv.Need(t, "busybox", "mount", "pivot_root", "unshare")
		tarball, _ := testenv.DebianRoot(t)
		root := t.TempDir()
		testenv.Must(t, os.CopyFS(filepath.Join(root, "site"), os.DirFS(repoPath(t, "testdata", "fixture"))))
		const inside = `export PATH=/usr/sbin:/usr/bin HOME=/root DEBIAN_FRONTEND=noninteractive
			if command -v runc || command -v mmdebstrap; then exit 1; fi
			apt-get -qq update
			apt-get -qq -y --no-install-recommends install /gdrstack.deb
			gdrstack version
			cd /site
			gdrstack build
			gdrstack verify
			. /usr/share/bash-completion/completions/gdrstack
			complete -p gdrstack | grep -q __start_gdrstack
			zgrep -c '^\.SH SYNOPSIS' /usr/share/man/man1/gdrstack-repo-publish.1.gz`
		// runc does not work in a chroot, so the root becomes that of a mount namespace. It has no umount of its own.
		output := testenv.Run(t, "unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec", `cd "$0"
			tar -xf "$1"; chmod 755 .; cp "$2"/*_`+runtime.GOARCH+`.deb gdrstack.deb; cp /etc/resolv.conf /etc/hosts etc
			mount --bind . .; cd "$0"
			mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev
			cp "$(command -v busybox)" busybox; pivot_root . mnt; cd /; /busybox umount -l /mnt; /busybox rm /busybox
			exec env -i bash -euo pipefail -c `+shell.Quote(inside), root, tarball, dist)
		wantLines(t, output, versionLine(commit))
		if r, err := report.Read(filepath.Join(root, "site", "out")); err != nil || r.Count(report.Built) != 2 {
			t.Errorf("got %+v, %v\n%s", r, err, output)
		}
	})
}

func TestMakeInstallFromAClone(t *testing.T) {
	source, prefix := t.TempDir(), t.TempDir()
	commit := cloneSource(t, source)
	s := fixtureSite(t)
	gdrstack := func(args ...string) string {
		t.Helper()
		command := s.command(args...)
		command.Path = filepath.Join(prefix, "bin", "gdrstack")
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return string(output)
	}
	// cacheKeys returns the head of an export, which has the digest of every key that a build uses.
	cacheKeys := func() string {
		gdrstack("build", "--cache-to", "results")
		return s.read("results/gdrstack-cache.json")
	}
	const install = "\n" + `make install PREFIX="$1"`
	bashIn(t, source, install, prefix)
	wantLines(t, gdrstack("version"), versionLine(commit))
	gdrstack("lock")
	gdrstack("build")
	first := s.report()
	wantCompiled(t, first, libgreetJob, greeterJob)
	keys := cacheKeys()

	bashIn(t, source, `git -c user.name=team -c user.email=team@example.org commit --quiet --allow-empty -m Nothing`+install, prefix)
	commit = strings.TrimSpace(bashIn(t, source, "git rev-parse HEAD"))
	wantLines(t, gdrstack("version"), versionLine(commit))
	if cacheKeys() != keys {
		t.Error("a commit that changes no code changed the cache's keys")
	}

	bashIn(t, source, `echo 'func init() { os.Unsetenv("UNUSED") }' >>cmd/gdrstack/main.go`+install, prefix)
	wantLines(t, gdrstack("version"), versionLine(commit+"-dirty"))
	if cacheKeys() == keys {
		t.Error("other code takes the packages that the first program packed")
	}
	if got := sums(s.report()); len(got) == 0 || !maps.Equal(got, sums(first)) {
		t.Errorf("another commit packed %v, want %v", got, sums(first))
	}
}

func TestTheManualsGoProgramBuildsTheFixture(t *testing.T) {
	dir, page := t.TempDir(), repoPath(t, "docs", "go-api.md")
	cloneSource(t, filepath.Join(dir, "origin"))
	testenv.WriteFile(t, filepath.Join(dir, "builder", "main.go"), testenv.CodeBlocks(t, page, "", "package main"))
	bashIn(t, dir, `SOURCE=file://$PWD/origin`+"\n"+testenv.CodeBlocks(t, page, "Importing it", `git clone "$SOURCE" gdrstack`))

	s := fixtureSite(t)
	s.write("signing.key", readFile(t, s.key))
	testenv.Must(t, os.Symlink(s.cache, filepath.Join(dir, "gdrstack-cache")))
	bashIn(t, s.dir, `mkdir .cache; ln -s "$2" .cache/gdrstack; chmod 600 signing.key
		XDG_CACHE_HOME=$PWD/.cache XDG_CONFIG_HOME=$PWD/.config GDRSTACK_ENGINE=$3 "$1"`, filepath.Join(dir, "builder", "builder"), s.cache, s.engine)
	wantCompiled(t, s.report(), libgreetJob, greeterJob)
}
