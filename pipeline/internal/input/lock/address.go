package lock

import (
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/fetch"
)

// WithoutTokens returns the pin with no login and no query in its addresses,
// since either may be a secret. The stack or the recipe still has them.
func (p Pin) WithoutTokens() Pin {
	p.Files = slices.Clone(p.Files)
	for i, file := range p.Files {
		p.Files[i].URL = bareAddress(file.URL)
	}
	return p
}

// DownloadsFrom is Downloads with the logins and queries of the addresses that were asked for.
func (p Pin) DownloadsFrom(asked []digest.Archive) []fetch.File {
	files := p.Downloads()
	// Addresses that differ only in their query are pinned in the order in which they were asked for.
	asked = slices.Clone(asked)
	for i, file := range files {
		if file.URL == "" {
			continue
		}
		if at := slices.IndexFunc(asked, func(a digest.Archive) bool { return bareAddress(a.File.URL) == file.URL }); at >= 0 {
			files[i].URL = asked[at].File.URL
			asked = slices.Delete(asked, at, at+1)
			continue
		}
		for _, archive := range asked {
			// The files that a manifest lists lie beside it, under its login.
			if parts := addressParts.FindStringSubmatch(archive.Manifest); parts != nil && strings.HasPrefix(file.URL, parts[1]+parts[3]+"/") {
				files[i].URL = parts[1] + parts[2] + strings.TrimPrefix(file.URL, parts[1])
			}
		}
	}
	return files
}

// addressParts are the scheme, the login, the host and the path. Unlike
// net/url, it leaves the spelling of an address as a lock has it.
var addressParts = regexp.MustCompile(`^([^:/]+://)([^/?#]*@)?([^/?#]*)([^?#]*)`)

func bareAddress(address string) string {
	if parts := addressParts.FindStringSubmatch(address); parts != nil {
		return parts[1] + parts[3] + parts[4]
	}
	return address
}
