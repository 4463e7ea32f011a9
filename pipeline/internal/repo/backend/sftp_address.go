package backend

import (
	"cmp"
	"io/fs"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
)

// An sshAddress is what sftp://[USER@]HOST[:PORT]/PATH names.
type sshAddress struct {
	user, host, port string
	// dir is absolute, or relative to the user's home.
	dir string
}

// ssh puts both names into the shell commands of a configuration, so neither may hold syntax or look like an option.
var (
	hostPattern = regexp.MustCompile(`^\w[\w.-]*$`)
	userPattern = regexp.MustCompile(`^\w[\w.@-]*$`)
)

// parseSSHAddress never repeats the address in an error, as it may hold a password.
func parseSSHAddress(location string) (sshAddress, error) {
	refuse := func(cause string) (sshAddress, error) {
		return sshAddress{}, diag.Usage("the sftp:// address %s", cause).
			WithFix("write sftp://[USER@]HOST[:PORT]/PATH, or /~/PATH below the user's home, and keep all else in ssh's configuration")
	}
	parsed, err := url.Parse(location)
	if err != nil || strings.ContainsAny(location, "?#") {
		return refuse("is malformed")
	}
	a := sshAddress{user: parsed.User.Username(), host: parsed.Hostname(), port: parsed.Port()}
	ip, notIP := netip.ParseAddr(a.host)
	port, badPort := strconv.ParseUint(cmp.Or(a.port, "22"), 10, 16)
	below := cmp.Or(strings.Trim(parsed.Path, "/"), ".")
	switch _, hasPassword := parsed.User.Password(); {
	case hasPassword:
		return refuse("holds a password")
	case parsed.User != nil && !userPattern.MatchString(a.user):
		return refuse("has no valid user")
	case !hostPattern.MatchString(a.host) && (notIP != nil || ip.Zone() != ""):
		return refuse("has no valid host")
	case badPort != nil || port == 0 || strings.HasSuffix(parsed.Host, ":"):
		return refuse("has no valid port")
	case parsed.Path == "" || !fs.ValidPath(below) || strings.Contains(below, "\x00"):
		return refuse("has no valid path")
	}
	if first, rest, _ := strings.Cut(below, "/"); first == "~" {
		a.dir = cmp.Or(rest, ".")
	} else {
		a.dir = parsed.Path
	}
	return a, nil
}

// arguments returns those of ssh. config, if set, replaces the user's configuration file.
func (a sshAddress) arguments(config string) []string {
	args := []string{
		// What a configuration asks of a login would break a file transfer, or has no use in one.
		"-T", "-a", "-x", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no", "-oRemoteCommand=none",
		// A server that is silent for a minute ends the command.
		"-oConnectTimeout=60", "-oServerAliveInterval=15", "-oServerAliveCountMax=3",
	}
	for _, option := range [][2]string{{"-F", config}, {"-l", a.user}, {"-p", a.port}} {
		if option[1] != "" {
			args = append(args, option[:]...)
		}
	}
	return append(args, "-s", "--", a.host, "sftp")
}
