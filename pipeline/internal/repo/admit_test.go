package repo

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// related returns a package with relations, each as "FIELD RELATION".
func related(t *testing.T, name, version string, relations ...string) pkgfmt.Package {
	pkg := repotest.Package(name, version, version)
	for _, text := range relations {
		field, rest, _ := strings.Cut(text, " ")
		relation, err := pkgfmt.ParseRelation(rest)
		testenv.Must(t, err)
		list := map[string]*[]pkgfmt.Relation{"needs": &pkg.Depends, "provides": &pkg.Provides, "conflicts": &pkg.Conflicts,
			"obsoletes": &pkg.Obsoletes}[field]
		*list = append(*list, relation)
	}
	return pkg
}

func (s *site) remove(patterns ...string) (Change, error) {
	return s.Remove(s.t.Context(), Filter{Patterns: patterns}, s.opt)
}

func TestNoCommandLeavesAPackageWithoutWhatItRequires(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	lib1, lib2, app := related(t, "lib", "1"), related(t, "lib", "2"), related(t, "app", "1", "needs lib (= 1-1)", "needs libc6")
	s.add(lib1, app)
	if warnings := s.add(lib2).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], "app 1-1 (all deb, os1) requires lib = 1-1") {
		t.Errorf("apt would take lib 2 for app, and the warnings are %q", warnings)
	} else if !strings.Contains(warnings[0], "app 1-1 (noarch rpm, os1) requires lib = 1-1") {
		t.Errorf("dnf upgrade would fail on a node that has app, and the warnings are %q", warnings)
	}
	const lacksFirst = "app 1-1 (noarch rpm, os1) requires lib = 1-1, and the newest that is listed is 2-1"
	s.refuses(lacksFirst, func() (Change, error) { return s.remove("lib=1-1") })
	s.refuses(lacksFirst, func() (Change, error) { return s.Prune(ctx, Policy{Keep: 1}, s.opt) })
	if plan := s.must(s.PlanPrune(ctx, Policy{Keep: 1})); !strings.Contains(fmt.Sprint(plan.Warnings), lacksFirst) {
		t.Errorf("a dry run warns of %q", plan.Warnings)
	}

	early := related(t, "app", "2", "needs lib (>= 3)")
	source := newSite(t)
	source.add(early)
	source.must(source.Snapshot(ctx, "early", source.opt))
	for _, write := range []func() (Change, error){
		func() (Change, error) { return s.Add(ctx, both(t, early), s.opt) },
		func() (Change, error) { return s.Merge(ctx, []*Repo{source.Repo}, s.opt) },
		func() (Change, error) { return s.Promote(ctx, source.Repo, Filter{Patterns: []string{"app"}}, s.opt) },
		func() (Change, error) { return s.Publish(ctx, source.Repo, false, s.opt) },
	} {
		s.refuses("app 2-1 (all deb, os1) requires lib >= 3", write)
	}

	forced := s.opt
	forced.AllowBroken = true
	if change := s.must(s.Add(ctx, both(t, early), forced)); !strings.Contains(fmt.Sprint(change.Warnings), "requires lib >= 3") {
		t.Errorf("the warnings are %q", change.Warnings)
	}
	if problems := s.problems(); strings.Count(problems, "requires lib >= 3") != 2 {
		t.Errorf("check finds %q", problems)
	}
	// The fault that is there blocks neither other writes nor its cure.
	s.add(tool("1"))
	s.must(s.remove("tool"))
	s.must(s.remove("app=2*"))
	s.holds("app=1", "lib=1", "lib=2")
	s.refuses("requires lib >= 3", func() (Change, error) { return s.Rollback(ctx, "", s.opt) })
}

