// Package sbom records what went into a package or an image, as a CycloneDX
// bill of materials and as SLSA provenance. Both depend only on their input,
// in whatever order it is listed.
package sbom

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A File is a path, or an output's name, and its digest.
type File struct{ Path, SHA256 string }

// An Input is something that went in: a source, a patch, a package or a base image.
type Input struct {
	// Name is required, and the rest is given where known.
	Name, Version string
	PURL          string
	SHA256        string
	License       string
	// URL is recorded without its credentials and query, which may be secret.
	URL string
	// Mirror and Path stand in for an address that differs between sites.
	Mirror, Path string
}

// location returns where the input came from, as a URI, or nothing.
func (in Input) location() (string, error) {
	if in.Mirror != "" {
		return "mirror:" + (&url.URL{Path: in.Mirror + "/" + strings.TrimLeft(in.Path, "/")}).EscapedPath(), nil
	}
	address, err := url.Parse(in.URL)
	if err != nil {
		// The error would quote the address, password and all.
		return "", fmt.Errorf("%s has a malformed URL", in.Name)
	}
	address.User, address.RawQuery = nil, ""
	return address.String(), nil
}

func (in Input) validate() error {
	if in.Name == "" {
		return fmt.Errorf("an input with version %q and sha256 %q has no name", in.Version, in.SHA256)
	}
	if in.SHA256 == "" {
		return nil
	}
	return checkSHA256(in.Name, in.SHA256)
}

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

func checkSHA256(name, sum string) error {
	if !sha256Hex.MatchString(sum) {
		return fmt.Errorf("the sha256 of %s is %q, not 64 lower-case hex digits", name, sum)
	}
	return nil
}

func sortedInputs(inputs []Input) []Input {
	key := func(in Input) []string {
		return []string{in.Name, in.Version, in.PURL, in.SHA256, in.License, in.URL, in.Mirror, in.Path}
	}
	return slices.Compact(slices.SortedFunc(slices.Values(inputs), func(a, b Input) int { return slices.Compare(key(a), key(b)) }))
}

func sortedFiles(files []File) []File {
	return slices.Compact(slices.SortedFunc(slices.Values(files), func(a, b File) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.SHA256, b.SHA256))
	}))
}

func timestamp(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.UTC().Format(time.RFC3339)
}

func encode[T bom | statement](document T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(document)
	return out.Bytes(), err
}
