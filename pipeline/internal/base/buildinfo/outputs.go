package buildinfo

// Outputs has a counter for each kind of output. A lock records those that a package
// depends on, and raises its release when one of them rises. So raise a counter whenever
// the same inputs give other bytes, and at no other time; pipeline/tests/locks checks that.
//
// A meta package needs none of its own, since the lock has a digest of all that it holds.
var Outputs = map[string]int{
	// What goes into a job's packages.
	"userspace": 2,
	"module":    2,
	"dkms":      3,

	// How a package is written, by format and compression.
	"deb-gzip": 1,
	"deb-xz":   1,
	"deb-zstd": 1,
	"rpm-gzip": 1,
	"rpm-xz":   1,
	"rpm-zstd": 1,
}
