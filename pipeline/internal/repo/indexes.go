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

// staleSuites keeps the suites that need no change, and returns those to write again.
func (tx *transaction) staleSuites(ctx context.Context) ([]*suite, error) {
	sameHeader := tx.base.repo == tx.repo && tx.base.Signer == tx.next.Signer && tx.base.Name == tx.next.Name && !tx.resetDate &&
		bytes.Equal(tx.base.keys.Find(tx.base.Signer).Public(), tx.keys.Find(tx.next.Signer).Public())
	sameFile := func(a, b *record) bool { return a.File == b.File && a.SHA256 == b.SHA256 }
	var stale []*suite
	for i, s := range tx.next.Suites {
		old, fresh := tx.base.suite(s.dir())
		fresh = fresh && sameHeader && slices.Equal(old.Arches, s.Arches)
		for _, arch := range s.Arches {
			fresh = fresh && slices.EqualFunc(tx.base.packagesIn(s.area(), arch), tx.next.packagesIn(s.area(), arch), sameFile)
		}
		if fresh {
			var err error
			if fresh, err = tx.repo.hasFiles(ctx, old); err != nil {
				return nil, err
			}
		}
		if fresh {
			tx.next.Suites[i] = old
		} else {
			stale = append(stale, &tx.next.Suites[i])
		}
	}
	return stale, nil
}

const smallFile = 64 << 10

// hasFiles reports whether a suite's files are there: the small ones by hash, the others by size.
func (r *Repo) hasFiles(ctx context.Context, s suite) (bool, error) {
	for _, want := range slices.Concat(s.Top, s.Indexes, s.Plain) {
		if want.Size > smallFile {
			if has, err := r.has(ctx, want.Path, want.Size); !has {
				return false, err
			}
		} else if _, intact, err := r.readVerified(ctx, want); !intact {
			return false, err
		}
	}
	return true, nil
}

// readVerified reads a file, and reports whether it is there with the size and hash wanted.
func (r *Repo) readVerified(ctx context.Context, want index.Blob) ([]byte, bool, error) {
	content, err := r.read(ctx, want.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	}
	return content, err == nil && index.Describe(want.Path, content) == want, err
}

// An indexFile is one index, plain and compressed.
type indexFile struct {
	index.Metadata
	plain, compressed []byte
}

// render fills in the suites. It returns their hash-named indexes, and their top files.
func (tx *transaction) render(ctx context.Context, suites []*suite) (indexes []backend.File, tops []backend.Group, err error) {
	for _, s := range suites {
		var documents []indexFile
		for _, arch := range s.Arches {
			more, err := tx.renderIndex(ctx, s.area(), arch)
			if err != nil {
				return nil, nil, err
			}
			documents = append(documents, more...)
		}
		layOut := tx.layOutYum
		if s.Format == pkgfmt.Deb {
			layOut = tx.layOutApt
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

func (tx *transaction) renderIndex(ctx context.Context, a area, arch string) ([]indexFile, error) {
	earlier, err := tx.base.entries(ctx, a)
	if err != nil {
		return nil, err
	}
	records := tx.next.packagesIn(a, arch)
	entries := make([]index.Entry, len(records))
	err = inParallel(ctx, len(records), func(ctx context.Context, i int) (err error) {
		entries[i], err = tx.entry(ctx, records[i], earlier)
		return err
	})
	if err != nil {
		return nil, err
	}
	documents := a.documents()
	results := make([]indexFile, len(documents))
	return results, inParallel(ctx, len(documents), func(_ context.Context, n int) error {
		pieces := make([][]byte, len(entries))
		for i, entry := range entries {
			pieces[i] = entry[n]
		}
		plain := documents[n].Join(pieces)
		compressed := index.Compress(plain)
		results[n] = indexFile{index.Metadata{Name: documents[n].Name, File: index.Describe("", compressed),
			Open: index.Describe("", plain)}, plain, compressed}
		return nil
	})
}

// entry returns a listed package's part of the indexes. earlier holds those of the base.
func (tx *transaction) entry(ctx context.Context, r *record, earlier map[string]index.Entry) (index.Entry, error) {
	if incoming := tx.newPackages[r]; incoming != nil {
		return incoming.entry, nil
	}
	if entry := earlier[r.File]; entry != nil {
		return entry, nil
	}
	pkg, err := tx.readPackage(ctx, tx.base.fileRef(r), r.SHA256) // The earlier index is damaged.
	if err != nil {
		return nil, err
	}
	return entryOf(pkg, r.File), nil
}

// entries splits an area's current indexes into one entry for each package, by file, so that a write need not
// read the packages again. An index that does not match the catalog gives none.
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
			compressed, intact, err := s.repo.readVerified(ctx, suite.Indexes[i])
			if !intact {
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
			records, parts := s.packagesIn(a, arch), pieces[n*len(documents):][:len(documents)]
			if slices.ContainsFunc(parts, func(part [][]byte) bool { return len(part) != len(records) }) {
				continue
			}
			for i, r := range records {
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

func (tx *transaction) layOutApt(s *suite, documents []indexFile) (named, top []backend.File, err error) {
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
	release := index.Release(tx.next.Name, s.Distro, s.Arches, tx.next.Date, listed)
	detached, err := tx.key.Armored(bytes.NewReader(release), tx.signingTime())
	if err != nil {
		return nil, nil, err
	}
	inline, err := tx.key.ClearSigned(release, tx.signingTime())
	return named, append(top,
		backend.File{Name: s.dir() + "/Release", Content: release},
		backend.File{Name: s.dir() + "/Release.gpg", Content: detached},
		backend.File{Name: s.dir() + "/InRelease", Content: inline}), err
}

func byHash(name, sha256 string) string { return path.Join(path.Dir(name), "by-hash/SHA256", sha256) }

func (tx *transaction) layOutYum(s *suite, documents []indexFile) (named, top []backend.File, err error) {
	var listed []index.Metadata
	for _, document := range documents {
		name := document.File.SHA256 + "-" + document.Name + ".xml.gz"
		stored := document.File
		stored.Path, document.File.Path = path.Join(s.dir(), name), "repodata/"+name
		s.Indexes, listed = append(s.Indexes, stored), append(listed, document.Metadata)
		named = append(named, backend.File{Name: stored.Path, Content: document.compressed})
	}
	repomd := index.Repomd(tx.next.Date, listed)
	signature, err := tx.key.Armored(bytes.NewReader(repomd), tx.signingTime())
	return named, []backend.File{{Name: s.dir() + "/repomd.xml.asc", Content: signature},
		{Name: s.dir() + "/repomd.xml", Content: repomd}}, err
}
