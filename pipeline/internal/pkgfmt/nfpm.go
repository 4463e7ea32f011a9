package pkgfmt

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/deb"
	"github.com/goreleaser/nfpm/v2/files"
	"github.com/goreleaser/nfpm/v2/rpm"
)

var nfpmTypes = map[FileKind]string{
	Regular: files.TypeFile,
	Config:  files.TypeConfigNoReplace,
	Symlink: files.TypeSymlink,
	Dir:     files.TypeDir,
}

// skeleton has nfpm write the package with every file empty.
func skeleton(pkg Package, members []member, opt Options) (*bytes.Buffer, error) {
	const baseMemory, memberMemory = 4 << 20, 4 << 10
	defer reserve(baseMemory + memberMemory*int64(len(members)))()
	info, err := nfpmInfo(pkg, opt)
	if err != nil {
		return nil, err
	}
	// nfpm reads files and scripts only from disk.
	scratch, err := os.MkdirTemp("", "gdrstack-pack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	empty := filepath.Join(scratch, "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		return nil, err
	}
	for _, script := range []struct {
		name, text string
		path       *string
	}{
		{"preinst", pkg.Scripts.PreInstall, &info.Scripts.PreInstall},
		{"postinst", pkg.Scripts.PostInstall, &info.Scripts.PostInstall},
		{"prerm", pkg.Scripts.PreRemove, &info.Scripts.PreRemove},
		{"postrm", pkg.Scripts.PostRemove, &info.Scripts.PostRemove},
		{"posttrans", pkg.Scripts.PostTransaction, &info.RPM.Scripts.PostTrans},
	} {
		if script.text == "" {
			continue
		}
		*script.path = filepath.Join(scratch, script.name)
		if err := os.WriteFile(*script.path, []byte(script.text), 0o600); err != nil {
			return nil, err
		}
	}
	for _, m := range members {
		info.Contents = append(info.Contents, &files.Content{
			Source:      empty,
			Destination: m.Path,
			Type:        nfpmTypes[m.Kind],
			FileInfo:    &files.ContentFileInfo{Mode: os.FileMode(m.permissions()), MTime: opt.Time},
		})
	}

	var packager nfpm.Packager = deb.Default
	if opt.Format == RPM {
		packager = rpm.DefaultRPM
	}
	var out bytes.Buffer
	return &out, packager.Package(info, &out)
}

// nfpmInfo sets every default itself: nfpm.WithDefaults would read the
// environment and rewrite the version as semver.
func nfpmInfo(pkg Package, opt Options) (*nfpm.Info, error) {
	spelled, err := spellRelations(pkg, opt.Format)
	if err != nil {
		return nil, err
	}
	summary := cmp.Or(strings.TrimSpace(pkg.Summary), pkg.Name)
	description := strings.TrimSpace(pkg.Description)
	info := &nfpm.Info{
		Name:            pkg.Name,
		Version:         pkg.Version,
		VersionSchema:   "none",
		Release:         pkg.Release,
		Arch:            pkg.Arch,
		Platform:        "linux",
		Section:         "misc",
		Priority:        "optional",
		Maintainer:      cmp.Or(strings.TrimSpace(pkg.Maintainer), "Unspecified <root@localhost>"),
		Description:     summary + "\n" + description,
		Homepage:        strings.TrimSpace(pkg.Homepage),
		License:         cmp.Or(strings.TrimSpace(pkg.License), "Unspecified"),
		DisableGlobbing: true,
		MTime:           opt.Time,
	}
	info.Depends = spelled.depends
	info.Recommends = spelled.recommends
	info.Provides = spelled.provides
	info.Conflicts = spelled.conflicts
	info.Replaces = spelled.replaces
	info.Deb.Compression = "none"
	if opt.Format == RPM {
		info.Description = cmp.Or(description, summary)
		info.RPM.Summary = summary
		info.RPM.Group = "Unspecified"
		info.RPM.BuildHost = "gdrstack"
		// The skeleton's payload is thrown away, and xz or zstd would take tens
		// of megabytes to write it.
		info.RPM.Compression = "gzip:0"
	}
	return info, nil
}
