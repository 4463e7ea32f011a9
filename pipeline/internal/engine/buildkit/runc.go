package buildkit

import "path/filepath"

// FindRunc also looks in the sbin beside each directory of the PATH.
// Debian installs runc there, and leaves that off an ordinary user's PATH.
func FindRunc(lookPath func(string) (string, error), searchPath string) (string, error) {
	path, err := lookPath("runc")
	if err == nil {
		return path, nil
	}
	for _, dir := range filepath.SplitList(searchPath) {
		if path, err := lookPath(filepath.Join(dir, "..", "sbin", "runc")); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", err
}
