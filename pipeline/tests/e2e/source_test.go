package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestASourceDirectoryIsPublishedWithoutSecrets(t *testing.T) {
	s := fixtureSite(t)
	s.write("libgreet/.git/config", "a login")
	offered := func() string {
		t.Helper()
		s.build("--only", "libgreet")
		files, _ := filepath.Glob(s.path("out/repo/sources/*.tar"))
		if len(files) != 1 {
			t.Fatalf("the sources are %q", files)
		}
		return testenv.Run(t, "tar", "-tf", files[0])
	}
	if names := offered(); strings.Contains(names, ".git") || !strings.Contains(names, "greet.c") {
		t.Errorf("the source holds:\n%s", names)
	}
	testenv.Must(t, os.Rename(s.path("libgreet/unique"), s.path("libgreet/renamed")))
	if names := offered(); !strings.Contains(names, "renamed") {
		t.Errorf("the source is still the old one:\n%s", names)
	}

	s.write("libgreet/keys/any name", readFile(t, s.key))
	s.exits(2, "build").says("stack.yaml:9:", "libgreet/keys/any name, and all of it is compiled and published")
	s.edit("stack.yaml", "path: libgreet", "path: .")
	s.exits(2, "build").says("holds stack.yaml")
}

func TestVerifyRefusesARepositoryOfAnotherBuild(t *testing.T) {
	s := fixtureSite(t)
	s.build("--only", "libgreet")
	earlier := s.read("out/report.json")
	s.appendTo("libgreet/LICENSE", "changed\n")
	s.build("--only", "libgreet")
	s.write("out/report.json", earlier)
	s.exits(2, "verify", "--only", "libgreet").says("has packages that its repository lacks", "tiny-libgreet-1.0_1.0")
}

func TestAnAddressCannotPublishTheSigningKey(t *testing.T) {
	s := fixtureSite(t)
	s.write("libgreet/test.key", readFile(t, s.key))
	testenv.Run(t, "tar", "-czf", s.path("libgreet.tgz"), "-C", s.dir, "libgreet")
	s.edit("stack.yaml", "path: libgreet", "url: '"+fixture.Files(t, s.dir)+"/libgreet.tgz?token=sesame'")
	s.exits(1, "build", "--only", "libgreet").says("libgreet/test.key holds one of this site's private keys")
	if offered, _ := filepath.Glob(s.path("out/repo/sources/*")); len(offered) > 0 {
		t.Errorf("the output offers %q", offered)
	}

	// For a site with another key, it is only one of upstream's test keys.
	build := []string{"build", "--only", "libgreet", "--key", filepath.Join(repotest.KeyDir(t, "main"), "signing.key")}
	s.exits(0, build...).says("libgreet/test.key holds a private key, and is published as upstream's")
	if found := testenv.Run(t, "sh", "-c", `grep -rl sesame "$0" || true`, s.path("out")); found != "" {
		t.Errorf("the token is in %s", found)
	}

	s.write("libgreet/.git/config", "")
	testenv.Run(t, "tar", "-czf", s.path("cloned.tgz"), "-C", s.dir, "libgreet")
	s.edit("stack.yaml", "libgreet.tgz", "cloned.tgz")
	s.exits(1, build...).says("holds version-control data")
}
