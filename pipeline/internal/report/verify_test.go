package report

import (
	"encoding/xml"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"gdrstack/pipeline/internal/testkit/testenv"
)

const (
	goodConsole = "logs/node.console"
	badConsole  = "logs/after upgrade.console"
	// panicked is a console as a serial line gives it.
	panicked = "\x1bc\x1b[?7l\x1b[2J\x1b]0;title\x07[\x1b[0;32m  OK  \x1b[0m] Started\r\r\n" + markup + "\x00\xff\uffff\r\nKernel panic - not syncing\r\n"
)

// verified returns a build that passed, with a verify whose checks ended in every way.
func verified() *Report {
	r := &Report{Format: Format, Stack: "site", Started: sampleStart, Finished: sampleStart, Jobs: sample(0).Jobs[2:]}
	const node = "rocky9/amd64 rpm"
	r.Verify = &Verify{
		Started: sampleStart, Finished: sampleStart.Add(3 * time.Minute), Build: r.Digest(), Error: "1 of 5 checks failed",
		Asked: Asked{Node: true, Upgrade: true, UpgradeFrom: "s3://packages/stable", Cluster: true},
		Results: []Check{
			{Node: node, Job: "ucx", Check: "it has CUDA", Passed: true},
			{Node: node, Check: "no unit failed", Passed: true, Console: goodConsole},
			{Node: node, Check: "it upgrades", Passed: true, Console: badConsole},
			{Node: node, Check: "it boots again", Detail: "the kernel panicked", Output: []string{markup}, Console: badConsole},
			{Node: node, Check: "MPI crosses RDMA", Passed: true, Skipped: true, Detail: "the kernel has no Soft-RoCE"},
		},
	}
	return r
}

// views writes a report beside some logs, and returns what reads its files.
func views(t *testing.T, r *Report, logs map[string]string) func(name string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	testenv.WriteFile(t, filepath.Join(dir, "../private"), "not for a report")
	testenv.Must(t, os.MkdirAll(filepath.Join(dir, "logs"), 0o755))
	testenv.Must(t, os.Symlink("../../private", filepath.Join(dir, "logs/link")))
	for name, text := range logs {
		testenv.WriteFile(t, filepath.Join(dir, name), text)
	}
	testenv.Must(t, r.Write(dir))
	read, err := Read(dir)
	testenv.Must(t, err)
	if !reflect.DeepEqual(read.Verify, r.Verify) {
		t.Errorf("the record is read back as %+v", read.Verify)
	}
	return func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		testenv.Must(t, err)
		return string(data)
	}
}

func TestEveryViewShowsChecksSkipsAndConsoles(t *testing.T) {
	view := views(t, verified(), map[string]string{goodConsole: "login:", badConsole: panicked})
	for _, name := range []string{HTMLFile, MarkdownFile, JUnitFile} {
		text := view(name)
		wantAll(t, text, "it boots again", "the kernel panicked", "the kernel has no Soft-RoCE", goodConsole, badConsole, "[  OK  ] Started", "Kernel panic")
		if !utf8.ValidString(text) || strings.ContainsAny(text, "\x1b\x00\r") {
			t.Errorf("%s holds a terminal's bytes", name)
		}
	}
	wantAll(t, view(HTMLFile), "site: 3 jobs passed; verify failed", `href="./logs/after%20upgrade.console"`, "login:")
	if strings.Contains(view(HTMLFile), "<b class=planted>") {
		t.Error("a guest's text became markup")
	}
	wantAll(t, view(MarkdownFile), "gdrstack verify --node --upgrade-from s3://packages/stable --cluster: 3 passed, 1 failed, 1 skipped.",
		"| rocky9/amd64 rpm | 3 | 1 | 1 |\n", "``````text\n[  OK  ] Started\n"+markup)

	var read junitSuites
	testenv.Must(t, xml.Unmarshal([]byte(view(JUnitFile)), &read))
	suite := read.Suites[len(read.Suites)-1]
	if suite.Name != "verify rocky9/amd64 rpm" || suite.Tests != 5 || suite.Failures != 1 || suite.Skipped != 1 || read.Failures != 1 {
		t.Fatalf("the last suite is %+v", suite)
	}
	wantAll(t, suite.Cases[1].Output, "login:")
	wantAll(t, suite.Cases[3].Output, markup, "Kernel panic")
	if got := suite.Cases[2].Output; got != "console: "+badConsole {
		t.Errorf("a passed check of the failed guest holds %q", got)
	}
}

