// Package app has one function for each command. The command line and the
// public API both call it. It prints nothing, and is where the user's
// environment and settings are read.
package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/cache"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// Env is what every command is given.
type Env struct {
	StackFile string
	// StackOptional lets commands that only need the catalogue run when StackFile does not exist.
	StackOptional bool
	// Project, if set, is the stack as it was loaded earlier, and StackFile is not read.
	Project *project.Project
	OutDir  string
	// CacheDir is empty for the default.
	CacheDir string
	// Notice gets lines for a person, from any goroutine.
	Notice func(line string)
}

func (env Env) noticef(format string, args ...any) { env.Notice(fmt.Sprintf(format, args...)) }

func (env Env) project() (*project.Project, error) {
	if env.Project != nil {
		return env.Project, nil
	}
	return project.Load(env.StackFile)
}

// plan applies the rules to the stack, with no network and no engine.
func (env Env) plan() (*project.Project, *plan.Plan, error) {
	p, err := env.project()
	if err != nil {
		return nil, nil, err
	}
	planned, err := p.Plan()
	return p, planned, err
}

// catalog returns the stack file's catalogue, or the built-in one where there is no stack file.
func (env Env) catalog() (*spec.Catalog, error) {
	if _, err := os.Stat(env.StackFile); errors.Is(err, fs.ErrNotExist) && env.StackOptional {
		return project.Catalog()
	}
	return project.CatalogOf(env.StackFile)
}

func (env Env) cachePath() (string, error) {
	if env.CacheDir != "" {
		return filepath.Abs(env.CacheDir)
	}
	return cache.DefaultDir()
}

func (env Env) openCache(ctx context.Context) (*cache.Store, error) {
	dir, err := env.cachePath()
	if err != nil {
		return nil, err
	}
	return cache.OpenContext(ctx, dir)
}

// configDir is the user's config directory, or "" for a user with no home.
func configDir() string {
	dir, _ := os.UserConfigDir()
	return dir
}

func loadSettings() (settings.Settings, error) { return settings.Load(configDir(), os.Getenv) }

// Versions are those of this program and of the Go that compiled it.
type Versions struct {
	Version string `json:"version"`
	Go      string `json:"go"`
	// Commit is empty if the binary was compiled without one.
	Commit string `json:"commit,omitempty"`
}

// Version says which gdrstack this is.
func Version() Versions {
	return Versions{buildinfo.Version, runtime.Version(), buildinfo.Commit()}
}
