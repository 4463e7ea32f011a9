package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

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
