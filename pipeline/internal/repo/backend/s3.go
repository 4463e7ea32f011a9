package backend

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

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
	// leaseTime is how long a lock lasts that nobody renews.
	leaseTime time.Duration
	lease     *lease
}

func openBucket(location string, getenv func(string) string) (Backend, error) {
	name, prefix, _ := strings.Cut(strings.TrimRight(location, "/"), "/")
	if s3utils.CheckValidBucketName(name) != nil || prefix != "" && !fs.ValidPath(prefix) {
		return nil, diag.Usage("not a valid bucket and prefix").
			WithFix("write s3://BUCKET/PREFIX, and keep credentials in the AWS_ variables")
	}
	if getenv == nil {
		getenv = func(string) string { return "" }
	}
	endpoint, err := url.Parse(cmp.Or(getenv("AWS_ENDPOINT_URL_S3"), getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" ||
		endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, diag.Usage("$AWS_ENDPOINT_URL is not a server's address").
			WithFix("write it as https://HOST or https://HOST:PORT")
	}
	keys, err := findCredentials(getenv)
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme == "https"
	base, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	base.ResponseHeaderTimeout = 0 // The watchdog covers it.
	watchdog := &watchdog{base: base, limit: time.Minute}
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: keys, Secure: secure, Transport: watchdog,
		Region: cmp.Or(getenv("AWS_REGION"), getenv("AWS_DEFAULT_REGION"))})
	if err != nil {
		return nil, diag.Usage("$AWS_ENDPOINT_URL: %v", err)
	}
	return &bucket{client: client, watchdog: watchdog, name: name, prefix: prefix, leaseTime: time.Minute}, nil
}

// findCredentials looks in the environment, then in the shared credentials file.
func findCredentials(getenv func(string) string) (*credentials.Credentials, error) {
	if id, secret := getenv("AWS_ACCESS_KEY_ID"), getenv("AWS_SECRET_ACCESS_KEY"); id != "" && secret != "" {
		return credentials.NewStaticV4(id, secret, getenv("AWS_SESSION_TOKEN")), nil
	}
	file := getenv("AWS_SHARED_CREDENTIALS_FILE")
	if home := getenv("HOME"); file == "" && home != "" {
		file = filepath.Join(home, ".aws", "credentials")
	}
	if file != "" {
		keys := credentials.NewFileAWSCredentials(file, cmp.Or(getenv("AWS_PROFILE"), "default"))
		if value, err := keys.GetWithContext(nil); err == nil && value.AccessKeyID != "" {
			return keys, nil
		}
	}
	return nil, diag.Usage("no credentials for S3").
		WithFix("set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or a profile in ~/.aws/credentials")
}

func (b *bucket) String() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *bucket) URL() string {
	return strings.TrimSuffix(b.client.EndpointURL().String(), "/") + "/" + EscapePath(path.Join(b.name, b.prefix))
}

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
	_, err := b.client.PutObject(ctx, b.name, b.key(name), content, size, putOptions(name))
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
