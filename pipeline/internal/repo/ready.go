package repo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/repo/backend"
)

// url returns where nodes find the repository.
func (r *Repo) url(c *catalog) string {
	return cmp.Or(c.BaseURL, strings.TrimSuffix(r.backend.URL()+"/"+r.dir, "/"))
}

// mayHaveHad reports whether a repository with no URL of its own can have got an address from an earlier write:
// in another directory, or from gdrstack 0.1.0.
func (r *Repo) mayHaveHad(address string) bool {
	return strings.HasPrefix(address, "file:") || address == strings.TrimSuffix(backend.FormerURL(r.backend)+"/"+r.dir, "/")
}

// readyFile names an area's ready file: the .sources or .repo file that a node copies as it is. The release
// package and snapshots use the same name, so that a node never has two entries.
func (c *catalog) readyFile(a area) string {
	if a.format == pkgfmt.Deb {
		return c.Name + "-" + a.distro + ".sources"
	}
	return c.Name + "-" + a.distro + ".repo"
}

// IsReadyFile reports whether a name is that of a .sources or .repo file at the top.
func IsReadyFile(name string) bool {
	return path.Dir(name) == "." && (path.Ext(name) == ".sources" || path.Ext(name) == ".repo")
}

// nodePath is where a node keeps an area's ready file.
func (c *catalog) nodePath(a area) string {
	if a.format == pkgfmt.Deb {
		return "/etc/apt/sources.list.d/" + c.readyFile(a)
	}
	return "/etc/yum.repos.d/" + c.readyFile(a)
}

// sourceEntry returns the content of a ready file. key is apt's Signed-By or dnf's gpgkey.
func (c *catalog) sourceEntry(a area, address, key string) []byte {
	if a.format == pkgfmt.Deb {
		return fmt.Appendf(nil, "Types: deb\nURIs: %s/apt\nSuites: %s\nComponents: main\nSigned-By:%s\n", address, a.distro, key)
	}
	entry := fmt.Appendf(nil, `[%[1]s-%[2]s]
name=%[1]s for %[2]s
baseurl=%[3]s/yum/%[2]s/$basearch
enabled=1
gpgcheck=1
repo_gpgcheck=1
gpgkey=%[4]s
metadata_expire=15m
`, c.Name, a.distro, address, key)
	if slices.Contains(c.hotfixAreas(), a) {
		entry = append(entry, "module_hotfixes=1\n"...)
	}
	return entry
}

// hotfixAreas returns those that have had a driver package for dnf. It provides the names of a vendor's
// packages, and dnf hides whatever provides a name that is in an active module stream.
func (c *catalog) hotfixAreas() (areas []area) {
	for _, r := range c.Packages {
		if r.area().format == pkgfmt.RPM && !slices.Contains(areas, r.area()) && r.isDriver() {
			areas = append(areas, r.area())
		}
	}
	return areas
}

// aptKeyPath is where a node keeps the keys, unless they are inside its ready file.
func (c *catalog) aptKeyPath(a area) string {
	return "/usr/share/keyrings/" + c.Name + "-" + a.distro + ".asc"
}

// rootFiles returns the public keys and the ready files.
func (c *catalog) rootFiles(keys sign.Keyring, address string) []backend.File {
	embedded := ""
	for line := range strings.Lines(string(keys.OneBlock())) {
		embedded += "\n " + cmp.Or(strings.TrimSpace(line), ".")
	}
	files := []backend.File{{Name: sign.PublicFile, Content: keys.Blocks()}}
	for _, a := range c.areas() {
		key := address + "/" + sign.PublicFile
		if a.format == pkgfmt.Deb {
			key = embedded
		}
		files = append(files, backend.File{Name: c.readyFile(a), Content: c.sourceEntry(a, address, key)})
	}
	return files
}

// IsPublic reports whether a name is one that a repository offers to nodes.
func IsPublic(name string) bool {
	if strings.Contains("/"+name, "/.") || path.Base(name) == sign.PrivateFile {
		return false
	}
	_, name = SplitSnapshot(name)
	top, _, _ := strings.Cut(name, "/")
	return name == sign.PublicFile || name == catalogFile || IsReadyFile(name) || isIndexed(name) || slices.Contains(extraDirs, top)
}
