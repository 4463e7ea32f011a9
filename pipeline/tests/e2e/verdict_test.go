package e2e

import (
	"bufio"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestPublishFollowsTheLastVerify(t *testing.T) {
	testenv.NeedFull(t)
	s := fixtureSite(t)
	s.edit("stack.yaml", "[deb, rpm]", "deb\npublish: {to: www, require: upgrade}")
	s.run("lock")
	s.build()
	refused := func(why string) {
		t.Helper()
		s.exits(2, "repo", "publish").says(why)
		s.exits(2, "repo", "publish", "./www").says(why)
	}
	refused("has not been verified")

	s.run("verify", "--upgrade").says("skip upgrade: nothing is published at www yet")
	if v := s.build().Verify; v == nil || !v.Passed || !v.Asked.Upgrade || len(v.Results) < 2 {
		t.Fatalf("a build that changed nothing left the record %+v", v)
	}
	s.run("repo", "publish")

	killed := s.command("verify")
	stderr, err := killed.StderrPipe()
	testenv.Must(t, err)
	testenv.Must(t, killed.Start())
	for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.HasPrefix(lines.Text(), "verifying"); {
	}
	testenv.Must(t, killed.Process.Kill())
	_ = killed.Wait()
	refused("did not finish")
	s.build()
	refused("did not finish")

	s.run("verify", "--only", "libgreet")
	refused("passed only a part, after one that failed")
	s.run("repo", "publish", "--unverified")

	s.write("libgreet/unique", s.dir+" changed")
	if v := s.build().Verify; v != nil {
		t.Errorf("a build with other packages kept the record %+v", v)
	}
}
