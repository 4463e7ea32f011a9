package repo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/index"
)

const (
	catalogFile   = "catalog.json"
	catalogFormat = 1
	// pendingFile exists from the start of a write to its end.
	pendingFile = ".pending"
)

// A Package is one package of one distro.
type Package struct {
	Distro  string        `json:"distro"`
	Format  pkgfmt.Format `json:"format"`
	Name    string        `json:"name"`
	Version string        `json:"version"`
	Arch    string        `json:"arch"`
	// File is relative to apt/ or to yum/<distro>/<arch>/.
	File   string `json:"file"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

func (p Package) String() string {
	return fmt.Sprintf("%s %s (%s %s, %s)", p.Name, p.Version, p.Arch, p.Format, p.Distro)
}

// A packageID is what all versions of one package share.
type packageID struct {
	area
	name, arch string
}

func (p Package) area() area { return area{p.Format, p.Distro} }

func (p Package) packageID() packageID { return packageID{p.area(), p.Name, p.Arch} }

func comparePackages(a, b Package) int {
	if order := cmp.Or(cmp.Compare(a.Distro, b.Distro), cmp.Compare(a.Format, b.Format), cmp.Compare(a.Name, b.Name)); order != 0 {
		return order
	}
	return cmp.Or(pkgfmt.CompareVersions(a.Format, a.Version, b.Version), cmp.Compare(a.Arch, b.Arch))
}

// A record is a package that is, or once was, in the repository. Records are
// never dropped, so a name and version cannot come back with other content.
type record struct {
	Package
	// Unsigned is an rpm's digest without its signatures.
	Unsigned string `json:"unsigned,omitempty"`
	Signer   string `json:"signer,omitempty"`
	// Input is the hash of the file that was added, if the repository holds a signed copy of it.
	Input string `json:"input,omitempty"`
	// Reason and Inputs are the package's stamp.
	Reason string `json:"reason,omitempty"`
	Inputs string `json:"inputs,omitempty"`
	// Generated marks a release package, which belongs to this repository alone.
	Generated bool `json:"generated,omitempty"`
	// Toggles are the revisions in which it was listed, unlisted, listed again, and so on.
	Toggles []int `json:"toggles"`
}

// content is a digest of the package that does not depend on who signed it.
func (r *record) content() string { return cmp.Or(r.Unsigned, r.SHA256) }

func (r *record) listed() bool { return len(r.Toggles)%2 == 1 }

func (r *record) listedAt(revision int) bool {
	count, _ := slices.BinarySearch(r.Toggles, revision+1)
	return count%2 == 1
}

// A Revision is one state of the list of packages.
type Revision struct {
	Number int       `json:"number"`
	Date   time.Time `json:"date"`
	Action string    `json:"action"`
}

type catalog struct {
	Name    string    `json:"name"`
	BaseURL string    `json:"base_url,omitempty"`
	Date    time.Time `json:"date"`
	// Keys are those that nodes are told to trust. Signer is the one in use.
	Keys   string `json:"keys"`
	Signer string `json:"signer"`
	// Frozen marks a snapshot.
	Frozen  bool           `json:"frozen,omitempty"`
	Release *releaseSeries `json:"release,omitempty"`

	Revisions []Revision       `json:"revisions"`
	Snapshots []snapshotRecord `json:"snapshots,omitempty"`
	Suites    []suite          `json:"suites"`
	// Leftovers are files that only superseded indexes name, each with the time when it was superseded.
	Leftovers map[string]time.Time `json:"leftovers,omitempty"`
	// Extras are the files under sources/ and attest/ that were copied in, by path.
	Extras   map[string]index.Blob `json:"extras,omitempty"`
	Packages []*record             `json:"packages"`
}

func (c *catalog) clone() *catalog {
	next := *c
	next.Revisions, next.Snapshots = slices.Clone(c.Revisions), slices.Clone(c.Snapshots)
	next.Leftovers, next.Extras = map[string]time.Time{}, map[string]index.Blob{}
	maps.Copy(next.Leftovers, c.Leftovers)
	maps.Copy(next.Extras, c.Extras)
	next.Packages = nil
	for _, original := range c.Packages {
		copied := *original
		copied.Toggles = slices.Clone(original.Toggles)
		next.Packages = append(next.Packages, &copied)
	}
	return &next
}

func (c *catalog) where(keep func(*record) bool) []*record {
	return slices.DeleteFunc(slices.Clone(c.Packages), func(r *record) bool { return !keep(r) })
}

func (c *catalog) listed() []*record { return c.where((*record).listed) }

func (c *catalog) byID() map[packageID][]*record {
	byID := map[packageID][]*record{}
	for _, r := range c.Packages {
		byID[r.packageID()] = append(byID[r.packageID()], r)
	}
	return byID
}

// copyable returns the listed packages but the release packages, which belong to this repository alone.
func (c *catalog) copyable() []*record {
	return c.where(func(r *record) bool { return r.listed() && !r.Generated })
}

// A state is a repository as it was read.
type state struct {
	*catalog
	repo *Repo
	keys sign.Keyring
	// body is the signed text; it is nil if there is no repository yet.
	body []byte

	entryCache map[area]map[string]index.Entry
}

// envelope is the catalog file. It is signed so that someone who can write to the storage, but lacks the key,
// cannot trick the next writer into signing their packages.
type envelope struct {
	Format    int             `json:"format"`
	Signature []byte          `json:"signature"`
	Catalog   json.RawMessage `json:"catalog"`
}

func signCatalog(body []byte, key *sign.Key, at time.Time) ([]byte, error) {
	signature, err := key.Detached(bytes.NewReader(body), at)
	return fmt.Appendf(nil, "{\"format\":%d,\"signature\":%q,\"catalog\":%s}\n",
		catalogFormat, base64.StdEncoding.EncodeToString(signature), body), err
}

// errBadCatalog marks a catalog that is there but cannot be used.
var errBadCatalog = errors.New("the catalog is damaged")

// loadAny returns an empty state where there is no repository.
func (r *Repo) loadAny(ctx context.Context) (*state, error) {
	text, err := r.read(ctx, catalogFile)
	if errors.Is(err, fs.ErrNotExist) {
		return &state{catalog: &catalog{}, repo: r}, nil
	} else if err != nil {
		return nil, err
	}
	var file envelope
	err = json.Unmarshal(text, &file)
	if file.Format > catalogFormat {
		return nil, diag.At(diag.Pos{File: r.String()}, "the repository has format %d, and this gdrstack knows format %d",
			file.Format, catalogFormat).
			WithFix("use a newer gdrstack")
	}
	s := &state{catalog: &catalog{}, repo: r, body: file.Catalog}
	if err == nil {
		err = s.decode(file)
	}
	if err != nil {
		return nil, r.errDamaged(catalogFile, fmt.Errorf("%w: %w", errBadCatalog, err))
	}
	return s, nil
}

func (r *Repo) load(ctx context.Context) (*state, error) {
	s, err := r.loadAny(ctx)
	if err == nil && s.body == nil {
		return nil, r.errMissing()
	}
	return s, err
}

func (s *state) decode(file envelope) (err error) {
	if file.Format != catalogFormat {
		return errors.New("it names no format")
	}
	if err := json.Unmarshal(file.Catalog, s.catalog); err != nil {
		return err
	}
	if s.keys, err = sign.ParseKeyring([]byte(s.Keys)); err != nil {
		return err
	}
	signer, err := s.keys.Verify(bytes.NewReader(file.Catalog), file.Signature)
	if err != nil {
		return err
	}
	if signer.Fingerprint() != s.Signer {
		return fmt.Errorf("signed by %s instead of %s", signer.Fingerprint(), s.Signer)
	}
	return s.validate()
}

// validate checks the names and paths, since a catalog from elsewhere must not lead a read or a write out of
// its directory.
func (c *catalog) validate() error {
	words := []string{c.Name}
	for _, s := range c.Suites {
		if len(s.Arches) == 0 || len(s.Top) == 0 || len(s.Indexes) != len(s.Arches)*len(s.area().documents()) {
			return fmt.Errorf("the indexes of %q are incomplete", s.Distro)
		}
		words = append(append(words, s.Distro), s.Arches...)
	}
	for _, snapshot := range c.Snapshots {
		words = append(words, snapshot.Name)
	}
	for _, r := range c.Packages {
		if r == nil || !fs.ValidPath(r.File) || !strings.HasPrefix(r.File, r.area().packageDir()+"/") ||
			r.Format != pkgfmt.Deb && r.Format != pkgfmt.RPM {
			return errors.New("a package lies outside its directory")
		}
		words = append(words, r.Distro, r.Arch)
	}
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		if !wordPattern.MatchString(word) {
			return fmt.Errorf("%q is not a valid name", word)
		}
	}
	if len(c.Revisions) == 0 || c.BaseURL != "" && CheckURL(c.BaseURL) != nil {
		return errors.New("its history or its URL is not valid")
	}
	return c.validateFiles()
}

func (r *Repo) interrupted(ctx context.Context) (bool, error) { return r.has(ctx, pendingFile, 0) }
