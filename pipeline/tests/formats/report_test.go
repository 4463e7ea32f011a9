package formats

import (
	"cmp"
	"encoding/json"
	"os"
	"reflect"
	"testing"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

type storedReport struct{ Jobs []storedJob }

type storedJob struct {
	ID, Status, Digest string
	Packages           []struct{ Path, SHA256 string }
}

func (w *workspace) report(out string) (r storedReport) {
	w.t.Helper()
	testenv.Must(w.t, json.Unmarshal([]byte(w.read(out+"/report.json")), &r))
	return r
}

func (r storedReport) job(t *testing.T, id string) storedJob {
	t.Helper()
	for _, job := range r.Jobs {
		if job.ID == id {
			return job
		}
	}
	t.Fatalf("the report lacks %s: %+v", id, r)
	return storedJob{}
}

func TestAReportIsReadWhole(t *testing.T) {
	w := newWorkspace(t)
	read, err := report.Read(w.path("site/out"))
	testenv.Must(t, err)
	again, err := json.Marshal(read)
	testenv.Must(t, err)
	// Untyped, so that a field which the product has lost still shows.
	var stored, kept map[string]any
	testenv.Must(t, json.Unmarshal([]byte(w.read("site/out/report.json")), &stored))
	testenv.Must(t, json.Unmarshal(again, &kept))
	for key, value := range stored {
		if !reflect.DeepEqual(kept[key], value) {
			t.Errorf("%s was %v, and is read as %v", key, value, kept[key])
		}
	}
}

func TestAPartialBuildKeepsTheOtherJobsOfAReport(t *testing.T) {
	w := newWorkspace(t)
	w.cache = w.path("cache")
	want := w.report("site/out").job(t, greeterJob)
	want.Status = "cached"
	if got := w.buildFromCache("site/out").job(t, greeterJob); !reflect.DeepEqual(got, want) {
		t.Errorf("greeter is %+v, want %+v", got, want)
	}
	w.run(w.repo(builtRepo, "check")...)
}

func TestPublishComparesAReportWithTheLock(t *testing.T) {
	w := newWorkspace(t)
	w.run("lock")
	if buildinfo.Version != goldenVersion {
		wantText(t, w.exits(2, "repo", "publish").stderr, libgreetJob+": built as release 1, locked as 2")
		return
	}
	w.run("repo", "publish")
	w.run(w.repo("from-stack", "check")...)
}

func TestVerifyAndImageTakeAnOldBuild(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.Need(t, "runc", "mmdebstrap")
	w := newWorkspace(t)
	w.cache, w.engine = testenv.SharedCache(t), cmp.Or(os.Getenv("GDRSTACK_TEST_ENGINE"), "embedded")
	// The locked packages will leave Debian's archive, so the containers take today's.
	testenv.Must(t, os.Remove(w.path("site/stack.lock")))
	testenv.WriteFile(t, w.path("config/gdrstack/settings.yaml"),
		"format: 1\nrewrites:\n  https://sources.example.org/: file://"+w.path("site/mirror")+"\n")
	w.edit("site/stack.yaml", "formats: [deb, rpm]", "formats: [deb]")

	wantText(t, w.run("verify").stdout, "ok   "+greeterJob+": it greets, after module load")
	if made := runJSON[struct{ Images []struct{ Digest string } }](w, "image", "--kind", "runtime"); len(made.Images) != 1 {
		t.Errorf("image made %+v", made)
	}
}
