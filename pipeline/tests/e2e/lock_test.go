package e2e

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	cyclonedx "github.com/CycloneDX/cyclonedx-go"

	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func releases(r *report.Report) map[string]int {
	byJob := map[string]int{}
	for _, job := range r.Jobs {
		byJob[job.ID] = job.Release
	}
	return byJob
}

func TestReleasesComeFromTheLock(t *testing.T) {
	s := fixtureSite(t)
	want := func(libgreet, greeter int, args ...string) {
		t.Helper()
		if got := releases(s.build(args...)); !maps.Equal(got, map[string]int{libgreetJob: libgreet, greeterJob: greeter}) {
			t.Fatalf("releases %v, want %d and %d", got, libgreet, greeter)
		}
	}
	s.exits(2, "build", "--locked").says("stack.lock: there is no lock")
	s.run("lock").says("wrote stack.lock")
	locked := s.read("stack.lock")
	if strings.Contains(locked, "://") {
		t.Errorf("the lock holds an address:\n%s", locked)
	}
	want(1, 1, "--locked")
	s.run("lock").says("up to date")

	s.write("greeter/README", "new")
	s.exits(2, "build", "--locked").says(greeterJob + ": release 2, for a change in: source")
	if s.read("stack.lock") != locked {
		t.Fatal("--locked changed the lock")
	}
	want(1, 2)
	want(1, 2, "--locked")

	// Without the key a rebuilder gets the same releases; another key raises them all.
	s.key = ""
	s.run("build", "--locked").says("one was made")
	s.run("keygen", "--out", "next")
	s.key = s.path("next/signing.key")
	want(2, 3)

	// A job that leaves and comes back changed does not count from 1 again.
	const entry = "  greeter: {version: \"2.0\", source: {path: greeter}}\n"
	s.edit("stack.yaml", entry, "")
	s.run("lock")
	s.write("stack.yaml", s.read("stack.yaml")+entry)
	s.write("greeter/README", "newer")
	want(2, 4)

	s.exits(2, "lock", "--update", "nothing").says(`no input "nothing"`)
	s.edit("stack.lock", "format: 2", "format: 99")
	s.exits(2, "plan").says("format 99")
}

// offline runs gdrstack in a network namespace that has no route at all.
func (s *site) offline(args ...string) {
	s.t.Helper()
	cmd := s.command(args...)
	cmd.SysProcAttr = withNoNetwork(s.t)
	if output, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v\n%s", err, output)
	}
}

// elsewhere returns a copy of the site's files with an empty cache, and another time zone and locale.
func (s *site) elsewhere() *site {
	other := &site{t: s.t, dir: filepath.Join(s.t.TempDir(), "other place"), cache: s.t.TempDir(), engine: "embedded", key: s.key, env: []string{"TZ=Asia/Tokyo", "LANG=de_DE.UTF-8"}}
	testenv.Must(s.t, os.CopyFS(other.dir, os.DirFS(s.dir)))
	testenv.Must(s.t, os.RemoveAll(other.path("out")))
	return other
}

func flipByte(t testing.TB, path string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	testenv.Must(t, err)
	defer file.Close()
	info, err := file.Stat()
	testenv.Must(t, err)
	one := make([]byte, 1)
	_, err = file.ReadAt(one, info.Size()/2)
	testenv.Must(t, err)
	_, err = file.WriteAt([]byte{one[0] ^ 1}, info.Size()/2)
	testenv.Must(t, err)
}

