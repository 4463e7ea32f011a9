package sign

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var made = time.Date(2024, 1, 2, 3, 4, 5, 0, time.UTC)

var generated = sync.OnceValues(func() (*Key, error) { return Generate("HPC team <hpc@example.org>", made) })

func testKey(t *testing.T) *Key {
	key, err := generated()
	testenv.Must(t, err)
	return key
}

// gpg returns a runner for GnuPG in a home of its own.
func gpg(t *testing.T) func(args ...string) string {
	testenv.Need(t, "gpg", "gpgconf")
	home := t.TempDir()
	testenv.Must(t, os.Chmod(home, 0o700))
	t.Cleanup(func() { _ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run() })
	return func(args ...string) string {
		return testenv.Run(t, "gpg", append([]string{"--homedir", home, "--batch", "--quiet", "--pinentry-mode", "loopback"}, args...)...)
	}
}

func TestOtherVerifiersAcceptEveryForm(t *testing.T) {
	testenv.Need(t, "gpgv", "rpmkeys")
	key, dir := testKey(t), t.TempDir()
	file := func(name string, content []byte, err error) string {
		testenv.Must(t, err)
		testenv.WriteFile(t, filepath.Join(dir, name), string(content))
		return filepath.Join(dir, name)
	}
	const text = "Origin: site\n-dash\n\nlast\n"
	ring := file("ring.gpg", append(bytes.Clone(key.packet), key.identity...), nil)
	data := file("data", []byte(text), nil)
	detached, err := key.Detached(strings.NewReader(text), time.Time{})
	testenv.Run(t, "gpgv", "--keyring", ring, file("data.sig", detached, err), data)
	armored, err := key.Armored(strings.NewReader(text), made.Add(time.Hour))
	testenv.Run(t, "gpgv", "--keyring", ring, file("data.asc", armored, err), data)
	inline, err := key.ClearSigned([]byte(text), made)
	testenv.Run(t, "gpgv", "--keyring", ring, file("inline", inline, err))
	testenv.Run(t, "rpmkeys", "--dbpath", filepath.Join(dir, "db"), "--import", file("key.asc", key.Public(), nil))
	if !regexp.MustCompile(`\n=.{4}\n-----END`).Match(inline) {
		t.Errorf("no armor checksum:\n%s", inline)
	}

	ours := Keyring{key.PublicKey}
	if got, err := ours.VerifyClear(inline); err != nil || string(got) != text {
		t.Errorf("VerifyClear = %q, %v", got, err)
	}
	if _, err := ours.VerifyClear(bytes.Replace(inline, []byte("site"), []byte("evil"), 1)); err == nil {
		t.Error("changed text verifies")
	}
	if _, err := ours.Verify(strings.NewReader(text), armored); err != nil {
		t.Error(err)
	}
	if _, err := ours.Verify(strings.NewReader(text+"x"), detached); err == nil {
		t.Error("changed data verifies")
	}
	if again, _ := key.Detached(strings.NewReader(text), made); !bytes.Equal(again, detached) {
		t.Error("a signature before the key's creation is not the one at its creation")
	}
}

func TestSaveAndLoad(t *testing.T) {
	key, dir := testKey(t), t.TempDir()
	path := filepath.Join(dir, PrivateFile)
	testenv.Must(t, key.SaveProtected(dir, []byte("secret")))
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o600 {
		t.Errorf("mode %v", info.Mode())
	}
	if err := key.Save(dir); !diag.IsInput(err) {
		t.Errorf("saving over a key: %v", err)
	}
	gpg(t)("--passphrase", "secret", "--import", path)
	armored, err := os.ReadFile(path)
	testenv.Must(t, err)

	env := map[string]string{}
	getenv := func(name string) string { return env[name] }
	if _, err := FromSettings("", getenv); !errors.Is(err, ErrNoKey) {
		t.Errorf("no key: %v", err)
	}
	for _, bad := range []struct{ path, passphrase, want string }{
		{path, "", "has a passphrase"},
		{path, "wrong", "does not open"},
		{filepath.Join(dir, PublicFile), "", "private half"},
		{filepath.Join(dir, "absent"), "", "cannot read"},
		{string(armored), "", "where its file name belongs"},
	} {
		_, err := Load(bad.path, []byte(bad.passphrase))
		if !diag.IsInput(err) || !strings.Contains(err.Error(), bad.want) || strings.Contains(err.Error(), "BEGIN") {
			t.Errorf("want %q, got %v", bad.want, err)
		}
	}
	env[KeyVariable], env[PassphraseVariable] = string(armored), "secret"
	loaded, err := FromSettings("", getenv)
	testenv.Must(t, err)
	if !bytes.Equal(loaded.Public(), key.Public()) {
		t.Error("the public key changed on the way")
	}
}

func TestKeysMadeByGnuPG(t *testing.T) {
	run := gpg(t)
	export := func(name, algorithm, expiry string) []byte {
		run("--passphrase", "", "--quick-generate-key", name, algorithm, "sign", expiry)
		return []byte(run("--armor", "--export-secret-keys", name))
	}
	if _, err := Parse(export("curve@example.org", "ed25519", "never"), nil); !diag.IsInput(err) || !strings.Contains(err.Error(), "RSA") {
		t.Errorf("an EdDSA key: %v", err)
	}
	key, err := Parse(export("year@example.org", "rsa2048", "1y"), nil)
	testenv.Must(t, err)
	for months, want := range map[int]string{1: "^$", 11: "expires on", 13: "expired on"} {
		if got := key.ExpiryWarning(key.Created().AddDate(0, months, 0)); !regexp.MustCompile(want).MatchString(got) {
			t.Errorf("after %d months: %q", months, got)
		}
	}
	if _, err := key.Detached(strings.NewReader(""), key.Created().AddDate(2, 0, 0)); !diag.IsInput(err) {
		t.Errorf("signing after expiry: %v", err)
	}
	both := Keyring{key.PublicKey, testKey(t).PublicKey}
	for _, armored := range [][]byte{both.Blocks(), both.OneBlock()} {
		if ring, err := ParseKeyring(armored); err != nil || !bytes.Equal(ring.Blocks(), both.Blocks()) {
			t.Errorf("a keyring did not survive: %v", err)
		}
	}
}
