package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	oci "github.com/opencontainers/runtime-spec/specs-go"

	"gdrstack/pipeline/internal/input/rootfs"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

type madeImage struct{ Kind, Reference, Digest, Path, SBOM string }

func (s *site) images(count int, args ...string) []madeImage {
	s.t.Helper()
	var made struct{ Images []madeImage }
	testenv.Must(s.t, json.Unmarshal([]byte(s.run(append([]string{"image", "--json"}, args...)...).stdout), &made))
	if len(made.Images) != count {
		s.t.Fatalf("want %d images, got %v", count, made.Images)
	}
	return made.Images
}

// A pulledImage is one that skopeo fetched, unpacked as a bundle for runc.
type pulledImage struct {
	t      *testing.T
	bundle string
	config v1.Config
	layers []imageLayer
}

func pull(t *testing.T, source string, flags ...string) pulledImage {
	t.Helper()
	testenv.Need(t, "skopeo", "tar", "runc")
	p, dir := pulledImage{t: t, bundle: t.TempDir()}, t.TempDir()
	testenv.Run(t, "skopeo", append(append([]string{"--insecure-policy", "copy", "--src-tls-verify=false"}, flags...), source, "dir:"+dir)...)
	var manifest v1.Manifest
	var config v1.ConfigFile
	readJSON(t, filepath.Join(dir, "manifest.json"), &manifest)
	readJSON(t, filepath.Join(dir, manifest.Config.Digest.Hex), &config)
	p.config = config.Config
	testenv.Must(t, os.Mkdir(filepath.Join(p.bundle, "rootfs"), 0o755))
	for _, layer := range manifest.Layers {
		applyLayer(t, filepath.Join(dir, layer.Digest.Hex), filepath.Join(p.bundle, "rootfs"))
	}
	p.layers = layersOf(manifest, config)
	return p
}

func readJSON[T any](t *testing.T, path string, into *T) {
	t.Helper()
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	testenv.Must(t, json.Unmarshal(data, into))
}

// run runs a script with the image's environment and no network, in shared, which is a host directory.
func (p pulledImage) run(shared, script string) result {
	p.t.Helper()
	file := filepath.Join(p.bundle, "config.json")
	testenv.Must(p.t, os.RemoveAll(file))
	testenv.Run(p.t, "runc", "spec", "--bundle", p.bundle)
	var config oci.Spec
	readJSON(p.t, file, &config)
	config.Root.Readonly, config.Process.Terminal = false, false
	// Docker and Warewulf let root change any file, and runc by itself does not.
	caps := config.Process.Capabilities
	caps.Bounding = append(caps.Bounding, "CAP_CHOWN", "CAP_DAC_OVERRIDE", "CAP_FOWNER")
	caps.Effective, caps.Permitted = caps.Bounding, caps.Bounding
	config.Process.Env, config.Process.Cwd, config.Process.Args = p.config.Env, "/mnt", []string{"bash", "-ec", script}
	config.Mounts = append(config.Mounts, oci.Mount{Source: shared, Destination: "/mnt", Type: "bind", Options: []string{"bind"}})
	data, err := json.Marshal(config)
	testenv.Must(p.t, err)
	testenv.WriteFile(p.t, file, string(data))
	name := fmt.Sprintf("gdrstack-test-%x", sha256.Sum256([]byte(p.bundle)))
	return result{t: p.t, stdout: testenv.Run(p.t, "runc", "--root", p.t.TempDir(), "run", "--bundle", p.bundle, name)}
}

// guardedRegistry takes only the login that it returns.
func guardedRegistry(t *testing.T) (host, login string) {
	registry := fixture.RegistryHandler()
	return strings.TrimPrefix(fixture.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ci" || password != "open-sesame" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		registry.ServeHTTP(w, r)
	})), "http://"), "ci:open-sesame"
}

// usePrivateSettings gives the site a CA, a login and another spelling of Debian's mirror.
func (s *site) usePrivateSettings() {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	server.Close()
	s.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	root, _ := testenv.DebianRoot(s.t)
	mirror, err := rootfs.AptMirror(root)
	testenv.Must(s.t, err)
	s.write(".config/gdrstack/settings.yaml", fmt.Sprintf("format: 1\nmirrors: {debian: %q}\nca_file: %q\ncredentials: {host: mirror.example.org, user: site, password: hidden}\n",
		strings.Replace(mirror, "/debian", ":80/debian", 1), s.path("ca.pem")))
}

