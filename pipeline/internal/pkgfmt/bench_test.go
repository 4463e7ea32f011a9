package pkgfmt

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/files"
	nfpmrpm "github.com/goreleaser/nfpm/v2/rpm"
	"golang.org/x/sync/errgroup"

	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// BenchmarkPack1GB packs 1 GiB of machine code, alone and as many packages at once. Run it with -benchtime 1x.
func BenchmarkPack1GB(b *testing.B) {
	for _, c := range []struct {
		format      Format
		compression string
		packages    int64
	}{{Deb, "gzip", 1}, {RPM, "zstd", 1}, {RPM, "zstd", 16}, {Deb, "xz", 16}} {
		b.Run(fmt.Sprintf("%s-%s-%dx", c.format, c.compression, c.packages), func(b *testing.B) {
			if c.compression == "xz" {
				testenv.NeedFull(b)
			}
			pkg, size := machineCode(b, 1<<30/c.packages)
			opt, dir := Options{Format: c.format, Compression: c.compression, Time: fixedTime, SignRPM: benchSigner}, b.TempDir()
			measure(b, c.packages*size, func() error {
				var writers errgroup.Group
				for i := range c.packages {
					writers.Go(func() error {
						_, err := Write(pkg, opt, filepath.Join(dir, fmt.Sprint(i)))
						return err
					})
				}
				return writers.Wait()
			})
		})
	}
}

// BenchmarkRPMWriters compares Write with having nfpm write the whole rpm, which is then signed as a stream.
func BenchmarkRPMWriters(b *testing.B) {
	pkg, size := machineCode(b, 1<<30)
	// Level 7 selects the zstd encoder that Write uses.
	for _, c := range []struct{ ours, nfpms string }{{"zstd", "zstd:7"}, {"xz", "xz"}} {
		b.Run(c.ours+"/gdrstack", func(b *testing.B) {
			measure(b, size, func() error {
				_, err := Write(pkg, Options{Format: RPM, Compression: c.ours, Time: fixedTime, SignRPM: benchSigner}, b.TempDir())
				return err
			})
		})
		b.Run(c.ours+"/nfpm", func(b *testing.B) {
			measure(b, size, func() error { return writeWithNFPM(pkg, c.nfpms, b.TempDir()) })
		})
	}
}

func writeWithNFPM(pkg Package, compression, dir string) error {
	info := &nfpm.Info{Name: pkg.Name, Version: pkg.Version, Arch: pkg.Arch, Platform: "linux", DisableGlobbing: true, MTime: fixedTime}
	info.RPM.Compression = compression
	for _, file := range pkg.Files {
		info.Contents = append(info.Contents, &files.Content{Source: file.Source, Destination: file.Path})
	}
	unsigned, err := os.Create(filepath.Join(dir, "unsigned.rpm"))
	if err != nil {
		return err
	}
	defer unsigned.Close()
	if err := nfpmrpm.DefaultRPM.Package(info, unsigned); err != nil {
		return err
	}
	signature, err := rpm.Sign(io.NewSectionReader(unsigned, 0, math.MaxInt64), benchSigner)
	if err != nil {
		return err
	}
	_, err = writeFile(filepath.Join(dir, "signed.rpm"), func(out io.Writer) error {
		signed, applyErr := signature.Apply(io.NewSectionReader(unsigned, 0, math.MaxInt64))
		_, err := io.Copy(out, signed)
		return errors.Join(applyErr, err)
	})
	return err
}

// machineCode returns a package of just over atLeast bytes, and its size. It holds
// copies of this program, which lie too far apart for any compressor to match.
func machineCode(b *testing.B, atLeast int64) (Package, int64) {
	program, err := os.Executable()
	testenv.Must(b, err)
	info, err := os.Stat(program)
	testenv.Must(b, err)
	pkg := Package{Name: "big", Version: "1", Release: "1", Arch: "amd64"}
	for i := range atLeast/info.Size() + 1 {
		pkg.Files = append(pkg.Files, File{Path: fmt.Sprintf("/opt/big/%d", i), Source: program})
	}
	return pkg, int64(len(pkg.Files)) * info.Size()
}

// benchSigner reads all that it signs, as a real signer does.
func benchSigner(signed io.Reader) ([]byte, error) {
	digest := sha256.New()
	_, err := io.Copy(digest, signed)
	return digest.Sum([]byte{0x88}), err
}

// measure times work on so many bytes, and reports its processor time and peak resident memory.
func measure(b *testing.B, bytes int64, work func() error) {
	cpuTime := func() time.Duration {
		var usage syscall.Rusage
		testenv.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	b.SetBytes(bytes)
	debug.FreeOSMemory()
	const resetPeak = "5"
	testenv.Must(b, os.WriteFile("/proc/self/clear_refs", []byte(resetPeak), 0))
	before := cpuTime()
	for b.Loop() {
		testenv.Must(b, work())
	}
	b.ReportMetric((cpuTime()-before).Seconds()/float64(b.N), "cpu-s/op")
	status, err := os.ReadFile("/proc/self/status")
	testenv.Must(b, err)
	peak, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	testenv.Must(b, err)
	b.ReportMetric(peak/1024, "peak-RSS-MiB")
}
