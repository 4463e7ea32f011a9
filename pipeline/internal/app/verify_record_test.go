package app

import (
	"errors"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestOnlyARunWithItsFlagsClearsAFailedCheck(t *testing.T) {
	out := t.TempDir()
	testenv.Must(t, (&report.Report{Format: report.Format, Stack: "site"}).Write(out))
	passed, failed, broken := []Check{{Passed: true}}, []Check{{}}, []Check(nil)
	for i, run := range []struct {
		opt     VerifyOptions
		results []Check
		// fix is the command that publishing then asks for, if it refuses.
		fix string
	}{
		{VerifyOptions{Node: true}, broken, "gdrstack verify"},
		{VerifyOptions{}, passed, ""},
		{VerifyOptions{Node: true, Cluster: true}, failed, "gdrstack verify --cluster --node"},
		{VerifyOptions{}, passed, "gdrstack verify --cluster --node"},
		{VerifyOptions{Node: true}, broken, "gdrstack verify --cluster --node"},
		{VerifyOptions{Cluster: true}, passed, "gdrstack verify --node"},
		{VerifyOptions{Node: true}, passed, ""},
		{VerifyOptions{Upgrade: true}, failed, "gdrstack verify --upgrade-from REPOSITORY"},
		{VerifyOptions{UpgradeFrom: "www"}, passed, ""},
	} {
		record, err := startRecord(out, run.opt)
		testenv.Must(t, err)
		var failure error
		if len(run.results) == 0 || !run.results[0].Passed {
			failure = errors.New("it failed")
		}
		testenv.Must(t, record.finish(run.results, failure))
		outputs, err := report.ReadOutputs(out)
		testenv.Must(t, err)
		err = Env{}.checkBuildVerified(outputs, nil)
		if (err == nil) != (run.fix == "") || err != nil && !strings.Contains(err.Error(), "have "+run.fix+" pass") {
			t.Fatalf("after run %d, publishing says %v; want the fix %q", i+1, err, run.fix)
		}
	}
}
