package app

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/host/starter"
	"gdrstack/pipeline/internal/input/fetch"
)

// InitOptions are the flags of gdrstack init.
type InitOptions struct {
	// Detect describes this node, in place of the quickstart.
	Detect bool
}

// A Starter is a first stack file.
type Starter struct {
	File string `json:"file"`
	Text string `json:"text"`
}

// Init writes a first stack file. It never overwrites one.
func Init(ctx context.Context, env Env, opt InitOptions) (Starter, error) {
	machine, catalog, err := thisMachine(ctx)
	if err != nil {
		return Starter{}, err
	}
	_, noBootstrap := machine.LookPath(bootstrapProgram)
	_, hasConda := fetch.CondaClient()
	text, err := starter.Write(machine, catalog, starter.Options{Detect: opt.Detect, Bootstrap: noBootstrap == nil, Conda: hasConda})
	if err != nil {
		return Starter{}, err
	}
	return Starter{env.StackFile, text}, createFile(env.StackFile, text)
}

// createFile writes a file that must not exist yet, and leaves none behind if it fails.
func createFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return diag.At(diag.Pos{File: path}, "it exists, and init never overwrites").
			WithFix("name another file with -f, or remove this one")
	} else if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
