package repo

import (
	"cmp"
	"maps"
	"path"
	"runtime"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
	"gdrstack/pipeline/internal/repo/index"
)

// The directories at the top of a repository.
const (
	aptDir       = "apt"
	yumDir       = "yum"
	snapshotsDir = "snapshots"
)

// extraDirs hold the sources and attestations that a build writes, which are copied along with the packages.
var extraDirs = []string{"sources", "attest"}

// An area is one distro's packages in one format.
type area struct {
	format pkgfmt.Format
	distro string
}

func (a area) documents() []index.Document {
	if a.format == pkgfmt.Deb {
		return []index.Document{index.Packages}
	}
	return index.Yum
}

// root is the directory that a client is pointed at.
func (a area) root(arch string) string {
	if a.format == pkgfmt.Deb {
		return aptDir
	}
	return path.Join(yumDir, a.distro, arch)
}

// packageDir is relative to the root.
func (a area) packageDir() string {
	if a.format == pkgfmt.Deb {
		return "pool/" + a.distro
	}
	return "Packages"
}

// fileFor returns a package's path from the root. File names have no epoch, so an epoch becomes a directory.
// So does variant, which separates the copies of one rpm that different keys signed.
func (a area) fileFor(pkg *pkgfmt.Info, variant string) string {
	epoch, _, _ := pkgfmt.SplitVersion(pkg.Version)
	version := pkg.Version
	if epoch != "" {
		epoch, version = "epoch"+epoch, version[len(epoch)+1:]
	}
	name := pkg.Name + "-" + version + "." + pkg.Arch + ".rpm"
	if a.format == pkgfmt.Deb {
		name = pkg.Name + "_" + version + "_" + pkg.Arch + ".deb"
	} else if strings.Contains(name, "+") {
		// apt escapes a plus and yum does not, so S3 would read it as a space. The hash keeps a+b apart from a_b.
		name = path.Join(digest.Bytes([]byte(name))[:12], strings.ReplaceAll(name, "+", "_"))
	}
	return path.Join(a.packageDir(), epoch, variant, name)
}

// rpmArches maps Debian's architectures to rpm's. A repository also takes some that gdrstack does not build for.
var rpmArches = func() map[string]string {
	arches := maps.Clone(pkgfmt.Machines)
	arches["ppc64el"] = "ppc64le"
	return arches
}()

// archName returns this format's name for an architecture, given either format's.
func (a area) archName(arch string) string {
	for debName, rpmName := range rpmArches {
		if arch == debName || arch == rpmName {
			return map[pkgfmt.Format]string{pkgfmt.Deb: debName, pkgfmt.RPM: rpmName}[a.format]
		}
	}
	return arch
}

func isAnyArch(arch string) bool { return arch == "all" || arch == "noarch" }

// belongsIn reports whether a package belongs in an architecture's index.
func (r *record) belongsIn(arch string) bool {
	return r.Arch == arch || isAnyArch(r.Arch) && arch != rpm.SourceArch
}

// A suite is what one signature covers: an apt distribution, or the yum
// repository of one architecture.
type suite struct {
	Format pkgfmt.Format `json:"format"`
	Distro string        `json:"distro"`
	Arches []string      `json:"arches"`
	// Indexes are compressed and named by their hash: each document of each architecture.
	Indexes []index.Blob `json:"indexes"`
	// Plain are apt's indexes, uncompressed and named by their hash.
	Plain []index.Blob `json:"plain,omitempty"`
	// Top are the files with fixed names, in the order in which they are replaced.
	Top []index.Blob `json:"top"`
}

func (s suite) area() area { return area{s.Format, s.Distro} }

// dir holds all of the suite's metadata.
func (s suite) dir() string {
	if s.Format == pkgfmt.Deb {
		return path.Join(aptDir, "dists", s.Distro)
	}
	return path.Join(s.area().root(s.Arches[0]), "repodata")
}

func (c *catalog) suite(dir string) (suite, bool) {
	for _, s := range c.Suites {
		if s.dir() == dir {
			return s, true
		}
	}
	return suite{}, false
}

func (c *catalog) areas() []area {
	var areas []area
	for _, s := range c.Suites {
		areas = append(areas, s.area())
	}
	return slices.Compact(areas)
}

// packagesIn lists the packages in one index, in its order.
func (c *catalog) packagesIn(a area, arch string) []*record {
	return c.where(func(r *record) bool { return r.area() == a && r.listed() && r.belongsIn(arch) })
}

// paths returns where a package lies. Each yum root has its own copy of a noarch one.
func (c *catalog) paths(r *record) []string {
	var paths []string
	for _, s := range c.Suites {
		if s.area() == r.area() && slices.ContainsFunc(s.Arches, r.belongsIn) {
			paths = append(paths, s.area().root(s.Arches[0])+"/"+r.File)
		}
	}
	return paths
}

// live returns the packages and the hash-named indexes that the top files refer to.
func (c *catalog) live() map[string]bool {
	live := map[string]bool{}
	for _, r := range c.listed() {
		for _, name := range c.paths(r) {
			live[name] = true
		}
	}
	for _, s := range c.Suites {
		for _, file := range slices.Concat(s.Indexes, s.Plain) {
			live[file.Path] = true
		}
	}
	return live
}

// archSets holds the architectures that each area has indexes for.
type archSets map[area]map[string]bool

func (sets archSets) add(a area, arches ...string) {
	if sets[a] == nil {
		sets[a] = map[string]bool{}
	}
	for _, arch := range arches {
		if !isAnyArch(arch) {
			sets[a][arch] = true
		}
	}
}

// suites returns the suites that the sets call for, with no files yet.
func (sets archSets) suites() []suite {
	var suites []suite
	for a, set := range sets {
		arches := slices.Collect(maps.Keys(set))
		if len(arches) == 0 || len(arches) == 1 && arches[0] == rpm.SourceArch {
			arches = append(arches, a.archName(runtime.GOARCH))
		}
		slices.Sort(arches)
		if a.format == pkgfmt.Deb {
			suites = append(suites, suite{Format: a.format, Distro: a.distro, Arches: arches})
			continue
		}
		for _, arch := range arches {
			suites = append(suites, suite{Format: a.format, Distro: a.distro, Arches: []string{arch}})
		}
	}
	slices.SortFunc(suites, func(a, b suite) int { return cmp.Compare(a.dir()+"/", b.dir()+"/") })
	return suites
}
