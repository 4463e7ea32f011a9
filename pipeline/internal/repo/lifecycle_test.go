package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestRollbackAndHistory(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.add(tool("1"))
	s.refuses("no earlier revision", func() (Change, error) { return s.Rollback(ctx, "", s.opt) })
	s.add(tool("2"))
	s.add(tool("10"))
	s.must(s.Rollback(ctx, "@1", s.opt))
	s.holds("tool=1")
	s.must(s.Rollback(ctx, "", s.opt))
	s.holds("tool=1", "tool=2", "tool=10")
	for _, point := range []Point{"@0", "@6", "@x", "absent", "../.."} {
		s.refuses("has no", func() (Change, error) { return s.Rollback(ctx, point, s.opt) })
	}
	history, err := s.History(ctx)
	testenv.Must(t, err)
	if step := history.Revisions[3]; len(history.Revisions) != 5 || step.Action != "rollback to @1" || step.Added != 0 || step.Removed != 4 {
		t.Errorf("history: %+v", history)
	}
	if diff, err := Diff(ctx, s.Repo, "@2", s.Repo, ""); err != nil || len(diff.Removed) != 0 || len(diff.Added) != 2 || diff.Added[0].Version != "10-1" {
		t.Errorf("diff: +%v -%v %v", diff.Added, diff.Removed, err)
	}
	if _, err := InDir(s.dir+"-typo").Rollback(ctx, "", s.opt); !diag.IsInput(err) {
		t.Errorf("no repository: %v", err)
	}
}

func TestSnapshotsOutliveEverythingButTheirDeletion(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.add(tool("1"))
	s.must(s.Snapshot(ctx, "one", s.opt))
	frozen := siteIn(t, s.dir+"/snapshots/one")
	before := repotest.Tree(t, frozen.dir)
	if s.must(s.Snapshot(ctx, "one", s.opt)).Written {
		t.Error("the same snapshot was written twice")
	}
	s.add(tool("2"))
	s.refuses("other packages", func() (Change, error) { return s.Snapshot(ctx, "one", s.opt) })
	s.refuses("cannot name", func() (Change, error) { return s.Snapshot(ctx, "../x", s.opt) })
	s.must(s.Prune(ctx, Policy{Keep: 1}, s.opt))
	sameTree(t, before, repotest.Tree(t, frozen.dir))
	frozen.holds("tool=1")
	if _, err := frozen.Add(ctx, both(t, tool("3")), s.opt); !diag.IsInput(err) {
		t.Errorf("writing to a snapshot: %v", err)
	}

	s.refuses("was pruned", func() (Change, error) { return s.Rollback(ctx, "@1", s.opt) })
	s.must(s.Rollback(ctx, "one", s.opt))
	s.must(s.DeleteSnapshot(ctx, "one", s.opt))
	s.holds("tool=1")
	if _, err := os.Stat(frozen.dir); err == nil {
		t.Error("the snapshot's directory is still there")
	}
	s.refuses("once had", func() (Change, error) { return s.Snapshot(ctx, "one", s.opt) })
}

func TestPruneWaitsForTheGracePeriodAndDoesWhatItSaid(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	s.add(tool("9"), tool("10"), tool("10~rc1"), repotest.Package("lib", "1", ""))
	const old = "apt/pool/os1/tool_9-1_all.deb"
	for _, policy := range []Policy{{Keep: 2, Grace: time.Hour}, {}} {
		before := repotest.Tree(t, s.dir)
		plan := s.must(s.PlanPrune(ctx, policy))
		sameTree(t, before, repotest.Tree(t, s.dir))
		done := s.must(s.Prune(ctx, policy, s.opt))
		if !slices.Equal(plan.Removed, done.Removed) || !slices.Equal(plan.Deleted, done.Deleted) {
			t.Errorf("planned %+v\ndid %+v", plan, done)
		}
		s.holds("lib=1", "tool=10~rc1", "tool=10")
		if _, kept := repotest.Tree(t, s.dir)[old]; kept != (policy.Grace > 0) {
			t.Errorf("%+v: old file kept: %v", policy, kept)
		}
	}
}

func TestOldIndexesExpireByThemselves(t *testing.T) {
	now := time.Now()
	d := &transaction{next: &catalog{Leftovers: map[string]time.Time{
		"old-index": now.Add(-Grace - time.Hour), "new-index": now.Add(-Grace + time.Hour), "old.rpm": now.Add(-2 * Grace)}}}
	d.updateLeftovers(nil)
	if !slices.Equal(d.toDelete, []string{"old-index"}) || len(d.next.Leftovers) != 2 {
		t.Errorf("deletes %v, keeps %v", d.toDelete, d.next.Leftovers)
	}
}

