package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// sample makes dir/pkg-1 with every kind of entry.
func sample(t *testing.T) (dir string) {
	testenv.Need(t, "tar", "find")
	dir = t.TempDir()
	testenv.Run(t, "sh", "-ec", `cd "$0"; mkdir -p pkg-1/empty pkg-1/lib; cd pkg-1
		echo run > configure; chmod 751 configure; seq 2000 > lib/libx.so.1; chmod 444 lib/libx.so.1
		ln -s libx.so.1 lib/libx.so; ln -s /opt/elsewhere absolute; ln configure hard
		echo long > "$(printf %0120d 1)"; echo odd > "$(printf 'a b\351')"; chmod 700 empty
		find . -exec touch -h -d @1000000000 {} +; touch -d @1100000000 configure`, dir)
	return dir
}

func listing(t *testing.T, dir string) string {
	return testenv.Run(t, "sh", "-ec", `cd "$0"; find . -mindepth 1 -printf '%p %y %m %T@ %l\n' | LC_ALL=C sort; find . -type f -exec cksum {} + | LC_ALL=C sort`, dir)
}

func TestUnpackMatchesTheOriginal(t *testing.T) {
	testenv.Need(t, "gzip", "xz", "bzip2", "zstd")
	dir := sample(t)
	want := listing(t, filepath.Join(dir, "pkg-1"))
	defer syscall.Umask(syscall.Umask(0o077))
	for _, name := range []string{"a.tar", "a.tar.gz", "a.tgz", "a.tar.xz", "a.txz", "a.tar.bz2", "a.tar.zst"} {
		file, out := filepath.Join(t.TempDir(), name), filepath.Join(t.TempDir(), "out")
		testenv.Run(t, "tar", "-C", dir, "-caf", file, "./pkg-1")
		for range 2 {
			testenv.Must(t, Unpack(file, name, out, Options{Strip: 1}))
			if got := listing(t, out); got != want {
				t.Errorf("%s: got\n%s\nwant\n%s", name, got, want)
			}
		}
		whole, err := os.ReadFile(file)
		testenv.Must(t, err)
		if name != "a.tar" && Unpack(save(t, whole[:len(whole)-5]), name, t.TempDir(), Options{}) == nil {
			t.Errorf("%s: a file cut short was accepted", name)
		}
	}
}

func file(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644} }
func symlink(name, to string) tar.Header {
	return tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: to}
}
func hardLink(name, to string) tar.Header {
	return tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: to}
}

// makeTar gives each file its own name as content.
func makeTar(t testing.TB, headers ...tar.Header) []byte {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, header := range headers {
		if header.Typeflag == tar.TypeReg {
			header.Size = int64(len(header.Name))
		}
		testenv.Must(t, writer.WriteHeader(&header))
		_, err := writer.Write([]byte(header.Name)[:header.Size])
		testenv.Must(t, err)
	}
	testenv.Must(t, writer.Close())
	return out.Bytes()
}

func save(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "archive")
	testenv.WriteFile(t, path, string(data))
	return path
}

func TestNothingLeavesTheDirectory(t *testing.T) {
	base := t.TempDir()
	outside := filepath.Join(base, "outside")
	victim := filepath.Join(outside, "file")
	testenv.WriteFile(t, victim, "untouched")
	before := listing(t, outside)
	directory := tar.Header{Typeflag: tar.TypeDir, Name: "l", Mode: 0o777}
	for name, test := range map[string]struct {
		headers []tar.Header
		refused bool
	}{
		"dot dot":               {[]tar.Header{file("../outside/file")}, true},
		"absolute":              {[]tar.Header{file(victim)}, true},
		"below a link":          {[]tar.Header{symlink("l", "../outside"), file("l/file")}, true},
		"below an absolute one": {[]tar.Header{symlink("l", outside), file("l/new")}, true},
		"mode through a link":   {[]tar.Header{symlink("l", outside), directory}, true},
		"hard link":             {[]tar.Header{hardLink("h", "../outside/file")}, true},
		"hard link by a link":   {[]tar.Header{symlink("l", outside), hardLink("h", "l/file")}, true},
		"pipe":                  {[]tar.Header{{Typeflag: tar.TypeFifo, Name: "p"}}, true},
		"link for a directory":  {[]tar.Header{directory, symlink("l", outside)}, false},
		"file over a link":      {[]tar.Header{symlink("l", victim), file("l")}, false},
	} {
		err := Unpack(save(t, makeTar(t, test.headers...)), "a.tar", filepath.Join(base, name), Options{})
		if (err != nil) != test.refused || listing(t, outside) != before {
			t.Errorf("%s: error %v, and outside is now\n%s", name, err, listing(t, outside))
		}
	}
}

func TestBadArchivesAreNamed(t *testing.T) {
	two := makeTar(t, file("abc"), file("def"))
	for want, test := range map[string]struct {
		data []byte
		opt  Options
	}{
		"more than 1 entries": {two, Options{MaxEntries: 1}},
		"more than 5 bytes":   {two, Options{MaxBytes: 5}},
		"nothing is left":     {two, Options{Strip: 1}},
		"not a tar archive":   {[]byte("<html>Please log in</html>"), Options{}},
		"is empty":            {nil, Options{}},
	} {
		err := Unpack(save(t, test.data), "x.tar.gz", t.TempDir(), test.opt)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "x.tar.gz") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	testenv.Must(t, Unpack(save(t, two), "x.tar", t.TempDir(), Options{MaxEntries: 2, MaxBytes: 6}))
}

