package world

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// A Key is a vendor's signing key, made and used by gpg, and kept between test runs.
type Key struct {
	Fingerprint string
	// Armored and Binary are the public key.
	Armored, Binary []byte

	t    testing.TB
	home string
}

// NewKey returns the key of that name. The algorithm is gpg's, such as rsa2048 or dsa1024; a DSA key certifies itself with SHA-1.
func NewKey(t testing.TB, name, algorithm string) *Key {
	t.Helper()
	testenv.Need(t, "gpg", "gpgconf")
	home := testenv.Cached(t, "key-"+name+"-"+algorithm, func(home string) {
		testenv.Must(t, os.Mkdir(home, 0o700))
		defer stopAgent(home)
		gpg := []string{"--homedir", home, "--batch", "--faked-system-time", "20240101T000000"}
		generate := []string{"--passphrase", "", "--quick-generate-key", name + " <" + name + "@example.org>", algorithm, "sign", "never"}
		if strings.HasPrefix(algorithm, "dsa") {
			gpg = append(gpg, "--cert-digest-algo", "SHA1")
		}
		testenv.Run(t, "gpg", append(gpg, generate...)...)
		testenv.Run(t, "sh", "-ec", `cd "$0"
			gpg --homedir . --export --armor >public.asc
			gpg --homedir . --export >public.gpg
			gpg --homedir . --list-keys --with-colons | awk -F: '$1 == "fpr" { printf "%s", $10; exit }' >fingerprint`, home)
	})
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(home, name))
		testenv.Must(t, err)
		return content
	}
	return &Key{Fingerprint: string(read("fingerprint")), Armored: read("public.asc"), Binary: read("public.gpg"), t: t, home: home}
}

// stopAgent ends the agent that gpg started for this home.
func stopAgent(home string) {
	_ = exec.Command("gpgconf", "--homedir", home, "--kill", "gpg-agent").Run()
}

func (k *Key) gpg(args ...string) {
	k.t.Helper()
	defer stopAgent(k.home)
	testenv.Run(k.t, "gpg", append([]string{"--homedir", k.home, "--batch", "--yes", "--digest-algo", "SHA256"}, args...)...)
}

// ClearSign writes a file with its signature around it, as an InRelease is.
func (k *Key) ClearSign(file, signed string) { k.gpg("--output", signed, "--clearsign", file) }

// SignRPMs signs packages in place.
func (k *Key) SignRPMs(files ...string) {
	k.t.Helper()
	testenv.Need(k.t, "rpmsign")
	defer stopAgent(k.home)
	testenv.Run(k.t, "rpmsign", append([]string{"--addsign", "-D", "__gpg /usr/bin/gpg", "-D", "_gpg_path " + k.home, "-D", "_gpg_name " + k.Fingerprint}, files...)...)
}
