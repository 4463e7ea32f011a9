package formats

import (
	"maps"
	"os"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func (w *workspace) useSettings() {
	w.t.Helper()
	testenv.Must(w.t, os.CopyFS(w.path("config/gdrstack"), os.DirFS(w.path("settings"))))
	w.env = append(w.env, "MIRROR_TOKEN=not-a-secret-2")
}

func TestEveryKeyOfTheSettingsIsRead(t *testing.T) {
	w := newWorkspace(t)
	w.useSettings()
	w.cache = w.path("cache")
	w.buildFromCache("new-out")

	got, err := settings.Load(w.path("config"), func(name string) string { return map[string]string{"MIRROR_TOKEN": "not-a-secret-2"}[name] })
	testenv.Must(t, err)
	const proxy = "http://proxy.example.org:3128"
	for key, ok := range map[string]bool{
		"mirrors": maps.Equal(got.Mirrors, map[string]string{
			"debian": "https://mirror.example.org/debian", "conda-forge": "file:///srv/mirrors/conda-forge",
		}),
		"rewrites": got.Rewrite("https://sources.example.org/a.tar") == "https://mirror.example.org/sources/a.tar",
		"proxy":    got.Proxy == settings.Proxy{HTTP: proxy, HTTPS: proxy, NoProxy: ".example.net,localhost"},
		"ca_file":  string(got.PrivateCA) == w.read("settings/site-ca.pem"),
		"credentials": slices.Equal(got.Credentials, []settings.Credential{
			{Host: "mirror.example.org", User: "inline", Password: "not-a-secret-1"},
			{Host: "mirror.example.org:8443", User: "variable", Password: "not-a-secret-2"},
			{Host: "registry.example.org", User: "file", Password: "not-a-secret-3"},
		}),
	} {
		if !ok {
			t.Errorf("%s is read wrongly: %v, %v, %+v, %+v", key, got.Mirrors, got.Rewrites, got.Proxy, got.Credentials)
		}
	}
}