func TestAShardsRepositoryMayBePartialButIsNotPublishedAlone(t *testing.T) {
	shard, s, ctx := newSite(t), newSite(t), t.Context()
	shard.must(Replace(ctx, shard.dir, both(t, related(t, "site-all", "1", "needs site-lib (>= 1-1.os1)")), shard.opt))
	shard.holds("site-all=1")
	s.add(tool("1"))
	s.refuses("requires site-lib >= 1-1.os1, which is not listed", func() (Change, error) { return s.Publish(ctx, shard.Repo, false, s.opt) })
	s.add(related(t, "site-lib", "2"))
	s.must(s.Publish(ctx, shard.Repo, false, s.opt))
}

func TestRemoveUnlistsUntilARollback(t *testing.T) {
	s, source, ctx := newSite(t), newSite(t), t.Context()
	s.add(tool("1"), tool("2"))
	source.add(tool("2"))
	s.refuses(`matches "tol"`, func() (Change, error) { return s.remove("tool=2-1", "tol") })
	s.must(s.remove("tool=2-1"))
	if s.must(s.remove("tool=2-1")).Written || len(s.must(s.Publish(ctx, source.Repo, false, s.opt)).Added) > 0 {
		t.Error("a second remove wrote, or a publish brought the package back")
	}
	s.holds("tool=1")
	s.must(s.Rollback(ctx, "", s.opt))
	s.holds("tool=1", "tool=2")
	s.must(s.EnableRelease(ctx, s.opt))
	s.refuses("so it stays", func() (Change, error) { return s.remove("site-release") })
}

func TestPublishRefusesAReleaseThatNodesWouldNotGet(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	built := func(version, release, content string) *site {
		pkg, source := repotest.Package("tool", version, content), newSite(t)
		pkg.Release = release
		source.add(pkg)
		return source
	}
	publish := func(source *site, exact bool) func() (Change, error) {
		return func() (Change, error) { return s.Publish(ctx, source.Repo, exact, s.opt) }
	}
	good, cure := built("2", "9", "good"), "gdrstack lock --after "+s.dir
	s.must(publish(good, false)())
	s.must(publish(built("2", "10", "bad"), false)())
	s.refuses(cure, publish(good, false))
	s.refuses("tool 2-9 (all deb, os1) is below 2-10", publish(good, true))
	s.refuses(cure, publish(built("2", "1", "after a lost lock"), false))
	s.refuses(cure, publish(built("2", "10", "another branch"), false))

	if change := s.must(publish(built("1", "1", "older"), false)()); len(change.Added) != 2 || !strings.Contains(fmt.Sprint(change.Warnings), "newer versions") {
		t.Errorf("an older version beside a newer: %+v", change)
	}
	mirror := newSite(t)
	mirror.must(mirror.Publish(ctx, s.Repo, true, mirror.opt))
	s.must(s.remove("tool=2-10"))
	s.must(publish(good, false)())
	mirror.must(mirror.Publish(ctx, s.Repo, true, mirror.opt))
	mirror.holds("tool=1", "tool=2")

	s.opt.AllowOlder = true
	s.must(publish(built("2", "1", "on purpose"), false)())
}

// randomPackages returns two versions of four names, with relations among them.
func randomPackages(t *testing.T, random *rand.Rand, prefix string) (packages []pkgfmt.Package) {
	symbols := prefix + "symbols-0123456789ab"
	other := func(name int) string {
		text := fmt.Sprint(prefix, (name+1+random.IntN(3))%4)
		if op := []string{"", "=", "=", ">=", "<<"}[random.IntN(5)]; op != "" {
			text += fmt.Sprintf(" (%s %d-1)", op, 1+random.IntN(2))
		}
		return text
	}
	for name := range 4 {
		for _, version := range []string{"1", "2"} {
			var relations []string
			for range random.IntN(3) {
				relations = append(relations, []string{"needs " + other(name), "needs " + other(name), "needs " + other(name) + " | " + other(name),
					"conflicts " + other(name), "needs " + symbols, "provides " + symbols}[random.IntN(6)])
			}
			packages = append(packages, related(t, fmt.Sprint(prefix, name), version, relations...))
		}
	}
	return packages
}

