package formats

import (
	"strings"
	"testing"
)

const (
	libgreetJob = "libgreet-1.0-debian12-amd64"
	greeterJob  = "greeter-2.0-libgreet1.0-debian12-amd64"
)

type entryCounts struct{ Files, Trees, Records int }

// buildFromCache builds libgreet with no engine and no network, which works only if its source and its trees are found.
func (w *workspace) buildFromCache(out string) storedReport {
	w.t.Helper()
	w.run("build", "--offline", "--only", "libgreet", "--out", w.path(out))
	built := w.report(out)
	if job := built.job(w.t, libgreetJob); job.Status != "cached" || len(job.Packages) == 0 {
		w.t.Errorf("libgreet did not come from the cache: %+v", job)
	}
	return built
}

func TestBundlesImportAndServeABuild(t *testing.T) {
	for _, results := range []string{"results.tar", "results"} {
		t.Run(results, func(t *testing.T) {
			w := newWorkspace(t)
			for from, want := range map[string]entryCounts{"inputs.tar": {2, 0, 1}, results: {0, 4, 1}} {
				if got := runJSON[entryCounts](w, "cache", "import", w.path(from)); got != want {
					t.Errorf("%s gave %+v, want %+v", from, got, want)
				}
			}
			w.buildFromCache("new-out")
		})
	}
}

func TestACacheDirectoryIsCountedAndServesABuild(t *testing.T) {
	w := newWorkspace(t)
	w.cache = w.path("cache")
	var rows []string
	for line := range strings.Lines(w.run("cache").stdout) {
		if fields := strings.Fields(line); len(fields) > 2 {
			rows = append(rows, fields[0]+" "+fields[1])
		}
	}
	wantText(t, strings.Join(rows, ", "), "files 2, trees 6, records 2,")
	w.buildFromCache("new-out")
}
