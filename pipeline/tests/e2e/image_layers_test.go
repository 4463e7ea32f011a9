package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const imageTarget = "debian12/" + runtime.GOARCH

// An imageLayer is a layer, and what the image's history says that it holds.
type imageLayer struct {
	holds  string
	digest string
	size   int64
}

func layersOf(manifest v1.Manifest, config v1.ConfigFile) (layers []imageLayer) {
	steps := slices.DeleteFunc(config.History, func(step v1.History) bool { return step.EmptyLayer })
	for i, layer := range manifest.Layers {
		layers = append(layers, imageLayer{strings.TrimPrefix(steps[i].CreatedBy, "gdrstack image: "), layer.Digest.Hex, layer.Size})
	}
	return layers
}

func inspectLayers(t *testing.T, source string) []imageLayer {
	t.Helper()
	var manifest v1.Manifest
	var config v1.ConfigFile
	testenv.Must(t, json.Unmarshal([]byte(testenv.Run(t, "skopeo", "inspect", "--tls-verify=false", "--raw", source)), &manifest))
	testenv.Must(t, json.Unmarshal([]byte(testenv.Run(t, "skopeo", "inspect", "--tls-verify=false", "--config", source)), &config))
	return layersOf(manifest, config)
}

// wantLayers checks which of an image's layers an earlier image has too.
func wantLayers(t *testing.T, before, after []imageLayer, want ...string) {
	t.Helper()
	var got []string
	for _, layer := range after {
		if slices.Contains(before, layer) {
			got = append(got, layer.holds+": same")
		} else {
			got = append(got, layer.holds+": new")
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the layers are %q, want %q", got, want)
	}
}

// applyLayer removes what the layer's whiteouts name, and unpacks the rest.
func applyLayer(t *testing.T, file, root string) {
	t.Helper()
	for entry := range strings.SplitSeq(testenv.Run(t, "tar", "--numeric-owner", "--quoting-style=literal", "-xvf", file, "-C", root), "\n") {
		if hidden, isWhiteout := strings.CutPrefix(path.Base(entry), ".wh."); isWhiteout {
			testenv.Must(t, os.Remove(filepath.Join(root, entry)))
			testenv.Must(t, os.RemoveAll(filepath.Join(root, path.Dir(entry), hidden)))
		}
	}
}

// pushBase pushes an image of a root, with some files in a second layer.
func pushBase(t *testing.T, ref, root string, config v1.Config, files map[string]string) {
	t.Helper()
	dir, top := t.TempDir(), filepath.Join(t.TempDir(), "top.tar")
	for file, content := range files {
		testenv.WriteFile(t, filepath.Join(dir, file), content)
	}
	testenv.Run(t, "tar", "--mode=755", "-cf", top, "-C", dir, ".")
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: config})
	testenv.Must(t, err)
	for _, file := range []string{root, top} {
		layer, err := tarball.LayerFromFile(file, tarball.WithCompressionLevel(0))
		testenv.Must(t, err)
		image, err = mutate.Append(image, mutate.Addendum{Layer: layer, History: v1.History{CreatedBy: "theirs"}})
		testenv.Must(t, err)
	}
	tag, err := name.NewTag(ref)
	testenv.Must(t, err)
	testenv.Must(t, remote.Write(tag, image, remote.WithContext(t.Context())))
}

