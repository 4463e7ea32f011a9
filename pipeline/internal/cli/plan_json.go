package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

type plannedJob struct {
	ID        string         `json:"id"`
	Component string         `json:"component"`
	Version   string         `json:"version"`
	Kind      string         `json:"kind"`
	Package   string         `json:"package,omitempty"`
	Axes      spec.NamedAxes `json:"axes"`
	Needs     []string       `json:"needs"`
}

func jobOf(job *plan.Job) plannedJob {
	return plannedJob{
		ID: job.ID, Component: job.Recipe.Name, Version: job.Version, Kind: job.Spec.Kind,
		Package: shippedPackage(job), Axes: job.Axes.Named(), Needs: job.Needs(),
	}
}

// writePlanJSON streams one entry a line, since a large plan is hundreds of megabytes.
// One cell has no metas, and gives nil.
func writePlanJSON(w io.Writer, jobs []*plan.Job, refused, warnings []*plan.Problem, metas []app.Meta) error {
	out := bufio.NewWriterSize(w, 64<<10)
	jobsErr := writeJSONArray(out, "{\n  \"jobs\": ", jobs, jobOf)
	refusedErr := writeJSONArray(out, ",\n  \"refused\": ", refused, func(p *plan.Problem) plan.Problem { return *p })
	warningsErr := writeJSONArray(out, ",\n  \"warnings\": ", warnings, func(p *plan.Problem) plan.Problem { return *p })
	var metasErr error
	if metas != nil {
		metasErr = writeJSONArray(out, ",\n  \"metas\": ", metas, func(m app.Meta) app.Meta { return m })
	}
	_, _ = out.WriteString("\n}\n") // Flush reports a failed write
	return errors.Join(jobsErr, refusedErr, warningsErr, metasErr, out.Flush())
}

func writeJSONArray[T, Entry any](out *bufio.Writer, head string, values []T, entry func(T) Entry) error {
	line := bytes.NewBufferString(head + "[")
	encoder := json.NewEncoder(line)
	encoder.SetEscapeHTML(false)
	var next Entry
	for i, value := range values {
		if i > 0 {
			line.WriteByte(',')
		}
		line.WriteString("\n    ")
		next = entry(value)
		if err := encoder.Encode(&next); err != nil {
			return err
		}
		line.Truncate(line.Len() - len("\n"))
		_, _ = line.WriteTo(out) // Flush reports a failed write
	}
	if len(values) > 0 {
		line.WriteString("\n  ")
	}
	line.WriteByte(']')
	_, _ = line.WriteTo(out)
	return nil
}

// shippedPackage is empty for a job that only serves others.
func shippedPackage(job *plan.Job) string {
	if module := job.Spec.Module; len(job.Spec.Packages) == 0 && (module == nil || len(module.Modules) == 0) {
		return ""
	}
	return job.Package
}
