package repo_test

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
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

func open(t *testing.T, location string) *repo.Repo {
	opened, err := repo.Open(location, nil)
	testenv.Must(t, err)
	return opened
}

// A remote is a place to publish to, and the address at which nodes read it.
type remote struct{ location, address string }

func onEachRemote(t *testing.T, test func(*testing.T, remote)) {
	repotest.OnEachS3(t, func(t *testing.T, server *repotest.S3Server) {
		test(t, remote{"s3://packages", server.URL + "/packages"})
	})
	t.Run("sshd", func(t *testing.T) { test(t, webServer(t)) })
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

func TestS3GetsPackagesFirstAndEachOnce(t *testing.T) {
	repotest.OnEachS3(t, func(t *testing.T, server *repotest.S3Server) {
		ctx, opt, address := t.Context(), options(t), server.URL+"/packages/stable"
		opt.Time = repotest.Time
		target := open(t, "s3://packages/stable")
		first := build(t, tool("1+a"))
		testenv.WriteFile(t, first.String()+"/sources/tool.tar", "source")
		must(t)(first.Snapshot(ctx, "first", opt))
		must(t)(target.Publish(ctx, first, false, opt))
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
			if strings.Contains(name, "1+a") || strings.Contains(name, "tool-1_a") || backend.Immutable(name) != (i < catalog) {
				t.Errorf("%s is out of place in %q", name, written)
			}
		}
		if path.Base(written[len(written)-1]) != "repomd.xml" || path.Base(written[len(written)-3]) != "InRelease" {
			t.Errorf("the signed top files are not last: %q", written)
		}
		if _, err := target.Publish(ctx, build(t, repotest.Package("tool", "2", "other")), false, opt); !diag.IsInput(err) || len(server.TakeWritten()) > 0 {
			t.Errorf("other bytes: %v", err)
		}
	})
}

