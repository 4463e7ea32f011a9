package pkgmgr

import (
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func secretsOf(t *testing.T, manager string, repos []Repo, user settings.Settings) (texts []string) {
	t.Helper()
	_, files, err := Configure(For(manager), repos, nil, user)
	testenv.Must(t, err)
	for _, file := range files {
		texts = append(texts, string(file.Data))
	}
	return texts
}

func TestNoSecretIsBlank(t *testing.T) {
	for _, manager := range []string{"apt", "dnf", "yum"} {
		if texts := secretsOf(t, manager, nil, settings.Settings{}); slices.ContainsFunc(texts, func(text string) bool { return strings.TrimSpace(text) == "" }) {
			t.Errorf("%s gets %q", manager, texts)
		}
	}
}

func TestEachPasswordThatAStepGetsIsAlsoAWholeSecret(t *testing.T) {
	user := withLogin("repo.example.org", "ci", "p@ss")
	user.Credentials = append(user.Credentials, settings.Credential{Host: "registry.example.org", User: "ci", Password: "for-images"})
	user.Proxy.HTTP = "http://me:hunter2@proxy.example.org:3128"
	for _, manager := range []string{"apt", "dnf"} {
		texts := secretsOf(t, manager, []Repo{{URL: "https://repo.example.org/os"}}, user)
		for _, form := range []string{"p@ss", "p%40ss", "Y2k6cEBzcw==", "hunter2"} {
			if !slices.Contains(texts, form) {
				t.Errorf("%s: no secret is just %q", manager, form)
			}
		}
		// A root's own apt sources may name any host, so apt gets every login.
		if got := slices.Contains(texts, "for-images"); got != (manager == "apt") {
			t.Errorf("%s gets another host's password: %t", manager, got)
		}
	}
}
