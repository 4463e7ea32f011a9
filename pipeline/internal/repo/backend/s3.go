package backend

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"gdrstack/pipeline/internal/base/diag"
)

const (
	// partSize is the most that is sent from memory, which lets a failed request be repeated.
	partSize = 16 << 20
	// maxSingleCopy is S3's limit for a copy in one request.
	maxSingleCopy = 5 << 30
	switchTimeout = 2 * time.Minute
)

// A bucket is a back end below a prefix in S3-compatible storage.
type bucket struct {
	client       *minio.Client
	watchdog     *watchdog
	name, prefix string
	leaseTime    time.Duration
	lease        *lease
	// singleWriter does without conditional writes.
	singleWriter bool
}

func (b *bucket) String() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *bucket) key(name string) string { return path.Join(b.prefix, name) }

// wrapError names the object in an error, and turns S3's "no such key" into fs.ErrNotExist.
func (b *bucket) wrapError(ctx context.Context, name string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case minio.ToErrorResponse(err).Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case errors.As(err, new(x509.UnknownAuthorityError)):
		err = diag.WithFix(err, "name the server's certificate authority as ca_file in the settings")
	case errors.Is(err, errSilent):
		return diag.WithFix(fmt.Errorf("%s/%s: %w for %v", b, name, errSilent, b.watchdog.limit),
			"check the server and the network, then run the command again")
	}
	return fmt.Errorf("%s/%s: %w", b, name, err)
}

func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	body, _, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.key(name), minio.GetObjectOptions{})
	if err != nil {
		return nil, b.wrapError(ctx, name, err)
	}
	return object{body, func(err error) error { return b.wrapError(ctx, name, err) }}, nil
}

// An object is being read. It names itself in the error of a server that falls silent.
type object struct {
	io.ReadCloser
	wrap func(error) error
}

func (o object) Read(buffer []byte) (int, error) {
	n, err := o.ReadCloser.Read(buffer)
	if errors.Is(err, errSilent) {
		err = o.wrap(err)
	}
	return n, err
}

func (b *bucket) Size(ctx context.Context, name string) (int64, error) {
	info, err := b.client.StatObject(ctx, b.name, b.key(name), minio.StatObjectOptions{})
	return info.Size, b.wrapError(ctx, name, err)
}

func (b *bucket) List(ctx context.Context, dir string) ([]string, error) {
	below := strings.TrimPrefix(b.key(dir)+"/", "./")
	var names []string
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: below, Recursive: true}) {
		if object.Err != nil {
			return nil, b.wrapError(ctx, dir, object.Err)
		}
		// An object's key can be any text; a file's name cannot.
		if rest := strings.TrimPrefix(object.Key, below); fs.ValidPath(rest) {
			names = append(names, path.Join(dir, rest))
		}
	}
	slices.Sort(names)
	return names, context.Cause(ctx)
}

func putOptions(name string) minio.PutObjectOptions {
	return minio.PutObjectOptions{CacheControl: CacheControl(name), ContentType: ContentType(name), SendContentMd5: true}
}

func (b *bucket) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	if size <= partSize {
		whole, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		content = bytes.NewReader(whole)
	}
	options := putOptions(name)
	// Over plain http a signed body goes in chunks, and an empty one then has no Content-Length, which Ceph refuses.
	options.DisableContentSha256 = size == 0
	_, err := b.client.PutObject(ctx, b.name, b.key(name), content, size, options)
	return b.wrapError(ctx, name, err)
}

func (b *bucket) Copy(ctx context.Context, from, to string, size int64) error {
	if size > maxSingleCopy {
		content, err := b.Open(ctx, from)
		if err != nil {
			return err
		}
		defer content.Close()
		return b.Put(ctx, to, content, size)
	}
	_, err := b.client.CopyObject(ctx, minio.CopyDestOptions{Bucket: b.name, Object: b.key(to)},
		minio.CopySrcOptions{Bucket: b.name, Object: b.key(from)})
	return b.wrapError(ctx, from, err)
}

func (b *bucket) Remove(ctx context.Context, name string) error {
	return b.wrapError(ctx, name, b.client.RemoveObject(ctx, b.name, b.key(name), minio.RemoveObjectOptions{}))
}

// Switch proves that the lock is still ours before each group.
func (b *bucket) Switch(ctx context.Context, groups ...Group) error {
	for _, group := range groups {
		if err := b.lease.renew(ctx); err != nil {
			return err
		}
		if err := b.putGroup(ctx, group); err != nil {
			return err
		}
	}
	return nil
}

// putGroup ignores Ctrl-C, which would leave a file and its signature apart.
func (b *bucket) putGroup(ctx context.Context, group Group) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), switchTimeout)
	defer cancel()
	for _, file := range group.Files {
		if err := b.Put(ctx, file.Name, bytes.NewReader(file.Content), int64(len(file.Content))); err != nil {
			return err
		}
	}
	return nil
}

// LockShared does nothing, as a reader may have no right to write.
func (b *bucket) LockShared(context.Context) (func(), error) { return func() {}, nil }
