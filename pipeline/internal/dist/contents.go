package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gdrstack/pipeline/internal/cli"
	"gdrstack/pipeline/internal/cli/manual"
	"gdrstack/pipeline/internal/pkgfmt"
)

// contents is what every package holds beside the program.
type contents struct {
	manPages []pkgfmt.File
	// completions are by shell.
	completions map[string][]byte
}

// gather makes the contents from this program's own commands, since a binary for another architecture cannot be run.
func gather(work string, date time.Time) (c contents, err error) {
	c.completions = map[string][]byte{}
	for _, shell := range []string{"bash", "fish", "zsh"} {
		var script bytes.Buffer
		if cli.Run(context.Background(), []string{"completion", shell}, &script, os.Stderr) != 0 {
			return c, fmt.Errorf("no completion was made for %s", shell)
		}
		c.completions[shell] = script.Bytes()
	}
	c.manPages, err = manPages(filepath.Join(work, "man"), date)
	return c, err
}

func manPages(dir string, date time.Time) (files []pkgfmt.File, err error) {
	if err := errors.Join(os.Mkdir(dir, 0o755), manual.Write(dir, date)); err != nil {
		return nil, err
	}
	pages, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, page := range pages {
		text, readErr := os.ReadFile(filepath.Join(dir, page.Name()))
		var packed bytes.Buffer
		compressor := gzip.NewWriter(&packed)
		_, writeErr := compressor.Write(text)
		if err := errors.Join(readErr, writeErr, compressor.Close()); err != nil {
			return nil, err
		}
		files = append(files, pkgfmt.File{Path: "/usr/share/man/man1/" + page.Name() + ".gz", Content: packed.Bytes()})
	}
	return files, nil
}
