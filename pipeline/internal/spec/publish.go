package spec

import "gdrstack/pipeline/internal/base/diag"

// A Destination is a repository that a stack's builds are published to.
type Destination struct {
	Pos   diag.Pos
	To    Text `yaml:"to,required,short" help:"s3://BUCKET/PREFIX, or a directory relative to the stack file"`
	URL   Text `yaml:"url" help:"Where nodes find it"`
	Exact bool `yaml:"exact" help:"Also unlist its packages that the build does not have"`
}
