package e2e

import (
	"os"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func (s *site) appendTo(name, text string) {
	s.t.Helper()
	s.write(name, s.read(name)+text)
}

func TestPublishTakesOnlyAWholeLockedBuild(t *testing.T) {
	s := fixtureSite(t)
	s.edit("stack.yaml", "[deb, rpm]", "deb")
	s.appendTo("specs/components/libgreet.yaml", "limits_redistribution: version == 1.0\n")
	refused := func(message string, args ...string) {
		t.Helper()
		s.exits(2, append([]string{"repo", "publish"}, args...)...).says(message)
		if _, err := os.Stat(s.path("www")); err == nil {
			t.Fatal("a refused build reached a destination")
		}
	}
	refused("the stack names no place to publish to")
	s.appendTo("stack.yaml", "publish:\n  - {to: www/testing, url: https://packages.example.org/testing}\n  - ftp://second\n")
	refused("stack.yaml:13:5: a repository cannot be kept at a ftp:// address")
	s.edit("stack.yaml", "ftp://second", "{to: www/exact, exact: true}")
	refused("--url needs a destination", "--url", "https://example.org")
	refused("out holds no build")
	s.build("--only", "libgreet")
	refused("there is no lock")
	refused("is only part of the stack", "www/named")
	s.run("lock")
	refused("is only part of the stack; it lacks:\n    " + greeterJob)
	refused("is only part of the stack", "www/named")
	refused("is only part of the stack", "--repo", "out/repo", "www/named")
	s.run("repo", "publish", "--unchecked", "elsewhere").says("revision @1")

	key := s.key
	s.key = ""
	refused("signing key")
	s.build()
	s.key = key
	refused("and the configured key is")

	s.build()
	s.appendTo("greeter/main.c", "not C\n")
	refused("the lock is out of date")
	refused("the lock is out of date", "www/named")
	// A new lock counts from 1 again, so only the digest tells that the build is another.
	testenv.Must(t, os.Remove(s.path("stack.lock")))
	s.run("lock")
	refused(greeterJob + ": built from other inputs")
	s.exits(1, "build")
	refused(greeterJob + ": failed")
	refused(greeterJob+": failed", "www/named")
	s.edit("greeter/main.c", "not C\n", "")
	s.build()

	s.run("repo", "publish").says("warning: the licence of libgreet 1.0 limits redistribution", "www/testing: 11 added", "www/exact: 11 added")
	s.run("repo", "check", "--repo", "www/testing")
	if sources := s.read("www/testing/tiny-debian12.sources"); !strings.Contains(sources, "https://packages.example.org/testing/apt") {
		t.Errorf("nodes are sent elsewhere:\n%s", sources)
	}
	if other := s.read("www/exact/tiny-debian12.sources"); strings.Contains(other, "example.org/testing") {
		t.Errorf("one destination got another's address:\n%s", other)
	}
	s.run("repo", "publish").says("www/testing: 0 added, 0 unlisted; the repository is at revision @1")

	s.appendTo("greeter/main.c", "\n")
	s.run("lock")
	s.exits(2, "repo", "publish").says(greeterJob + ": built as release 2, locked as 3")
	s.build()
	s.run("repo", "publish").says("www/testing: 3 added, 0 unlisted", "www/exact: 3 added, 3 unlisted")
}

// shardedSite builds two versions of the library, each in a shard of its own below shards/.
func shardedSite(t *testing.T, more string) *site {
	t.Helper()
	s := fixtureSite(t)
	s.edit("stack.yaml", "[deb, rpm]", "[deb, tar]")
	s.edit("stack.yaml", `version: "1.0"`, `version: ["1.0", "1.1"]`)
	s.appendTo("stack.yaml", more)
	s.run("lock")
	s.run("build", "--shard", "1/2", "--out", "shards/1").says("no tarball for")
	s.run("build", "--shard", "2/2", "--out", "shards/2")
	return s
}

func TestPublishJoinsShards(t *testing.T) {
	s := shardedSite(t, "publish: www\n")
	s.exits(2, "repo", "publish", "--from", "shards/1").says("is only part of the stack")
	s.run("repo", "publish", "--from", "shards").says("revision @1")
	s.run("repo", "check", "--repo", "www")
	s.run("repo", "publish", "--from", "shards", "named").says("revision @1")
	s.run("repo", "list", "--repo", "www").says("tiny-libgreet-1.0", "tiny-libgreet-1.1", "tiny-userspace")
}