func TestImageOnTheStacksOwnBase(t *testing.T) {
	testenv.NeedFull(t)
	debian, _ := testenv.DebianRoot(t)
	s, host := fixtureSite(t), fixture.Registry(t)
	config := v1.Config{
		Env:        []string{"PATH=/opt/conda/bin:/usr/bin:/bin", "LD_LIBRARY_PATH=/usr/local/cuda/lib64", "a.b=two\nlines"},
		Entrypoint: []string{"/opt/conda/bin/python"}, User: "1000", WorkingDir: "/workspace", Labels: map[string]string{"theirs": "yes"},
	}
	files := map[string]string{
		"opt/conda/bin/python": "#!/bin/sh\necho their python\n", "usr/bin/gcc": "", "usr/local/cuda/compat/libcuda.so.550.1": "",
		"etc/dpkg/dpkg.cfg.d/slim": "path-exclude /usr/share/doc/*\n", "var/log/theirs.log": "old",
	}
	base := host + "/ml/torch:2"
	pushBase(t, base, debian, config, files)
	theirs := inspectLayers(t, "docker://"+base)
	s.appendTo("stack.yaml", fmt.Sprintf("images: {kinds: runtime, repository: '%s/hpc/tiny', base: '%s', packages: [ed]}\n", host, base))
	s.run("lock").says("images base " + imageTarget + ": new")
	s.build("--locked")

	// The tag moves on to another release, and the lock keeps the first.
	files["usr/lib/os-release"] = "ID=debian\nVERSION_ID=\"13\"\n"
	pushBase(t, base, debian, config, files)
	s.run("image", "--push").says("the licence of NVIDIA's driver (/usr/local/cuda/compat/libcuda.so.550.1) limits redistribution", "updated stack.lock")
	image := pull(t, "docker://"+s.images(1, "--push", "--locked")[0].Reference)
	wantLayers(t, theirs, image.layers, "theirs: same", "theirs: same", "system packages: new", "libgreet: new", "greeter: new", "package database and settings: new")
	image.run(t.TempDir(), `greeter; python; echo "$PATH $LD_LIBRARY_PATH"; ls /usr/share/doc/ed/copyright /opt/tiny/libgreet/1.0/share/licenses/*
env -i /sbin/ldconfig -p | grep -c libgreet.so.1; echo "logs: [$(find /var/log -type f)]"`).
		says("hello from 1.0\ntheir python\n", "/bin:/opt/conda/bin:/usr/bin:/bin /opt/tiny/libgreet/1.0/lib:/usr/local/cuda/lib64\n", "logs: []")
	if got := image.config; !slices.Equal(got.Entrypoint, config.Entrypoint) || got.Cmd != nil || got.User != "1000" ||
		got.WorkingDir != "/workspace" || got.Labels["theirs"] != "yes" || !slices.Contains(got.Env, "a.b=two\nlines") {
		t.Errorf("the base's configuration became %+v", got)
	}

	locked := s.read("stack.lock")
	s.exits(2, "lock", "--update", "base").says("stack.yaml:", "is debian 13, and the packages for debian12 are built against the libraries of debian 12")
	files["usr/lib/os-release"] = "ID=ubuntu\nVERSION_ID=\"12.04\"\n"
	pushBase(t, base, debian, config, files)
	s.exits(2, "lock", "--update", "base").says("is ubuntu 12")
	if s.read("stack.lock") != locked {
		t.Error("a refused base changed the lock")
	}
	s.edit("stack.yaml", "base: '"+base+"', ", "")
	s.run("lock").says("images base " + imageTarget + ": no longer pinned")
}

