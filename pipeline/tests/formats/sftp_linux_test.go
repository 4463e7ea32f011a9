package formats

import (
	"regexp"
	"testing"

	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestLockRaisesReleasesPastARepositoryOverSFTP(t *testing.T) {
	server, w := repotest.NewSSHServer(t), newWorkspace(t)
	testenv.Run(t, "cp", "-R", w.path(publishedRepo), server.Dir)
	testenv.Run(t, "chmod", "-R", "a+rX", server.Dir)
	const location = "sftp://web/~/" + publishedRepo
	w.run("repo", "check", "--repo", location)

	withoutReleases := regexp.MustCompile(`(?m)^releases:\n(?: .*\n)+`).ReplaceAllString(w.read("site/stack.lock"), "")
	for want, flags := range map[int][]string{1: nil, 2: {"--after", location}} {
		testenv.WriteFile(t, w.path("site/stack.lock"), withoutReleases)
		w.run(append([]string{"lock", "--out", w.path("no-build")}, flags...)...)
		for job, got := range w.lock().Releases {
			if got.Release != want {
				t.Errorf("lock %q gives %s release %d, want %d", flags, job, got.Release, want)
			}
		}
	}
}
