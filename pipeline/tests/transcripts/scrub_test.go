package transcripts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

// A scrubber replaces what differs between runs with fixed text.
type scrubber struct {
	// names holds pairs of a value and its variable.
	names        []string
	rules        []rule
	fingerprints []string
}

type rule func(text string) string

func replace(pattern, replacement string) rule {
	compiled := regexp.MustCompile(pattern)
	return func(text string) string { return compiled.ReplaceAllString(text, replacement) }
}

// scrubs are what a script can ask for with "scrub NAME...".
var scrubs = map[string][]rule{
	"versions": {
		replace(`(gdrstack |"gdrstack": "|(?m:^)  "version": ")\d+\.\d+\.\d+`, "${1}<version>"),
		replace(`\bgo1\.[\w.]+`, "<go version>"),
		// Only a binary that GDRSTACK_TEST_BINARY names can have a commit.
		replace(` commit [0-9a-f]{40}(-dirty)?|,\n  "commit": "[^"]*"`, ""),
	},
	"times": {
		replace(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`, "<time>"),
		replace(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`, "YYYY-MM-DD hh:mm:ss"),
		replace(`(built in )\w+`, "${1}<duration>"),
	},
	"sums": {
		replace(`\b[0-9a-f]{64}\b`, "<sha256>"),
		replace(`\b[0-9a-f]{16}\b`, "<short sum>"),
	},
	"sizes": {
		replace(`("(size|bytes|bytes_moved)": )[1-9]\d*`, "${1}<bytes>"),
		replace(`\b[1-9][\d.]* ([KMG]i)?B\b`, "<size>"),
	},
	"ports": {replace(`127\.0\.0\.1:\d+`, "127.0.0.1:<port>")},
	// These notices depend on what other tests have left in the shared cache, or are doing there now.
	"cache": {replace(`(?m)^(waiting for another gdrstack|bootstrapping|choosing packages for|downloading) .*\n`, "")},
	"jobs": {
		replace(`(?m)^\S+-amd64: .* \(\d+m\d+s\)\n`, ""), // A slow machine prints these every two minutes.
		groupByJob,
		sortVerifying,
	},
}

var (
	// A job's progress is a line that starts with its id, and the indented lines after it.
	progressLine  = regexp.MustCompile(`(?m)^(\S+-amd64): .*\n( .*\n)*`)
	progressLines = regexp.MustCompile("(" + progressLine.String() + ")+")

	verifyingLines = regexp.MustCompile(`(?m)(^verifying .*\n)+`)
)

// sortVerifying orders the notices of nodes that are verified at once.
func sortVerifying(text string) string {
	return verifyingLines.ReplaceAllStringFunc(text, func(block string) string {
		return strings.Join(slices.Sorted(strings.Lines(block)), "")
	})
}

// groupByJob puts each job's progress together, since jobs run at once.
func groupByJob(text string) string {
	return progressLines.ReplaceAllStringFunc(text, func(block string) string {
		lines := progressLine.FindAllStringSubmatch(block, -1)
		slices.SortStableFunc(lines, func(a, b []string) int { return strings.Compare(a[1], b[1]) })
		var sorted strings.Builder
		for _, line := range lines {
			sorted.WriteString(line[0])
		}
		return sorted.String()
	})
}

// addScrubs is "scrub NAME..." or "scrub -e PATTERN REPLACEMENT".
func (term *terminal) addScrubs(ts *testscript.TestScript, args []string) {
	if len(args) == 3 && args[0] == "-e" {
		term.rules = append(term.rules, replace("(?m)"+args[1], args[2]))
		return
	}
	for _, name := range args {
		if scrubs[name] == nil {
			ts.Fatalf("there is no scrub named %s", name)
		}
		term.rules = append(term.rules, scrubs[name]...)
	}
}

func (s *scrubber) nameValue(name, value string) { s.names = append(s.names, value, "$"+name) }

var fingerprintPattern = regexp.MustCompile(`\b[0-9A-F]{40}\b`)

func (s *scrubber) scrub(text string) string {
	text = strings.NewReplacer(s.names...).Replace(text)
	for _, rule := range s.rules {
		text = rule(text)
	}
	// Keys are numbered as they appear, so that a transcript still shows which one is meant.
	return fingerprintPattern.ReplaceAllStringFunc(text, func(fingerprint string) string {
		if !slices.Contains(s.fingerprints, fingerprint) {
			s.fingerprints = append(s.fingerprints, fingerprint)
		}
		return fmt.Sprintf("<key %d>", slices.Index(s.fingerprints, fingerprint)+1)
	})
}
