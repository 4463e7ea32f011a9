package repo_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// webServer returns a place that is written over SFTP and read over HTTP.
func webServer(t *testing.T) remote {
	server := repotest.NewSSHServer(t)
	web := httptest.NewServer(http.FileServer(http.Dir(server.Dir)))
	t.Cleanup(func() {
		web.Close()
		testenv.Must(t, filepath.Walk(server.Dir, func(name string, info fs.FileInfo, err error) error {
			if err == nil && (info.Mode().Perm() != map[bool]fs.FileMode{true: 0o755, false: 0o644}[info.IsDir()] || info.Name()[0] == '.') {
				t.Errorf("%s is left with mode %v", name, info.Mode())
			}
			return err
		}))
	})
	return remote{location: "sftp://web" + server.Dir, address: web.URL}
}

func TestACutConnectionLeavesAWorkingRepository(t *testing.T) { cutConnections(t, 8) }

func TestACutConnectionAtEveryStep(t *testing.T) {
	testenv.NeedFull(t)
	cutConnections(t, 150)
}

// cutConnections cuts a publish at evenly spaced points, each time in a new copy of one repository.
func cutConnections(t *testing.T, points int64) {
	server, ctx, opt := repotest.NewSSHServer(t), t.Context(), options(t)
	opt.Time, opt.BaseURL = repotest.Time, "https://packages.example.org"
	next, dir := build(t, tool("2")), server.Dir+"/site"
	must(t)(open(t, "sftp://web/~/first").Publish(ctx, build(t, tool("1")), false, opt))
	fresh := func() *repo.Repo {
		testenv.Must(t, os.RemoveAll(dir))
		testenv.Run(t, "cp", "-a", server.Dir+"/first", dir)
		return open(t, "sftp://web/~/site")
	}
	before := server.Received()
	must(t)(fresh().Publish(ctx, next, false, opt))
	whole, failed := server.Received()-before, int64(0)
	for point := range points {
		target := fresh()
		server.CutAfter(whole * (point + 1) / (points + 1))
		_, err := target.Publish(ctx, next, false, opt)
		if server.CutAfter(0); err != nil {
			if failed++; !strings.Contains(err.Error(), "sftp://web/~/site") || !strings.Contains(err.Error(), "fix: ") {
				t.Errorf("cut %d: %v", point, err)
			}
		}
		if report, err := repo.InDir(dir).Check(ctx, nil); err != nil || len(report.Problems) > 0 {
			t.Fatalf("cut %d: %+v, %v", point, report, err)
		}
		testenv.Must(t, os.RemoveAll(dir+"/.work")) // A cut while the lock is taken leaves it for a minute.
		must(t)(open(t, "sftp://web/~/site").Publish(ctx, next, false, opt))
		wantSound(t, repo.InDir(dir), 4)
	}
	if failed < points/2 {
		t.Errorf("only %d of %d cuts stopped the publish", failed, points)
	}
}
