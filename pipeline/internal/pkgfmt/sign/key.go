// Package sign makes and checks the OpenPGP signatures of repositories and rpms.
package sign

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
)

// The files that Save writes, and the variables that FromSettings reads.
const (
	PrivateFile        = "signing.key"
	PublicFile         = "signing.pub"
	KeyVariable        = "GDRSTACK_SIGNING_KEY"
	PassphraseVariable = "GDRSTACK_KEY_PASSPHRASE"
)

const generatedBits = 3072

// ErrNoKey says that neither a key file nor the environment gave a key.
var ErrNoKey error = diag.Usage("no signing key was given").
	WithFix("pass --key FILE or put the armored key in $%s; for a new repository, `gdrstack keygen --out DIR` makes one", KeyVariable)

// A Key signs with an RSA primary key, the only kind that every rpm from 4.11
// on can verify. It is safe for concurrent use.
type Key struct {
	*PublicKey
	private *rsa.PrivateKey
}

// Generate makes a key that does not expire. name is its user id.
func Generate(name string, now time.Time) (*Key, error) {
	if strings.TrimSpace(name) == "" || strings.ContainsAny(name, "\x00\r\n") {
		return nil, diag.Usage("%q cannot name a key", name).WithFix("use one line, such as \"HPC team <hpc@example.org>\"")
	}
	private, err := rsa.GenerateKey(rand.Reader, generatedBits)
	if err != nil {
		return nil, err
	}
	primary := packet.NewRSAPublicKey(now.Truncate(time.Second), &private.PublicKey)
	var packets bytes.Buffer
	if err := errors.Join(primary.Serialize(&packets), (&packet.UserId{Id: name}).Serialize(&packets)); err != nil {
		return nil, err
	}
	certification, err := certify(private, primary, name, time.Time{})
	if err != nil {
		return nil, err
	}
	packets.Write(certification)
	entity, err := openpgp.ReadEntity(packet.NewReader(&packets))
	if err != nil {
		return nil, err
	}
	public, err := newPublicKey(entity)
	if err != nil {
		return nil, err
	}
	return &Key{public, private}, nil
}

// Parse reads one armored private key.
func Parse(armored, passphrase []byte) (*Key, error) {
	return parseAt(diag.Pos{}, armored, passphrase)
}

// Load reads one armored private key from a file.
func Load(path string, passphrase []byte) (*Key, error) {
	armored, err := os.ReadFile(path)
	if err != nil {
		if strings.Contains(path, "PRIVATE KEY") { // The error would print the key.
			return nil, diag.Usage("the key's text was given where its file name belongs").WithFix("put the text in $%s", KeyVariable)
		}
		return nil, diag.Usage("cannot read the signing key: %v", err).WithFix("`gdrstack keygen --out DIR` makes one")
	}
	return parseAt(diag.Pos{File: path}, armored, passphrase)
}

// FromSettings loads the key at path or, with no path, the one in the environment.
func FromSettings(path string, getenv func(string) string) (*Key, error) {
	passphrase := []byte(getenv(PassphraseVariable))
	if path != "" {
		return Load(path, passphrase)
	}
	if armored := getenv(KeyVariable); armored != "" {
		return parseAt(diag.Pos{File: "$" + KeyVariable}, []byte(armored), passphrase)
	}
	return nil, ErrNoKey
}

func parseAt(pos diag.Pos, armored, passphrase []byte) (*Key, error) {
	const export = "`gdrstack keygen --out DIR` makes a key, and `gpg --armor --export-secret-keys ID` exports one"
	entities, err := readEntities(armored)
	switch {
	case err != nil:
		return nil, diag.At(pos, "not an armored OpenPGP key: %v", err).WithFix(export)
	case len(entities) > 1:
		return nil, diag.At(pos, "found %d keys where one is needed", len(entities)).WithFix(export)
	}
	secret := entities[0].PrivateKey
	if secret == nil || secret.Dummy() {
		return nil, diag.At(pos, "the private half of the primary key is missing").WithFix("give %s, not %s", PrivateFile, PublicFile)
	}
	public, err := newPublicKey(entities[0])
	if err != nil {
		return nil, diag.At(pos, "%v", err).WithFix("`gdrstack keygen --out DIR` makes a key that every apt and rpm accepts")
	}
	if secret.Encrypted {
		if len(passphrase) == 0 {
			return nil, diag.At(pos, "the key has a passphrase").WithFix("put it in $%s", PassphraseVariable)
		}
		if secret.Decrypt(passphrase) != nil {
			return nil, diag.At(pos, "the passphrase does not open the key").WithFix("check $%s", PassphraseVariable)
		}
	}
	private, ok := secret.PrivateKey.(*rsa.PrivateKey)
	if !ok {
		return nil, diag.At(pos, "the private key is not RSA").WithFix(export)
	}
	return boundFromCreation(public, private)
}

// Save writes signing.key and signing.pub into dir. It replaces neither.
func (k *Key) Save(dir string) error { return k.SaveProtected(dir, nil) }

// SaveProtected is Save with the private key encrypted, unless passphrase is empty.
func (k *Key) SaveProtected(dir string, passphrase []byte) error {
	secret := packet.NewRSAPrivateKey(k.Created(), k.private)
	if len(passphrase) > 0 {
		if err := secret.Encrypt(passphrase); err != nil {
			return err
		}
	}
	var packets bytes.Buffer
	if err := secret.Serialize(&packets); err != nil {
		return err
	}
	packets.Write(k.identity)

	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	privatePath := filepath.Join(dir, PrivateFile)
	if err := createFile(privatePath, armorBlock(openpgp.PrivateKeyType, packets.Bytes()), 0o600); err != nil {
		return err
	}
	if err := createFile(filepath.Join(dir, PublicFile), k.Public(), 0o644); err != nil {
		return errors.Join(err, os.Remove(privatePath))
	}
	return nil
}

// createFile makes a file appear whole, and only if its name is free: unlike a
// rename, a hard link never replaces a file.
func createFile(path string, content []byte, mode fs.FileMode) error {
	scratch, err := os.MkdirTemp(filepath.Dir(path), ".key-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	written := filepath.Join(scratch, filepath.Base(path))
	if err := disk.WriteFile(written, content, mode); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	err = os.Link(written, path)
	if errors.Is(err, fs.ErrExist) {
		return diag.At(diag.Pos{File: path}, "a key is already there, and nodes may trust it").WithFix("choose another directory")
	}
	return err
}
