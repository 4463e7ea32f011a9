package inspect

import "fmt"

// Links finds links that lead to nothing below prefix, and links that leave
// it. A link may lead to or below any of others, which other packages install.
func Links(tree *Tree, prefix string, others ...string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if !entry.IsLink() {
			continue
		}
		switch end, target := tree.Resolve(entry.Path); {
		case Under(end, others...):
		case !Under(end, prefix):
			findings = append(findings, Finding{"link", entry.Path,
				fmt.Sprintf("leads to %s, outside %s; install a copy, or remove the link", end, prefix)})
		case target == nil:
			findings = append(findings, Finding{"link", entry.Path,
				fmt.Sprintf("points to %s, which was not installed; install that, or remove the link", entry.Target)})
		}
	}
	return findings
}
