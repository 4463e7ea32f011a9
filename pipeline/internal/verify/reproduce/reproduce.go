// Package reproduce builds a stack again without the cache, and says how the result differs.
package reproduce

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/provision"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/verify"
)

// Dir is where the second build goes, in the first one's output. It stays if the two differ.
const Dir = "reproduced"

// Run rebuilds what is in opt.Out from the same inputs, and compares each package.
// The results come back beside the error of a difference.
func Run(ctx context.Context, session *provision.Session, p *plan.Plan, opt build.Options) ([]verify.Result, error) {
	firstDir := opt.Out
	first, err := report.Read(firstDir)
	if err != nil {
		return nil, err
	}
	if opt.Shard, err = plan.ParseShard(first.Shard); err != nil {
		return nil, err
	}
	scratch, err := session.Cache.TempDir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if opt.Fresh, err = cache.OpenContext(ctx, filepath.Join(scratch, "cache")); err != nil {
		return nil, err
	}
	defer opt.Fresh.Close()
	opt.Out = filepath.Join(firstDir, Dir)
	prepared, err := build.Prepare(ctx, session, p, opt)
	if err != nil {
		return nil, err
	}
	second, err := prepared.Run(ctx)
	if err != nil {
		return nil, err
	}

	var results []verify.Result
	originals := first.Packages()
	for _, pkg := range second.Packages() {
		result := verify.Result{Node: pkg.Distro + " " + pkg.Format, Check: filepath.Base(pkg.Path)}
		if i := slices.IndexFunc(originals, func(original report.Package) bool { return original.Path == pkg.Path }); i < 0 {
			result.Detail = "the first build has no such package; it was made from another stack or lock"
		} else if err := compare(&result, filepath.Join(firstDir, pkg.Path), filepath.Join(opt.Out, pkg.Path), pkg); err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	slices.SortStableFunc(results, func(a, b verify.Result) int { return strings.Compare(a.Node, b.Node) })
	if differing := len(slices.DeleteFunc(slices.Clone(results), func(r verify.Result) bool { return r.Passed })); differing > 0 {
		return results, fmt.Errorf("%d of %d packages came out differently; the second build is in %s", differing,
			len(results), opt.Out)
	}
	if len(results) == 0 {
		return nil, errors.New("the stack makes no package to compare")
	}
	return results, os.RemoveAll(opt.Out)
}
