package pkgfmt

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// BenchmarkPack1GB packs 1 GiB of machine code, alone and as many packages
// at once, and reports the peak resident memory. Run it with -benchtime 1x.
func BenchmarkPack1GB(b *testing.B) {
	const payload = 1 << 30
	// Copies of this program lie too far apart for any compressor to match.
	program, err := os.Executable()
	testenv.Must(b, err)
	info, err := os.Stat(program)
	testenv.Must(b, err)
	// Like a real signer, this one reads all that it signs.
	sign := func(signed io.Reader) ([]byte, error) {
		digest := sha256.New()
		_, err := io.Copy(digest, signed)
		return digest.Sum([]byte{0x88}), err
	}

	for _, c := range []struct {
		format      Format
		compression string
		packages    int64
	}{{Deb, "gzip", 1}, {RPM, "zstd", 1}, {RPM, "zstd", 16}, {Deb, "xz", 16}} {
		b.Run(fmt.Sprintf("%s-%s-%dx", c.format, c.compression, c.packages), func(b *testing.B) {
			if c.compression == "xz" {
				testenv.NeedFull(b)
			}
			pkg := Package{Name: "big", Version: "1", Release: "1", Arch: "amd64"}
			for i := range payload/c.packages/info.Size() + 1 {
				pkg.Files = append(pkg.Files, File{Path: fmt.Sprintf("/opt/big/%d", i), Source: program})
			}
			b.SetBytes(c.packages * int64(len(pkg.Files)) * info.Size())
			dir := b.TempDir()
			debug.FreeOSMemory()
			const resetPeak = "5"
			testenv.Must(b, os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0))
			for b.Loop() {
				var writers errgroup.Group
				for i := range c.packages {
					writers.Go(func() error {
						opt := Options{Format: c.format, Compression: c.compression, Time: fixedTime, SignRPM: sign}
						_, err := Write(pkg, opt, filepath.Join(dir, fmt.Sprint(i)))
						return err
					})
				}
				testenv.Must(b, writers.Wait())
			}
			status, err := os.ReadFile("/proc/self/status")
			testenv.Must(b, err)
			peak, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
			testenv.Must(b, err)
			b.ReportMetric(peak/1024, "peak-RSS-MiB")
		})
	}
}
