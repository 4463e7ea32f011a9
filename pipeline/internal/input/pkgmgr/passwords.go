package pkgmgr

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/input/settings"
)

// passwordSecrets repeats each password that a step gets as a secret of its own. Nothing reads
// these, but Dagger hides only whole secrets in the output that it shows and exports.
func passwordSecrets(user settings.Settings, files []engine.Secret) (secrets []engine.Secret) {
	user.Credentials = slices.DeleteFunc(slices.Clone(user.Credentials), func(login settings.Credential) bool {
		password := []byte(cmp.Or(login.Password, login.User))
		return !slices.ContainsFunc(files, func(file engine.Secret) bool { return bytes.Contains(file.Data, password) })
	})
	for i, password := range user.Passwords() {
		secrets = append(secrets, engine.Secret{Target: fmt.Sprintf("%s/hidden/%d", configDir, i), Data: []byte(password)})
	}
	return secrets
}
