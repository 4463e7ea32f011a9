// Package backend stores a repository's files, in a directory, in S3-compatible storage or over SFTP.
package backend

import (
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"
	"syscall"

	"gdrstack/pipeline/internal/base/diag"
)

// A Backend holds files by slash-separated names. A file appears whole or not at
// all, and a missing one is reported as fs.ErrNotExist.
type Backend interface {
	// String names the location as the user wrote it.
	String() string
	// URL is where nodes find the files, if the repository has no URL of its own.
	URL() string

	Open(ctx context.Context, name string) (io.ReadCloser, error)
	Size(ctx context.Context, name string) (int64, error)
	// List returns the names of all files below dir, sorted.
	List(ctx context.Context, dir string) ([]string, error)

	Put(ctx context.Context, name string, content io.Reader, size int64) error
	Copy(ctx context.Context, from, to string, size int64) error
	Remove(ctx context.Context, name string) error
	// Switch makes earlier writes durable, then replaces the groups in order.
	Switch(ctx context.Context, groups ...Group) error

	// Lock waits for other writers to finish, calling waiting if there is one.
	// The context it returns ends if the lock is lost.
	Lock(ctx context.Context, waiting func()) (locked context.Context, unlock func(), err error)
	// LockShared keeps writers out, where the back end can.
	LockShared(ctx context.Context) (unlock func(), err error)
}

// Locations lists the places in which a repository can be kept, for messages.
const Locations = "a directory, s3://BUCKET/PREFIX or sftp://HOST/PATH"

// Open returns the back end for one of the Locations. It checks the location and the configuration of S3, and
// contacts nothing. network may be nil.
func Open(location string, network Network) (Backend, error) {
	const fix = "give " + Locations
	scheme, rest, isURL := strings.Cut(location, "://")
	switch {
	case location == "":
		return nil, diag.Usage("the repository's location is empty").WithFix(fix)
	case !isURL:
		return NewDir(location), nil
	case scheme == "s3":
		return openBucket(rest, network)
	case scheme == "sftp":
		return openRemoteDir(location)
	}
	return nil, diag.Usage("a repository cannot be kept at a %s:// address", scheme).WithFix(fix)
}

// A Group is files that must agree with each other. A back end replaces them in one step if it can, else in order.
type Group struct {
	// Dir, if not empty, is a directory that holds all of the files.
	Dir   string
	Files []File
}

// A File is a name in a back end, and its content.
type File struct {
	Name    string
	Content []byte
}

// LockFile is what writers lock.
const LockFile = ".lock"

// IsFull reports whether an error means a full disk or quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

var checksumName = regexp.MustCompile(`^[0-9a-f]{64}(-|$)`)

// Immutable reports whether a name always means the same bytes.
func Immutable(name string) bool {
	return strings.HasSuffix(name, ".deb") || strings.HasSuffix(name, ".rpm") || checksumName.MatchString(path.Base(name))
}

// CacheControl returns the HTTP header of that name for a file.
func CacheControl(name string) string {
	if Immutable(name) {
		return "public, max-age=31536000, immutable"
	}
	return "no-cache"
}

// ContentType returns the HTTP header of that name for a file.
func ContentType(name string) string {
	switch path.Ext(name) {
	case ".pub", ".asc", ".sources", ".repo":
		return "text/plain; charset=utf-8"
	case ".json":
		return "application/json"
	}
	return "application/octet-stream"
}

// EscapePath escapes all that apt's or dnf's configuration might read as syntax.
func EscapePath(name string) string {
	const hexDigits = "0123456789ABCDEF"
	var escaped []byte
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || strings.IndexByte("/._-~+@", c) >= 0 {
			escaped = append(escaped, c)
		} else {
			escaped = append(escaped, '%', hexDigits[c>>4], hexDigits[c&15])
		}
	}
	return string(escaped)
}
