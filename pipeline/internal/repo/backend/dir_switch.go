package backend

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"time"
)

// Beyond this many files, one flush of the file system is faster than one of each.
const maxSingleSyncs = 256

// Switch writes every group aside before it replaces the first, so a full disk
// changes nothing. A group with a Dir is swapped in as a whole directory, on
// file systems that can exchange two names.
func (d *Dir) Switch(ctx context.Context, groups ...Group) error {
	return d.in(ctx, func(root *os.Root) error {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		stages := make([]string, len(groups))
		for i, group := range groups {
			stages[i] = d.temporaryName()
			if err := stage(root, group, stages[i]); err != nil {
				return err
			}
			for _, file := range group.Files {
				d.unsynced = append(d.unsynced, path.Join(stages[i], file.Name))
			}
		}
		if err := flush(root, d.unsynced); err != nil {
			return err
		}
		d.unsynced = nil
		for i, group := range groups {
			if err := swap(root, group, stages[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// stage builds the group's next state under dir.
func stage(root *os.Root, group Group, dir string) error {
	for _, file := range group.Files {
		staged := path.Join(dir, file.Name)
		if err := create(root, staged, bytes.NewReader(file.Content)); err != nil {
			return fmt.Errorf("writing %s: %w", file.Name, err)
		}
		// If-Modified-Since counts in seconds, and would hide a second write within one.
		if old, err := root.Stat(file.Name); err == nil && old.ModTime().Unix() >= time.Now().Unix() {
			if err := root.Chtimes(staged, time.Time{}, time.Unix(old.ModTime().Unix()+1, 0)); err != nil {
				return err
			}
		}
	}
	if group.Dir == "" {
		return nil
	}
	names, err := filesBelow(root, group.Dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(group.Files, func(file File) bool { return file.Name == name }) {
			if err := link(root, name, path.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func swap(root *os.Root, group Group, stage string) error {
	if group.Dir != "" && exchange(root, path.Join(stage, group.Dir), group.Dir) == nil {
		return withFile(root, path.Dir(group.Dir), (*os.File).Sync)
	}
	for _, file := range group.Files {
		err := withParent(root, file.Name, func() error { return root.Rename(path.Join(stage, file.Name), file.Name) })
		if err != nil {
			return err
		}
		if err := withFile(root, path.Dir(file.Name), (*os.File).Sync); err != nil {
			return err
		}
	}
	return nil
}

func exchange(root *os.Root, a, b string) error {
	return withFile(root, path.Dir(a), func(parentA *os.File) error {
		return withFile(root, path.Dir(b), func(parentB *os.File) error {
			return swapNames(parentA, path.Base(a), parentB, path.Base(b))
		})
	})
}

// flush makes files and their names durable.
func flush(root *os.Root, names []string) error {
	if len(names) > maxSingleSyncs {
		return withFile(root, ".", syncFileSystem)
	}
	var dirs []string
	for _, name := range names {
		dirs = append(dirs, path.Dir(name))
	}
	slices.Sort(dirs)
	for _, name := range append(names, slices.Compact(dirs)...) {
		if err := withFile(root, name, (*os.File).Sync); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

func withFile(root *os.Root, name string, use func(*os.File) error) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return use(file)
}
