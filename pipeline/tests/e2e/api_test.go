package e2e

import (
	"slices"
	"testing"

	"gdrstack/pipeline"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestTheGoAPILocksBuildsShardsAndVerifies(t *testing.T) {
	s := fixtureSite(t)
	t.Setenv("XDG_CONFIG_HOME", s.path(".config"))
	ctx, engines, bundle := t.Context(), []string{s.engine}, s.path("results.tar")
	stack, err := pipeline.Load(s.path("stack.yaml"))
	testenv.Must(t, err)

	locked, err := stack.Lock(ctx, pipeline.LockOptions{Cache: s.cache, KeyFile: s.key, Engines: engines})
	if err != nil || !locked.Changed || locked.File != s.path("stack.lock") || !slices.Contains(locked.Changes, greeterJob+": new, release 1") {
		t.Fatalf("Lock gave %+v, %v", locked, err)
	}

	options := pipeline.BuildOptions{Out: s.path("out"), Cache: s.cache, KeyFile: s.key, Engines: engines, Locked: true, Shard: "1/1", CacheTo: bundle}
	results, err := stack.Build(ctx, options)
	if err != nil || len(results) != 2 || results[1].Status != "built" || s.report().Shard != "1/1" {
		t.Fatalf("Build gave %+v, %v", results, err)
	}

	checks, err := stack.Verify(ctx, pipeline.VerifyOptions{Out: s.path("out"), Cache: s.cache, Engines: engines})
	greets := func(check pipeline.Check) bool {
		return check.Job == greeterJob && check.Name == "it greets, after env.sh" && check.Passed
	}
	if err != nil || !slices.ContainsFunc(checks, greets) {
		t.Fatalf("Verify gave %+v, %v", checks, err)
	}

	options.Cache, options.CacheFrom, options.CacheTo = t.TempDir(), []string{bundle}, ""
	options.Engines = []string{"unix://" + s.path("no engine")}
	if _, err = stack.Build(ctx, options); err != nil || s.report().Count(report.Cached) != 2 {
		t.Errorf("with the imported cache, Build gave %+v, %v", s.report().Jobs, err)
	}
}
