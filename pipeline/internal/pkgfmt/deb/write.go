// Package deb writes and reads debs, parses Debian's control files, and orders versions as dpkg does.
package deb

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
)

// FileName returns the usual name of the package's file.
func FileName(pkg model.Package) string {
	return fmt.Sprintf("%s_%s_%s.deb", pkg.Name, pkg.FullVersion(), pkg.Arch)
}

// Write writes a valid package, and keeps the payload in spool until the control
// archive is written. nfpm would hold the whole payload in memory.
func Write(out io.Writer, pkg model.Package, opt model.Options, spool *os.File) error {
	members, err := payload.Members(pkg.Files)
	if err != nil {
		return err
	}
	members = payload.WithParents(members)
	codec, data := payload.Codecs[opt.Compression], &payload.Counter{Writer: spool}
	var md5sums []byte
	err = codec.Compress(data, payload.TotalSize(members), func(w io.Writer) (err error) {
		md5sums, err = payload.WriteTar(w, members, ".", opt.Time)
		return err
	})
	if err != nil {
		return err
	}
	control, err := controlArchive(pkg, members, md5sums, opt.Time)
	if err != nil {
		return err
	}
	return writeAr(out, opt.Time,
		arMember{"debian-binary", strings.NewReader("2.0\n")},
		arMember{"control.tar.gz", bytes.NewReader(control)},
		arMember{"data.tar" + codec.Extension, io.NewSectionReader(spool, 0, data.Size)})
}

func controlArchive(pkg model.Package, members []payload.Member, md5sums []byte, date time.Time) ([]byte, error) {
	var conffiles []byte
	for _, m := range members {
		if m.Kind == model.Config {
			conffiles = append(conffiles, m.Path+"\n"...)
		}
	}
	optional := []model.File{
		{Path: "/conffiles", Content: conffiles},
		{Path: "/preinst", Mode: 0o755, Content: []byte(pkg.Scripts.PreInstall)},
		{Path: "/postinst", Mode: 0o755, Content: []byte(pkg.Scripts.PostInstall)},
		{Path: "/prerm", Mode: 0o755, Content: []byte(pkg.Scripts.PreRemove)},
		{Path: "/postrm", Mode: 0o755, Content: []byte(pkg.Scripts.PostRemove)},
	}
	optional = slices.DeleteFunc(optional, func(file model.File) bool { return len(file.Content) == 0 })
	if script := pkg.Scripts.Configure; script != "" {
		// apt hands debconf only the packages that have templates, though these may be empty.
		optional = append(optional, model.File{Path: "/config", Mode: 0o755, Content: []byte(script)}, model.File{Path: "/templates", Content: []byte{}})
	}
	files, err := payload.Members(append(optional,
		model.File{Path: "/control", Content: []byte(controlFields(pkg, members).String())},
		model.File{Path: "/md5sums", Content: md5sums}))
	if err != nil {
		return nil, err
	}
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	_, err = payload.WriteTar(zipped, files, ".", date)
	err = errors.Join(err, zipped.Close())
	return archive.Bytes(), err
}

func controlFields(pkg model.Package, members []payload.Member) Paragraph {
	var kibibytes int64
	for _, m := range members {
		kibibytes += max(1, (m.Size+1023)/1024)
	}
	description := pkg.Summary
	for line := range strings.Lines(pkg.Description) {
		if line = strings.TrimSpace(line); line == "" {
			line = "."
		}
		description += "\n " + line
	}
	list := func(relations []model.Relation) string {
		return strings.Join(model.FormatRelations(relations, formatRelation), ", ")
	}
	return slices.DeleteFunc(Paragraph{
		{"Package", pkg.Name},
		{"Version", pkg.FullVersion()},
		{"Section", "misc"},
		{"Priority", "optional"},
		{"Architecture", pkg.Arch},
		{"Maintainer", pkg.Maintainer},
		{"Installed-Size", strconv.FormatInt(kibibytes, 10)},
		{"Replaces", list(pkg.Replaces)},
		{"Provides", list(pkg.Provides)},
		{"Depends", list(pkg.Depends)},
		{"Recommends", list(pkg.Recommends)},
		{"Suggests", list(pkg.Suggests)},
		{"Conflicts", list(pkg.Conflicts)},
		{"Homepage", pkg.Homepage},
		{reasonField, pkg.Stamp.Reason},
		{inputsField, pkg.Stamp.Inputs},
		{"Description", description},
	}, func(field Field) bool { return field.Value == "" })
}
