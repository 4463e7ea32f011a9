package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
	"time"
)

// JUnitFile is the JUnit report's name in the output directory.
const JUnitFile = "junit.xml"

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	Name    string   `xml:"name,attr"`
	junitCounts
	Time   string        `xml:"time,attr"`
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitMessage `xml:"failure"`
	Skipped *junitMessage `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitMessage struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// junit gives a suite for each component, with a case for each job and each refusal,
// and one for each kind of node that was verified, with a case for each check.
func (o *overview) junit() ([]byte, error) {
	all := junitSuites{Name: o.Stack, Time: seconds(o.Finished.Sub(o.Started))}
	byName := map[string]*junitSuite{}
	add := func(component string, test junitCase) {
		name := cmp.Or(component, "matrix")
		suite := byName[name]
		if suite == nil {
			suite = &junitSuite{Name: name, Timestamp: o.Started.UTC().Format("2006-01-02T15:04:05")}
			all.Suites, byName[name] = append(all.Suites, suite), suite
		}
		test.Class = o.Stack + "." + name
		suite.Cases = append(suite.Cases, test)
		suite.Tests, all.Tests = suite.Tests+1, all.Tests+1
		if test.Failure != nil {
			suite.Failures, all.Failures = suite.Failures+1, all.Failures+1
		}
		if test.Skipped != nil {
			suite.Skipped++
		}
	}
	for _, job := range o.JobViews {
		test := junitCase{Name: job.ID, Time: seconds(job.duration())}
		test.Output = strings.Join(append([]string{string(job.Status) + "; log: " + job.Log}, job.Checks...), "\n")
		switch job.Status {
		case Failed:
			test.Failure = &junitMessage{job.reason(), job.explanation()}
		case Skipped:
			test.Skipped = &junitMessage{Message: job.Error}
		}
		add(job.Component, test)
	}
	for _, refusal := range o.Refused {
		name := strings.TrimSpace(labelOf(refusal) + " " + axesText(refusal.Axes))
		add(refusal.Component, junitCase{Name: name, Time: seconds(0), Skipped: &junitMessage{"refused: " + refusal.Reason, refusal.Fix}})
	}
	if o.Error != "" {
		add("output", junitCase{Name: "packages and repository", Time: seconds(0), Failure: &junitMessage{Message: o.Error}})
	}
	if o.Verified != nil {
		o.Verified.addCases(add)
	}
	data, err := xml.MarshalIndent(all, "", "  ")
	return fmt.Appendf(nil, "%s%s\n", xml.Header, data), err
}

func (v *verifyView) addCases(add func(suite string, test junitCase)) {
	// A console is held once: by its guest's first failed check, or else by its first.
	held := map[*guestView]bool{}
	for _, node := range v.Nodes {
		for _, check := range node.Checks {
			test := junitCase{Name: check.Title(), Time: seconds(0)}
			message := &junitMessage{plainText(check.Detail), check.Explanation()}
			switch check.State() {
			case Failed:
				test.Failure = message
			case Skipped:
				test.Skipped = message
			default:
				test.Output = message.Text
			}
			if guest := check.Guest; guest != nil {
				test.Output = strings.TrimLeft(test.Output+"\nconsole: "+guest.Path, "\n")
				if !held[guest] && guest.Failed != check.Passed {
					test.Output, held[guest] = test.Output+"\n"+guest.Text, true
				}
			}
			add("verify "+node.Name, test)
		}
	}
	if v.Failing() && v.Count(Failed) == 0 {
		add("verify", junitCase{Name: v.Command(), Time: seconds(0), Failure: &junitMessage{"verify " + v.Outcome(), v.Error}})
	}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
