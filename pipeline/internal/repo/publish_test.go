package repo_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func tool(version string) pkgfmt.Package { return repotest.Package("tool", version, version) }

// build returns a repository that holds only these packages, as on a fresh CI runner.
func build(t *testing.T, packages ...pkgfmt.Package) *repo.Repo {
	var inputs []repo.Input
	for _, pkg := range packages {
		for _, file := range repotest.Write(t, pkg) {
			inputs = append(inputs, repo.Input{Path: file, Distro: "os1"})
		}
	}
	dir := t.TempDir()
	_, err := repo.Replace(t.Context(), dir, inputs, repo.Options{Key: repotest.Key(t, "main"), Name: "site", Time: repotest.Time})
	testenv.Must(t, err)
	return repo.InDir(dir)
}

func options(t *testing.T) repo.Options { return repo.Options{Key: repotest.Key(t, "main")} }

func inBucket(t *testing.T, server *repotest.S3Server, prefix string) *repo.Repo {
	opened, err := repo.Open("s3://packages/"+prefix, server.Getenv)
	testenv.Must(t, err)
	return opened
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
	repotest.OnEachS3(t, func(t *testing.T, server *repotest.S3Server) {
		ctx, opt, address := t.Context(), options(t), server.URL+"/packages/stable"
		target := inBucket(t, server, "stable")
		first := build(t, tool("1+a"))
		testenv.WriteFile(t, first.String()+"/sources/tool.tar", "source")
		must(t)(first.Snapshot(ctx, "first", opt))
		must(t)(target.Publish(ctx, first, false, opt))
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
		server.TakeWritten()
		if must(t)(target.Publish(ctx, first, false, opt)).Written || len(server.TakeWritten()) > 0 {
			t.Error("the same publish wrote again")
		}

		must(t)(target.Publish(ctx, build(t, tool("2")), false, opt))
		written := server.TakeWritten()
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

		if _, err := target.Publish(ctx, build(t, repotest.Package("tool", "2", "other")), false, opt); !diag.IsInput(err) || len(server.TakeWritten()) > 0 {
			t.Errorf("other bytes: %v", err)
		}
		must(t)(target.Rollback(ctx, "", opt))
		for _, node := range nodes {
			node.Remove("tool")
			node.Install("tool", "1+a")
		}
		must(t)(target.Snapshot(ctx, "second", opt))
		if change := must(t)(target.Prune(ctx, repo.Policy{}, opt)); !slices.Contains(change.Deleted, "apt/pool/os1/tool_2-1_all.deb") {
			t.Errorf("pruned %q", change.Deleted)
		}
		wantSound(t, target, 2)
	})
}

func TestPublishersWaitTheirTurn(t *testing.T) {
	repotest.OnEachS3(t, func(t *testing.T, server *repotest.S3Server) {
		opt := options(t)
		opt.Time = repotest.Time
		var publishers sync.WaitGroup
		for i := range 4 {
			source, target := build(t, tool(fmt.Sprint(i))), inBucket(t, server, "shared")
			publishers.Go(func() {
				if _, err := target.Publish(t.Context(), source, false, opt); err != nil {
					t.Error(err)
				}
			})
		}
		publishers.Wait()
		wantSound(t, inBucket(t, server, "shared"), 8)
	})
}

func TestALargePackageGoesUpInParts(t *testing.T) {
	target := inBucket(t, repotest.SeaweedFS(t), "")
	noise := make([]byte, 17<<20) // One part holds 16 MiB.
	_, _ = rand.Read(noise)
	must(t)(target.Publish(t.Context(), build(t, repotest.Package("large", "1", string(noise))), false, options(t)))
	wantSound(t, target, 2)
}

func TestStorageThatIgnoresConditionsIsRefused(t *testing.T) {
	storage := &repotest.S3StandIn{IgnoresConditions: true}
	_, err := inBucket(t, repotest.NewS3Server(t, storage), "x").Publish(t.Context(), build(t, tool("1")), false, options(t))
	if err == nil || !strings.Contains(err.Error(), "ignores conditional writes") || len(storage.Objects) > 0 {
		t.Errorf("error %v, %d objects", err, len(storage.Objects))
	}
}

func TestExactUnlistsWhatTheSourceLacks(t *testing.T) {
	target, opt := repo.InDir(t.TempDir()), options(t)
	must(t)(target.Publish(t.Context(), build(t, tool("1"), tool("2")), false, opt))
	if change := must(t)(target.Publish(t.Context(), build(t, tool("2")), true, opt)); len(change.Removed) != 2 || change.Removed[0].Version != "1-1" {
		t.Errorf("%+v", change)
	}
	wantSound(t, target, 2)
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
		_, err := repo.Open(test.location, func(name string) string { return env[name] })
		if text := fmt.Sprint(err); diag.IsInput(err) != (test.want != "") || !strings.Contains(text, test.want) || strings.Contains(text, "secret") {
			t.Errorf("%s: want %q, got %v", test.location, test.want, err)
		}
	}
}
