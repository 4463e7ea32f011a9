package inspect

import (
	"fmt"
	"strings"
)

// Outside finds files and links that lie below none of the prefixes.
func Outside(tree *Tree, prefixes ...string) (findings []Finding) {
	for _, entry := range tree.Entries {
		if !entry.Mode.IsDir() && !Under(entry.Path, prefixes...) {
			findings = append(findings, Finding{"outside-prefix", entry.Path, fmt.Sprintf(
				"lies outside %s, where other versions would clash with it; move or remove it", strings.Join(prefixes, " and "))})
		}
	}
	return findings
}
