package repotest

import (
	"bufio"
	"bytes"
	"crypto/md5"
	"fmt"
	"html"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// An S3Server is S3-compatible storage on loopback with one bucket, packages,
// that anyone may read. It notes the objects that are written.
type S3Server struct {
	URL string

	mutex   sync.Mutex
	written []string
}

// NewS3Server serves storage until the test ends, and points the AWS_ variables at it.
func NewS3Server(t *testing.T, storage http.Handler) *S3Server {
	s := &S3Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name := strings.TrimPrefix(r.URL.Path, "/packages/"); r.Method == http.MethodPut && !strings.Contains("/"+name, "/.") {
			s.mutex.Lock()
			s.written = append(s.written, name)
			s.mutex.Unlock()
		}
		storage.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL
	s.setVariables(t)
	return s
}

// setVariables replaces the developer's AWS_ variables and files, so that nothing leads to AWS or to a metadata service.
func (s *S3Server) setVariables(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GDRSTACK_S3_") {
			t.Setenv(name, "")
		}
	}
	dir := t.TempDir()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": s.URL, "AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test-secret",
		"AWS_CONFIG_FILE": dir + "/config", "AWS_SHARED_CREDENTIALS_FILE": dir + "/credentials",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_EC2_METADATA_SERVICE_ENDPOINT": s.URL,
	} {
		t.Setenv(name, value)
	}
}

// TakeWritten returns the objects written since the last call, in order.
func (s *S3Server) TakeWritten() []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	written := s.written
	s.written = nil
	return written
}

// OnEachS3 runs a test against the stand-in and, in a full run, against SeaweedFS.
func OnEachS3(t *testing.T, test func(*testing.T, *S3Server)) {
	t.Run("stand-in", func(t *testing.T) { test(t, NewS3Server(t, &S3StandIn{})) })
	t.Run("SeaweedFS", func(t *testing.T) { test(t, SeaweedFS(t)) })
}

// SeaweedFS runs a real S3 server, in a full run only.
func SeaweedFS(t *testing.T) *S3Server {
	testenv.NeedFull(t)
	testenv.Need(t, "weed", "setpriv")
	dir := t.TempDir()
	testenv.WriteFile(t, dir+"/s3.json", `{"identities": [{"name": "anonymous", "actions": ["Read"]},
 {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test-secret"}], "actions": ["Admin", "Read", "Write", "List"]}]}`)
	args := []string{"-logtostderr", "server", "-dir=" + dir, "-ip=127.0.0.1", "-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=40",
		"-s3", "-s3.config=" + dir + "/s3.json", "-s3.port.iceberg=0", "-s3.localSocket=" + dir + "/s3", "-filer.localSocket=" + dir + "/filer"}
	var address string
	var reserved []net.Listener
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc", "s3.port"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testenv.Must(t, err)
		address, reserved = listener.Addr().String(), append(reserved, listener)
		args = append(args, fmt.Sprintf("-%s=%d", flag, listener.Addr().(*net.TCPAddr).Port))
	}
	for _, listener := range reserved {
		listener.Close()
	}
	var log bytes.Buffer
	weed := exec.Command("setpriv", append([]string{"--pdeathsig=KILL", "weed"}, args...)...)
	weed.Dir, weed.Stderr = dir, &log
	testenv.Must(t, weed.Start())
	stop := func() { _, _ = weed.Process.Kill(), weed.Wait() }
	t.Cleanup(stop)

	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if connection, err := net.Dial("tcp", address); err == nil {
			connection.Close()
			break
		} else if time.Now().After(deadline) {
			stop()
			t.Fatalf("SeaweedFS did not start:\n%s", &log)
		}
	}
	server := NewS3Server(t, httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address}))
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4("test", "test-secret", ""), Region: "us-east-1"})
	testenv.Must(t, err)
	testenv.Must(t, client.MakeBucket(t.Context(), "packages", minio.MakeBucketOptions{}))
	// The port opens well before the first volume takes a write.
	_, err = client.PutObject(t.Context(), "packages", ".warm-up", bytes.NewReader(make([]byte, 1<<20)), 1<<20, minio.PutObjectOptions{})
	testenv.Must(t, err)
	testenv.Must(t, client.RemoveObject(t.Context(), "packages", ".warm-up", minio.RemoveObjectOptions{}))
	return server
}

