package build

import (
	"fmt"

	"gdrstack/pipeline/internal/base/disk"
)

// compileSpace leaves room for a job with CUDA on an empty cache; docs/ci.md has the figures.
const compileSpace = 5 << 30

// warnOfLowSpace runs before each compile, since a build fills the disk as it goes.
// It only warns, because a small job needs far less.
func (b *Build) warnOfLowSpace() {
	for _, dir := range []string{b.session.Cache.Dir(), b.opt.Out} {
		if free, err := disk.Free(dir); err == nil && free < compileSpace {
			b.lowSpace.Do(func() {
				b.session.Notice(fmt.Sprintf("warning: only %s is free in %s, and a build should have %s\n"+
					"  fix: make room, as with gdrstack cache prune, or put --cache and --out on a larger disk",
					disk.FormatSize(free), dir, disk.FormatSize(compileSpace)))
			})
		}
	}
}
