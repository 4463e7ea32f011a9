package sign

import (
	"testing"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestAKeyIsRefusedOutsideItsLifetime(t *testing.T) {
	testenv.Need(t, "gpg")
	armored := testenv.Run(t, "sh", "-ec", `export GNUPGHOME="$0"; exec 2>/dev/null
		gpg --batch --passphrase '' --quick-gen-key team rsa2048 sign 30d; gpg --armor --export-secret-keys; gpgconf --kill all`, t.TempDir())
	key, err := Parse([]byte(armored), nil)
	testenv.Must(t, err)
	for days, refused := range map[int]bool{-1: true, 0: false, 29: false, 31: true} {
		if err := key.Usable(key.Created().AddDate(0, 0, days)); diag.IsInput(err) != refused {
			t.Errorf("on day %d: got %v", days, err)
		}
	}
}
