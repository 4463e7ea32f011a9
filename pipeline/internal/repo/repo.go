// Package repo keeps signed apt and yum repositories.
//
// One signed file, the catalog, records a repository's packages and history. Every write is a transaction that
// prepares the next catalog. Its commit first adds files that nothing refers to yet, then replaces the catalog and
// the top files: InRelease, repomd.xml and the others with fixed names that clients read first. See docs/repo.md.
package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/backend"
)

// A Repo is a repository in a back end. It need not exist yet.
type Repo struct {
	backend backend.Backend
	// dir is "", or a snapshot's directory in the back end.
	dir string
	// holder is the repository of which this may be a snapshot, or nil.
	holder *Repo
}

// At returns the repository at the top of a back end.
func At(b backend.Backend) *Repo { return &Repo{backend: b} }

// Locations lists the places in which a repository can be kept, for messages.
const Locations = backend.Locations

// Open returns the repository at one of the Locations. See [backend.Open].
func Open(location string, network backend.Network) (*Repo, error) {
	b, err := backend.Open(location, network)
	if err != nil {
		return nil, err
	}
	return &Repo{backend: b, holder: openHolder(location, network)}, nil
}

// InDir returns the repository in a local directory.
func InDir(dir string) *Repo { return At(backend.NewDir(dir)) }

func (r *Repo) String() string {
	if r.dir == "" {
		return r.backend.String()
	}
	return strings.TrimSuffix(r.backend.String(), "/") + "/" + r.dir
}

// Exists reports whether a repository is there. A damaged one is an error.
func (r *Repo) Exists(ctx context.Context) (bool, error) {
	s, err := r.loadAny(ctx)
	return err == nil && s.body != nil, err
}

func (r *Repo) path(name string) string { return path.Join(r.dir, name) }

func (r *Repo) open(ctx context.Context, name string) (io.ReadCloser, error) {
	return r.backend.Open(ctx, r.path(name))
}

func (r *Repo) read(ctx context.Context, name string) ([]byte, error) {
	file, err := r.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// has reports whether a file is there with the size given.
func (r *Repo) has(ctx context.Context, name string, size int64) (bool, error) {
	found, err := r.backend.Size(ctx, r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && found == size, err
}

// list returns the names of the files below the directories.
func (r *Repo) list(ctx context.Context, dirs ...string) ([]string, error) {
	var all []string
	for _, dir := range dirs {
		names, err := r.backend.List(ctx, r.path(dir))
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			all = append(all, strings.TrimPrefix(strings.TrimPrefix(name, r.dir), "/"))
		}
	}
	return all, nil
}

// An Input is a package file, and the distro it is for.
type Input struct {
	Path, Distro string
	// SHA256 is optional. With it, a file that the repository has is not read.
	SHA256 string
}

// Options apply to every write.
type Options struct {
	Key *sign.Key
	// Name identifies a new repository on nodes: in file names, and as apt's Origin.
	Name string
	// BaseURL is where nodes find the repository. It is remembered.
	BaseURL string
	// Time is the date wanted; zero means now. It is raised if it is not after the repository's last date.
	Time time.Time
	// Arches get an index even if no package is built for them.
	Arches []string
	// Extras are the files under sources/ and attest/ that Replace records.
	Extras []string
	// AllowBroken turns the refusal of packages that nodes could not install into a warning.
	AllowBroken bool
	// AllowOlder lets Publish list a release below one that the destination offers.
	AllowOlder bool
	// Waiting is called when another writer has to finish first.
	Waiting func()
}

// A Change is what a write did.
type Change struct {
	Added   []Package `json:"added"`
	Removed []Package `json:"removed"`
	// Deleted names the files that were deleted.
	Deleted []string `json:"deleted,omitempty"`
	// Written is false if the repository was already as wanted.
	Written  bool     `json:"written"`
	Revision int      `json:"revision"`
	Warnings []string `json:"warnings,omitempty"`
}

// wordPattern matches names that are safe in a path, a URL, and apt's and dnf's configuration.
var wordPattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)

const wordRule = "use letters, digits and . _ -"

func (o *Options) validate() error {
	if o.Key == nil {
		return sign.ErrNoKey
	}
	// apt ignores a source file with a plus in its name.
	o.Name = strings.ReplaceAll(o.Name, "+", "-")
	if o.Name != "" && !wordPattern.MatchString(o.Name) {
		return diag.Usage("%q cannot name a repository", o.Name).WithFix(wordRule)
	}
	for _, arch := range o.Arches {
		if !wordPattern.MatchString(arch) || isAnyArch(arch) {
			return diag.Usage("%q is not a machine's architecture", arch).WithFix("use amd64 or arm64, for example")
		}
	}
	o.BaseURL = strings.TrimRight(o.BaseURL, "/")
	if o.BaseURL == "" {
		return nil
	}
	if strings.HasPrefix(o.BaseURL, "http") {
		o.BaseURL = backend.EscapePlus(o.BaseURL)
	}
	return CheckURL(o.BaseURL)
}

var urlPattern = regexp.MustCompile(`^(https?://[\w.:\[\]-]+|file://)(/[\w./~%+@:=-]*)?$`)

// CheckURL refuses an address that cannot stand in a node's configuration.
func CheckURL(address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.User != nil || !urlPattern.MatchString(address) {
		// The address is not repeated, as it may hold a password.
		return diag.Usage("the repository's URL must be a plain http, https or file URL").
			WithFix("leave out any user, password or query, and percent-encode other characters")
	}
	return nil
}

func (r *Repo) errMissing() error {
	return diag.At(diag.Pos{File: r.String()}, "no repository here: %s is missing", catalogFile).
		WithFix("check the path, or make one with `gdrstack repo add`")
}

func (r *Repo) errDamaged(name string, cause error) error {
	return diag.WithFix(fmt.Errorf("%s/%s: %w", r, name, cause),
		"restore the file from a copy; `gdrstack repo check` lists all damage")
}
