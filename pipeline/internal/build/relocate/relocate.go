// Package relocate takes the CUDA release out of the paths in a configured
// source, and puts a release back into what was built from that.
//
// A mask is as long as its path, so nothing moves in a binary.
package relocate

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/digest"
)

// Version goes into the keys of what passes through this package. Raise it when a result changes.
const Version = "1"

// ErrUnfit marks a build that cannot be given another release's paths.
var ErrUnfit = errors.New("a shared core cannot serve it")

// Paths are those that a job is configured with.
type Paths struct {
	// Prefix is the job's own. Varying holds the others that may name the release, and Fixed the rest.
	Prefix         string
	Varying, Fixed []string
	// Releases holds the ways to spell the release, the longest first.
	Releases []string
}

// mask is not ASCII because a linker shares the ends of strings: a program's own "x" would change with it.
func (p Paths) mask(name string) string {
	for _, release := range p.Releases {
		name = strings.ReplaceAll(name, release, strings.Repeat("x", len(release)%2)+strings.Repeat("×", len(release)/2))
	}
	return name
}

// Masks reports whether a path names the release.
func (p Paths) Masks(name string) bool { return p.mask(name) != name }

func (p Paths) replacements() (masking, unmasking replacement) {
	names := append([]string{p.Prefix}, p.Varying...)
	// One path may begin with another.
	slices.SortStableFunc(names, func(a, b string) int { return len(b) - len(a) })
	for _, name := range names {
		if plain, masked := []byte(name), []byte(p.mask(name)); p.Masks(name) {
			masking, unmasking = append(masking, [2][]byte{plain, masked}), append(unmasking, [2][]byte{masked, plain})
		}
	}
	return masking, unmasking
}

// MaskText masks the paths in a script.
func (p Paths) MaskText(text string) string {
	masking, _ := p.replacements()
	return masking.text(text)
}

const (
	// configureLog is written whenever configure or config.status runs.
	configureLog = "config.log"
	// statusStub stands in for config.status, which wraps its lines in the middle of paths. A core must not run it anyway.
	statusStub = "#!/bin/sh\n: >" + configureLog + "\nexit 1\n"
)

// Mask copies the tar of a configured source with its paths masked. It returns a digest,
// which is the same for two releases exactly when configure wrote the same for both.
func (p Paths) Mask(to io.Writer, from io.Reader) (string, error) {
	masking, _ := p.replacements()
	var entries []string
	err := rewrite(to, from, masking, func(e *entry) error {
		switch name := path.Base(e.Name); {
		case name == configureLog || strings.Contains(e.Name, "/autom4te.cache"):
			// These differ on every run, and make does not read them.
			return errSkip
		case e.Typeflag == tar.TypeDir || e.Typeflag == tar.TypeSymlink:
			e.ModTime = time.Unix(0, 0)
		case name == "config.status" && e.Typeflag == tar.TypeReg:
			e.data = []byte(statusStub)
		}
		entries = append(entries, fmt.Sprintf("%q %q %c %o %d %s", e.Name, e.Linkname, e.Typeflag, e.Mode, e.ModTime.Unix(), digest.Bytes(e.data)))
		return nil
	})
	slices.Sort(entries)
	return digest.List(entries), err
}

// Unmask copies the tar of what was built from a masked source, with the real paths.
func (p Paths) Unmask(to io.Writer, from io.Reader) error {
	_, unmasking := p.replacements()
	return rewrite(to, from, unmasking, func(e *entry) error {
		switch {
		case path.Base(e.Name) == configureLog:
			return fmt.Errorf("%w: make configured %s again", ErrUnfit, path.Dir(e.Name))
		case p.hasPieces(e.data):
			return fmt.Errorf("%w: %s holds a part of a path", ErrUnfit, e.Name)
		case e.changed:
			renewBuildID(e.data)
		}
		return nil
	})
}

// hasPieces looks for a path that unmasking has missed. A compiler can
// spread a string over instructions, eight bytes to each, and a script can cut one up.
func (p Paths) hasPieces(data []byte) bool {
	for _, name := range append([]string{p.Prefix}, p.Varying...) {
		// The mask of a release alone is so short that any binary may hold it by chance.
		if last := path.Base(name); p.Masks(last) && !slices.Contains(p.Releases, last) && bytes.Contains(data, []byte(p.mask(last))) {
			return true
		}
	}
	whole := slices.Concat([]string{p.Prefix}, p.Varying, p.Fixed)
	start := []byte(p.Prefix[:min(len(p.Prefix), 8)])
	for at := bytes.Index(data, start); at >= 0; at = bytes.Index(data, start) {
		if data = data[at:]; !slices.ContainsFunc(whole, func(name string) bool { return bytes.HasPrefix(data, []byte(name)) }) {
			return true
		}
		data = data[len(start):]
	}
	return false
}
