package kmod

import (
	"encoding/binary"
	"reflect"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// The seeds in testdata/fuzz include the modules of testdata/pair, as Debian 12's kernel builds them.
func FuzzModule(f *testing.F) {
	f.Fuzz(func(t *testing.T, content []byte) {
		var module *Module
		var err error
		testenv.Allocates(t, 320<<20, func() { module, err = Read("fuzz.ko", content) })
		if err != nil {
			return
		}
		_, _ = module.Kernel(), module.SignedBy()
		// A signature and a compression, which the kernel takes off again, must change nothing else.
		const message = "not PKCS#7"
		signed := slices.Concat(module.image, []byte(message+pkcs7Descriptor), binary.BigEndian.AppendUint32(nil, uint32(len(message))), []byte(signatureMarker))
		packed, _, err := Compress(signed, Config{"MODULE_COMPRESS_GZIP": "y"})
		testenv.Must(t, err)
		again, err := Read("fuzz.ko.gz", packed)
		if err != nil || string(again.signature) != message {
			t.Fatalf("signed and compressed, it cannot be read: %v", err)
		}
		again.signature = module.signature
		if !reflect.DeepEqual(again, module) {
			t.Errorf("%+v became %+v", module, again)
		}
	})
}
