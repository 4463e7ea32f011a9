package doctor

import (
	"slices"
	"strings"

	"gdrstack/pipeline/internal/host/node"
)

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
		// A compute node has no need to build, and its health check must not fail over that.
		status := Failed
		if len(n.GPUs) > 0 || len(n.Adapters) > 0 {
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
