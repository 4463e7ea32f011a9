package e2e

import (
	"encoding/json"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var (
	indexSignature = regexp.MustCompile(`/(InRelease|Release\.gpg|repomd\.xml\.asc)$`)
	indexDate      = regexp.MustCompile(`(?m)^Date: .*|<(?:revision|timestamp)>\d+`)
)

// served returns the files of a repository that apt and dnf read, by path. It leaves
// out the date of the top indexes, which a merge takes from the clock, and so their signatures.
func (s *site) served(repo string) map[string]string {
	s.t.Helper()
	files := map[string]string{}
	for _, top := range []string{"apt", "yum"} {
		testenv.Must(s.t, fs.WalkDir(os.DirFS(s.path(repo)), top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && !indexSignature.MatchString(path) {
				files[path] = s.read(repo + "/" + path)
				if name := entry.Name(); name == "Release" || name == "repomd.xml" {
					files[path] = indexDate.ReplaceAllString(files[path], "")
				}
			}
			return err
		}))
	}
	return files
}

func TestShardsMergeIntoTheUnshardedRepository(t *testing.T) {
	s := fixtureSite(t)
	s.edit("stack.yaml", `version: "1.0"`, `version: ["1.0", "1.1"]`)
	s.run("lock")
	var matrix struct{ Shard []string }
	testenv.Must(t, json.Unmarshal([]byte(s.run("plan", "--github-matrix", "3").stdout), &matrix))
	if !slices.Equal(matrix.Shard, []string{"1/3", "2/3"}) {
		t.Fatalf("the matrix is %q, and the stack has two chains of jobs", matrix.Shard)
	}
	merge := []string{"repo", "merge", "--repo", "merged"}
	for _, shard := range matrix.Shard {
		out := "shard-" + shard[:1]
		s.run("build", "--locked", "--shard", shard, "--out", out).says("2 built, 0 cached")
		merge = append(merge, out+"/repo")
	}
	s.run(merge...)
	s.run("repo", "check", "--repo", "merged")

	s.build("--locked")
	merged, whole := s.served("merged"), s.served("out/repo")
	for path, content := range whole {
		if merged[path] != content {
			t.Errorf("%s differs, or the merged repository lacks it", path)
		}
	}
	if len(merged) != len(whole) || whole["apt/dists/debian12/Release"] == "" {
		t.Errorf("the merged repository has %q, want %q", slices.Sorted(maps.Keys(merged)), slices.Sorted(maps.Keys(whole)))
	}
	t.Logf("compared %d files", len(whole))

	// GitLab starts every shard, also one with nothing to do.
	s.run("build", "--locked", "--shard", "3/3", "--out", "idle").says("0 built")
	s.run("verify", "--out", "idle").says("no job to verify")
}

