package digest

// Root returns the digest of a base root: an image, or a bootstrap's packages.
// It leaves out the tar's own sum, which differs with the mirror that the root names.
func Root(target Target, image string, bootstrap []string) string {
	return sum(target, image, bootstrap)
}

// System returns the digest of a root with layers of packages on top. A package is its line in the lock.
func System(root string, layers [][]string) string {
	parts := []any{root}
	for _, packages := range layers {
		parts = append(parts, packages)
	}
	return sum(parts...)
}

// Unpacked returns the digest of archives, given by sha256, that are unpacked into one directory.
func Unpacked(archives []string, strip int, links [][2]string) string {
	return sum("unpacked", archives, strip, links)
}

// RecipeSource returns the digest of a source in the catalogue, from each file's name and sha256 in turn.
func RecipeSource(files []string) string { return sum("recipe source", files) }

// Compile is all that a job's compiler sees.
type Compile struct {
	System string
	// Trees holds each provider's mount and digest in turn.
	Trees  []string
	Source string
	// Patches holds the sha256 of each.
	Patches []string
	Script  string
	// Uses holds each used job's alias and compile key in turn.
	Uses []string
}

// Key names the compiled tree in the cache.
func (c Compile) Key() string {
	return sum("compile", c.System, c.Trees, c.Source, c.Patches, c.Script, c.Uses)
}

// Inputs holds a digest for each kind of input of a release, under the name that the lock gives it.
type Inputs map[string]string

// Sum returns one digest of them all.
func (in Inputs) Sum() string { return sum(in) }

// A Job is all that reaches a job's packages.
type Job struct {
	Compile Compile
	// Uses holds the Sum of each used job's inputs.
	Uses []string
	// Base is what all of its packages share, but for the release.
	Base        Package
	Compression string
	Packaging   Packaging
}

// Inputs returns the digests that the job's release is counted by.
func (j Job) Inputs() Inputs {
	c := j.Compile
	return Inputs{
		"system":    sum(c.System, c.Trees),
		"source":    sum(c.Source),
		"patches":   sum(c.Patches),
		"recipe":    sum(c.Script),
		"uses":      sum(j.Uses),
		"packaging": sum(j.Base, j.Compression, j.Packaging.parts()),
	}
}

// Meta returns the digests that a meta package's release is counted by.
func Meta(pkg Package, compression string) Inputs {
	return Inputs{"packaging": sum(pkg, compression)}
}
