package repo

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const benchPackages = 5000

// A baseline is the usual tool for one format, told to write the same hashes and
// documents as we do. Its scripts run in a directory with the packages in pool/.
type baseline struct {
	format                pkgfmt.Format
	tool                  string
	index, update, verify string
}

var baselines = []baseline{
	{pkgfmt.Deb, "apt-ftparchive",
		"apt-ftparchive --no-md5 --no-sha1 --no-sha512 packages pool >Packages && gzip -kf Packages",
		"apt-ftparchive --db cache.db --no-md5 --no-sha1 --no-sha512 packages pool >Packages && gzip -kf Packages",
		"true"},
	{pkgfmt.RPM, "createrepo_c",
		"createrepo_c --quiet --no-database --general-compress-type=gz .",
		"createrepo_c --quiet --no-database --general-compress-type=gz --update .",
		`rpmkeys --dbpath "$PWD/db" --import "$1" && rpmkeys --dbpath "$PWD/db" --checksig --quiet pool/*`},
}

// writeBenchPackage writes a signed package of 20 files and 20 KiB.
func writeBenchPackage(number int, format pkgfmt.Format, signRPM func(io.Reader) ([]byte, error), dir string) (pkgfmt.Written, error) {
	pkg := repotest.Package(fmt.Sprintf("package%04d", number), "1.0", "")
	pkg.Files, pkg.Depends = nil, []pkgfmt.Relation{{Name: "libc6", Op: ">=", Version: "2.34"}, {Name: "package0000"}}
	random := rand.NewChaCha8([32]byte{byte(number), byte(number >> 8)})
	for i := range 20 {
		content := make([]byte, 1<<10)
		_, _ = random.Read(content)
		pkg.Files = append(pkg.Files, pkgfmt.File{Path: fmt.Sprintf("/opt/%s/lib/file%d", pkg.Name, i), Content: content})
	}
	return pkgfmt.Write(pkg, pkgfmt.Options{Format: format, Time: repotest.Time, SignRPM: signRPM}, dir)
}

// benchInputs returns a directory of packages, kept between runs, and a maker of more.
func benchInputs(b *testing.B, format pkgfmt.Format, opt Options) (dir string, all []Input, more func(number int) Input) {
	signRPM := func(data io.Reader) ([]byte, error) { return opt.Key.Detached(data, repotest.Time) }
	dir = testenv.Cached(b, fmt.Sprintf("repo-bench-%s-%.8s", format, opt.Key.Fingerprint()), func(dir string) {
		testenv.Must(b, os.MkdirAll(dir, 0o755))
		testenv.Must(b, inParallel(b.Context(), benchPackages, func(_ context.Context, i int) error {
			_, err := writeBenchPackage(i, format, signRPM, dir)
			return err
		}))
	})
	files, _ := filepath.Glob(dir + "/*")
	return dir, inputs(files...), func(number int) Input {
		written, err := writeBenchPackage(number, format, signRPM, b.TempDir())
		testenv.Must(b, err)
		return inputs(written.Path)[0]
	}
}

// A cost sums wall time, and the CPU time of this process and its children.
type cost struct{ wall, cpu time.Duration }

func (c *cost) add(work func()) {
	cpu := func() (total time.Duration) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			_ = syscall.Getrusage(who, &usage)
			total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
		}
		return total
	}
	syscall.Sync() // Neither side pays for what the other left to write.
	start, used := time.Now(), cpu()
	work()
	c.wall, c.cpu = c.wall+time.Since(start), c.cpu+cpu()-used
}

func report(b *testing.B, ours, theirs cost) {
	b.ReportMetric(float64(ours.wall)/float64(b.N), "ns/op")
	b.ReportMetric(ours.cpu.Seconds()/float64(b.N), "cpu-s")
	b.ReportMetric(theirs.wall.Seconds()/float64(b.N), "baseline-s")
	b.ReportMetric(theirs.cpu.Seconds()/float64(b.N), "baseline-cpu-s")
	b.ReportMetric(float64(ours.wall)/float64(theirs.wall), "ratio")
	b.ReportMetric(float64(ours.cpu)/float64(theirs.cpu), "cpu-ratio")
}

func script(b *testing.B, dir, text string, args ...string) {
	testenv.Run(b, "env", append([]string{"-C", dir, "sh", "-c", text, "sh"}, args...)...)
}

// Ours copies the packages in, flushes them and verifies each rpm's signature, so
// the baseline does too. The index-only figures are for its indexer alone.
func BenchmarkIndex5000(b *testing.B) {
	for _, base := range baselines {
		b.Run(base.tool, func(b *testing.B) {
			testenv.Need(b, base.tool)
			opt := Options{Key: repotest.Key(b, "main")}
			pool, packages, _ := benchInputs(b, base.format, opt)
			script(b, pool, "cat ./* >/dev/null")
			var ours, intake, indexing cost
			for b.Loop() {
				dir := b.TempDir()
				intake.add(func() { script(b, dir, `cp -r "$1" pool && sync -f .`, pool) })
				indexing.add(func() { script(b, dir, base.index) })
				intake.add(func() { script(b, dir, base.verify, repotest.KeyDir(b, "main")+"/signing.pub") })
				ours.add(func() {
					_, err := InDir(b.TempDir()).Add(b.Context(), packages, opt)
					testenv.Must(b, err)
				})
			}
			report(b, ours, cost{intake.wall + indexing.wall, intake.cpu + indexing.cpu})
			b.ReportMetric(indexing.wall.Seconds()/float64(b.N), "index-only-s")
			b.ReportMetric(indexing.cpu.Seconds()/float64(b.N), "index-only-cpu-s")
		})
	}
}

// The baseline updates from its cache of the other packages.
func BenchmarkAddOne(b *testing.B) {
	for _, base := range baselines {
		b.Run(base.tool, func(b *testing.B) {
			testenv.Need(b, base.tool)
			opt := Options{Key: repotest.Key(b, "main"), Time: repotest.Time}
			pool, packages, more := benchInputs(b, base.format, opt)
			ourDir, theirDir := b.TempDir(), b.TempDir()
			_, err := InDir(ourDir).Add(b.Context(), packages, opt)
			testenv.Must(b, err)
			script(b, theirDir, `cp -r "$1" pool && `+base.update, pool)
			var ours, theirs cost
			for number := benchPackages; b.Loop(); number++ {
				one := more(number)
				theirs.add(func() { script(b, theirDir, `cp "$1" pool && `+base.update, one.Path) })
				ours.add(func() {
					_, err := InDir(ourDir).Add(b.Context(), []Input{one}, opt)
					testenv.Must(b, err)
				})
			}
			report(b, ours, theirs)
		})
	}
}
