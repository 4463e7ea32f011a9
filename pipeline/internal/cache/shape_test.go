package cache

import (
	"os"
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestADamagedTreeIsMadeAgain(t *testing.T) {
	for name, damage := range map[string]func(file string) error{"emptied": func(file string) error { return os.Truncate(file, 0) }, "deleted": os.Remove} {
		cacheDir := t.TempDir()
		dir, err := open(t, cacheDir).MakeTree(t.Context(), "ab", fillWith("first"))
		testenv.Must(t, err)
		if _, found := open(t, cacheDir).Tree("ab"); !found {
			t.Fatal("a whole tree was not found")
		}
		testenv.Must(t, damage(filepath.Join(dir, "file")))
		dir, err = open(t, cacheDir).MakeTree(t.Context(), "ab", fillWith("again"))
		testenv.Must(t, err)
		if text, err := os.ReadFile(filepath.Join(dir, "file")); string(text) != "again" {
			t.Errorf("%s: the file holds %q, %v", name, text, err)
		}
	}
}
