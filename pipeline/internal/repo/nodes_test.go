package repo_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/repo/serve"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// With this variable set, the test program is a publisher that a test can kill.
const publisherVariable = "GDRSTACK_TEST_PUBLISHER_KEY"

func TestMain(m *testing.M) {
	keyFile := os.Getenv(publisherVariable)
	if keyFile == "" {
		os.Exit(m.Run())
	}
	key, err := sign.Load(keyFile, nil)
	if err == nil {
		_, err = repo.InDir(os.Args[2]).Publish(context.Background(), repo.InDir(os.Args[1]), false, repo.Options{Key: key})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// runPublisher publishes in another process, and kills that a while after it starts
// to write, unless the while is negative. It returns for how long it wrote.
func runPublisher(t *testing.T, source, destination string, killAfter time.Duration) (writing time.Duration, killed bool) {
	marked := func() (since time.Time) {
		if info, err := os.Stat(destination + "/.pending"); err == nil {
			since = info.ModTime()
		}
		return since
	}
	earlier := marked()
	publisher := exec.CommandContext(t.Context(), os.Args[0], source, destination)
	publisher.Env = append(os.Environ(), publisherVariable+"="+repotest.KeyDir(t, "main")+"/"+sign.PrivateFile)
	publisher.Stderr = os.Stderr
	testenv.Must(t, publisher.Start())
	done := make(chan error, 1)
	go func() { done <- publisher.Wait() }()
	for len(done) == 0 && marked().Equal(earlier) {
		time.Sleep(time.Millisecond)
	}
	start := time.Now()
	if killAfter >= 0 {
		time.Sleep(killAfter)
		_ = publisher.Process.Kill()
	}
	err := <-done
	if killed = !publisher.ProcessState.Exited(); !killed {
		testenv.Must(t, err)
	}
	return time.Since(start), killed
}

type statusRecorder struct {
	http.ResponseWriter
	report func(status int)
}

func (r statusRecorder) WriteHeader(status int) {
	r.report(status)
	r.ResponseWriter.WriteHeader(status)
}

func TestNodesInstallWhilePublishersAreKilled(t *testing.T) {
	t.Run("6 publishes", func(t *testing.T) { publishUnderNodes(t, 6) })
	t.Run("50 publishes", func(t *testing.T) {
		testenv.NeedFull(t)
		publishUnderNodes(t, 50)
	})
}

func publishUnderNodes(t *testing.T, publishes int) {
	apt, pinned, moving := repotest.Apt(t), repotest.Dnf(t), repotest.Dnf(t)
	destination := t.TempDir()
	files := serve.Handler(destination, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		files.ServeHTTP(statusRecorder{w, func(status int) {
			if status >= http.StatusBadRequest && status != http.StatusRequestedRangeNotSatisfiable {
				t.Errorf("%s: status %d", r.URL, status)
			}
		}}, r)
	}))
	defer server.Close()

	var snapshot atomic.Value
	publish := func(number int, killAfter time.Duration) (time.Duration, bool) {
		source, name := build(t, tool(fmt.Sprint(number))), fmt.Sprint("build-", number)
		must(t)(source.Snapshot(t.Context(), name, options(t)))
		writing, killed := runPublisher(t, source.String(), destination, killAfter)
		if !killed {
			snapshot.Store(name)
		}
		return writing, killed
	}
	typical, _ := publish(0, -1)
	apt.Use("site-os1", from(t, server.URL))
	moving.Use("site-os1", from(t, server.URL))

	var finished atomic.Bool
	var installs [3]int
	var window atomic.Int64
	var nodes sync.WaitGroup
	for i, node := range []*repotest.Node{apt, pinned, moving} {
		nodes.Go(func() {
			for !finished.Load() {
				if node == pinned {
					node.Use("site-os1", from(t, fmt.Sprint(server.URL, "/snapshots/", snapshot.Load())))
				}
				switch err := node.Try("tool"); {
				case err == nil:
					installs[i]++
					node.Remove("tool")
				case node == moving && strings.Contains(err.Error(), "repomd.xml GPG signature verification error"):
					window.Add(1) // The index and its signature are two requests.
				default:
					t.Error(err)
					return
				}
			}
		})
	}
	stop := func() {
		finished.Store(true)
		nodes.Wait()
	}
	defer stop()

	random, kills := rand.New(rand.NewPCG(3, 4)), 0
	for number := 1; number <= publishes; number++ {
		if number%2 == 0 {
			typical, _ = publish(number, -1)
		} else if _, killed := publish(number, time.Duration(random.Float64()*random.Float64()*float64(typical))); killed {
			kills++
		}
		if report, err := repo.InDir(destination).Check(t.Context(), nil); err != nil || len(report.Problems) > 0 {
			t.Fatalf("after publish %d: %v %v", number, report.Problems, err)
		}
	}
	stop()
	t.Logf("%d of %d publishes killed; installs: apt %d, dnf from snapshots %d, dnf from the moving address %d (%d met the signature window)",
		kills, publishes, installs[0], installs[1], installs[2], window.Load())
	if kills == 0 || installs[0] == 0 || installs[1] == 0 {
		t.Error("the test showed nothing")
	}
	apt.Install("tool", fmt.Sprint(publishes))
	moving.Install("tool", fmt.Sprint(publishes))
}

