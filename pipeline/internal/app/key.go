package app

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// The files that Keygen writes, and the variables that hold keys and their passphrases.
const (
	PrivateKeyFile         = sign.PrivateFile
	PublicKeyFile          = sign.PublicFile
	KeyVariable            = sign.KeyVariable
	PassphraseVariable     = sign.PassphraseVariable
	NextPassphraseVariable = "GDRSTACK_NEXT_KEY_PASSPHRASE"
)

// KeygenOptions are the flags of gdrstack keygen.
type KeygenOptions struct {
	// Name is the key's user id.
	Name string
}

// A KeyPair is a new key's fingerprint and files.
type KeyPair struct {
	Fingerprint string `json:"fingerprint"`
	Private     string `json:"private"`
	Public      string `json:"public"`
}

// Keygen writes a new signing key into the output directory. It never replaces one.
func Keygen(env Env, opt KeygenOptions) (KeyPair, error) {
	key, err := sign.Generate(opt.Name, time.Now())
	if err != nil {
		return KeyPair{}, err
	}
	if err := key.SaveProtected(env.OutDir, []byte(os.Getenv(PassphraseVariable))); err != nil {
		return KeyPair{}, err
	}
	return KeyPair{key.Fingerprint(), filepath.Join(env.OutDir, PrivateKeyFile), filepath.Join(env.OutDir, PublicKeyFile)}, nil
}

// configuredKey returns the key that the command line, the environment or the
// stack names, in that order, or sign.ErrNoKey.
func configuredKey(p *project.Project, file string) (*sign.Key, error) {
	key, err := sign.FromSettings(file, os.Getenv)
	named := p.Stack.Sign.Key
	if !errors.Is(err, sign.ErrNoKey) || named.Value == "" {
		return key, err
	}
	if _, err := os.Stat(p.Path(named.Value)); err != nil {
		return nil, diag.At(named.Pos, "cannot read the signing key: %v", err).
			WithFix("make one with gdrstack keygen --out DIR, and give its path from the stack file")
	}
	return sign.FromSettings(p.Path(named.Value), os.Getenv)
}

// keyOrOwn returns the configured key, or else the user's own, which it makes on first use.
func (env Env) keyOrOwn(p *project.Project, named string) (key *sign.Key, configured bool, err error) {
	if key, err = configuredKey(p, named); !errors.Is(err, sign.ErrNoKey) {
		return key, true, err
	}
	if configDir() == "" {
		return nil, false, diag.Usage("no signing key is configured, and there is no config directory to keep one in").
			WithFix("give --key, or set HOME")
	}
	dir := filepath.Join(configDir(), "gdrstack")
	file := filepath.Join(dir, sign.PrivateFile)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		if key, err = sign.Generate("gdrstack local builds", time.Now()); err != nil {
			return nil, false, err
		}
		// If another build saved one first, that one is loaded below.
		if saveErr := key.Save(dir); saveErr == nil {
			env.noticef("no signing key is configured, so one was made: %s", file)
			return key, false, nil
		} else if _, err := os.Stat(file); err != nil {
			return nil, false, saveErr
		}
	}
	key, err = sign.Load(file, nil)
	return key, false, err
}

// refuseKeyIn keeps a private key out of a directory that a web server will offer.
func refuseKeyIn(dir, keyFile string) error {
	resolve := func(name string) string {
		absolute, _ := filepath.Abs(name)
		resolved, _ := filepath.EvalSymlinks(absolute)
		return resolved
	}
	root := resolve(dir)
	if relative, err := filepath.Rel(root, resolve(keyFile)); root != "" && keyFile != "" && err == nil && filepath.IsLocal(relative) {
		return diag.At(diag.Pos{File: keyFile}, "the private key lies inside the repository %s", dir).
			WithFix("move it out before anything serves that directory")
	}
	return nil
}

func readKeyring(path string) (sign.Keyring, error) {
	armored, err := os.ReadFile(path)
	if err != nil {
		return nil, diag.Usage("cannot read the public key: %v", err)
	}
	keys, err := sign.ParseKeyring(armored)
	if err != nil {
		return nil, diag.At(diag.Pos{File: path}, "%v", err).WithFix("give the %s that `gdrstack keygen` wrote", sign.PublicFile)
	}
	return keys, nil
}
