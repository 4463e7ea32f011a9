package rpm

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/goreleaser/nfpm/v2"
	"github.com/goreleaser/nfpm/v2/files"
	nfpmrpm "github.com/goreleaser/nfpm/v2/rpm"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
)

var nfpmTypes = map[model.FileKind]string{
	model.Regular: files.TypeFile,
	model.Config:  files.TypeConfigNoReplace,
	model.Symlink: files.TypeSymlink,
	model.Dir:     files.TypeDir,
}

// nfpmHead has nfpm write the package with every file empty, and returns its headers.
func nfpmHead(pkg model.Package, members []payload.Member, date time.Time) (head, error) {
	const baseMemory, memberMemory = 4 << 20, 4 << 10
	defer payload.Reserve(baseMemory + memberMemory*int64(len(members)))()
	// nfpm reads files and scripts only from disk.
	scratch, err := os.MkdirTemp("", "gdrstack-pack-")
	if err != nil {
		return head{}, err
	}
	defer os.RemoveAll(scratch)
	empty := filepath.Join(scratch, "empty")
	if err := os.WriteFile(empty, nil, 0o600); err != nil {
		return head{}, err
	}
	info := nfpmInfo(pkg, date)
	for _, script := range []struct {
		name, text string
		path       *string
	}{
		{"pre", pkg.Scripts.PreInstall, &info.Scripts.PreInstall},
		{"post", pkg.Scripts.PostInstall, &info.Scripts.PostInstall},
		{"preun", pkg.Scripts.PreRemove, &info.Scripts.PreRemove},
		{"postun", pkg.Scripts.PostRemove, &info.Scripts.PostRemove},
		{"posttrans", pkg.Scripts.PostTransaction, &info.RPM.Scripts.PostTrans},
	} {
		if script.text == "" {
			continue
		}
		*script.path = filepath.Join(scratch, script.name)
		if err := os.WriteFile(*script.path, []byte(script.text), 0o600); err != nil {
			return head{}, err
		}
	}
	for _, m := range members {
		info.Contents = append(info.Contents, &files.Content{
			Source:      empty,
			Destination: m.Path,
			Type:        nfpmTypes[m.Kind],
			FileInfo:    &files.ContentFileInfo{Mode: os.FileMode(m.Permissions()), MTime: date},
		})
	}
	var out bytes.Buffer
	if err := nfpmrpm.DefaultRPM.Package(info, &out); err != nil {
		return head{}, err
	}
	return readHead(&out)
}

// nfpmInfo sets every default itself: nfpm.WithDefaults would read the
// environment and rewrite the version as semver.
func nfpmInfo(pkg model.Package, date time.Time) *nfpm.Info {
	return &nfpm.Info{
		Name:            pkg.Name,
		Version:         pkg.Version,
		VersionSchema:   "none",
		Release:         pkg.Release,
		Arch:            pkg.Arch,
		Platform:        "linux",
		Maintainer:      pkg.Maintainer,
		Description:     cmp.Or(pkg.Description, pkg.Summary),
		Homepage:        pkg.Homepage,
		License:         pkg.License,
		DisableGlobbing: true,
		MTime:           date,
		Overridables: nfpm.Overridables{
			Depends:    model.FormatRelations(pkg.Depends, formatRelation),
			Recommends: model.FormatRelations(pkg.Recommends, formatRelation),
			Suggests:   model.FormatRelations(pkg.Suggests, formatRelation),
			Provides:   model.FormatRelations(pkg.Provides, formatRelation),
			Conflicts:  model.FormatRelations(pkg.Conflicts, formatRelation),
			Replaces:   model.FormatRelations(pkg.Obsoletes, formatRelation),
			// This payload is thrown away, and xz or zstd would take tens of megabytes to write it.
			RPM: nfpm.RPM{Summary: pkg.Summary, Group: "Unspecified", BuildHost: "gdrstack", Compression: "gzip:0"},
		},
	}
}

func formatRelation(relation model.Relation) string {
	var texts []string
	for _, choice := range relation.Choices() {
		texts = append(texts, strings.TrimSpace(choice.Name+" "+choice.Op+" "+choice.Version))
	}
	if len(texts) > 1 {
		return "(" + strings.Join(texts, " or ") + ")"
	}
	return texts[0]
}