func TestMerge(t *testing.T) {
	a, b, all, ctx := newSite(t), newSite(t), newSite(t), t.Context()
	b.opt.Key = repotest.Key(t, "other")
	a.add(tool("1"), tool("2"))
	b.add(tool("2"), tool("3"))
	b.must(b.EnableRelease(ctx, b.opt))
	testenv.WriteFile(t, a.dir+"/sources/tool.tar", "source")
	testenv.WriteFile(t, b.dir+"/attest/b.json", "{}")
	testenv.WriteFile(t, b.dir+"/notes.txt", "private")
	merge := func() (Change, error) { return Merge(ctx, all.dir, []string{a.dir, b.dir}, all.opt) }
	testenv.WriteFile(t, a.dir+"/attest/b.json", "[]")
	if warnings := all.must(merge()).Warnings; len(warnings) != 1 || all.file("attest/b.json") != "{}" {
		t.Errorf("two files of one name: %q", warnings)
	}
	all.holds("tool=1", "tool=2", "tool=3")
	if tree := repotest.Tree(t, all.dir); tree["sources/tool.tar"] == "" || tree["attest/b.json"] == "" || tree["notes.txt"] != "" {
		t.Errorf("files: %v", tree)
	}
	if all.must(merge()).Written {
		t.Error("merged twice")
	}

	testenv.Must(t, a.opt.Key.Save(a.dir+"/sources/keys"))
	all.refuses("private key", merge)
	testenv.Must(t, os.RemoveAll(a.dir+"/sources/keys"))
	a.add(tool("4"))
	testenv.WriteFile(t, a.dir+"/apt/pool/os1/tool_4-1_all.deb", repotest.Read(t, both(t, tool("5"))[0].Path))
	if _, err := merge(); err == nil || !strings.Contains(err.Error(), "sha256") {
		t.Errorf("a source with a swapped file: %v", err)
	}
	a.must(Replace(ctx, a.dir, both(t, repotest.Package("tool", "3", "other")), a.opt))
	all.refuses("other bytes", merge)
}

func TestPublishKeepsARollbackOrAPrune(t *testing.T) {
	ctx := t.Context()
	for name, test := range map[string]struct {
		withdraw    func(*site) (Change, error)
		stays, gone string
	}{
		"rollback": {func(s *site) (Change, error) { return s.Rollback(ctx, "", s.opt) }, "1", "2"},
		"prune":    {func(s *site) (Change, error) { return s.Prune(ctx, Policy{Keep: 1}, s.opt) }, "2", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			source, www := newSite(t), newSite(t)
			source.opt.Key = repotest.Key(t, "other") // The destination's rpms are then other files.
			publish := func() (Change, error) { return www.Publish(ctx, source.Repo, false, www.opt) }
			for _, version := range []string{"1", "2"} {
				source.add(tool(version))
				www.must(publish())
			}
			www.must(test.withdraw(www))
			change := www.must(publish())
			warning := strings.Join(change.Warnings, "\n")
			if change.Written || strings.Count(warning, "tool "+test.gone+"-1") != 2 || strings.Contains(warning, "tool "+test.stays) ||
				!strings.Contains(warning, "rollback`, `add` or `promote` with --repo "+www.dir) {
				t.Errorf("publishing again: %+v", change)
			}
			www.holds("tool=" + test.stays)

			// A publish still repairs what is listed, and brings what is new.
			testenv.Must(t, os.Remove(www.dir+"/apt/pool/os1/tool_"+test.stays+"-1_all.deb"))
			source.add(tool("3"))
			www.must(publish())
			www.holds("tool="+test.stays, "tool=3")

			other := newSite(t)
			other.add(repotest.Package("tool", test.gone, "other"))
			www.refuses("other bytes", func() (Change, error) { return www.Publish(ctx, other.Repo, false, www.opt) })

			for way, relist := range map[string]func(*site) (Change, error){
				"rollback": func(s *site) (Change, error) { return s.Rollback(ctx, "@2", s.opt) },
				"add":      func(s *site) (Change, error) { return s.Add(ctx, both(t, tool(test.gone)), s.opt) },
				"promote":  func(s *site) (Change, error) { return s.Promote(ctx, source.Repo, Filter{}, s.opt) },
				"exact":    func(s *site) (Change, error) { return s.Publish(ctx, source.Repo, true, s.opt) },
			} {
				if name == "prune" && way == "rollback" {
					continue // The files are gone.
				}
				s := www.copy()
				s.must(relist(s))
				if change := s.must(s.Publish(ctx, source.Repo, false, s.opt)); strings.Contains(strings.Join(change.Warnings, ""), "tool "+test.gone) {
					t.Errorf("after %s: %q", way, change.Warnings)
				}
				if way == "rollback" { // It has withdrawn 3 in turn.
					s.holds("tool=1", "tool=2")
				} else {
					s.holds("tool=1", "tool=2", "tool=3")
				}
			}
		})
	}
}

