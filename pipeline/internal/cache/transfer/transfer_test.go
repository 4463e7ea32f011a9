package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/remote"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A machine is an empty cache and what was said to its user.
type machine struct {
	*cache.Store
	t       *testing.T
	offline bool
	notices string
}

func newMachine(t *testing.T) *machine {
	cache, err := cache.Open(t.TempDir())
	testenv.Must(t, err)
	t.Cleanup(func() { cache.Close() })
	return &machine{Store: cache, t: t}
}

func (m *machine) Offline() bool { return m.offline }

func (m *machine) RegistryOptions(ctx context.Context) []remote.Option {
	return []remote.Option{remote.WithContext(ctx)}
}

func (m *machine) Noticef(format string, args ...any) { m.notices += fmt.Sprintf(format, args...) }

var jobKey = digest.Of("job")

// built returns a machine with two blobs, one of them empty, a tree and a record.
func built(t *testing.T) *machine {
	m := newMachine(t)
	m.put("")
	testenv.Must(t, m.Put("job", jobKey, map[string]string{"source": m.put("a source <&>")}))
	_, err := m.MakeTree(t.Context(), jobKey, func(dir string) error {
		testenv.Run(t, "sh", "-ec", `cd "$0"; mkdir -m 700 empty; mkdir bin; echo tool > bin/tool; chmod 4751 bin/tool
			ln -s /opt/site/bin/tool link; touch -h -d @1000000000.25 link bin/tool`, dir)
		return nil
	})
	testenv.Must(t, err)
	return m
}

func (m *machine) put(content string) string {
	sum, err := m.PutBlob(strings.NewReader(content))
	testenv.Must(m.t, err)
	return sum
}

func (m *machine) export(selection cache.Selection, to string) Summary {
	m.t.Helper()
	summary, err := Export(m.t.Context(), m.Store, selection, to, m)
	testenv.Must(m.t, err)
	return summary
}

func (m *machine) take(from string) (Summary, error) {
	return Import(m.t.Context(), m.Store, from, m)
}

// describe reads every selected entry.
func (m *machine) describe(selection cache.Selection) (text string) {
	for _, sum := range selection.Blobs {
		_, err := m.Blob(sum)
		text += fmt.Sprintln(sum, err)
	}
	for _, id := range selection.Records {
		var value map[string]string
		_, err := m.Get(id.Kind, id.Key, &value)
		text += fmt.Sprintln(value, err)
	}
	for _, key := range selection.Trees {
		if dir, found := m.Tree(key); found {
			text += testenv.Run(m.t, "sh", "-ec", `cd "$0"; find . -mindepth 1 -printf '%p %m %T@ %l\n' | sort; cat bin/tool`, dir)
		}
	}
	return text
}

func places(t *testing.T) map[string]string {
	return map[string]string{
		"directory": filepath.Join(t.TempDir(), "new", "cache"),
		"bundle":    filepath.Join(t.TempDir(), "new", "inputs.tar"),
		"registry":  "oci://" + fixture.GitLabRegistry(t) + "/hpc/cache:main",
	}
}

func TestRoundTrip(t *testing.T) {
	for kind, place := range places(t) {
		t.Run(kind, func(t *testing.T) {
			first, second := built(t), newMachine(t)
			selection := first.Used()
			unselected := first.put("not selected")
			first.export(selection, place)
			summary, err := second.take(place)
			if err != nil || summary.Blobs != 2 || summary.Trees != 1 || summary.Records != 1 || summary.Bytes == 0 {
				t.Fatalf("got %+v, %v", summary, err)
			}
			if used := second.Used(); !reflect.DeepEqual(used, cache.Selection{}) || second.HasBlob(unselected) {
				t.Errorf("too much came, or counts as used: %v", used)
			}
			if got, want := second.describe(selection), first.describe(selection); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			if again, err := second.take(place); err != nil || again.Bytes != 0 {
				t.Errorf("a second import: %+v, %v", again, err)
			}
			if back := second.export(selection, place); kind != "bundle" && back.Bytes != 0 {
				t.Errorf("exporting what was imported moved %d bytes", back.Bytes)
			}

			second.export(cache.Selection{}, place)
			if summary, err := newMachine(t).take(place); err != nil || summary != (Summary{}) {
				t.Errorf("after an empty export: %+v, %v", summary, err)
			}
		})
	}
}

