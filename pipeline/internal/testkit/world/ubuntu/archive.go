package ubuntu

import (
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/world"
)

// The kernels of the archive, besides that of the release.
const (
	// DroppedKernel is left only in snapshots once the archive has moved on.
	DroppedKernel = "6.8.0-87-generic"
	// Kernel is the newest until then, and stays.
	Kernel = "6.8.0-88-generic"
	// NewestKernel arrives then.
	NewestKernel = "6.8.0-138-generic"
)

var components = []string{"main", "restricted", "universe", "multiverse"}

func archiveKey(t testing.TB) *world.Key { return world.NewKey(t, "ubuntu-archive", "rsa2048") }

// MoveArchiveOn sets the moment at which the archive gets NewestKernel, and goes from drivers
// 570.195.03 and 580.95.05 to 580.178.04. The snapshot service shows it as it was at any time.
func MoveArchiveOn(w *world.World, moment time.Time) {
	w.T.Helper()
	before, after := archiveBefore(w.T), archiveAfter(w.T)
	serve := func(out http.ResponseWriter, request *http.Request, when time.Time, file string) {
		dir := after
		if when.Before(moment) {
			dir = before
		}
		// Both states may have been written within one second, and apt would be told that nothing changed.
		request.Header.Del("If-Modified-Since")
		http.ServeFile(out, request, filepath.Join(dir, file))
	}
	below := func(request *http.Request) string {
		return strings.TrimPrefix(path.Clean(request.URL.Path), "/ubuntu/")
	}
	for _, address := range []string{Archive, Security} {
		w.Handle(address, http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
			serve(out, request, time.Now(), below(request))
		}))
	}
	w.Handle(Snapshot, http.HandlerFunc(func(out http.ResponseWriter, request *http.Request) {
		stamp, file, _ := strings.Cut(below(request), "/")
		when, err := time.Parse("20060102T150405Z", stamp)
		if err != nil {
			http.NotFound(out, request)
			return
		}
		serve(out, request, when, file)
	}))
}

// Mirror puts a copy of the archive that has moved on, with all its suites, at an address.
func Mirror(w *world.World, address string) { w.Serve(address, archiveAfter(w.T)) }

func archiveBefore(t testing.TB) string {
	return archive(t, slices.Concat(
		kernel(t, DroppedKernel, "88"), kernel(t, Kernel, "89"), kernelMetas(Kernel, "89"),
		archiveDriver(t, "570.195.03"), archiveDriver(t, "580.95.05")))
}

func archiveAfter(t testing.TB) string {
	// apt ignores a release that is dated before the one it has, so the earlier state is signed first.
	archiveBefore(t)
	return archive(t, slices.Concat(
		kernel(t, Kernel, "89"), kernel(t, NewestKernel, "138"), kernelMetas(NewestKernel, "138"),
		transitionalDriver("570.211.01", "580"), archiveDriver(t, "580.178.04"),
		// Whether superseded firmware stays is not known, so one release's does and the other's does not.
		archiveFirmware(t, "580.95.05")))
}

// archive returns the archive's top directory. Kernels and drivers are security updates, which the updates suite has too.
func archive(t testing.TB, security []deb) string {
	t.Helper()
	const releaseKernel = "6.8.0-31-generic"
	release := slices.Concat(tools(), libraries(t), rdmaCore(t, "50.0-2build2", "librdmacm1t64"), kernel(t, releaseKernel, "31"), kernelMetas(releaseKernel, "31"),
		[]deb{archiveModprobe(t)})
	updates := rdmaCore(t, "50.0-2ubuntu0.2", "librdmacm1t64")
	key := archiveKey(t)
	pools := map[string]string{"release": pool(t, release), "updates": pool(t, updates), "security": pool(t, security)}
	suites := map[string][]string{"noble": {"release"}, "noble-updates": {"updates", "security"}, "noble-security": {"security"}, "noble-backports": nil}
	return testenv.Cached(t, world.Name("ubuntu-archive", key.Fingerprint, pools, suites), func(top string) {
		for suite, members := range suites {
			for _, component := range components {
				dir := path.Join("pool", component, suite)
				testenv.Run(t, "mkdir", "-p", filepath.Join(top, dir))
				for _, member := range members {
					testenv.Run(t, "cp", "-alT", filepath.Join(pools[member], component), filepath.Join(top, dir))
				}
				writeIndex(t, top, dir, path.Join("dists", suite, component, "binary-amd64"))
			}
			signRelease(t, filepath.Join(top, "dists", suite), key, "Origin=Ubuntu", "Label=Ubuntu", "Suite="+suite, "Version=24.04",
				"Codename=noble", "Architectures=amd64", "Components="+strings.Join(components, " "))
		}
	})
}

// pool returns a directory with packages by component.
func pool(t testing.TB, debs []deb) string {
	t.Helper()
	return testenv.Cached(t, world.Name("ubuntu-pool", debs), func(dir string) {
		for _, component := range components {
			writeDebs(t, filepath.Join(dir, component), slices.DeleteFunc(slices.Clone(debs), func(d deb) bool { return d.component != component }))
		}
	})
}