// S3StandIn is the part of S3 that small objects need. It checks no credentials. As AWS does, it reads a plus
// in a path as a space, and as Ceph has done, it wants the length of every upload.
type S3StandIn struct {
	IgnoresConditions bool
	// RefusesConditions answers a conditional write with 501. BareETags matches only an ETag without quotes, as Ceph may.
	RefusesConditions, BareETags bool

	mutex   sync.Mutex
	Objects map[string]object
}

type object struct {
	content            []byte
	etag, cacheControl string
}

func (s *S3StandIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.Objects == nil {
		s.Objects = map[string]object{}
	}
	key, _ := url.QueryUnescape(strings.TrimPrefix(r.URL.EscapedPath(), "/packages/"))
	old, exists := s.Objects[key]
	source, _ := url.PathUnescape(strings.TrimPrefix(r.Header.Get("X-Amz-Copy-Source"), "packages/"))
	match := r.Header.Get("If-Match")
	if match != "" && s.BareETags {
		match = `"` + match + `"`
	}
	switch {
	case r.ContentLength < 0:
		http.Error(w, "<Error><Code>MissingContentLength</Code></Error>", http.StatusLengthRequired)
	case s.RefusesConditions && match+r.Header.Get("If-None-Match") != "" && r.Method == http.MethodPut:
		http.Error(w, "<Error><Code>NotImplemented</Code></Error>", http.StatusNotImplemented)
	case key == "":
		fmt.Fprint(w, "<ListBucketResult>")
		for name := range s.Objects {
			if strings.HasPrefix(name, r.FormValue("prefix")) {
				fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", html.EscapeString(name))
			}
		}
		fmt.Fprint(w, "</ListBucketResult>")
	case r.Method == http.MethodDelete:
		delete(s.Objects, key)
		w.WriteHeader(http.StatusNoContent)
	case r.Method != http.MethodPut && !exists:
		http.Error(w, "<Error><Code>NoSuchKey</Code></Error>", http.StatusNotFound)
	case r.Method != http.MethodPut:
		w.Header().Set("ETag", old.etag)
		w.Header().Set("Cache-Control", old.cacheControl)
		w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(old.content))
	case !s.IgnoresConditions && (exists && r.Header.Get("If-None-Match") == "*" || match != "" && match != old.etag):
		http.Error(w, "<Error><Code>PreconditionFailed</Code></Error>", http.StatusPreconditionFailed)
	case source != "":
		s.Objects[key] = s.Objects[source]
		fmt.Fprint(w, "<CopyObjectResult/>")
	default:
		content, _ := io.ReadAll(r.Body)
		if strings.HasPrefix(r.Header.Get("X-Amz-Content-Sha256"), "STREAMING-") {
			content = unchunk(bytes.NewReader(content))
		}
		s.Objects[key] = object{content, fmt.Sprintf(`"%x"`, md5.Sum(content)), r.Header.Get("Cache-Control")}
		w.Header().Set("ETag", s.Objects[key].etag)
	}
}

// unchunk reads a body that is signed chunk by chunk.
func unchunk(body io.Reader) []byte {
	var content bytes.Buffer
	for chunks := bufio.NewReader(body); ; {
		line, _ := chunks.ReadString('\n')
		digits, _, _ := strings.Cut(line, ";")
		size, _ := strconv.ParseInt(digits, 16, 64)
		if size == 0 {
			return content.Bytes()
		}
		_, _ = io.CopyN(&content, chunks, size)
		_, _ = chunks.Discard(2)
	}
}