// TestImageKeepsItsDigestWhenTheArchiveMoves has a repository of gdrstack's own making stand for the distro's, since that one must move.
func TestImageKeepsItsDigestWhenTheArchiveMoves(t *testing.T) {
	testenv.NeedFull(t)
	vendor := fixtureSite(t)
	vendor.write("stack.yaml", "format: 1\nname: vendor\nspecs: specs\nmatrix: {distro: debian12}\nproviders: {root: bootstrap}\ncomponents: {note: 1.0}\n")
	vendor.write("specs/components/note.yaml", strings.Replace(noteRecipe, "echo noted", "echo first "+vendor.dir, 1))
	publish := func() {
		vendor.run("lock")
		vendor.build()
		vendor.run("repo", "publish", "www")
	}
	publish()
	url := fixture.Files(t, vendor.path("www"))

	s := fixtureSite(t)
	s.write("specs/distros/debian12.yaml", fmt.Sprintf(
		"format: 1\nname: debian12\nlike: debian12\nrepos: {name: vendor, url: '%s/apt', suite: debian12, components: main, keys: '%[1]s/%s'}\nvaults: []\n", url, sign.PublicFile))
	s.appendTo("stack.yaml", "images: {kinds: runtime, packages: [vendor-note-1.0]}\n")
	s.run("lock")
	s.build()
	first := s.images(1)[0]

	vendor.edit("specs/components/note.yaml", "echo first", "echo second")
	publish()
	// Without the file in the cache, it must be asked for by its version.
	file, err := lock.Read(s.path("stack.lock"))
	testenv.Must(t, err)
	pin := file.Pins[slices.IndexFunc(file.Pins, func(pin lock.Pin) bool { return pin.Input == lock.ImagesInput })]
	blob := strings.TrimSpace(testenv.Run(t, "find", s.cache, "-path", "*/engine*", "-prune", "-o", "-path", "*/blobs/*", "-name", pin.Packages[0].SHA256, "-print", "-quit"))
	testenv.Must(t, os.Remove(blob))
	testenv.Must(t, os.RemoveAll(s.path("out")))
	s.run("lock")
	s.build("--locked")
	if again := s.images(1, "--locked")[0]; again.Digest != first.Digest {
		t.Errorf("the image was %s, and is now %s", first.Digest, again.Digest)
	}
	before := pull(t, "oci-archive:"+s.path(first.Path))
	before.run(t.TempDir(), "cat /opt/vendor/note/*/share/note").says("first")

	s.run("lock", "--update", "images").says("images runtime packages " + imageTarget + ": no longer pinned")
	after := pull(t, "oci-archive:"+s.path(s.images(1)[0].Path))
	after.run(t.TempDir(), "cat /opt/vendor/note/*/share/note").says("second")
	wantLayers(t, before.layers, after.layers, "base: same", "system packages: new", "libgreet: same", "greeter: same", "package database and settings: new")

	// A vendor's image lists the vendor's repository already, with its keys in another place.
	debian, _ := testenv.DebianRoot(t)
	base, list := fixture.Registry(t)+"/vendor/base:1", "etc/apt/sources.list.d/vendor.list"
	pushBase(t, base, debian, v1.Config{}, map[string]string{list: "deb [signed-by=/usr/share/keyrings/vendor.gpg] " + url + "/apt debian12 main\n"})
	s.edit("stack.yaml", "kinds: runtime", "kinds: runtime, base: '"+base+"'")
	pull(t, "oci-archive:"+s.path(s.images(1)[0].Path)).run(t.TempDir(), "cat /opt/vendor/note/*/share/note /"+list).says("second", "vendor.gpg")
}

const documentedRPM = `Name: tool
Version: 1
Release: 1
Summary: Has its licence among its documentation
License: MIT
BuildArch: noarch
%description
%install
install -D /dev/null %{buildroot}/usr/share/doc/tool/COPYING
%files
%doc /usr/share/doc/tool/COPYING
`

func TestDnfKeepsLicensesOnARootWithNoDocs(t *testing.T) {
	testenv.NeedFull(t)
	testenv.NeedRoot(t)
	testenv.Need(t, "rpmbuild", "runc")
	shared, root := t.TempDir(), pulledImage{t: t, bundle: t.TempDir(), config: v1.Config{Env: []string{"PATH=/usr/bin", "HOME=/root"}}}
	testenv.WriteFile(t, filepath.Join(shared, "tool.spec"), documentedRPM)
	testenv.Run(t, "rpmbuild", "-bb", "--define", "_topdir "+shared, filepath.Join(shared, "tool.spec"))
	files := filepath.Join(root.bundle, "rootfs")
	testenv.WriteFile(t, filepath.Join(files, "etc/rpm/macros.slim"), "%_excludedocs 1\n")
	applyLayer(t, selfContainedRoot(t), files)
	testenv.WriteFile(t, filepath.Join(files, "etc/dnf/dnf.conf"), "[main]\ntsflags=nodocs\n")

	dnf := pkgmgr.For("dnf")
	prelude, secrets, err := pkgmgr.ConfigureLocal(dnf, nil)
	testenv.Must(t, err)
	for _, secret := range secrets {
		testenv.WriteFile(t, filepath.Join(files, secret.Target), string(secret.Data))
	}
	start, end := dnf.KeepDocs()
	install := dnf.Install("RPMS/noarch/tool-1-1.noarch.rpm") + "\n" + `echo "$when: [$(ls /usr/share/doc/tool)]"`
	root.run(shared, strings.Join([]string{prelude, "when=before", install, "rpm -e tool", start, "when=after", install, end, "ls /etc/rpm/*gdrstack* || echo clean"}, "\n")).
		says("before: []", "after: [COPYING]", "clean")
}