func TestImportKeepsATreeWithItsRecord(t *testing.T) {
	source, local, dir := built(t), built(t), t.TempDir()
	testenv.Must(t, errors.Join(source.Put("root", "ab", "theirs"), local.Put("root", "ab", "ours"), local.Put("job", jobKey, "ours")))
	source.export(source.Used(), dir)
	_, err := local.take(dir)
	testenv.Must(t, err)
	var root, job string
	_, rootErr := local.Get("root", "ab", &root)
	_, jobErr := local.Get("job", jobKey, &job)
	if root != "theirs" || job != "ours" {
		t.Errorf("got %q, %v and %q, %v", root, rootErr, job, jobErr)
	}
}

func TestOnlyWhatChangedIsPushed(t *testing.T) {
	var uploads atomic.Int32
	registry := fixture.RegistryHandler()
	place := strings.Replace(fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost {
			uploads.Add(1)
		}
		registry.ServeHTTP(w, r)
	})), "http", "oci", 1) + "/cache:main"
	m := built(t)
	m.export(m.Used(), place)
	uploads.Store(0)
	m.put("one more")
	if m.export(m.Used(), place); uploads.Load() != 3 {
		t.Errorf("%d uploads; want the new file, the index and a config", uploads.Load())
	}
}

func TestAnyChangedByteOfABundleIsCaught(t *testing.T) {
	source, m, path := built(t), newMachine(t), filepath.Join(t.TempDir(), "inputs.tar")
	source.export(source.Used(), path)
	whole, err := os.ReadFile(path)
	testenv.Must(t, err)
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	testenv.Must(t, err)
	defer file.Close()
	for i, original := range whole {
		_, writeErr := file.WriteAt([]byte{original ^ 1}, int64(i))
		if _, err := m.take(path); !errors.Is(err, ErrDamaged) {
			t.Fatalf("byte %d of %d: got %v", i, len(whole), err)
		}
		_, restoreErr := file.WriteAt([]byte{original}, int64(i))
		testenv.Must(t, errors.Join(writeErr, restoreErr))
	}
	for _, size := range []int{len(whole) + 1, len(whole) - 1, 512, 0} {
		testenv.Must(t, file.Truncate(int64(size)))
		if _, err := m.take(path); !errors.Is(err, ErrDamaged) {
			t.Errorf("%d bytes of %d: got %v", size, len(whole), err)
		}
	}
	if usage, _ := m.Usage(); usage != (cache.Usage{}) {
		t.Errorf("something was taken: %+v", usage)
	}
}

func TestBundleIsATarOfTheDirectoryForm(t *testing.T) {
	testenv.Need(t, "tar")
	m, dir, path := built(t), t.TempDir(), filepath.Join(t.TempDir(), "inputs.tar")
	m.export(m.Used(), path)
	testenv.Run(t, "tar", "-C", dir, "-xf", path)
	if summary, err := newMachine(t).take(dir); err != nil || summary.Trees != 1 {
		t.Errorf("got %+v, %v", summary, err)
	}
}

func TestDamagedDirectoryIsCaughtAndMended(t *testing.T) {
	source, dir := built(t), t.TempDir()
	source.export(source.Used(), dir)
	objects, _ := filepath.Glob(filepath.Join(dir, objectsName, "*"))
	if len(objects) != 4 {
		t.Fatalf("objects: %v", objects)
	}
	for _, path := range objects {
		for _, damage := range []func(){func() { testenv.WriteFile(t, path, "x") }, func() { os.Remove(path) }} {
			damage()
			m := newMachine(t)
			_, err := m.take(dir)
			if usage, _ := m.Usage(); !errors.Is(err, ErrDamaged) || usage.Records.Count != 0 {
				t.Errorf("%s: got %v, %+v", path, err, usage)
			}
			source.export(source.Used(), dir)
			_, err = m.take(dir)
			testenv.Must(t, err)
		}
	}
	source.export(cache.Selection{}, dir)
	if objects, _ := filepath.Glob(filepath.Join(dir, objectsName, "*")); len(objects) != 1 {
		t.Errorf("old objects stay: %v", objects)
	}
}

