package reproduce

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/verify"
)

// maxExplained is how many files of one package are read to say where they differ.
const maxExplained = 10

// compare fills in whether the package at first is the one that was built again at second.
func compare(result *verify.Result, first, second string, rebuilt report.Package) error {
	err := cache.CheckSum(first, rebuilt.SHA256)
	if wrong := new(cache.WrongSumError); !errors.As(err, &wrong) {
		result.Passed = err == nil
		return err
	}
	result.Detail = "it differs"
	if rebuilt.Format == string(pkgfmt.Tar) {
		return nil
	}
	firstContent, firstErr := unsignedDigest(first)
	secondContent, secondErr := unsignedDigest(second)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return err
	}
	if firstContent == secondContent {
		result.Passed, result.Detail = true, "the same but for its signature, which another key made"
		return nil
	}
	if result.Output, err = differences(first, second); len(result.Output) == 0 {
		result.Detail = "its files are the same, and its metadata or scripts differ"
	}
	return err
}

func unsignedDigest(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	pkg, err := pkgfmt.Read(file, nil)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return pkg.Content, nil
}

type entry struct {
	// kind holds the type, the mode and a link's target.
	kind string
	sum  [sha256.Size]byte
}

func entries(path string) (map[string]entry, error) {
	found := map[string]entry{}
	return found, pkgfmt.ReadBack(path, func(file pkgfmt.File, content io.Reader) error {
		hash := sha256.New()
		e := entry{kind: fmt.Sprintf("a file with mode %04o", file.Mode.Perm())}
		switch file.Kind {
		case pkgfmt.Symlink:
			e.kind = "a link to " + file.Target
		case pkgfmt.Dir:
			e.kind = fmt.Sprintf("a directory with mode %04o", file.Mode.Perm())
		default:
			if _, err := io.Copy(hash, content); err != nil {
				return err
			}
		}
		hash.Sum(e.sum[:0])
		found[file.Path] = e
		return nil
	})
}

func contents(path string, names []string) (map[string][]byte, error) {
	found := map[string][]byte{}
	return found, pkgfmt.ReadBack(path, func(file pkgfmt.File, content io.Reader) (err error) {
		if slices.Contains(names, file.Path) {
			found[file.Path], err = io.ReadAll(content)
		}
		return err
	})
}

// differences names each file that differs between two packages, and how.
func differences(first, second string) (lines []string, err error) {
	before, firstErr := entries(first)
	after, secondErr := entries(second)
	if err := errors.Join(firstErr, secondErr); err != nil {
		return nil, err
	}
	all := maps.Clone(before)
	maps.Copy(all, after)
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch a, b := before[name], after[name]; {
		case a.kind == "":
			lines = append(lines, name+": only in the second build")
		case b.kind == "":
			lines = append(lines, name+": only in the first build")
		case a.kind != b.kind:
			lines = append(lines, fmt.Sprintf("%s: first %s, then %s", name, a.kind, b.kind))
		case a.sum != b.sum:
			changed = append(changed, name)
		}
	}
	read := changed[:min(len(changed), maxExplained)]
	old, firstErr := contents(first, read)
	now, secondErr := contents(second, read)
	for _, name := range changed {
		if slices.Contains(read, name) {
			lines = append(lines, name+": "+describe(old[name], now[name]))
		} else {
			lines = append(lines, name+": its content differs")
		}
	}
	return lines, errors.Join(firstErr, secondErr)
}

// describe says where two contents first differ. In an ELF file it passes over
// the sections that only hold a digest of the rest.
func describe(a, b []byte) string {
	first, firstErr := elf.NewFile(bytes.NewReader(a))
	second, secondErr := elf.NewFile(bytes.NewReader(b))
	if firstErr != nil || secondErr != nil {
		return describeBytes(a, b)
	}
	var derived string
	for _, section := range first.Sections {
		other := second.Section(section.Name)
		if other == nil || section.Type == elf.SHT_NOBITS {
			continue
		}
		// A section that cannot be read counts as empty.
		one, _ := section.Data()
		two, _ := other.Data()
		switch {
		case bytes.Equal(one, two):
		case section.Name == ".note.gnu.build-id" || section.Name == ".gnu_debuglink":
			derived = "only " + section.Name + " differs, so the cause is in another section or in the debug symbols"
		default:
			return "in the section " + section.Name + ", " + describeBytes(one, two)
		}
	}
	if derived != "" {
		return derived
	}
	return describeBytes(a, b)
}

func describeBytes(a, b []byte) string {
	at := 0
	for at < min(len(a), len(b)) && a[at] == b[at] {
		at++
	}
	const context = 24
	around := func(data []byte) []byte { return data[max(at-context, 0):min(at+context, len(data))] }
	text := fmt.Sprintf("at byte %d, first %q, then %q", at, around(a), around(b))
	if len(a) != len(b) {
		text += fmt.Sprintf("; %d bytes, then %d", len(a), len(b))
	}
	return text
}
