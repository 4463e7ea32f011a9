package repo

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/backend"
	"gdrstack/pipeline/internal/repo/index"
)

// staleSuites carries over the suites that are right as they are, and returns the others.
func (d *draft) staleSuites(ctx context.Context) ([]*suite, error) {
	sameHeading := d.base.repo == d.repo && d.base.Signer == d.next.Signer && d.base.Name == d.next.Name
	sameFile := func(a, b *record) bool { return a.File == b.File && a.SHA256 == b.SHA256 }
	var stale []*suite
	for i, s := range d.next.Suites {
		old, fresh := d.base.suite(s.dir())
		fresh = fresh && sameHeading && slices.Equal(old.Arches, s.Arches)
		for _, arch := range s.Arches {
			fresh = fresh && slices.EqualFunc(d.base.members(s.area(), arch), d.next.members(s.area(), arch), sameFile)
		}
		if fresh {
			var err error
			if fresh, err = d.repo.holds(ctx, old); err != nil {
				return nil, err
			}
		}
		if fresh {
			d.next.Suites[i] = old
		} else {
			stale = append(stale, &d.next.Suites[i])
		}
	}
	return stale, nil
}

// holds reports whether a suite's files are there: the small ones by hash, the others by size.
func (r *Repo) holds(ctx context.Context, s suite) (bool, error) {
	for _, want := range slices.Concat(s.Top, s.Indexes, s.Plain) {
		if want.Size > headSize {
			if has, err := r.has(ctx, want.Path, want.Size); !has {
				return false, err
			}
		} else if _, sound, err := r.readSound(ctx, want); !sound {
			return false, err
		}
	}
	return true, nil
}

