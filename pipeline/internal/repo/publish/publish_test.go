package publish

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func tool(version string) pkgfmt.Package { return repotest.Package("tool", version, version) }

// build returns a repository that holds only these packages, as on a fresh CI runner.
func build(t *testing.T, packages ...pkgfmt.Package) string {
	var inputs []repo.Input
	for _, pkg := range packages {
		for _, file := range repotest.Write(t, pkg) {
			inputs = append(inputs, repo.Input{Path: file, Distro: "os1"})
		}
	}
	dir := t.TempDir()
	_, err := repo.Replace(t.Context(), dir, inputs, repo.Options{Key: repotest.Key(t, "main"), Name: "site", Time: repotest.Time})
	testenv.Must(t, err)
	return dir
}

func options(t *testing.T, getenv func(string) string) Options {
	return Options{Options: repo.Options{Key: repotest.Key(t, "main")}, Getenv: getenv}
}

func must(t *testing.T) func(repo.Change, error) repo.Change {
	return func(change repo.Change, err error) repo.Change {
		t.Helper()
		testenv.Must(t, err)
		return change
	}
}

func get(t *testing.T, address string) (content, cacheControl string) {
	t.Helper()
	response, err := http.Get(address)
	testenv.Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s %v", address, response.Status, err)
	}
	return string(body), response.Header.Get("Cache-Control")
}

// from returns a reader of the files below an address.
func from(t *testing.T, address string) func(string) string {
	return func(name string) string {
		content, _ := get(t, address+"/"+name)
		return content
	}
}

func wantSound(t *testing.T, r *repo.Repo, packages int) {
	t.Helper()
	if report, err := r.Check(t.Context(), nil); err != nil || len(report.Problems)+len(report.Warnings) > 0 || report.Packages != packages {
		t.Fatalf("want %d sound packages, got %+v, %v", packages, report, err)
	}
}

func TestPublishTwiceAndRollBack(t *testing.T) {
	onEachS3(t, func(t *testing.T, server *s3Server) {
		const destination = "s3://packages/stable"
		ctx, opt, address := t.Context(), options(t, server.getenv), server.url+"/packages/stable"
		target, err := Open(destination, server.getenv)
		testenv.Must(t, err)
		first := build(t, tool("1+a"))
		testenv.WriteFile(t, first+"/sources/tool.tar", "source")
		must(t)(repo.InDir(first).Snapshot(ctx, "first", opt.Options))
		must(t)(To(ctx, first, destination, opt))
		nodes := repotest.Nodes(t)
		for _, node := range nodes {
			node.Use("site-os1", from(t, address)).Install("tool", "1+a")
		}
		for name, want := range map[string]string{"apt/dists/os1/InRelease": "no-cache", "sources/tool.tar": "no-cache",
			"apt/pool/os1/tool_1%2Ba-1_all.deb": "immutable", "snapshots/first/signing.pub": "no-cache"} {
			if _, got := get(t, address+"/"+name); !strings.Contains(got, want) {
				t.Errorf("%s: Cache-Control %q", name, got)
			}
		}
		server.takeWritten()
		if must(t)(To(ctx, first, destination, opt)).Written || len(server.takeWritten()) > 0 {
			t.Error("the same publish wrote again")
		}

		must(t)(To(ctx, build(t, tool("2")), destination, opt))
		written := server.takeWritten()
		catalog := slices.Index(written, "stable/catalog.json")
		for i, name := range written {
			if strings.Contains(name, "1+a") || backend.Immutable(name) != (i < catalog) {
				t.Errorf("%s is out of place in %q", name, written)
			}
		}
		if path.Base(written[len(written)-1]) != "repomd.xml" || path.Base(written[len(written)-3]) != "InRelease" {
			t.Errorf("the signed top files are not last: %q", written)
		}
		wantSound(t, target, 4)
		for _, node := range nodes {
			node.Install("tool", "2")
		}

		if _, err := To(ctx, build(t, repotest.Package("tool", "2", "other")), destination, opt); !diag.IsInput(err) || len(server.takeWritten()) > 0 {
			t.Errorf("other bytes: %v", err)
		}
		must(t)(target.Rollback(ctx, "", opt.Options))
		for _, node := range nodes {
			node.Remove("tool")
			node.Install("tool", "1+a")
		}
		must(t)(target.Snapshot(ctx, "second", opt.Options))
		if change := must(t)(target.Prune(ctx, repo.Policy{}, opt.Options)); !slices.Contains(change.Deleted, "apt/pool/os1/tool_2-1_all.deb") {
			t.Errorf("pruned %q", change.Deleted)
		}
		wantSound(t, target, 2)
	})
}