func TestPublishTwiceAndRollBack(t *testing.T) {
	onEachRemote(t, func(t *testing.T, place remote) {
		ctx, opt := t.Context(), options(t)
		if strings.HasPrefix(place.location, "sftp:") {
			opt.BaseURL = place.address + "/c++"
		}
		target := open(t, place.location+"/c++")
		first := build(t, tool("1+a"))
		must(t)(first.Snapshot(ctx, "first", options(t)))
		must(t)(target.Publish(ctx, first, false, opt))
		nodes := repotest.Nodes(t)
		for _, node := range nodes {
			node.Use("site-os1", from(t, place.address+"/c%2B%2B")).Install("tool", "1+a")
		}
		if must(t)(target.Publish(ctx, first, false, opt)).Written {
			t.Error("the same publish wrote again")
		}
		must(t)(target.Publish(ctx, build(t, tool("2")), false, opt))
		wantSound(t, target, 4)
		for _, node := range nodes {
			node.Install("tool", "2")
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
	onEachRemote(t, func(t *testing.T, place remote) {
		opt := options(t)
		opt.Time, opt.BaseURL = repotest.Time, place.address+"/shared"
		var publishers sync.WaitGroup
		for i := range 4 {
			source, target := build(t, tool(fmt.Sprint(i))), open(t, place.location+"/shared")
			publishers.Go(func() {
				if _, err := target.Publish(t.Context(), source, false, opt); err != nil {
					t.Error(err)
				}
			})
		}
		publishers.Wait()
		wantSound(t, open(t, place.location+"/shared"), 8)
	})
}

func TestALargePackageGoesUpInParts(t *testing.T) {
	repotest.SeaweedFS(t)
	target := open(t, "s3://packages")
	noise := make([]byte, 17<<20) // One part holds 16 MiB.
	_, _ = rand.Read(noise)
	must(t)(target.Publish(t.Context(), build(t, repotest.Package("large", "1", string(noise))), false, options(t)))
	wantSound(t, target, 2)
}

func TestStorageThatCannotLockNeedsASingleWriter(t *testing.T) {
	source := build(t, tool("1"))
	for want, storage := range map[string]*repotest.S3StandIn{
		"ignores conditional writes": {IgnoresConditions: true}, "has no conditional writes": {RefusesConditions: true},
	} {
		repotest.NewS3Server(t, storage)
		_, err := open(t, "s3://packages/x").Publish(t.Context(), source, false, options(t))
		if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, "GDRSTACK_S3_SINGLE_WRITER=1") || len(storage.Objects) > 0 {
			t.Errorf("error %v, %d objects", err, len(storage.Objects))
		}
		t.Setenv("GDRSTACK_S3_SINGLE_WRITER", "1")
		must(t)(open(t, "s3://packages/x").Publish(t.Context(), source, false, options(t)))
		wantSound(t, open(t, "s3://packages/x"), 2)
	}
}

func TestNoAddressOfYumHoldsAPlus(t *testing.T) {
	server := repotest.NewS3Server(t, &repotest.S3StandIn{BareETags: true})
	target := open(t, "s3://packages/a+b")
	must(t)(target.Publish(t.Context(), build(t, repotest.Package("g++", "1", "plus"), repotest.Package("g++", "1+2", "two")), false, options(t)))
	wantSound(t, target, 4)
	for _, name := range server.TakeWritten() {
		if strings.Contains(name, "/yum/") && strings.Count(name, "+") > 1 {
			t.Errorf("yum would ask for %s as it is", name)
		}
	}
	if entry := from(t, server.URL+"/packages/a%2Bb")("site-os1.repo"); strings.Contains(entry, "+") {
		t.Error(entry)
	}
}

func TestTheAddressOfAnEarlierReleaseIsOnlyAWarning(t *testing.T) {
	repotest.NewS3Server(t, &repotest.S3StandIn{})
	ctx, source, target := t.Context(), build(t, tool("1")), open(t, "s3://packages/a+b")
	must(t)(target.Publish(ctx, source, false, options(t)))
	files, err := backend.Open(target.String(), nil)
	testenv.Must(t, err)
	entry := from(t, files.URL())("site-os1.repo")
	for prefix, problems := range map[string]int{"a+b": 0, "elsewhere": 1} {
		edited := strings.ReplaceAll(entry, "a%2Bb", prefix)
		testenv.Must(t, files.Put(ctx, "site-os1.repo", strings.NewReader(edited), int64(len(edited))))
		if report, err := target.Check(ctx, nil); err != nil || len(report.Problems) != problems || len(report.Warnings) != 1-problems {
			t.Errorf("%s: %+v, %v", prefix, report, err)
		}
	}
	must(t)(target.Publish(ctx, source, false, options(t)))
	wantSound(t, target, 2)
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
	repotest.NewS3Server(t, nil)
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "")
	testenv.WriteFile(t, os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), "[ci]\naws_access_key_id = id\naws_secret_access_key = secret\n")
	for _, test := range []struct{ location, endpoint, profile, want string }{
		{"s3://packages/a/b/", "http://127.0.0.1:1", "ci", ""},
		{"s3://packages", "http://127.0.0.1:1", "absent", "no credentials"},
		{"s3://packages", "http://id:secret@127.0.0.1:1", "ci", "not a server's address"},
		{"s3://id:secret@packages", "http://127.0.0.1:1", "ci", "not a valid bucket"},
		{"s3://packages/../x", "http://127.0.0.1:1", "ci", "not a valid bucket"},
		{"ftp://example.org", "", "", "cannot be kept"},
		{"", "", "", "is empty"},
	} {
		t.Setenv("AWS_ENDPOINT_URL", test.endpoint)
		t.Setenv("AWS_PROFILE", test.profile)
		_, err := repo.Open(test.location, nil)
		if text := fmt.Sprint(err); diag.IsInput(err) != (test.want != "") || !strings.Contains(text, test.want) || strings.Contains(text, "secret") {
			t.Errorf("%s: want %q, got %v", test.location, test.want, err)
		}
	}
}
