package buildkit

import (
	"archive/tar"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/engine"
)

func TestDroppingDevicesLeavesEveryOtherByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var whole, want, got bytes.Buffer
		all, kept := tar.NewWriter(&whole), tar.NewWriter(&want)
		var device string
		for i := range random.IntN(8) {
			// Long names take extra blocks.
			header := tar.Header{Name: fmt.Sprint("./", strings.Repeat("n", random.IntN(300)), i), Format: []tar.Format{tar.FormatPAX, tar.FormatGNU}[random.IntN(2)]}
			writers := []*tar.Writer{all}
			switch kind := random.IntN(4); {
			case kind == 0:
				header.Typeflag, device = []byte{tar.TypeChar, tar.TypeBlock}[random.IntN(2)], header.Name
			case kind == 1 && device != "":
				header.Typeflag, header.Linkname = tar.TypeLink, device[2:]
			default:
				header.Typeflag, header.Size, writers = tar.TypeReg, random.Int64N(5)*256, append(writers, kept)
			}
			for _, writer := range writers {
				if err := writer.WriteHeader(&header); err != nil {
					t.Fatal(err)
				}
				_, _ = writer.Write(bytes.Repeat([]byte{'x'}, int(header.Size)))
			}
		}
		_, _ = all.Close(), kept.Close()
		if err := dropDevices(&got, &whole); err != nil || !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Fatalf("got %d bytes and %v, want %d others", got.Len(), err, want.Len())
		}
	}
}

func TestARootIsCheckedBeforeDevicesAreDropped(t *testing.T) {
	root := engine.RootArchive{Path: os.DevNull, SHA256: strings.Repeat("0", 64)}
	if _, err := rootWithoutDevices(root); err == nil || !strings.Contains(err.Error(), "digest mismatch") {
		t.Errorf("an emptied root gave %v", err)
	}
}
