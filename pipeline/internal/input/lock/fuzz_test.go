package lock

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// Every command reads the lock and writes it back, which must lose nothing.
func FuzzLock(f *testing.F) {
	sum := strings.Repeat("ab", 32)
	f.Add([]byte(`format: 1
gdrstack: 0.1.0
key: ABCD
releases:
  job: {release: 2, inputs: {source: 0123, "a b": 1e3}}
pins:
  - {input: source, for: ucx 1.10, request: "2", files: [{mirror: debian, path: pool/u, sha256: ` + sum + `}]}
  - {input: root, for: &distro debian12, request: *distro, bootstrap: [apt=2.6], packages: ["gcc 4:12 amd64 ` + sum + `"]}
`))
	f.Add([]byte("format: 2\ngdrstack: 0.2.0\nreleases:\n  job: {release: 3, reason: 'a change in: source', inputs: {source: abc}, sum: abc}\npins: []\nend: true\n"))
	path := filepath.Join(f.TempDir(), "stack.lock")
	f.Fuzz(func(t *testing.T, text []byte) {
		testenv.Must(t, os.WriteFile(path, text, 0o644))
		var file *File
		var err error
		testenv.Allocates(t, 64<<20+2000*len(text), func() { file, err = Read(path) })
		if err != nil {
			if !diag.IsInput(err) || !strings.Contains(err.Error(), path) {
				t.Fatalf("the error does not blame the file: %v", err)
			}
			return
		}
		_, err = file.Write(path)
		testenv.Must(t, err)
		again, err := Read(path)
		if err != nil {
			t.Fatalf("what was written cannot be read: %v", err)
		}
		// Printed, an empty list and an absent one are alike.
		if before, after := fmt.Sprintf("%+v", *file), fmt.Sprintf("%+v", *again); before != after {
			t.Fatalf("%q reads back as %q", before, after)
		}
		if changed, err := again.Write(path); changed || err != nil {
			t.Errorf("writing it a second time changed it: %v", err)
		}
	})
}
