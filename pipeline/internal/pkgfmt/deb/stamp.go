package deb

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/model"
)

// The stamp is in the control file, so that an index has it too.
const (
	reasonField = "Gdrstack-Reason"
	inputsField = "Gdrstack-Inputs"
)

// Stamp returns the stamp in a deb's control file.
func (p Paragraph) Stamp() model.Stamp {
	return model.Stamp{Reason: p.Get(reasonField), Inputs: p.Get(inputsField)}
}

// Changelog returns the file with the one entry of a stamped package.
func Changelog(pkg model.Package, date time.Time) model.File {
	var zipped bytes.Buffer
	out := gzip.NewWriter(&zipped)
	// Writing to a buffer cannot fail.
	_, _ = fmt.Fprintf(out, "%s (%s) stable; urgency=medium\n\n  * %s\n\n -- %s  %s\n",
		pkg.Name, pkg.FullVersion(), pkg.Stamp.Reason, withAddress(pkg.Maintainer), date.UTC().Format(time.RFC1123Z))
	_ = out.Close()
	return model.File{Path: "/usr/share/doc/" + pkg.Name + "/changelog.Debian.gz", Mode: 0o644, Content: zipped.Bytes()}
}

// withAddress completes a maintainer as the parsers of changelogs demand.
func withAddress(maintainer string) string {
	if strings.HasSuffix(maintainer, ">") && strings.Contains(maintainer, " <") {
		return maintainer
	}
	return maintainer + " <root@localhost>"
}
