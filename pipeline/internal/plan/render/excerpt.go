package render

import (
	"regexp"
	"slices"
	"strings"
)

const (
	excerptLines = 16
	longestLine  = 400
)

var (
	// cause matches the line in which a tool says what is wrong.
	cause = regexp.MustCompile(`(?i)(^|[\s:])(fatal error|error|cmake error)( ?:| at | in )|undefined reference|cannot find -l|No rule to make target|` +
		`command not found|unbound variable|Hunk #\d+ FAILED|can't find file to patch|No space left|Killed|^(E|Err:\d+):? |No match for argument|nothing provides|^ +(\S+ : )?(Depends|Conflicts|Breaks): .* (but|is to be)`)
	// aftermath matches what make and the shell print once something has failed.
	aftermath = regexp.MustCompile(`^g?make(\[\d+\])?: (\*\*\* (\[|Waiting)|Leaving|Entering)|^\s*$`)
)

// Excerpt returns the lines of a failed step's log that explain the failure:
// the first errors of its last phase with what follows them, else its last lines.
func Excerpt(log string) []string {
	lines := slices.DeleteFunc(strings.Split(log, "\n"), aftermath.MatchString)
	for i, line := range slices.Backward(lines) {
		if _, starts := Phase(line); starts {
			lines = lines[i+1:]
			break
		}
	}
	var picked []string
	const following = 2
	for i, until := 0, -1; i < len(lines) && len(picked) < excerptLines; i++ {
		if cause.MatchString(lines[i]) {
			until = i + following
		}
		if i <= until {
			picked = append(picked, lines[i])
		}
	}
	if len(picked) == 0 {
		picked = lines[max(len(lines)-excerptLines/2, 0):]
	}
	for i, line := range picked {
		if len(line) > longestLine {
			picked[i] = strings.ToValidUTF8(line[:longestLine], "") + "..."
		}
	}
	return picked
}
