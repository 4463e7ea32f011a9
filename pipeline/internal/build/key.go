package build

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// KeySettings are the places where a signing key may be named.
type KeySettings struct {
	// File comes from the command line, and wins.
	File      string
	Getenv    func(string) string
	ConfigDir string
	Notice    func(string)
}

// ConfiguredKey returns the key that the command line, the environment or the
// stack names, in that order, or sign.ErrNoKey.
func ConfiguredKey(p *project.Project, s KeySettings) (*sign.Key, error) {
	key, err := sign.FromSettings(s.File, s.Getenv)
	named := p.Stack.Sign.Key
	if !errors.Is(err, sign.ErrNoKey) || named.Value == "" {
		return key, err
	}
	if _, err := os.Stat(p.Path(named.Value)); err != nil {
		return nil, diag.At(named.Pos, "cannot read the signing key: %v", err).WithFix("make one with gdrstack keygen --out DIR, and give its path from the stack file")
	}
	return sign.FromSettings(p.Path(named.Value), s.Getenv)
}

// Key returns the configured key, or else the user's own, which it makes on first use.
func Key(p *project.Project, s KeySettings) (key *sign.Key, configured bool, err error) {
	if key, err = ConfiguredKey(p, s); !errors.Is(err, sign.ErrNoKey) {
		return key, true, err
	}
	if s.ConfigDir == "" {
		return nil, false, diag.Usage("no signing key is configured, and there is no config directory to keep one in").WithFix("give --key, or set HOME")
	}
	dir := filepath.Join(s.ConfigDir, "gdrstack")
	file := filepath.Join(dir, sign.PrivateFile)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		if key, err = sign.Generate("gdrstack local builds", time.Now()); err != nil {
			return nil, false, err
		}
		// If another build saved one first, that one is loaded below.
		if saveErr := key.Save(dir); saveErr == nil {
			s.Notice(fmt.Sprintf("no signing key is configured, so one was made: %s", file))
			return key, false, nil
		} else if _, err := os.Stat(file); err != nil {
			return nil, false, saveErr
		}
	}
	key, err = sign.Load(file, nil)
	return key, false, err
}