func TestBundleBuildsTheSameBytesWithNoNetwork(t *testing.T) {
	testenv.Need(t, "tar")
	s := fixtureSite(t)
	served := t.TempDir()
	testenv.Run(t, "tar", "-C", s.dir, "-czf", filepath.Join(served, "libgreet.tar.gz"), "libgreet")
	s.edit("stack.yaml", "source: {path: libgreet}", "source: {url: '"+fixture.Files(t, served)+"/libgreet.tar.gz'}")
	s.run("lock").says("pinned as downloaded")
	first := s.build("--locked")
	checkAttestations(t, s, first)
	bundle := filepath.Join(t.TempDir(), "inputs.tar")
	s.run("cache", "export", bundle)

	other := s.elsewhere()
	other.exits(1, "build", "--offline").says("offline")
	defer syscall.Umask(syscall.Umask(0o077))
	other.offline("build", "--locked", "--offline", "--jobs", "1", "--cache-from", bundle)
	wantCompiled(t, other.report(), libgreetJob, greeterJob)
	if got := sums(other.report()); !maps.Equal(got, sums(first)) {
		t.Errorf("packages %v, want %v", got, sums(first))
	}
	for _, index := range []string{"out/repo/apt/dists/debian12/InRelease", "out/" + first.Provenance} {
		if s.read(index) != other.read(index) {
			t.Errorf("%s differs", index)
		}
	}

	t.Run("a changed byte in the cache", func(t *testing.T) {
		other := other.in(t)
		archive, err := os.ReadFile(filepath.Join(served, "libgreet.tar.gz"))
		testenv.Must(t, err)
		sum := sha256.Sum256(archive)
		cache, err := cache.Open(other.cache)
		testenv.Must(t, err)
		defer cache.Close()
		blob, err := cache.Blob(hex.EncodeToString(sum[:]))
		testenv.Must(t, err)
		flipByte(t, blob)
		other.exits(1, "cache", "export", filepath.Join(t.TempDir(), "again.tar"), "--offline").says("libgreet.tar.gz")
	})
	t.Run("a changed byte in the bundle", func(t *testing.T) {
		flipByte(t, bundle)
		s.in(t).elsewhere().exits(1, "build", "--offline", "--cache-from", bundle).says("inputs.tar", "damaged")
	})
	t.Run("prune takes the real engine's state", func(t *testing.T) {
		state := filepath.Join(other.cache, "engine", "buildkit-v1")
		_, err := os.Stat(state)
		testenv.Must(t, err)
		other.in(t).run("cache", "prune", "--all")
		if _, err := os.Stat(state); err == nil {
			t.Error("it is still there")
		}
	})
}

// checkAttestations reads the bills of materials and the provenance, and holds them against the packages.
func checkAttestations(t testing.TB, s *site, r *report.Report) {
	t.Helper()
	var statement struct {
		Subject []struct {
			Name   string
			Digest struct{ SHA256 string }
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(s.read("out/"+r.Provenance)), &statement))
	attested := map[string]string{}
	for _, subject := range statement.Subject {
		attested[subject.Name] = subject.Digest.SHA256
	}
	for _, pkg := range r.Packages() {
		digest := sha256.Sum256([]byte(s.read("out/" + pkg.Path)))
		sum := hex.EncodeToString(digest[:])
		var bom cyclonedx.BOM
		testenv.Must(t, cyclonedx.NewBOMDecoder(strings.NewReader(s.read("out/"+pkg.SBOM)), cyclonedx.BOMFileFormatJSON).Decode(&bom))
		if subject := bom.Metadata.Component; subject.Name != pkg.Name || (*subject.Hashes)[0].Value != sum || attested[pkg.Path] != sum {
			t.Errorf("%s has sha256 %s; its SBOM says %+v, and the provenance %s", pkg.Path, sum, subject, attested[pkg.Path])
		}
		if pkg.Role == report.Runtime && !slices.ContainsFunc(*bom.Components, func(c cyclonedx.Component) bool { return c.Name == "gcc" }) {
			t.Errorf("the SBOM of %s does not name the compiler", pkg.Path)
		}
	}
	offered, err := filepath.Glob(s.path("out/repo/sources/*/SOURCES"))
	if err != nil || len(offered) == 0 {
		t.Fatalf("no sources are offered: %v", err)
	}
	for _, list := range offered {
		names, err := os.ReadFile(list)
		testenv.Must(t, err)
		_, err = os.Stat(filepath.Join(filepath.Dir(list), strings.TrimSpace(string(names))))
		testenv.Must(t, err)
	}
}
