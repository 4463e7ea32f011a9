package image

import (
	"archive/tar"
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// rootOf indexes a tar of some entries, whose regular files all hold "content".
func rootOf(t *testing.T, headers ...tar.Header) *fileSystem {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "root.tar"))
	testenv.Must(t, err)
	t.Cleanup(func() { file.Close() })
	archive := tar.NewWriter(file)
	for _, header := range headers {
		content := ""
		if header.Typeflag == 0 && !strings.HasSuffix(header.Name, "/") {
			content = "content"
		}
		header.Size = int64(len(content))
		testenv.Must(t, archive.WriteHeader(&header))
		_, err := archive.Write([]byte(content))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	_, err = file.Seek(0, 0)
	testenv.Must(t, err)
	files, err := readFileSystem(file)
	testenv.Must(t, err)
	return files
}

func layerOf(t *testing.T, headers ...tar.Header) []byte {
	t.Helper()
	var layer bytes.Buffer
	testenv.Must(t, rootOf(t, headers...).writeTo(&layer))
	return layer.Bytes()
}

func TestLayerDependsOnlyOnTheFiles(t *testing.T) {
	testenv.Need(t, "tar")
	long := "./opt/" + strings.Repeat("long/", 60) + "name"
	first := layerOf(t,
		tar.Header{Name: "./"},
		tar.Header{Name: "./b", Mode: 0o2755, Gid: 42, ModTime: time.Unix(5, 0), Uname: "root"},
		tar.Header{Name: "./a", Typeflag: tar.TypeLink, Linkname: "./b"},
		tar.Header{Name: long, Mode: 0o644},
		tar.Header{Name: "./var/log/apt/", Mode: 0o755},
		tar.Header{Name: "./var/log/dpkg.log"},
		tar.Header{Name: "./var/cache/dnf/built-0-1234/"},
		tar.Header{Name: "./var/lib/dpkg/status-old"},
		tar.Header{Name: "./var/lib/apt/lists/mirror.example.org_InRelease"})
	second := layerOf(t,
		tar.Header{Name: "var/log/apt/", Mode: 0o755},
		tar.Header{Name: long, Mode: 0o644},
		tar.Header{Name: "a", Mode: 0o2755, Gid: 42, ModTime: time.Unix(9, 0)},
		tar.Header{Name: "b", Typeflag: tar.TypeLink, Linkname: "a"})
	if !bytes.Equal(first, second) {
		t.Error("the same files gave two layers")
	}
	file := filepath.Join(t.TempDir(), "layer.tar")
	testenv.WriteFile(t, file, string(first))
	listing := strings.Join(strings.Fields(testenv.Run(t, "tar", "--utc", "-tvf", file)), " ")
	for _, want := range []string{"-rwxr-sr-x 0/42 7 2024-01-01 00:00 a ", " b link to a ", "drwxrwxrwt 0/0 0 2024-01-01 00:00 tmp/", "var/log/apt/"} {
		if !strings.Contains(listing, want) {
			t.Errorf("the layer lacks %q: %s", want, listing)
		}
	}
	if got := testenv.Run(t, "tar", "-xOf", file, long[2:]); got != "content" {
		t.Errorf("the file with a long name holds %q", got)
	}
}

func TestBans(t *testing.T) {
	runtime, devel, modules := spec.RuntimeImage, spec.DevelImage, spec.ModulesImage
	for name, refusedIn := range map[string][]spec.ImageKind{
		"usr/lib/x86_64-linux-gnu/libcuda.so.1":            {runtime, devel, modules},
		"usr/lib64/libnvidia-ml.so.550.163.01":             {runtime, devel, modules},
		"usr/local/cuda-12.8/compat/libcuda.so":            {runtime, devel, modules},
		"usr/local/cuda-12.8/lib64/stubs/libcuda.so.1":     {runtime, devel, modules},
		"usr/lib/modules/6.1.0-50-amd64/updates/gdr.ko.xz": {runtime, devel},
		"usr/bin/x86_64-linux-gnu-gcc-12":                  {runtime, modules},
		"usr/libexec/gcc/x86_64-redhat-linux/11/cc1":       {runtime, modules},
		"usr/local/cuda-12.8/bin/nvcc":                     {runtime, modules},
		"usr/local/cuda-12.8/lib64/stubs/libcuda.so":       nil,
		"opt/site/cuda-runtime/12.8/lib/libcudart.so.12":   nil,
		"opt/site/openmpi/5.0.7/bin/mpicc":                 nil,
		"usr/lib/x86_64-linux-gnu/libgcc_s.so.1":           nil,
		"usr/share/vim/tutor/tutor.ko":                     nil,
	} {
		files := rootOf(t, tar.Header{Name: name})
		for _, kind := range []spec.ImageKind{runtime, devel, modules} {
			if problems := banned(kind, files); len(problems) > 0 != slices.Contains(refusedIn, kind) {
				t.Errorf("%s in a %s image: %q", name, kind, problems)
			}
		}
	}
}
