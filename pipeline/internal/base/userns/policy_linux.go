package userns

import (
	"io/fs"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// checkPolicy refuses where the machine's settings, read from its /proc, forbid program a user namespace.
func checkPolicy(proc fs.FS, program string) error {
	read := func(name string) string {
		text, _ := fs.ReadFile(proc, name) // a kernel without the setting forbids nothing by it
		return strings.TrimSpace(string(text))
	}
	sysctl := func(name string) string { return read("sys/" + strings.ReplaceAll(name, ".", "/")) }
	for _, setting := range []struct{ name, allowing string }{
		{"user.max_user_namespaces", "15000"},
		{"kernel.unprivileged_userns_clone", "1"},
	} {
		if sysctl(setting.name) == "0" {
			return diag.Usage("needs a user namespace, which %s=0 forbids", setting.name).
				WithFix("ask an admin to run sysctl -w %s=%s, and to keep that in /etc/sysctl.d", setting.name, setting.allowing)
		}
	}
	// The restriction is on programs that have no profile.
	const restriction = "kernel.apparmor_restrict_unprivileged_userns"
	if sysctl(restriction) == "1" && read("self/attr/apparmor/current") == "unconfined" {
		return diag.Usage("needs a user namespace, which AppArmor forbids (%s=1)", restriction).
			WithFix("ask an admin to put these lines in /etc/apparmor.d/gdrstack, and to run apparmor_parser -r on it:%s", diag.Below([]string{
				"abi <abi/4.0>,",
				`profile gdrstack "` + appArmorText.Replace(program) + `" flags=(unconfined) { userns, }`,
			}))
	}
	return nil
}

// appArmorText keeps a path from being read as a pattern.
var appArmorText = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `^`, `\^`)
