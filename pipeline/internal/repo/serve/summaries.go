package serve

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"gdrstack/pipeline/internal/repo"
)

// summaries keeps what was read from the catalog of the repository and of each snapshot, until that file changes.
type summaries struct {
	dir string
	// reading lets one catalog be read at a time, so that memory does not grow with the number of clients.
	reading sync.Mutex

	mutex sync.Mutex
	known map[string]summary
}

type summary struct {
	*repo.Summary
	// catalog describes the file as it was before it was read.
	catalog fs.FileInfo
}

// get returns the summary of a snapshot or, for "", of the repository.
func (s *summaries) get(ctx context.Context, snapshot string) (*repo.Summary, error) {
	source := repo.InDir(s.dir)
	if snapshot != "" {
		source = source.InSnapshot(snapshot)
	}
	if found := s.find(snapshot, source); found.Summary != nil {
		return found.Summary, nil
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	// Another request may have read it meanwhile.
	found := s.find(snapshot, source)
	if found.Summary != nil {
		return found.Summary, nil
	}
	var err error
	// Others wait for this, so it goes on if its own client leaves.
	if found.Summary, err = source.Summarize(context.WithoutCancel(ctx)); err == nil && found.catalog != nil {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.known[snapshot] = found
	}
	return found.Summary, err
}

// find describes the catalog as it is now, and returns its summary if that is known.
func (s *summaries) find(snapshot string, source *repo.Repo) summary {
	// Reading the catalog will explain an error better.
	now, err := os.Stat(filepath.Join(source.String(), "catalog.json"))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	old, found := s.known[snapshot]
	if found && err == nil && os.SameFile(old.catalog, now) && old.catalog.Size() == now.Size() && old.catalog.ModTime().Equal(now.ModTime()) {
		return old
	}
	delete(s.known, snapshot)
	return summary{catalog: now}
}