// This runs the scripts of ci/gitlab as a runner would, each in a fresh clone.
// Only the installation of gdrstack is left out.
func TestGitLabPipelineFromReleaseToRepository(t *testing.T) {
	testenv.NeedFull(t)
	testenv.Need(t, "git", "bash")
	data, err := os.ReadFile(repoPath(t, "ci/gitlab/gdrstack.yml"))
	testenv.Must(t, err)
	type job struct {
		Script    []string
		Parallel  int
		Artifacts struct{ Paths []string }
	}
	var jobs struct{ Lock, Build, Publish job }
	testenv.Must(t, yaml.Unmarshal(data, &jobs))

	s, host := fixtureSite(t), newSite(t, "")
	host.write("index/1.0", "")
	s.write("specs/feeds/libgreet.yaml", "format: 1\nwatch: libgreet\nfeeds: {name: own, kind: html, url: '"+fixture.Files(t, host.path("index"))+"/', match: '^([0-9.]+)$'}\n")
	s.edit("stack.yaml", "{path: libgreet}", "{path: 'libgreet-${version}'}")
	s.edit("stack.yaml", "[deb, rpm]", "deb\nwatch: {libgreet: 1}\npublish: "+host.path("www"))
	for _, version := range []string{"1.0", "1.1"} {
		testenv.Must(t, os.CopyFS(s.path("libgreet-"+version), os.DirFS(s.path("libgreet"))))
	}
	self, err := os.Executable()
	testenv.Must(t, err)
	host.write("bin/gdrstack", "#!/bin/sh\n"+asCommand+"=1 exec "+shell.Quote(self)+" --cache "+shell.Quote(s.cache)+` "$@"`+"\n")
	testenv.Must(t, os.Chmod(host.path("bin/gdrstack"), 0o755))
	registry, visibility := fixture.GitLabRegistry(t), "private"
	bash := func(dir, script string, env ...string) {
		t.Helper()
		command := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
		command.Dir = dir
		command.Env = slices.Concat(os.Environ(), env, []string{
			"PATH=" + host.path("bin") + ":" + os.Getenv("PATH"), "GDRSTACK_ENGINE=" + s.engine, "XDG_CONFIG_HOME=" + host.dir, "GIT_CONFIG_GLOBAL=" + os.DevNull,
			"SIGNING_KEY_FILE=" + s.key, "CI_PIPELINE_SOURCE=schedule", "CI_COMMIT_BRANCH=main", "CI_PROJECT_URL=" + host.path("project"),
			"CI_REGISTRY=" + registry, "CI_REGISTRY_IMAGE=" + registry + "/site", "CI_REGISTRY_USER=ci", "CI_REGISTRY_PASSWORD=password",
			"CI_PROJECT_VISIBILITY=" + visibility,
		})
		if output, err := command.CombinedOutput(); err != nil || strings.Contains(string(output), "warning: cannot") {
			t.Fatalf("%v\n%s\n%s", err, script, output)
		}
	}
	bash(s.dir, `git init -q -b main; git add .; git -c user.name=team -c user.email=team@example.org commit -qm Start
git clone -q --bare -c receive.advertisePushOptions=true . "$CI_PROJECT_URL.git"`)

	pipeline := func() (compiled int) {
		run := func(j job, before, after string, env ...string) {
			bash(t.TempDir(), "git clone -q \"$CI_PROJECT_URL.git\" .\n"+before+"\n"+strings.Join(j.Script, "\n")+"\n"+after, env...)
		}
		artifacts := newSite(t, "")
		env := []string{"ARTIFACTS=" + artifacts.dir, "CI_NODE_TOTAL=" + strconv.Itoa(jobs.Build.Parallel)}
		run(jobs.Lock, "", `cp lock.env "$ARTIFACTS"`, env...)
		env = append(env, strings.TrimSpace(artifacts.read("lock.env")))
		for i := 1; i <= jobs.Build.Parallel; i++ {
			run(jobs.Build, "", "shopt -s nullglob; cp -r --parents "+strings.Join(jobs.Build.Artifacts.Paths, " ")+` "$ARTIFACTS"`, append(env, "CI_NODE_INDEX="+strconv.Itoa(i))...)
			r, err := report.Read(artifacts.path("shards", strconv.Itoa(i)))
			testenv.Must(t, err)
			compiled += r.Count(report.Built)
		}
		run(jobs.Publish, `cp -r "$ARTIFACTS/shards" .`, "", env...)
		return compiled
	}
	if compiled := pipeline(); compiled != 2 {
		t.Errorf("the first pipeline compiled %d jobs, want 2", compiled)
	}
	host.write("index/1.1", "")
	if compiled := pipeline(); compiled != 2 {
		t.Errorf("after a release the pipeline compiled %d jobs, want the 2 new ones", compiled)
	}
	host.run("repo", "list", "--repo", "www").says("tiny-libgreet-1.0", "tiny-libgreet-1.1")
	host.run("repo", "check", "--repo", "www")
	if log := testenv.Run(t, "git", "-C", host.path("project.git"), "show", "--stat"); !strings.Contains(log, "libgreet 1.1") || !strings.Contains(log, "2 files changed") {
		t.Errorf("the last commit is\n%s", log)
	}

	open := fixture.Serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a public project used its registry: %s", r.URL)
	}))
	registry, visibility = strings.TrimPrefix(open, "http://"), "public"
	pipeline()
}