func TestPublishListsWhatWasNeverWithdrawn(t *testing.T) {
	full, part, www, ctx := newSite(t), newSite(t), newSite(t), t.Context()
	full.add(tool("1"), tool("2"), tool("3"))
	part.add(tool("3"))
	part.must(part.Snapshot(ctx, "three", part.opt))
	part.must(Replace(ctx, part.dir, both(t, tool("1")), part.opt))
	www.add(tool("2"))
	www.must(www.Publish(ctx, part.Repo, true, www.opt))
	www.holds("tool=1")

	// An exact publish unlisted 2, and 3 came only in a snapshot.
	if change := www.must(www.Publish(ctx, full.Repo, false, www.opt)); len(change.Warnings) > 0 {
		t.Errorf("warnings: %q", change.Warnings)
	}
	www.holds("tool=1", "tool=2", "tool=3")
}

func TestPromoteBringsWhatIsRequired(t *testing.T) {
	staging, stable, ctx := newSite(t), newSite(t), t.Context()
	app, lib := repotest.Package("app", "1", ""), repotest.Package("lib", "1", "")
	app.Depends = []pkgfmt.Relation{{Name: "lib", Op: "=", Version: "1-1"}, {Name: "libc6"}}
	lib.Depends = []pkgfmt.Relation{{Name: "tool", Op: ">=", Version: "2"}}
	staging.add(app, lib, repotest.Package("app", "2", ""), repotest.Package("lib", "2", ""), tool("1"), tool("2"), tool("3"))
	stable.add(tool("1"))
	promote := func(patterns ...string) (Change, error) {
		return stable.Promote(ctx, staging.Repo, Filter{Patterns: patterns}, stable.opt)
	}
	stable.refuses(`matches "typo"`, func() (Change, error) { return promote("app", "typo") })
	stable.must(promote("a*=1-*"))
	stable.holds("app=1", "lib=1", "tool=1", "tool=3")
	stable.must(promote())
	stable.holds("app=1", "app=2", "lib=1", "lib=2", "tool=1", "tool=2", "tool=3")
}

func TestKeyRotationKeepsItsOrder(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	old, next := s.opt.Key, repotest.Key(t, "other")
	s.add(tool("1"), tool("2"))
	s.must(s.Snapshot(ctx, "before", s.opt))
	s.must(s.Prune(ctx, Policy{Keep: 1, Grace: Grace}, s.opt))
	s.refuses("never announced", func() (Change, error) { return s.SwitchKey(ctx, next, s.opt) })
	s.must(s.AnnounceKeys(ctx, []*sign.PublicKey{next.PublicKey}, s.opt))
	s.refuses("key switch", func() (Change, error) { return s.Add(ctx, both(t, tool("3")), Options{Key: next}) })
	s.refuses("in use", func() (Change, error) { return s.RetireKey(ctx, old.Fingerprint(), s.opt) })
	s.must(s.SwitchKey(ctx, next, s.opt))
	s.opt.Key = next
	before := repotest.Tree(t, s.dir)
	s.must(s.RetireKey(ctx, old.Fingerprint(), s.opt))
	s.must(s.Rollback(ctx, "@1", s.opt))
	s.holds("tool=1", "tool=2")
	if keys, err := s.Keys(ctx); err != nil || len(keys) != 1 || keys[0].Fingerprint != next.Fingerprint() || keys[0].RPMs != 2 {
		t.Errorf("keys: %+v, %v", keys, err)
	}
	for name, sum := range repotest.Tree(t, s.dir) {
		if filepath.Ext(name) == ".rpm" && before[name] != "" && before[name] != sum {
			t.Errorf("%s changed in place", name)
		}
	}
}
