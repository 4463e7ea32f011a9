package backend

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"gdrstack/pipeline/internal/base/diag"
)

const (
	awsEndpoint = "https://s3.amazonaws.com"
	// singleWriterVariable is the user's word that only one command writes at a time.
	singleWriterVariable = "GDRSTACK_S3_SINGLE_WRITER"
)

// A Network gives a transport the site's proxy and certificate authorities. It is called only for S3.
type Network func(*http.Transport) error

func openBucket(location string, network Network) (Backend, error) {
	name, prefix, _ := strings.Cut(strings.TrimRight(location, "/"), "/")
	if s3utils.CheckValidBucketName(name) != nil || prefix != "" && !fs.ValidPath(prefix) {
		return nil, diag.Usage("not a valid bucket and prefix").
			WithFix("write s3://BUCKET/PREFIX, and keep credentials in the AWS_ variables")
	}
	singleWriter, err := strconv.ParseBool(cmp.Or(os.Getenv(singleWriterVariable), "0"))
	if err != nil {
		return nil, diag.Usage("$%s is neither 1 nor 0", singleWriterVariable).WithFix("set it to 1, or unset it")
	}
	base, err := newTransport(network)
	if err != nil {
		return nil, err
	}
	account, err := findAccount(base)
	if err != nil {
		return nil, err
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), account.endpoint, awsEndpoint))
	if err != nil || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" ||
		endpoint.Scheme != "https" && endpoint.Scheme != "http" {
		return nil, diag.Usage("$AWS_ENDPOINT_URL, or the profile's endpoint_url, is not a server's address").
			WithFix("write it as https://HOST or https://HOST:PORT")
	}
	watchdog := &watchdog{base: base, limit: time.Minute}
	// A profile's region need not be the bucket's. With none, the client asks the bucket.
	client, err := minio.New(endpoint.Host, &minio.Options{Creds: account.keys, Secure: endpoint.Scheme == "https",
		Transport: watchdog, Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))})
	if err != nil {
		return nil, diag.Usage("$AWS_ENDPOINT_URL: %v", err)
	}
	return &bucket{client: client, watchdog: watchdog, name: name, prefix: prefix, leaseTime: leaseTime, singleWriter: singleWriter}, nil
}

func newTransport(network Network) (*http.Transport, error) {
	base, err := minio.DefaultTransport(true)
	if err != nil {
		return nil, err
	}
	base.ResponseHeaderTimeout = 0 // The watchdog covers it.
	if network != nil {
		if err := network(base); err != nil {
			return nil, err
		}
	}
	base.TLSClientConfig = cmp.Or(base.TLSClientConfig, &tls.Config{})
	if base.TLSClientConfig.RootCAs == nil {
		system, _ := x509.SystemCertPool() // A machine may have none.
		base.TLSClientConfig.RootCAs = cmp.Or(system, x509.NewCertPool())
	}
	if file := os.Getenv("AWS_CA_BUNDLE"); file != "" {
		if pem, err := os.ReadFile(file); err != nil || !base.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, diag.Usage("$AWS_CA_BUNDLE: cannot read a certificate from %s", file).WithFix("name a PEM file, or unset it")
		}
	}
	return base, nil
}

func (b *bucket) endpoint() string { return strings.TrimSuffix(b.client.EndpointURL().String(), "/") }

// URL implements Backend. The client knows the region from its first request on.
func (b *bucket) URL() string {
	region := ""
	if b.endpoint() == awsEndpoint {
		ctx, cancel := context.WithTimeout(context.Background(), b.watchdog.limit)
		defer cancel()
		region, _ = b.client.GetBucketLocation(ctx, b.name) // Without it, no request to the bucket succeeds either.
	}
	return bucketURL(b.endpoint(), region, b.name, b.prefix)
}

// bucketURL returns an address that needs no redirect. region is empty outside AWS, whose global host serves only us-east-1.
func bucketURL(endpoint, region, name, prefix string) string {
	below := EscapePlus(EscapePath(path.Join(name, prefix)))
	if region == "" || region == "us-east-1" {
		return endpoint + "/" + below
	}
	host := "s3." + region + ".amazonaws.com"
	if strings.HasPrefix(region, "cn-") {
		host += ".cn"
	}
	if strings.Contains(name, ".") { // AWS's certificate covers only one label before the host.
		return "https://" + host + "/" + below
	}
	return "https://" + name + "." + host + strings.TrimPrefix(below, name)
}

// FormerURL returns what gdrstack 0.1.0 took for a back end's URL, which its ready files may still hold.
func FormerURL(b Backend) string {
	if s3, ok := b.(*bucket); ok {
		return s3.endpoint() + "/" + EscapePath(path.Join(s3.name, s3.prefix))
	}
	return b.URL()
}

// EscapePlus keeps S3 and CloudFront from reading a plus in an address as a space. Other servers take both forms.
func EscapePlus(address string) string { return strings.ReplaceAll(address, "+", "%2B") }