func TestNodesLiveThroughAKeyRotation(t *testing.T) {
	t.Run("Debian 12 and dnf", func(t *testing.T) {
		root, _ := testenv.DebianRoot(t)
		rotateUnder(t, repotest.AptChroot(t, root), repotest.Dnf(t))
	})
	// Its apt verifies with Sequoia, which is stricter than gpgv.
	t.Run("Debian 13", func(t *testing.T) {
		testenv.NeedFull(t)
		testenv.NeedRoot(t)
		testenv.Need(t, "mmdebstrap")
		rotateUnder(t, repotest.AptChroot(t, testenv.Cached(t, "debian13.tar", func(path string) {
			testenv.Run(t, "mmdebstrap", "--quiet", "--variant=apt", "trixie", path)
		})))
	})
}

func rotateUnder(t *testing.T, nodes ...*repotest.Node) {
	dir, ctx, opt := t.TempDir(), t.Context(), options(t)
	server := httptest.NewServer(serve.Handler(dir, nil))
	defer server.Close()
	target, old, next := repo.InDir(dir), opt.Key, repotest.Key(t, "other")
	opt.BaseURL = server.URL
	upgrade := func(name, content string) {
		t.Helper()
		for _, node := range nodes {
			testenv.Must(t, node.Try("site-release", name))
			if got := repotest.Read(t, node.Root+"/opt/"+name); got != content {
				t.Fatalf("%s holds %q, want %q", name, got, content)
			}
		}
	}
	must(t)(target.Publish(ctx, build(t, tool("1"), repotest.Package("early", "1", "signed by the old key")), false, opt))
	must(t)(target.EnableRelease(ctx, opt))
	for _, node := range nodes {
		node.Use("site-os1", from(t, server.URL))
	}
	upgrade("tool", "1")
	unprepared := repotest.Apt(t).Use("site-os1", from(t, server.URL))

	must(t)(target.AnnounceKeys(ctx, sign.Keyring{next.PublicKey}, opt))
	upgrade("tool", "1")
	must(t)(target.SwitchKey(ctx, next, opt))
	opt.Key = next
	must(t)(target.Publish(ctx, build(t, tool("2")), false, opt))
	upgrade("tool", "2")
	if err := unprepared.Try("tool"); err == nil || !strings.Contains(err.Error(), next.Fingerprint()[24:]) {
		t.Errorf("a node that missed the announcement: %v", err)
	}

	must(t)(target.RetireKey(ctx, old.Fingerprint(), opt))
	upgrade("early", "signed by the old key")
	wantSound(t, target, 8)
	for _, node := range nodes {
		installed := map[string]string{".sources": "/usr/share/keyrings/site-os1.asc", ".repo": "/etc/pki/rpm-gpg/RPM-GPG-KEY-site-os1"}[node.Extension]
		if repotest.Read(t, node.Root+installed) != string(next.Public()) || len(repotest.Tree(t, node.SourceDir)) != 1 {
			t.Errorf("%s is not the new key alone, or there are two source entries", installed)
		}
	}
}
