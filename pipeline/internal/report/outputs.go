package report

import (
	"os"
	"path/filepath"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
)

// An Output is a build's directory and its report.
type Output struct {
	Dir string
	*Report
}

// Outputs are those of one build: a single directory, or one for each shard.
type Outputs []Output

// ReadOutputs reads directories that each are a build's output, or hold such outputs side by side.
func ReadOutputs(dirs ...string) (Outputs, error) {
	var outputs Outputs
	for _, dir := range dirs {
		for _, found := range outputsIn(dir) {
			r, err := Read(found)
			if err != nil {
				return nil, err
			}
			if len(outputs) > 0 && (r.Stack != outputs[0].Stack || r.Key != outputs[0].Key) {
				return nil, diag.Usage("%s and %s differ in their stack or their signing key", outputs[0].Dir, found).
					WithFix("give the shards of one build")
			}
			outputs = append(outputs, Output{found, r})
		}
	}
	return outputs, nil
}

func outputsIn(dir string) []string {
	hasReport := func(dir string) bool {
		_, err := os.Stat(filepath.Join(dir, File))
		return err == nil
	}
	var found []string
	entries, _ := os.ReadDir(dir) // Read says what is wrong with it
	for _, entry := range entries {
		if inner := filepath.Join(dir, entry.Name()); hasReport(inner) {
			found = append(found, inner)
		}
	}
	if hasReport(dir) || len(found) == 0 {
		return []string{dir}
	}
	return found
}

// Built returns the record of a job that has its packages, and the output that holds them.
func (outputs Outputs) Built(id string) (Job, Output, bool) {
	for _, output := range outputs {
		if i := slices.IndexFunc(output.Jobs, func(job Job) bool { return job.ID == id && job.Status.OK() }); i >= 0 {
			return output.Jobs[i], output, true
		}
	}
	return Job{}, Output{}, false
}