func TestPublishersWaitTheirTurn(t *testing.T) {
	onEachS3(t, func(t *testing.T, server *s3Server) {
		opt := options(t, nil)
		opt.Time = repotest.Time
		var publishers sync.WaitGroup
		for i := range 4 {
			source, b := repo.InDir(build(t, tool(fmt.Sprint(i)))), server.bucket(t, "shared")
			b.leaseTime = 20 * time.Second
			publishers.Go(func() {
				if _, err := repo.At(b).Receive(t.Context(), source, false, opt.Options); err != nil {
					t.Error(err)
				}
			})
		}
		publishers.Wait()
		wantSound(t, repo.At(server.bucket(t, "shared")), 8)

		// A publisher that has stopped renewing loses the lock, and can switch nothing afterwards.
		stalled, next, waited := server.bucket(t, "stalled"), server.bucket(t, "stalled"), false
		stalled.leaseTime, next.leaseTime = time.Hour, 2*time.Second
		_, release, err := stalled.Lock(t.Context(), func() {})
		testenv.Must(t, err)
		_, unlock, err := next.Lock(t.Context(), func() { waited = true })
		testenv.Must(t, err)
		defer unlock()
		if err := stalled.Switch(t.Context(), backend.Group{Files: []backend.File{{Name: "late"}}}); !errors.Is(err, errLockLost) || !waited {
			t.Errorf("waited %v, and the stalled publisher got %v", waited, err)
		}
		release()

		// One that renews keeps it for longer than the lease time.
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		stalled.leaseTime = next.leaseTime
		if _, _, err := stalled.Lock(ctx, func() {}); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a live lock: %v", err)
		}
	})
}

func TestALargePackageGoesUpInParts(t *testing.T) {
	server := seaweedFS(t)
	noise := make([]byte, partSize+1<<20)
	_, _ = rand.Read(noise)
	must(t)(To(t.Context(), build(t, repotest.Package("large", "1", string(noise))), "s3://packages", options(t, server.getenv)))
	wantSound(t, repo.At(server.bucket(t, "")), 2)
}

func TestStorageThatIgnoresConditionsIsRefused(t *testing.T) {
	storage := &standIn{ignoresConditions: true}
	_, err := To(t.Context(), build(t, tool("1")), "s3://packages/x", options(t, newS3Server(t, storage).getenv))
	if err == nil || !strings.Contains(err.Error(), "ignores conditional writes") || len(storage.objects) > 0 {
		t.Errorf("error %v, %d objects", err, len(storage.objects))
	}
}

func TestExactUnlistsWhatTheSourceLacks(t *testing.T) {
	destination, opt := t.TempDir(), options(t, nil)
	must(t)(To(t.Context(), build(t, tool("1"), tool("2")), destination, opt))
	opt.Exact = true
	if change := must(t)(To(t.Context(), build(t, tool("2")), destination, opt)); len(change.Removed) != 2 || change.Removed[0].Version != "1-1" {
		t.Errorf("%+v", change)
	}
	wantSound(t, repo.InDir(destination), 2)
}

func TestOpenChecksLocationAndSettings(t *testing.T) {
	file := t.TempDir() + "/credentials"
	testenv.WriteFile(t, file, "[ci]\naws_access_key_id = id\naws_secret_access_key = secret\n")
	for _, test := range []struct{ location, endpoint, profile, want string }{
		{"s3://packages/a/b/", "http://127.0.0.1:1", "ci", ""},
		{"s3://packages", "http://127.0.0.1:1", "absent", "no credentials"},
		{"s3://packages", "http://id:secret@127.0.0.1:1", "ci", "not a server's address"},
		{"s3://id:secret@packages", "http://127.0.0.1:1", "ci", "not a valid bucket"},
		{"s3://packages/../x", "http://127.0.0.1:1", "ci", "not a valid bucket"},
		{"ftp://example.org", "", "", "cannot be kept"},
		{"", "", "", "is empty"},
	} {
		env := map[string]string{"AWS_ENDPOINT_URL": test.endpoint, "AWS_PROFILE": test.profile, "AWS_SHARED_CREDENTIALS_FILE": file}
		_, err := Open(test.location, func(name string) string { return env[name] })
		if text := fmt.Sprint(err); diag.IsInput(err) != (test.want != "") || !strings.Contains(text, test.want) || strings.Contains(text, "secret") {
			t.Errorf("%s: want %q, got %v", test.location, test.want, err)
		}
	}
}