func TestSetIDIsKeptOnlyOnRequest(t *testing.T) {
	path := save(t, makeTar(t, tar.Header{Typeflag: tar.TypeReg, Name: "tool", Mode: 0o4755}))
	for _, keep := range []bool{false, true} {
		out := t.TempDir()
		testenv.Must(t, Unpack(path, "a.tar", out, Options{KeepSetID: keep}))
		if info, err := os.Stat(filepath.Join(out, "tool")); err != nil || (info.Mode()&os.ModeSetuid != 0) != keep {
			t.Errorf("keep %v: %v, %v", keep, info.Mode(), err)
		}
	}
}

func TestCondaGivesPayloadAndLicences(t *testing.T) {
	var packed bytes.Buffer
	writer := zip.NewWriter(&packed)
	for name, content := range map[string][]byte{
		"pkg-lib-x_linux-64-1.0-h0_0.tar.zst":  makeTar(t, file("lib/libx.so"), file("info/licenses/NOTICE")),
		"info-lib-x_linux-64-1.0-h0_0.tar.zst": makeTar(t, file("info/index.json"), file("info/licenses/sub/LICENSE")),
	} {
		member, err := writer.Create(name)
		testenv.Must(t, err)
		compressor, _ := zstd.NewWriter(member)
		_, err = compressor.Write(content)
		testenv.Must(t, errors.Join(err, compressor.Close()))
	}
	testenv.Must(t, writer.Close())
	out := t.TempDir()
	testenv.Must(t, Unpack(save(t, packed.Bytes()), "lib-x_linux-64-1.0-h0_0.conda", out, Options{}))
	got := testenv.Run(t, "sh", "-c", `cd "$0" && find . -type f | LC_ALL=C sort`, out)
	if want := "./lib/libx.so\n./share/licenses/lib-x_linux-64/NOTICE\n./share/licenses/lib-x_linux-64/sub/LICENSE\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func writeTar(t *testing.T, dir string, mtime time.Time) []byte {
	var out bytes.Buffer
	testenv.Must(t, WriteTar(&out, dir, mtime))
	return out.Bytes()
}

func TestWriteTarIsReadByTar(t *testing.T) {
	dir, out := sample(t), t.TempDir()
	path := save(t, writeTar(t, dir, time.Time{}))
	testenv.Run(t, "tar", "-C", out, "-xpf", path)
	if got, want := listing(t, out), listing(t, dir); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWriteTarWithAFixedTimeIgnoresTimes(t *testing.T) {
	first, second, fixed := sample(t), sample(t), time.Unix(5, 0)
	testenv.Must(t, os.Chtimes(filepath.Join(second, "pkg-1/lib"), time.Now(), time.Now()))
	if !bytes.Equal(writeTar(t, first, fixed), writeTar(t, second, fixed)) {
		t.Error("equal trees gave different tars")
	}
}

func TestDigestDir(t *testing.T) {
	digest := func(change string) string {
		dir := sample(t)
		testenv.Run(t, "sh", "-ec", `cd "$0/pkg-1"; `+change, dir)
		sum, err := DigestDir(dir, nil)
		testenv.Must(t, err)
		return sum
	}
	plain := digest(":")
	for change, counts := range map[string]bool{
		"touch configure; chmod go= configure lib": false,
		"echo ran > configure":                     true,
		"chmod u-x configure":                      true,
		"mv hard hare":                             true,
		"ln -sfn /opt/other absolute":              true,
		"rmdir empty; touch empty":                 true,
	} {
		if (digest(change) != plain) != counts {
			t.Errorf("%s: should count: %v", change, counts)
		}
	}
}

func FuzzUnpack(f *testing.F) {
	f.Add(makeTar(f, symlink("l", ".."), file("l/x")))
	f.Add(makeTar(f, file("a/b"), hardLink("c", "a/b")))
	f.Fuzz(func(t *testing.T, data []byte) {
		base := t.TempDir()
		_ = Unpack(save(t, data), "a.tar", filepath.Join(base, "out"), Options{MaxBytes: 1 << 20, MaxEntries: 100})
		if entries, _ := os.ReadDir(base); len(entries) != 1 {
			t.Errorf("wrote outside: %v", entries)
		}
	})
}

func TestOCILayoutIsTheSameUnderAnyUmask(t *testing.T) {
	testenv.Need(t, "skopeo")
	image, err := random.Image(100, 1)
	testenv.Must(t, err)
	image = mutate.ConfigMediaType(mutate.MediaType(image, types.OCIManifestSchema1), types.OCIConfigJSON)
	write := func(umask int) string {
		defer syscall.Umask(syscall.Umask(umask))
		dir := t.TempDir()
		testenv.Must(t, WriteOCILayout(dir, image, map[string]string{"org.opencontainers.image.ref.name": "tag"}))
		var packed strings.Builder
		testenv.Must(t, WriteTar(&packed, dir, time.Unix(0, 0)))
		return packed.String()
	}
	packed := write(0o077)
	if write(0) != packed {
		t.Error("the umask changes the archive")
	}
	file := filepath.Join(t.TempDir(), "image.tar")
	testenv.WriteFile(t, file, packed)
	want, err := image.RawManifest()
	testenv.Must(t, err)
	if got := testenv.Run(t, "skopeo", "inspect", "--raw", "oci-archive:"+file+":tag"); got != string(want) {
		t.Errorf("skopeo read %s, want %s", got, want)
	}
}
