package rootfs

import (
	"cmp"
	"strings"
)

// Release returns the ID and the VERSION_ID in a root's os-release. Either is empty if the root has none.
func Release(tarPath string) (id, version string, err error) {
	const own, vendors = "/etc/os-release", "/usr/lib/os-release"
	files, err := readFiles(tarPath, own, vendors)
	values := map[string]string{}
	for line := range strings.Lines(cmp.Or(files[own], files[vendors])) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		values[key] = strings.Trim(value, `"'`)
	}
	return values["ID"], values["VERSION_ID"], err
}
