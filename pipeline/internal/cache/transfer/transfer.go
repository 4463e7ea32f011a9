// Package transfer moves entries out of and into the cache, through a
// directory, an image registry or one bundle file. Each holds objects named by
// their sha256, one of which is an index of the rest.
package transfer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/cache"
)

// format is the version of the index and of the layouts around it.
const format = 1

// largestIndex bounds what an import reads into memory.
const largestIndex = 256 << 20

// ErrDamaged is wrapped when what is imported does not have its sha256.
var ErrDamaged = errors.New("damaged")

// errAbsent means that nothing was exported to a place yet.
var errAbsent = errors.New("nothing was exported there")

var errOffline = errors.New("gdrstack is offline")

// A Network reaches image registries with the user's settings, and shows notices to the user.
type Network interface {
	Offline() bool
	RegistryOptions(ctx context.Context) []remote.Option
	Noticef(format string, args ...any)
}

// A Summary counts the entries of an export or an import.
type Summary struct {
	Blobs   int `json:"files"`
	Trees   int `json:"trees"`
	Records int `json:"records"`
	// Bytes is what had to be moved, which leaves out all that was there already.
	Bytes int64 `json:"bytes_moved"`
}

func (s Summary) String() string {
	return fmt.Sprintf("files: %d, trees: %d, records: %d; %s moved", s.Blobs, s.Trees, s.Records, disk.FormatSize(s.Bytes))
}

type index struct {
	Format int      `json:"format"`
	Blobs  []string `json:"blobs"`
	// Trees maps a key to the object that holds its tar.
	Trees   map[string]string `json:"trees"`
	Records []record          `json:"records"`
}

type record struct {
	cache.RecordID
	Value json.RawMessage `json:"value"`
}

// An object is a local file to export.
type object struct {
	sum, path string
	size      int64
}

// A place is a directory, a bundle or a registry tag.
type place interface {
	// write replaces what the place holds, and returns the bytes that took.
	write(ctx context.Context, index object, objects []object) (int64, error)
	// read returns the index's sha256, or errAbsent.
	read(ctx context.Context) (indexSum string, from source, err error)
}

// A source opens the objects of a place. It does not check their sums.
type source interface {
	open(ctx context.Context, sum string) (io.ReadCloser, error)
	io.Closer
}

// Check reports whether text is a well-formed place, without touching it.
func Check(text string) error {
	_, err := parsePlace(text, nil)
	return err
}

func parsePlace(text string, network Network) (place, error) {
	const fix = "name a directory, a bundle such as inputs.tar, or oci://registry.example.org/cache:tag"
	ref, isRegistry := strings.CutPrefix(text, "oci://")
	switch {
	case isRegistry:
		// The registry has no default: a cache must not reach a public registry by mistake.
		reference, err := name.ParseReference(ref, name.WithDefaultRegistry(""))
		if err != nil || reference.Context().RegistryStr() == "" {
			return nil, diag.Usage("an oci:// place needs a host and a repository in lower case, and takes no login").WithFix(fix)
		}
		return &registry{reference: reference, network: network}, nil
	case text == "":
		return nil, diag.Usage("no place was named for the cache").WithFix(fix)
	case strings.Contains(text, "://"):
		scheme, _, _ := strings.Cut(text, "://")
		return nil, diag.Usage("a cache cannot be kept at a %s:// address", scheme).WithFix(fix)
	case strings.HasSuffix(text, ".tar"):
		return bundle(text), nil
	case strings.Contains(text[strings.LastIndex(text, "/")+1:], ".tar.") || strings.HasSuffix(text, ".tgz"):
		return nil, diag.Usage("%s: a bundle's name ends in .tar, and it is not compressed again", text).WithFix(fix)
	}
	return directory(text), nil
}

// decode reads versioned JSON, and refuses a newer format before it looks at the rest.
func decode(data []byte, into any) error {
	var head struct{ Format int }
	if err := json.Unmarshal(data, &head); err != nil || head.Format < 1 {
		return fmt.Errorf("its index is %w", ErrDamaged)
	}
	if head.Format > format {
		return diag.Usage("it has format %d, and this gdrstack reads up to %d", head.Format, format).WithFix("upgrade gdrstack")
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("its index is %w: %w", ErrDamaged, err)
	}
	return nil
}
