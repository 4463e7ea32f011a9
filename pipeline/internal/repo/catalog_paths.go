package repo

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
)

// validateFiles checks the other files that a command reads or deletes on the catalog's word.
func (c *catalog) validateFiles() error {
	names := slices.Collect(maps.Keys(c.Leftovers))
	for _, s := range c.Suites {
		for _, file := range slices.Concat(s.Indexes, s.Plain, s.Top) {
			names = append(names, file.Path)
		}
	}
	for name, file := range c.Extras {
		names = append(names, name, file.Path)
	}
	for _, name := range names {
		// A file of the user's may have any name that the file system takes.
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q lies outside the repository", name)
		}
	}
	return nil
}
