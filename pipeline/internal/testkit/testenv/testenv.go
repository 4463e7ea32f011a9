// Package testenv gives tests the real tools and roots that they run against.
package testenv

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Need skips the test unless every program is installed. Under
// GDRSTACK_TEST_STRICT, which `make test` sets, it fails instead.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err == nil {
			continue
		}
		if os.Getenv("GDRSTACK_TEST_STRICT") != "" {
			t.Fatalf("%s is not installed; add it to scripts/setup.sh", program)
		}
		t.Skipf("needs %s; `make test` installs it", program)
	}
}

// NeedRoot skips a test that makes containers or chroots when it cannot.
func NeedRoot(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("makes containers, which -short leaves out")
	}
	if os.Geteuid() != 0 {
		t.Skip("needs root to make containers")
	}
}

// NeedFull skips a long test outside `make test-full`.
func NeedFull(t testing.TB) {
	t.Helper()
	if os.Getenv("GDRSTACK_TEST_FULL") == "" {
		t.Skip("takes minutes; `make test-full` runs it")
	}
}

// Cached returns the path of a file or directory that is kept between test
// runs. The first caller, of all test processes, makes it at the path it is given.
func Cached(t testing.TB, name string, create func(path string)) string {
	t.Helper()
	base, err := os.UserCacheDir()
	Must(t, err)
	dir := filepath.Join(base, "gdrstack-test")
	Must(t, os.MkdirAll(dir, 0o755))
	lock, err := os.Create(filepath.Join(dir, name+".lock"))
	Must(t, err)
	defer lock.Close()
	Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		partial := filepath.Join(dir, "partial-"+name)
		Must(t, os.RemoveAll(partial))
		create(partial)
		Must(t, os.Rename(partial, path))
	}
	return path
}

// SharedCache returns the gdrstack cache that tests share, so that roots and toolchains are made once.
func SharedCache(t testing.TB) string {
	t.Helper()
	return Cached(t, "e2e", func(path string) { Must(t, os.Mkdir(path, 0o755)) })
}

// DebianRoot returns a tar of a minimal Debian 12 with apt, and its sha256.
func DebianRoot(t testing.TB) (path, sum string) {
	t.Helper()
	NeedRoot(t)
	Need(t, "mmdebstrap")
	path = Cached(t, "debian12.tar", func(path string) {
		Run(t, "mmdebstrap", "--quiet", "--variant=apt", "bookworm", path)
	})
	file, err := os.Open(path)
	Must(t, err)
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	Must(t, err)
	return path, hex.EncodeToString(hash.Sum(nil))
}

// Run runs a program that must succeed, and returns all that it printed.
func Run(t testing.TB, program string, args ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, output)
	}
	return string(output)
}

// WriteFile writes a file and the directories above it.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(content), 0o644))
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
