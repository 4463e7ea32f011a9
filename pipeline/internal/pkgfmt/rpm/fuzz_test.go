package rpm

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// withoutDigests returns an rpm in which a change gets past the checks of the header and the payload.
func withoutDigests(f *testing.F, file []byte) []byte {
	in := bytes.NewReader(file)
	h, err := readHead(in)
	testenv.Must(f, err)
	tags := h.mainTable()
	delete(tags, rpmutils.PAYLOADDIGEST)
	return slices.Concat(h.lead, table{}.encodeSignature(), tags.encodeMain(), file[len(file)-in.Len():])
}

// A repository signs whatever Read accepts, and the signed copy must be the same package.
func FuzzReadAndSign(f *testing.F) {
	pkg := model.Package{Name: "aa", Version: "1", Release: "1", Arch: model.ArchAll, Summary: "s", License: "MIT",
		Depends: []model.Relation{{Name: "lib", Op: ">=", Version: "2"}},
		Files:   []model.File{{Path: "/opt/file", Content: []byte("content")}, {Path: "/opt/link", Kind: model.Symlink, Target: "file"}}}
	spool, err := os.Create(filepath.Join(f.TempDir(), "spool"))
	testenv.Must(f, err)
	var seed bytes.Buffer
	testenv.Must(f, errors.Join(Write(&seed, pkg, model.Options{Compression: "gzip", Time: time.Unix(1.7e9, 0)}, spool), spool.Close()))
	f.Add(seed.Bytes())
	f.Add(withoutDigests(f, seed.Bytes()))
	f.Fuzz(func(t *testing.T, file []byte) {
		var info *Info
		var err error
		limit := 32<<20 + 1000*len(file)
		testenv.Allocates(t, limit, func() { info, err = Read(bytes.NewReader(file), nil, nil) })
		if err != nil {
			return
		}
		var signed bytes.Buffer
		testenv.Allocates(t, limit, func() {
			testenv.Must(t, copySigned(&signed, func(io.Reader) ([]byte, error) { return []byte("\x89 a packet"), nil },
				func() io.Reader { return bytes.NewReader(file) }))
		})
		again, err := Read(&signed, nil, nil)
		if err != nil {
			t.Fatalf("the signed copy cannot be read: %v", err)
		}
		again.HeaderStart, again.HeaderEnd = info.HeaderStart, info.HeaderEnd
		if !reflect.DeepEqual(again, info) {
			t.Errorf("signing turned %+v into %+v", info, again)
		}
	})
}

func FuzzPayload(f *testing.F) {
	members, err := payload.Members([]model.File{{Path: "/file", Content: []byte("content")}, {Path: "/link", Kind: model.Symlink, Target: "file"}})
	testenv.Must(f, err)
	var seed bytes.Buffer
	_, err = writeCPIO(&payload.Counter{Writer: &seed}, members, time.Unix(1.7e9, 0))
	testenv.Must(f, err)
	f.Add(seed.Bytes())
	f.Fuzz(func(t *testing.T, archive []byte) {
		var total int64
		testenv.Allocates(t, 8<<20+100*len(archive), func() {
			_ = visitCPIO(bytes.NewReader(archive), func(file model.File, content io.Reader) error {
				size, err := io.Copy(io.Discard, content)
				total += size + int64(len(file.Path)+len(file.Target))
				return err
			})
		})
		if total > int64(len(archive)) {
			t.Errorf("%d bytes came out of %d", total, len(archive))
		}
	})
}

func FuzzRichDependency(f *testing.F) {
	f.Add("((a >= 1:2-3 or libc.so.6()(64bit)) and (b if c else d) and (e with f < 2) and (g without h))")
	f.Fuzz(func(t *testing.T, text string) {
		var needs []model.Relation
		var err error
		testenv.Allocates(t, 8<<20+10_000*len(text), func() { needs, err = ParseRich(text) })
		if err != nil {
			return
		}
		for _, need := range needs {
			for _, choice := range need.Choices() {
				if choice.Name == "" || !strings.Contains(text, choice.Name) || (choice.Op == "") != (choice.Version == "") {
					t.Fatalf("%q gives %+v", text, choice)
				}
			}
		}
		// A plain name may have brackets that do not pair, and none may nest without limit.
		if !strings.HasPrefix(text, "(") || strings.TrimSpace(text) != text || strings.Count(text, "(") >= maxNesting {
			return
		}
		if both, err := ParseRich("(" + text + " and " + text + ")"); err != nil || !reflect.DeepEqual(both, slices.Concat(needs, needs)) {
			t.Errorf("%q gives %+v, and twice %+v: %v", text, needs, both, err)
		}
	})
}