func TestDamagedRegistryIsCaught(t *testing.T) {
	source := built(t)
	sum := source.put("right")
	registry := fixture.RegistryHandler()
	place := strings.Replace(fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, sum) {
			_, _ = io.WriteString(w, "wrong")
			return
		}
		registry.ServeHTTP(w, r)
	})), "http", "oci", 1) + "/cache:main"
	source.export(source.Used(), place)
	m := newMachine(t)
	if _, err := m.take(place); err == nil || !strings.Contains(err.Error(), sum) || m.HasBlob(sum) {
		t.Errorf("got %v", err)
	}
}

func TestAbsentPlaces(t *testing.T) {
	for kind, place := range places(t) {
		m := newMachine(t)
		_, err := m.take(place)
		if kind == "bundle" && !diag.IsInput(err) || kind != "bundle" && (err != nil || !strings.Contains(m.notices, "no cache yet")) {
			t.Errorf("%s: got %v, notices %q", kind, err, m.notices)
		}
	}
	forbidden := fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	if _, err := newMachine(t).take(strings.Replace(forbidden, "http", "oci", 1) + "/cache:main"); err == nil {
		t.Error("a refusal passed for an empty cache")
	}
}

func TestExportReplacesOnlyACache(t *testing.T) {
	m, dir := built(t), t.TempDir()
	own, newer := filepath.Join(dir, "own.tar"), filepath.Join(dir, "newer")
	testenv.WriteFile(t, filepath.Join(newer, headName), `{"format": 2, "index": []}`)
	testenv.Run(t, "tar", "-C", dir, "-cf", own, "newer")
	before, _ := os.ReadFile(own)
	for _, place := range []string{own, newer, "oci://" + fixture.PushRoot(t, fixture.Registry(t), own)} {
		if _, err := Export(t.Context(), m.Store, m.Used(), place, m); !diag.IsInput(err) {
			t.Errorf("%s: got %v", place, err)
		}
	}
	if after, _ := os.ReadFile(own); !bytes.Equal(before, after) {
		t.Error("the user's tar was changed")
	}
	if _, err := m.take(newer); err == nil || !strings.Contains(err.Error(), "upgrade gdrstack") {
		t.Errorf("a newer format: %v", err)
	}
}

func TestCheck(t *testing.T) {
	for place, valid := range map[string]bool{
		"dir": true, "a.tar.d/x": true, "x.tar": true, "oci://localhost:5000/cache": true, "oci://registry.example.org/a/b:c": true,
		"": false, "x.tar.gz": false, "s3://bucket/x": false, "oci://": false, "oci://team/cache:main": false, "oci://u:secret@registry.example.org/x": false,
	} {
		if err := Check(place); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", place, err)
		}
	}
}

func TestNoRegistryIsUsedOffline(t *testing.T) {
	m, place := built(t), places(t)["registry"]
	m.offline = true
	_, exportErr := Export(t.Context(), m.Store, m.Used(), place, m)
	if _, err := m.take(place); !errors.Is(err, errOffline) || !errors.Is(exportErr, errOffline) {
		t.Errorf("import gave %v, and export %v", err, exportErr)
	}
}

func TestExportRemovesWhatAKilledExportLeft(t *testing.T) {
	m, dir, sum := built(t), t.TempDir(), strings.Repeat("a", 64)
	stays := map[string]bool{"." + sum + "12345": false, sum + ".ABCDEFGH.partial": false, "notes.txt": true}
	for name := range stays {
		testenv.WriteFile(t, filepath.Join(dir, objectsName, name), "")
	}
	m.export(m.Used(), dir)
	for name, want := range stays {
		if _, err := os.Stat(filepath.Join(dir, objectsName, name)); (err == nil) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
}
