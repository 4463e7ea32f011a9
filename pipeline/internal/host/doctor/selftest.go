package doctor

import (
	"context"
	"path"
	"regexp"
	"strings"

	"gdrstack/pipeline/internal/host/node"
)

var (
	resultLine   = regexp.MustCompile(`(?m)^\S+ +(passed|skipped|failed) +(.*)$`)
	resultStatus = map[string]Status{"passed": OK, "skipped": Skipped, "failed": Failed}
)

// SelfTest runs the self-test package on PATH or, with none there, every installed one.
func SelfTest(ctx context.Context, n *node.Node, starting func(test string)) []Finding {
	const check = "selftest"
	var f findings
	runners := findRunners(n)
	if len(runners) == 0 {
		f.add(check, Failed, "there is no %s on PATH or under /opt", n.Known.SelfTest.Program).
			fix("list selftest: {} in the stack, build, and install its package")
	}
	for _, runner := range runners {
		list, stderr, err := n.Run(ctx, nil, runner, "--list")
		if err != nil || strings.TrimSpace(list) == "" {
			f.add(check, Failed, "%s lists no test: %v %s", runner, err, strings.TrimSpace(stderr)).
				fix("install its package again")
			continue
		}
		f.add(check, OK, "%s", runner)
		for test := range strings.FieldsSeq(list) {
			if ctx.Err() != nil {
				return f
			}
			starting(test)
			f = append(f, runTest(ctx, n, runner, test))
		}
	}
	return f
}

func findRunners(n *node.Node) (runners []string) {
	known := n.Known.SelfTest
	if runner, err := n.LookPath(known.Program); err == nil {
		return []string{runner}
	}
	for _, prefix := range known.Prefixes {
		runners = append(runners, n.Glob(path.Join(prefix, "bin", known.Program))...)
	}
	return runners
}

func runTest(ctx context.Context, n *node.Node, runner, test string) Finding {
	stdout, stderr, err := n.Run(ctx, nil, runner, test)
	finding := Finding{Check: test, Status: Failed, Detail: "it gave no result"}
	if match := resultLine.FindStringSubmatch(stdout); match != nil {
		finding.Detail = match[2]
		if err == nil {
			finding.Status = resultStatus[match[1]]
		}
	}
	if finding.Status == Failed {
		finding.Output = strings.TrimSpace(stderr)
		finding.fix("mend the node's findings first, then repeat it with %s %s", runner, test)
	}
	return finding
}
