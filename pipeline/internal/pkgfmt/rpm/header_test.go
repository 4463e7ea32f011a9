package rpm

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// Whatever rpmutils accepts must decode, and come back the same after encoding.
func FuzzHeadersSurviveEncoding(f *testing.F) {
	seed, err := nfpmHead(model.Package{Name: "aa", Version: "1", Release: "1", Arch: model.ArchAll}, nil, time.Unix(1.7e9, 0))
	testenv.Must(f, err)
	f.Add(slices.Concat(seed.lead, seed.signature, seed.main))
	// With no digest of the main header, changes to it get past rpmutils.
	f.Add(slices.Concat(seed.lead, table{}.encodeSignature(), seed.main))
	f.Fuzz(func(t *testing.T, file []byte) {
		h, err := readHead(bytes.NewReader(file))
		if err != nil {
			return
		}
		signature, main := h.signatureTable().encodeSignature(), h.mainTable().encodeMain()
		again, err := readHead(bytes.NewReader(slices.Concat(h.lead, table{}.encodeSignature(), main)))
		if err != nil || !bytes.Equal(again.mainTable().encodeMain(), main) {
			t.Errorf("the main header did not survive: %v", err)
		}
		again, err = readHead(bytes.NewReader(slices.Concat(h.lead, signature, h.main)))
		if err != nil || !bytes.Equal(again.signatureTable().encodeSignature(), signature) {
			t.Errorf("the signature header did not survive: %v", err)
		}
	})
}