func TestAVerifyWithNoFailedCheckCanStillFail(t *testing.T) {
	for outcome, record := range map[string]Verify{
		"did not finish":             {},
		"ended in an error":          {Finished: sampleStart, Error: "no engine"},
		"passed, but without --node": {Finished: sampleStart, Passed: true, FailedEarlier: true, FailedWith: []string{"node"}},
		"passed only a part":         {Finished: sampleStart, Passed: true, Partial: true, FailedEarlier: true},
	} {
		r := verified()
		r.Verify = &record
		view := views(t, r, nil)
		wantAll(t, view(HTMLFile), "; verify "+outcome, record.Error)
		wantAll(t, view(MarkdownFile), "; verify "+outcome, record.Error)
		wantAll(t, view(JUnitFile), `<testsuites name="site" tests="4" failures="1"`, "verify "+outcome, record.Error)
	}
}

func TestOnlyTheEndOfAConsoleInTheOutputIsHeld(t *testing.T) {
	r := verified()
	for _, name := range []string{"../private", "logs/link", "logs/absent", "logs"} {
		r.Verify.Results = append(r.Verify.Results, Check{Check: "boots", Console: name})
	}
	view := views(t, r, map[string]string{badConsole: "first words\n" + strings.Repeat("noise\n", 1<<18) + "last words\n"})
	for _, name := range []string{HTMLFile, MarkdownFile, JUnitFile} {
		text := view(name)
		wantAll(t, text, "last words", "the file cannot be read")
		if strings.Contains(text, "not for a report") || strings.Contains(text, "first words") || len(text) > 3*consoleBytes {
			t.Errorf("%s holds too much: %d bytes", name, len(text))
		}
	}
}

func TestAnyConsoleBecomesPlainText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"\x1b", "[", "]", "0;1", "m", "\x07", "\r", "\n", "\x00", "\xc2", "\x9b", "\xff", "é", " ", "text"}
	for range 2000 {
		var console strings.Builder
		for range random.IntN(30) {
			console.WriteString(pieces[random.IntN(len(pieces))])
		}
		text := plainText(console.String() + "\nlast line")
		control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' }
		if !utf8.ValidString(text) || strings.ContainsFunc(text, control) || !strings.HasSuffix(text, "\nlast line") {
			t.Fatalf("%q became %q", console.String(), text)
		}
	}
}

func TestANewBuildKeepsAVerifyOnlyOfItsOwnPackages(t *testing.T) {
	reordered := func(r *Report) { slices.Reverse(r.Jobs) }
	changed := func(r *Report) { r.Jobs[1].Packages[0].SHA256 = "other" }
	fewer := func(r *Report) { r.Jobs = r.Jobs[1:] }
	for name, c := range map[string]struct {
		change                 func(*Report)
		passed, finished, kept bool
	}{
		"a pass of the same":                 {reordered, true, true, true},
		"a failure of the same":              {reordered, false, true, true},
		"a pass of other bytes":              {changed, true, true, false},
		"a failure of other bytes":           {changed, false, true, false},
		"a pass of more packages":            {fewer, true, true, false},
		"a pass under another key":           {func(r *Report) { r.Key = "other" }, true, true, false},
		"a pass without a new meta":          {func(r *Report) { r.Metas = []Package{{Path: "meta"}} }, true, true, false},
		"a pass before an unfinished one":    {fewer, true, false, false},
		"a failure before an unfinished one": {fewer, false, false, true},
	} {
		previous, next := verified(), verified()
		previous.Verify.Passed, next.Verify = c.passed, nil
		c.change(next)
		if next.KeepVerify(previous, c.finished); (next.Verify != nil) != c.kept {
			t.Errorf("%s: the record is %+v", name, next.Verify)
		}
	}
}
