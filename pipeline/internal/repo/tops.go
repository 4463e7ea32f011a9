package repo

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/index"
)

// A topSurvey compares the top files, which nodes go by, with the catalog.
type topSurvey struct {
	// differ is set if any is not the one that the catalog records, as after a write that was stopped.
	differ bool
	// newer are those written after the catalog was. A write puts the catalog first, so that one is an old copy.
	newer []foundTop
}

// A foundTop is an InRelease or repomd.xml file. Its suite has no files, and for apt no architectures.
type foundTop struct {
	name  string
	suite suite
	date  time.Time
}

var topName = regexp.MustCompile(`^(?:apt/dists/([^/]+)/InRelease|yum/([^/]+)/([^/]+)/repodata/repomd\.xml)$`)

// surveyTops also finds the suites that the catalog has never heard of.
func (s *state) surveyTops(ctx context.Context, interrupted bool) (survey topSurvey, err error) {
	recorded := map[index.Blob]bool{}
	for _, suite := range s.Suites {
		recorded[suite.Top[len(suite.Top)-1]] = true
	}
	names, err := s.repo.list(ctx, aptDir+"/dists", yumDir)
	if err != nil {
		return survey, err
	}
	for _, name := range names {
		if isPackageFile(name) || !topName.MatchString(name) {
			continue
		}
		content, err := s.repo.read(ctx, name)
		if err != nil {
			return survey, err
		}
		if file := index.Describe(name, content); recorded[file] {
			delete(recorded, file)
			continue
		}
		match := topName.FindStringSubmatch(name)
		top := foundTop{name, suite{Format: pkgfmt.Deb, Distro: match[1]}, index.Date(content)}
		if match[1] == "" {
			top.suite = suite{Format: pkgfmt.RPM, Distro: match[2], Arches: []string{match[3]}}
		}
		// Around a reset of the date, the later of the two has the earlier date.
		stoppedReset := interrupted && s.body != nil && isAhead(top.date) && !isAhead(s.Date)
		beforeReset := !interrupted && isAhead(s.Date) && !top.date.IsZero() && !isAhead(top.date)
		if top.date.After(s.Date) && !stoppedReset || beforeReset {
			survey.newer = append(survey.newer, top)
		}
	}
	survey.differ = len(recorded)+len(survey.newer) > 0
	return survey, nil
}

func (t topSurvey) describe(s *state) string {
	return fmt.Sprintf("an old copy: it is dated %s, and %s was written after it, on %s", dateText(s.Date), t.newer[0].name, dateText(t.newer[0].date))
}

const recoverFix = "put the latest " + catalogFile + " back, or bring this one up to date with `gdrstack repo recover`"

// errBehind refuses to go by a catalog that would drop or delete what nodes are offered.
func (t topSurvey) errBehind(s *state) error {
	if len(t.newer) == 0 {
		return nil
	}
	return diag.At(diag.Pos{File: s.repo.String()}, "%s is %s", catalogFile, t.describe(s)).WithFix(recoverFix)
}
