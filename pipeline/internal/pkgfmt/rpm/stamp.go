package rpm

import (
	"strings"
	"time"

	"github.com/sassoftware/go-rpmutils"

	"gdrstack/pipeline/internal/pkgfmt/model"
)

// inputsLine parts the reason from the digest in a changelog entry.
const inputsLine = "\n- gdrstack inputs: "

// addChangelog gives a stamped package its one entry.
func addChangelog(tags table, pkg model.Package, date time.Time) {
	if pkg.Stamp.Reason == "" {
		return
	}
	tags[rpmutils.CHANGELOGTIME] = int32sValue(uint32(date.Unix()))
	tags[rpmutils.CHANGELOGNAME] = stringsValue(pkg.Maintainer + " - " + pkg.FullVersion())
	tags[rpmutils.CHANGELOGTEXT] = stringsValue("- " + pkg.Stamp.Reason + inputsLine + pkg.Stamp.Inputs)
}

// Stamp returns the stamp in the newest entry of the changelog.
func (i *Info) Stamp() model.Stamp {
	reason, inputs, found := strings.Cut(at(i.Changelog, 0).Text, inputsLine)
	if !found {
		return model.Stamp{}
	}
	return model.Stamp{Reason: strings.TrimPrefix(reason, "- "), Inputs: inputs}
}
