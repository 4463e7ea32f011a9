// Package doctor says whether a machine can build, and why GPUDirect does or
// does not work on it. It changes nothing.
package doctor

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/host/node"
)

// Status is what a check came to.
type Status string

// The statuses of a finding.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Failed  Status = "failed"
	// Skipped means that the check does not apply here, or could not be made.
	Skipped Status = "skipped"
)

// A Finding is one result of a check. Every warning and failure has a fix.
type Finding struct {
	Check  string `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
	// Output is what a failed self-test printed.
	Output string `json:"output,omitempty"`
}

// A Report holds the findings about one machine.
type Report struct {
	Host     []Finding `json:"host"`
	Node     []Finding `json:"node"`
	SelfTest []Finding `json:"selftest,omitempty"`
}

// Count returns how many findings have a status.
func (r Report) Count(status Status) (n int) {
	for _, finding := range slices.Concat(r.Host, r.Node, r.SelfTest) {
		if finding.Status == status {
			n++
		}
	}
	return n
}

// findings gathers the results of checks.
type findings []Finding

func (f *findings) add(check string, status Status, format string, args ...any) *Finding {
	*f = append(*f, Finding{Check: check, Status: status, Detail: fmt.Sprintf(format, args...)})
	return &(*f)[len(*f)-1]
}

func (f *Finding) fix(format string, args ...any) { f.Fix = fmt.Sprintf(format, args...) }

// A Tool is an engine or a program that builds can use.
type Tool struct {
	Name        string
	Usable      bool
	Detail, Fix string
}

// Host says whether the machine can build. One engine is enough, and every other tool is optional.
func Host(n *node.Node, engines, tools []Tool) []Finding {
	var f findings
	hasEngine := slices.ContainsFunc(engines, func(engine Tool) bool { return engine.Usable })
	var fixes []string
	for _, engine := range engines {
		if engine.Usable {
			f.add("engine", OK, "%s: %s", engine.Name, engine.Detail)
		} else {
			f.add("engine", Skipped, "%s: %s", engine.Name, engine.Detail)
			fixes = append(fixes, engine.Fix)
		}
	}
	if !hasEngine {
		// A node has no need to build, and its health check must not fail over that.
		status := Failed
		if len(n.GPUs) > 0 || len(n.Adapters) > 0 || len(n.Glob(setFiles)) > 0 {
			status = Warning
		}
		f.add("engine", status, "none is usable, so this machine cannot build").fix("%s", strings.Join(fixes, "; or "))
	}
	for _, tool := range tools {
		if tool.Usable {
			f.add(tool.Name, OK, "%s", tool.Detail)
		} else {
			f.add(tool.Name, Skipped, "%s", tool.Detail).fix("%s", tool.Fix)
		}
	}
	return f
}
