package buildkit

// FindRunc also looks where Debian installs runc, which is on no ordinary user's PATH.
func FindRunc(lookPath func(string) (string, error)) (string, error) {
	path, err := lookPath("runc")
	if err != nil {
		if path, sbinErr := lookPath("/usr/sbin/runc"); sbinErr == nil {
			return path, nil
		}
	}
	return path, err
}
