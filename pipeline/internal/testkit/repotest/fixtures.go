// Package repotest gives tests keys, packages, and nodes with real apt and dnf.
package repotest

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// Time dates the keys and the packages.
var Time = time.Date(2025, 1, 2, 3, 4, 5, 0, time.UTC)

// KeyDir returns the directory of a key that is kept between test runs.
func KeyDir(t testing.TB, name string) string {
	return testenv.Cached(t, "repo-key-"+name, func(dir string) {
		key, err := sign.Generate(name+" team <"+name+"@example.org>", Time)
		testenv.Must(t, err)
		testenv.Must(t, key.Save(dir))
	})
}

// Key loads the key in KeyDir.
func Key(t testing.TB, name string) *sign.Key {
	key, err := sign.Load(filepath.Join(KeyDir(t, name), sign.PrivateFile), nil)
	testenv.Must(t, err)
	return key
}

// Package describes a package whose one file, /opt/<name>, holds content.
func Package(name, version, content string) pkgfmt.Package {
	return pkgfmt.Package{Name: name, Version: version, Release: "1", Arch: pkgfmt.ArchAll, Summary: "A test package",
		License: "MIT", Maintainer: "Test team <test@example.org>",
		Files: []pkgfmt.File{{Path: "/opt/" + name, Content: []byte(content)}}}
}

// Write writes a package as a deb and as an unsigned rpm, and returns the two paths.
func Write(t testing.TB, pkg pkgfmt.Package) []string {
	t.Helper()
	var paths []string
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
		written, err := pkgfmt.Write(pkg, pkgfmt.Options{Format: format, Time: Time}, t.TempDir())
		testenv.Must(t, err)
		paths = append(paths, written.Path)
	}
	return paths
}

// Tree returns the hash of each file below dir.
func Tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testenv.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(Read(t, filepath.Join(dir, name)))))
		}
		return err
	}))
	return files
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	testenv.Must(t, err)
	return string(content)
}
