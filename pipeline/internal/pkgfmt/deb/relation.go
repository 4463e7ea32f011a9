package deb

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"pault.ag/go/debian/version"

	"gdrstack/pipeline/internal/pkgfmt/model"
)

// Compare returns -1, 0 or 1 as dpkg orders two [epoch:]version[-revision] strings.
func Compare(a, b string) int {
	return cmp.Compare(version.Compare(splitVersion(a), splitVersion(b)), 0)
}

// splitVersion stands in for version.Parse, because any two strings must have an order.
func splitVersion(text string) version.Version {
	epoch, upstream, revision := model.SplitVersion(text)
	number, _ := strconv.ParseUint(epoch, 10, 0) // An empty epoch gives 0.
	return version.Version{Epoch: uint(number), Version: upstream, Revision: revision}
}

// ParseRelations parses a field such as Depends. With an error, it still returns the relations that are well formed.
func ParseRelations(field string) (relations []model.Relation, err error) {
	for item := range strings.SplitSeq(field, ",") {
		if relation, itemErr := model.ParseRelation(item); itemErr != nil {
			err = itemErr
		} else {
			relations = append(relations, relation)
		}
	}
	return relations, err
}

// dpkg's own > and < mean >= and <=.
var strictOperators = map[string]string{">": ">>", "<": "<<"}

func formatRelation(relation model.Relation) string {
	var texts []string
	for _, choice := range relation.Choices() {
		text := choice.Name
		if choice.Op != "" {
			text += fmt.Sprintf(" (%s %s)", cmp.Or(strictOperators[choice.Op], choice.Op), choice.Version)
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " | ")
}
