package repo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A catalog may come from somebody else's repository, signed with their key. So this starts after the signature.
func FuzzCatalog(f *testing.F) {
	dir, opt := f.TempDir(), Options{Key: repotest.Key(f, "main"), Name: "site", BaseURL: "http://repo.example.org", Time: repotest.Time}
	testenv.WriteFile(f, dir+"/from/sources/notes.txt", "notes")
	_, err := InDir(dir+"/from").Add(f.Context(), inputs(repotest.Write(f, tool("1"))...), opt)
	testenv.Must(f, err)
	to := InDir(dir + "/to")
	_, err = to.Publish(f.Context(), InDir(dir+"/from"), false, opt)
	testenv.Must(f, err)
	_, err = to.Snapshot(f.Context(), "one", opt)
	testenv.Must(f, err)
	seed, err := to.load(f.Context())
	testenv.Must(f, err)
	seed.Keys = ""
	body, err := json.Marshal(seed.catalog)
	testenv.Must(f, err)
	f.Add(body)

	f.Fuzz(func(t *testing.T, body []byte) {
		s := &state{catalog: &catalog{}, repo: to, keys: seed.keys, body: body}
		var err error
		testenv.Allocates(t, 8<<20+1000*len(body), func() {
			if err = json.Unmarshal(body, s.catalog); err == nil {
				err = s.validate()
			}
		})
		if err != nil {
			return
		}
		// These are all the files that a command reads, writes or deletes on the catalog's word.
		names := slices.Concat(slices.Collect(maps.Keys(s.live())), slices.Collect(maps.Keys(s.Leftovers)), slices.Collect(maps.Keys(s.Extras)))
		for _, suite := range s.Suites {
			for _, file := range suite.Top {
				names = append(names, file.Path)
			}
		}
		for _, file := range s.rootFiles(s.keys, s.repo.url(s.catalog)) {
			names = append(names, file.Name)
		}
		for _, name := range names {
			if !filepath.IsLocal(name) {
				t.Fatalf("%q lies outside the repository", name)
			}
		}
		_, last, err := s.resolve(t.Context(), Point(fmt.Sprint("@", len(s.Revisions))))
		testenv.Must(t, err)
		if added, removed := difference(last, s.clone().where(func(r *record) bool { return r.listedAt(len(s.Revisions)) })); len(added)+len(removed) > 0 {
			t.Errorf("a copy of the catalog gains %v and loses %v", added, removed)
		}
		first, err := json.Marshal(s.catalog)
		if err != nil {
			return // A date can be read that cannot be written.
		}
		var again catalog
		testenv.Must(t, json.Unmarshal(first, &again))
		testenv.Must(t, again.validate())
		if second, err := json.Marshal(&again); err != nil || !bytes.Equal(first, second) {
			t.Errorf("%s reads back as %s: %v", first, second, err)
		}
	})
}
