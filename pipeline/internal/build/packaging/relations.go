package packaging

import (
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
)

// PartName returns the name of the job's package with a suffix, which is empty for the main one.
func (j *Job) PartName(suffix string) string { return strings.TrimSuffix(j.Package+"-"+suffix, "-") }

// SuffixOf undoes PartName, for a name that has that form.
func (j *Job) SuffixOf(name string) (suffix string, ok bool) {
	if name == j.Package {
		return "", true
	}
	return strings.CutPrefix(name, j.Package+"-")
}

// AsBuilt returns the relations with a minimum on each package of a job below: the release that this job was built against.
//
// They cannot be exact. A version that has left the stack stays on nodes, and would
// hold back every later release of what it uses, and fail all of dnf's upgrade.
func (j *Job) AsBuilt(relations []pkgfmt.Relation) []pkgfmt.Relation {
	versions := map[string]string{}
	for _, below := range j.Below() {
		for _, suffix := range append([]string{""}, below.Inspection.Parts...) {
			if below.Packager.Output() != "" {
				versions[below.PartName(suffix)] = below.Base().FullVersion()
			}
		}
	}
	relations = slices.Clone(relations)
	for i, relation := range relations {
		if version := versions[relation.Name]; version != "" && relation.Op == "" {
			relations[i].Op, relations[i].Version = ">=", version
		}
	}
	return relations
}
