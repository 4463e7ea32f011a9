package diag

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

// Suggest sets the fix for a word that is not among known: the nearest known
// word if it looks like a typo, else the whole list.
func (e *Error) Suggest(word string, known []string) *Error {
	known = slices.Sorted(slices.Values(known))
	best, bestDistance := "", max(2, len(word)/3)+1
	if len(word) <= longestWord {
		for _, candidate := range known {
			if d := levenshtein.Distance(strings.ToLower(word), strings.ToLower(candidate), nil); d < bestDistance && d < len(word) {
				best, bestDistance = candidate, d
			}
		}
	}
	switch {
	case best != "":
		e.Fix = fmt.Sprintf("did you mean %q?", best)
	case len(known) > 0:
		e.Fix = "use one of: " + strings.Join(known, ", ")
	}
	return e
}

// longestWord bounds the quadratic distance on text that is no typo.
const longestWord = 100
