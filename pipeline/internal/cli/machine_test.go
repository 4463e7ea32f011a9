package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"gdrstack/pipeline/internal/host/doctor"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestInitWritesAFileThatPlansAndNeverOverwrites(t *testing.T) {
	file := filepath.Join(t.TempDir(), "my stacks", "site.yaml")
	runLine(t, "init", "-f", file).expect(t, exitDone, "gdrstack build -f '"+file+"'")
	runLine(t, "plan", "--strict", "-f", file).expect(t, exitDone, "selftest")

	testenv.WriteFile(t, file, "mine")
	runLine(t, "init", "-f", file).expect(t, exitBadInput, "never overwrites")
	if data, _ := os.ReadFile(file); string(data) != "mine" {
		t.Errorf("the file now holds %q", data)
	}
}

func TestDoctorReportsAWrongEngineAndLeavesNoCache(t *testing.T) {
	t.Setenv("GDRSTACK_ENGINE", "nonsense")
	cache := filepath.Join(t.TempDir(), "cache")
	printed := runLine(t, "doctor", "--json", "--cache", cache)
	var result doctor.Report
	testenv.Must(t, json.Unmarshal([]byte(printed.stdout), &result))
	if fix := result.Host[1].Fix; fix != "correct or unset GDRSTACK_ENGINE" {
		t.Errorf("got %+v", result.Host)
	}
	if failed := result.Count(doctor.Failed) > 0; failed != (printed.code == exitFailed) {
		t.Errorf("exit %d with %+v", printed.code, result)
	}
	if _, err := os.Stat(cache); err == nil {
		t.Error("doctor made a cache")
	}
}