func TestRuntimeImageIsPushedPulledAndRun(t *testing.T) {
	testenv.Need(t, "skopeo")
	host, login := guardedRegistry(t)
	s := shardedSite(t, "images: {kinds: runtime}\n")
	s.exits(2, "image", "--from", "shards/1").says("which shards/1 does not have")
	s.exits(2, "image", "--from", "shards", "--push").says("--push needs a repository")
	s.exits(2, "image", "--from", "shards", "--cell", "distro=debian13").says("no cell")
	s.edit("stack.yaml", "kinds: runtime", "kinds: runtime, repository: '"+host+"/hpc/tiny'")
	s.write("docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(login))))
	s.env = append(s.env, "DOCKER_CONFIG="+s.path("docker"))

	s.exits(2, "image", "--from", "shards", "--locked").says("images runtime packages debian12/", "run gdrstack image without --locked")

	s.usePrivateSettings()
	pushed := s.images(1, "--from", "shards", "--push")[0]
	result{t: t, stdout: s.read("out/logs/image-runtime-debian12-" + runtime.GOARCH + ".log")}.says(":80/debian")
	if want := host + "/hpc/tiny:runtime-debian12-" + runtime.GOARCH; pushed.Reference != want {
		t.Errorf("it was pushed as %s, want %s", pushed.Reference, want)
	}
	image := pull(t, "docker://"+pushed.Reference, "--src-creds", login)
	image.run(t.TempDir(), `greeter; ls -A "$GREET_HOME"; stat -c '%n %a %G' /usr/bin/chage /tmp
env -i /sbin/ldconfig -p | grep -o 'libgreet.so.1 .*/libgreet/1.[01]' | sed 's/.*=>/the loader has/'
echo "changed: [$(dpkg --verify)]"; echo "left: [$(find /var/log /var/lib/apt/lists /run /tmp -type f; find /etc -name '*gdrstack*'; grep -r :80/ /etc/apt)]"
cat /opt/tiny/greeter/*/share/licenses/LICENSE >/dev/null`).
		says("hello from 1.1\nenv.sh\nlib\nshare\n", "/usr/bin/chage 2755 shadow", "/tmp 1777 root\nthe loader has /opt/tiny/libgreet/1.1\n", "changed: []", "left: []")
	for label, want := range map[string]string{"component.libgreet": "1.0,1.1", "component.greeter": "2.0", "axis.distro": "debian12", "kind": "runtime"} {
		if got := image.config.Labels["gdrstack."+label]; got != want {
			t.Errorf("the label %s is %q, want %q", label, got, want)
		}
	}
	result{t: t, stdout: s.read(pushed.SBOM)}.says(strings.TrimPrefix(pushed.Digest, "sha256:"), "pkg:deb/tiny/tiny-libgreet-1.1@", "pkg:deb/debian/libc6@")

	// An equal digest also shows that none of the settings is inside.
	testenv.Must(t, os.Remove(s.path(".config/gdrstack/settings.yaml")))
	written := s.images(1, "--from", "shards", "--locked")[0]
	if written.Digest != pushed.Digest {
		t.Errorf("the image was %s, and is now %s", pushed.Digest, written.Digest)
	}
	for _, transport := range []string{"oci-archive:", "docker-archive:"} {
		result{t: t, stdout: testenv.Run(t, "skopeo", "inspect", "--config", transport+s.path(written.Path))}.says("GREET_HOME=/opt/tiny/libgreet/1.1")
	}

	// The build rewrites the lock, and must keep the image's pins.
	s.write("greeter/new", "")
	s.build()
	changed := s.images(1, "--locked", "--layout")[0]
	wantLayers(t, image.layers, inspectLayers(t, "oci:"+s.path(changed.Path)), "base: same", "libgreet: same", "greeter: new", "package database and settings: new")
}

const noteRecipe = `format: 1
name: note
summary: One file
license: MIT
versions: {1.0: {}}
jobs:
  - kind: library
    no_source: true
    script: |
      mkdir -p "$destdir$prefix/share"
      echo noted >"$destdir$prefix/share/note"
    packages: {files: "share/*"}
    set: NOTE=${prefix}/share/note
`

// TestImageOnABaseImage has dnf run in a Debian root, which stands in for Enterprise Linux.
func TestImageOnABaseImage(t *testing.T) {
	testenv.NeedFull(t)
	testenv.NeedRoot(t)
	debian, _ := testenv.DebianRoot(t)
	for _, c := range []struct{ like, root, look string }{
		{"debian12", debian, `! grep :80/ /etc/apt/sources.list && grep -q ^deb /etc/apt/sources.list`},
		{"rocky9", selfContainedRoot(t), `[ "$(rpm -qa --qf '%{NAME} ')" = "site-note-1.0 " ]`},
	} {
		t.Run(c.like, func(t *testing.T) {
			s := newSite(t, "format: 1\nname: site\nspecs: specs\nmatrix: {distro: local}\nproviders: {root: image}\ncomponents: {note: 1.0}\n")
			s.write("specs/distros/local.yaml", fmt.Sprintf(localDistro, c.like, fixture.PushRoot(t, fixture.Registry(t), c.root)))
			s.write("specs/components/note.yaml", noteRecipe)
			if c.like == "debian12" {
				s.usePrivateSettings()
			}
			s.build()
			made := s.images(1, "--kind", "runtime", "--layout")[0]
			pull(t, "oci:"+s.path(made.Path)).run(t.TempDir(), `export HOME=/root; cat "$NOTE"; `+c.look+" && echo clean").says("noted", "clean")
			if again := s.images(1, "--kind", "runtime", "--layout")[0]; again != made {
				t.Errorf("the image was %v, and is now %v", made, again)
			}

			s.edit("specs/components/note.yaml", `echo noted >"$destdir$prefix/share/note"`, `touch "$destdir$prefix"/share/{libnvcuvid.so.550,nvidia.ko,cc1}`)
			s.build()
			s.exits(1, "image", "--kind", "runtime").says("it holds a driver library", "it holds a kernel module", "it holds a compiler")
			if files, _ := filepath.Glob(s.path("out/images/*.tar")); len(files) > 0 {
				t.Errorf("a refused image was written: %q", files)
			}
		})
	}
}

func TestRealImageRunsTwoRanks(t *testing.T) {
	s := referenceUserSpace(t)
	made, shared := s.images(2, "--push", "--repository", fixture.Registry(t)+"/demo"), t.TempDir()
	t.Log(made)
	pull(t, "docker://"+made[1].Reference).run(shared, sumProgram+"mpicc sum.c -o sum")
	runtimeLayers, develLayers := inspectLayers(t, "docker://"+made[0].Reference), inspectLayers(t, "docker://"+made[1].Reference)
	t.Logf("the layers' bytes:\nruntime: %v\ndevel: %v", runtimeLayers, develLayers)
	if runtimeLayers[0] != develLayers[0] {
		t.Error("the two images do not share their base")
	}
	t.Log(pull(t, "docker://"+made[0].Reference).run(shared, `command -v mpicc gcc || echo no compiler
echo "$NVIDIA_REQUIRE_CUDA"; env -i /sbin/ldconfig -p | grep -q libmpi.so.40
ompi_info --parsable --all | grep built_with_cuda_support:value
mpirun --allow-run-as-root --oversubscribe -n 2 --mca pml ucx ./sum`).says("no compiler", "cuda>=12.0", "value:true", "rank 0 has sum 3", "rank 1 has sum 3").stdout)
}

func TestModulesImageCarriesThePackagedModules(t *testing.T) {
	testenv.NeedFull(t)
	s := kernelSite(t)
	r := s.build()
	kernel := jobOf(t, r, "gdrcopy", "module").Axes["kernel"]
	made := s.images(1, "--kind", "modules")[0]
	image := pull(t, "docker-archive:"+s.path(made.Path))
	output := image.run(t.TempDir(), "show='-S "+kernel+` --show-depends'
# gdrdrv is loaded by a modprobe in its install line.
$(modprobe -d /opt $show gdrdrv | sed -n 's|^install .*\(/sbin/modprobe .*\) .CMDLINE_OPTS.*|\1|p') $show
echo "astray: [$(grep -ohP '/sbin/modprobe (?!-d /opt ).*' /usr/lib/modprobe.d/*site* 2>&1)]"
modinfo -b /opt -k `+kernel+` -F signer gdrdrv
ls /usr/share/doc/site-gdrcopy-module*/LICENSE
find /opt -name '*.ko*' -printf '%f\n'; echo "kernels: [$(ls /boot)]"`).
		says("insmod /opt/lib/modules/"+kernel+"/updates/site-gdrcopy-module", "site modules", "/nvidia.ko", "nvidia-peermem.ko", "kernels: []", "astray: []")
	if strings.Contains(output.stdout, "nv_peer_mem") {
		t.Errorf("it has both modules that serve peer memory:\n%s", output.stdout)
	}
	if got := image.config.Labels["gdrstack.axis.kernel"]; got != kernel {
		t.Errorf("its label names the kernel %q", got)
	}

	flipByte(t, s.debPath(r, "site-gdrcopy-module", kernel))
	s.exits(1, "image", "--kind", "modules").says("is not the file that was built")
}
