package container

import (
	"archive/tar"
	"bytes"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pinning"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestTheLayersOfADistrosImageThatItsRegistryHasDropped(t *testing.T) {
	var dropped atomic.Bool
	images := fixture.RegistryHandler()
	ref := strings.TrimPrefix(fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if dropped.Load() && strings.Contains(r.URL.Path, "/base/os/") {
			http.NotFound(w, r)
			return
		}
		images.ServeHTTP(w, r)
	})), "http://") + "/base/os:9"
	var root bytes.Buffer
	testenv.Must(t, tar.NewWriter(&root).Close())
	file := t.TempDir() + "/root.tar"
	testenv.WriteFile(t, file, root.String())
	fixture.Push(t, ref, file)

	store, err := cache.Open(t.TempDir())
	testenv.Must(t, err)
	defer store.Close()
	var said string
	runner := func(locked bool) *Runner {
		return &Runner{config: Config{
			Fetcher: fetch.New(store, settings.Settings{}, fetch.Options{Notice: func(line string) { said = line }}),
			Pinner:  pinning.New(lock.NewLedger("", nil), store, pinning.Options{Locked: locked}),
		}}
	}
	system := &System{Distro: new(spec.Distro), Axes: spec.Axes{spec.ArchAxis: runtime.GOARCH}, Root: lock.Pin{Provider: spec.ImageRoot, Value: ref}}

	// This run ends before it reads a layer, as one does whose install fails.
	image, err := runner(false).BaseImage(t.Context(), system)
	testenv.Must(t, err)
	dropped.Store(true)
	if got, err := runner(false).BaseImage(t.Context(), system); got != nil || err != nil || !strings.Contains(said, "the base becomes one new layer") {
		t.Errorf("with no layer in the cache: got %v and %v, and it said %q", got, err, said)
	}
	if _, err := runner(true).BaseImage(t.Context(), system); !strings.Contains(fmt.Sprint(err), "lock --update root") {
		t.Errorf("a locked run does not say the way on: %v", err)
	}

	dropped.Store(false)
	layer, err := image.Layers[0].Compressed()
	testenv.Must(t, err)
	testenv.Must(t, layer.Close())
	dropped.Store(true)
	if got, err := runner(true).BaseImage(t.Context(), system); got == nil || err != nil {
		t.Errorf("with every layer in the cache: got %v and %v", got, err)
	}
}