// readSound reads a file, and reports whether it is there and is the one described.
func (r *Repo) readSound(ctx context.Context, want index.Blob) ([]byte, bool, error) {
	content, err := r.read(ctx, want.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return content, err == nil && index.Describe(want.Path, content) == want, err
}

// A rendered is one index file.
type rendered struct {
	index.Metadata
	plain, compressed []byte
}

// render fills in the suites. It returns their hash-named indexes, and their top files.
func (d *draft) render(ctx context.Context, suites []*suite) (indexes []backend.File, tops []backend.Group, err error) {
	for _, s := range suites {
		var documents []rendered
		for _, arch := range s.Arches {
			more, err := d.renderIndex(ctx, s.area(), arch)
			if err != nil {
				return nil, nil, err
			}
			documents = append(documents, more...)
		}
		layOut := d.layOutYum
		if s.Format == pkgfmt.Deb {
			layOut = d.layOutApt
		}
		named, top, err := layOut(s, documents)
		if err != nil {
			return nil, nil, err
		}
		for _, file := range top {
			s.Top = append(s.Top, index.Describe(file.Name, file.Content))
		}
		indexes, tops = append(indexes, named...), append(tops, backend.Group{Dir: s.dir(), Files: top})
	}
	return indexes, tops, nil
}

func (d *draft) renderIndex(ctx context.Context, a area, arch string) ([]rendered, error) {
	earlier, err := d.base.entries(ctx, a)
	if err != nil {
		return nil, err
	}
	members := d.next.members(a, arch)
	entries := make([]index.Entry, len(members))
	err = inParallel(ctx, len(members), func(ctx context.Context, i int) error {
		r := members[i]
		if arrival := d.arrivals[r]; arrival != nil {
			entries[i] = arrival.entry
		} else if entries[i] = earlier[r.File]; entries[i] == nil { // The earlier index is damaged.
			pkg, err := d.readPackage(ctx, d.base.origin(r), r.SHA256)
			if err != nil {
				return err
			}
			entries[i] = entryOf(pkg, r.File)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	documents := a.documents()
	results := make([]rendered, len(documents))
	return results, inParallel(ctx, len(documents), func(_ context.Context, n int) error {
		pieces := make([][]byte, len(entries))
		for i, entry := range entries {
			pieces[i] = entry[n]
		}
		plain := documents[n].Join(pieces)
		compressed := index.Compress(plain)
		results[n] = rendered{index.Metadata{Name: documents[n].Name, File: index.Describe("", compressed), Open: index.Describe("", plain)}, plain, compressed}
		return nil
	})
}

// entries cuts an area's indexes back into one entry for each package, by file.
// An index that is not as the catalog describes it gives none.
func (s *state) entries(ctx context.Context, a area) (map[string]index.Entry, error) {
	if entries, ok := s.entryCache[a]; ok {
		return entries, nil
	}
	entries, documents := map[string]index.Entry{}, a.documents()
	for _, suite := range s.Suites {
		if suite.area() != a {
			continue
		}
		pieces := make([][][]byte, len(suite.Indexes))
		err := inParallel(ctx, len(pieces), func(ctx context.Context, i int) error {
			compressed, sound, err := s.repo.readSound(ctx, suite.Indexes[i])
			if !sound {
				return err
			}
			text, err := index.Decompress(compressed)
			pieces[i] = documents[i%len(documents)].Split(text)
			return err
		})
		if err != nil {
			return nil, err
		}
		for n, arch := range suite.Arches {
			members, parts := s.members(a, arch), pieces[n*len(documents):][:len(documents)]
			if slices.ContainsFunc(parts, func(part [][]byte) bool { return len(part) != len(members) }) {
				continue
			}
			for i, r := range members {
				entry := make(index.Entry, len(parts))
				for k, part := range parts {
					entry[k] = part[i]
				}
				entries[r.File] = entry
			}
		}
	}
	// Suites are rendered area by area, so one is enough to keep.
	s.entryCache = map[area]map[string]index.Entry{a: entries}
	return entries, nil
}

func (d *draft) layOutApt(s *suite, documents []rendered) (named, top []backend.File, err error) {
	var listed []index.Blob
	add := func(name string, file index.Blob, content []byte) index.Blob {
		file.Path = name
		listed = append(listed, file)
		file.Path = byHash(path.Join(s.dir(), name), file.SHA256)
		named = append(named, backend.File{Name: file.Path, Content: content})
		top = append(top, backend.File{Name: path.Join(s.dir(), name), Content: content})
		return file
	}
	for i, document := range documents {
		name := "main/binary-" + s.Arches[i] + "/" + document.Name
		s.Plain = append(s.Plain, add(name, document.Open, document.plain))
		s.Indexes = append(s.Indexes, add(name+".gz", document.File, document.compressed))
	}
	release := index.Release(d.next.Name, s.Distro, s.Arches, d.next.Date, listed)
	detached, err := d.key.Armored(bytes.NewReader(release), d.opt.Time)
	if err != nil {
		return nil, nil, err
	}
	inline, err := d.key.ClearSigned(release, d.opt.Time)
	return named, append(top,
		backend.File{Name: s.dir() + "/Release", Content: release},
		backend.File{Name: s.dir() + "/Release.gpg", Content: detached},
		backend.File{Name: s.dir() + "/InRelease", Content: inline}), err
}

func byHash(name, sha256 string) string { return path.Join(path.Dir(name), "by-hash/SHA256", sha256) }

func (d *draft) layOutYum(s *suite, documents []rendered) (named, top []backend.File, err error) {
	var listed []index.Metadata
	for _, document := range documents {
		name := document.File.SHA256 + "-" + document.Name + ".xml.gz"
		stored := document.File
		stored.Path, document.File.Path = path.Join(s.dir(), name), "repodata/"+name
		s.Indexes, listed = append(s.Indexes, stored), append(listed, document.Metadata)
		named = append(named, backend.File{Name: stored.Path, Content: document.compressed})
	}
	repomd := index.Repomd(d.next.Date, listed)
	signature, err := d.key.Armored(bytes.NewReader(repomd), d.opt.Time)
	return named, []backend.File{{Name: s.dir() + "/repomd.xml.asc", Content: signature}, {Name: s.dir() + "/repomd.xml", Content: repomd}}, err
}