// dnf's own solver judges ours, on the index of a repository that was let in with its faults.
func TestWhatResolvesIsWhatDnfInstalls(t *testing.T) {
	testenv.Need(t, "dnf", "/usr/bin/python3")
	s, random := newSite(t), rand.New(rand.NewPCG(16, 3))
	var packages []Input
	for group := range 12 {
		for _, pkg := range randomPackages(t, random, fmt.Sprintf("site-g%d-", group)) {
			written, err := pkgfmt.Write(pkg, pkgfmt.Options{Format: pkgfmt.RPM, Time: repotest.Time}, t.TempDir())
			testenv.Must(t, err)
			packages = append(packages, inputs(written.Path)...)
		}
	}
	s.opt.AllowBroken = true
	s.must(s.Add(t.Context(), packages, s.opt))
	report, err := s.Check(t.Context(), nil)
	testenv.Must(t, err)
	var ours []string
	for _, problem := range report.Problems {
		ours = append(ours, filepath.Base(problem.Path))
	}
	roots, _ := filepath.Glob(s.dir + "/yum/os1/*")
	output, err := exec.CommandContext(t.Context(), "/usr/bin/python3", "-c", `
import sys, dnf, hawkey
base = dnf.Base()
base.conf.installroot = base.conf.cachedir = sys.argv[2]
base.conf.releasever = "9"
base.repos.add_new_repo("test", base.conf, baseurl=["file://" + sys.argv[1]])
base.fill_sack(load_system_repo=False)
for package in base.sack.query():
    goal = hawkey.Goal(base.sack)
    goal.install(package)
    if not goal.run():
        print(package.location.split("/")[-1])
`, roots[0], t.TempDir()).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	theirs := strings.Fields(string(output))
	if slices.Sort(theirs); !slices.Equal(ours, theirs) || len(ours) < 10 || len(ours) > len(packages)-10 {
		t.Errorf("of %d packages, check refuses\n%q\nand dnf\n%q", len(packages), ours, theirs)
	}
}

func TestPruneKeepsWhatIsRequiredOnRequest(t *testing.T) {
	s := newSite(t)
	s.add(related(t, "lib", "1"), related(t, "lib", "2"), related(t, "lib", "3"), related(t, "app", "1", "needs lib (= 2-1)"))
	s.refuses("--keep-required", func() (Change, error) { return s.Prune(t.Context(), Policy{Keep: 1}, s.opt) })
	s.must(s.Prune(t.Context(), Policy{Keep: 1, KeepRequired: true}, s.opt))
	s.holds("app=1", "lib=2", "lib=3")
}

func TestPruneUnlistsAnObsoletePartWithItsRelease(t *testing.T) {
	s, successor := newSite(t), related(t, "lib", "2")
	successor.Obsoletes = []pkgfmt.Relation{{Name: "lib-devel", Op: "<", Version: "2-1"}}
	for _, pkg := range []pkgfmt.Package{related(t, "lib", "1"), related(t, "lib-devel", "1", "needs lib (= 1-1)"), successor} {
		s.must(s.Add(t.Context(), inputs(repotest.Write(t, pkg)[1]), s.opt))
	}
	if removed := s.must(s.Prune(t.Context(), Policy{Keep: 1}, s.opt)).Removed; len(removed) != 2 || s.problems() != "" {
		t.Errorf("prune unlisted %v, and check finds %q", removed, s.problems())
	}
}

func TestANewReleaseMustTopOneThatWasRolledBack(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	publish := func(release string) (Change, error) {
		pkg, source := tool("1"), newSite(t)
		pkg.Release = release
		source.add(pkg)
		return s.Publish(ctx, source.Repo, false, s.opt)
	}
	s.must(publish("4"))
	s.must(publish("7"))
	s.must(s.Rollback(ctx, "", s.opt))
	s.must(publish("4"))
	s.refuses("tool 1-5 (all deb, os1) is below 1-7", func() (Change, error) { return publish("5") })
	s.must(publish("8"))
}

func TestARequirementThatOthersMayMeetIsOnlyAWarning(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	warns := func(warnings any, want string) {
		t.Helper()
		if !strings.Contains(fmt.Sprint(warnings), want) {
			t.Errorf("the warnings lack %q: %q", want, warnings)
		}
	}
	// A vendor may share the repository's name, and the distro's name in its releases.
	vendors := related(t, "nvidia-fabric", "1", "needs nvidia-driver (= 535-1.os1)")
	warns(s.add(related(t, "site-fs", "1", "needs site-kernel"), vendors).Warnings, "requires site-kernel")

	// The distro has caught up with a backport.
	s.add(related(t, "libverbs", "1"), related(t, "app", "1", "needs libverbs"))
	s.refuses("requires libverbs", func() (Change, error) { return s.remove("libverbs") })
	forced := s.opt
	forced.AllowBroken = true
	s.must(s.Remove(ctx, Filter{Patterns: []string{"libverbs"}}, forced))
	s.add(related(t, "app", "2", "needs libverbs"))

	s.add(related(t, "lib", "1"), related(t, "lib", "2"), related(t, "user", "1", "needs lib (= 1-1)"))
	report, err := s.Check(ctx, nil)
	if err != nil || len(report.Problems) > 0 {
		t.Fatal(report.Problems, err)
	}
	warns(report.Warnings, "requires libverbs, which is not listed, so nodes need that from another source")
	warns(report.Warnings, "requires lib = 1-1, and the newest that is listed is 2-1, so apt installs it only when told")
	warns(report.Warnings, "requires lib = 1-1, and the newest that is listed is 2-1, so dnf upgrade fails")
}

func TestAnObsoleteRPMDrawsNoWarning(t *testing.T) {
	s := newSite(t)
	s.add(related(t, "lib", "1"), related(t, "part", "1", "needs lib (= 1-1)"))
	warnings := s.add(related(t, "lib", "2", "obsoletes part (< 2-1)")).Warnings
	report, err := s.Check(t.Context(), nil)
	testenv.Must(t, err)
	if text := fmt.Sprint(warnings, report.Warnings); strings.Contains(text, "noarch") {
		t.Errorf("dnf upgrade removes the part, and the warnings are %s", text)
	}
}

func TestUnlistingAPartWarnsOfTheNodesThatHaveIt(t *testing.T) {
	part := func(version string) pkgfmt.Package { return related(t, "part", version, "needs lib (= "+version+"-1)") }
	for name, c := range map[string]struct {
		later   []pkgfmt.Package
		removed []string
		warns   bool
	}{
		"its library may move on":     {nil, []string{"part"}, true},
		"its library has moved on":    {[]pkgfmt.Package{related(t, "lib", "2")}, []string{"part", "lib=1-1"}, true},
		"a later release of it stays": {[]pkgfmt.Package{related(t, "lib", "2"), part("2")}, []string{"part=1-1"}, false},
		"its library goes too":        {nil, []string{"part", "lib"}, false},
		"only an older library stays": {[]pkgfmt.Package{related(t, "lib", "0")}, []string{"part", "lib=1-1"}, false},
		"a successor takes it off":    {[]pkgfmt.Package{related(t, "lib", "2", "conflicts part (< 2-1)")}, []string{"part"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.add(append([]pkgfmt.Package{related(t, "lib", "1"), part("1")}, c.later...)...)
			change, err := s.remove(c.removed...)
			testenv.Must(t, err)
			text := fmt.Sprint(change.Warnings)
			for _, line := range []string{"nodes that have one keep it", "part 1-1 (all deb, os1) requires lib = 1-1", "part 1-1 (noarch rpm, os1) requires lib = 1-1"} {
				if strings.Contains(text, line) != c.warns {
					t.Errorf("a warning with %q is wanted: %t, and the warnings are %s", line, c.warns, text)
				}
			}
		})
	}
}
