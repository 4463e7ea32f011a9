package repo

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/index"
)

// A unit is a package in a pool. Its relations are parsed when first needed.
type unit struct {
	*record
	entry     index.Entry
	relations *index.Relations
	// unreadable says why a client cannot parse the entry.
	unreadable error
	// resolves is set once the package was part of any solution.
	resolves bool
}

func (u *unit) related() *index.Relations {
	if u.relations == nil {
		relations, err := u.entry.Relations(u.Format)
		u.relations, u.unreadable = &relations, err
	}
	return u.relations
}

// is reports whether a relation means the package by its own name.
func (u *unit) is(relation pkgfmt.Relation) bool {
	return u.key() == relation.Name && inRange(u.Format, u.Version, relation)
}

// key is the name as relations spell it.
func (r *record) key() string {
	if r.Format == pkgfmt.Deb {
		return strings.ToLower(r.Name)
	}
	return r.Name
}

// meets reports whether a relation means the package, by its own name or by one that it provides.
func (u *unit) meets(relation pkgfmt.Relation) bool {
	return u.is(relation) || slices.ContainsFunc(u.related().Provides, func(provided pkgfmt.Relation) bool {
		switch {
		case provided.Name != relation.Name:
			return false
		case provided.Op == "=":
			return inRange(u.Format, provided.Version, relation)
		}
		// To rpm, a name with no version stands for every version. To dpkg it stands for none.
		return relation.Op == "" || u.Format == pkgfmt.RPM
	})
}

func inRange(format pkgfmt.Format, version string, relation pkgfmt.Relation) bool {
	if relation.Op == "" {
		return true
	}
	wanted := relation.Version
	// rpm compares releases only if both sides have one.
	if format == pkgfmt.RPM && strings.Contains(version, "-") != strings.Contains(wanted, "-") {
		version, _, _ = strings.Cut(version, "-")
		wanted, _, _ = strings.Cut(wanted, "-")
	}
	return strings.Contains(relation.Op, []string{"<", "=", ">"}[pkgfmt.CompareVersions(format, version, wanted)+1])
}

// A pool is the packages of one index, among which requirements are resolved.
type pool struct {
	units  []*unit
	byName map[string][]*unit
	// byProvided is filled on first use, as that reads every entry.
	byProvided map[string][]*unit
	// isOurs tells the requirements that only this repository can meet. The node's other sources get the rest.
	isOurs func(by *unit, need pkgfmt.Relation) bool
	// onlyNewest says that older versions are listed, and left out here.
	onlyNewest bool
}

func newPool(records []*record, entries []index.Entry) *pool {
	p := &pool{byName: make(map[string][]*unit, len(records))}
	for i, r := range records {
		u := &unit{record: r, entry: entries[i]}
		p.units, p.byName[u.key()] = append(p.units, u), append(p.byName[u.key()], u)
	}
	return p
}

// newest returns the pool of each name's newest version.
func (p *pool) newest() *pool {
	newest := &pool{byName: make(map[string][]*unit, len(p.byName)), isOurs: p.isOurs, onlyNewest: true}
	for _, u := range p.units {
		if versions := p.byName[u.key()]; versions[len(versions)-1] == u {
			copied := *u
			copied.resolves = false
			newest.units, newest.byName[u.key()] = append(newest.units, &copied), []*unit{&copied}
		}
	}
	return newest
}

// shadowed is unresolved for a pool of newest versions. It leaves out an obsolete rpm, which an upgrade removes.
func (p *pool) shadowed(units []*unit) map[*unit]string {
	causes := p.unresolved(units)
	if len(causes) == 0 {
		return nil
	}
	for _, successor := range p.units {
		for _, relation := range successor.related().Obsoletes {
			for _, u := range p.byName[relation.Name] {
				if u.is(relation) {
					delete(causes, u)
				}
			}
		}
	}
	return causes
}

func (p *pool) providers(name string) []*unit {
	if p.byProvided == nil {
		p.byProvided = map[string][]*unit{}
		for _, u := range p.units {
			if !u.entry.MayProvide(u.Format) {
				continue
			}
			for _, provided := range u.related().Provides {
				if provided.Name != u.key() {
					p.byProvided[provided.Name] = append(p.byProvided[provided.Name], u)
				}
			}
		}
	}
	return p.byProvided[name]
}

// meeting yields the packages that meet one of the choices: those of its own name first, and the newest first.
func (p *pool) meeting(choices []pkgfmt.Relation) iter.Seq[*unit] {
	return func(yield func(*unit) bool) {
		for _, find := range []func(string) []*unit{func(name string) []*unit { return p.byName[name] }, p.providers} {
			for _, choice := range choices {
				for _, u := range slices.Backward(find(choice.Name)) {
					if u.meets(choice) && !yield(u) {
						return
					}
				}
			}
		}
	}
}

// unresolved returns why each of some packages cannot be installed, for those that cannot.
func (p *pool) unresolved(units []*unit) map[*unit]string {
	// One solution settles all of its members, so the packages that nothing requires go first.
	required := map[string]bool{}
	for _, u := range units {
		for _, need := range u.related().Needs {
			required[need.Name] = true
		}
	}
	causes := map[*unit]string{}
	for _, later := range []bool{false, true} {
		for _, u := range slices.Backward(units) {
			if required[u.key()] == later && !u.resolves {
				if cause := p.solve(u); cause != "" {
					causes[u] = cause
				}
			}
		}
	}
	return causes
}

// maxSetbacks ends a search that has too many ways to try. The package then passes, as nothing was shown against it.
const maxSetbacks = 10_000

// A search looks for packages that can be installed together, with one version of each name.
type search struct {
	*pool
	root   *unit
	chosen map[*unit]bool
	// answering and opposing hold the chosen packages by the names that they stand for, and that they conflict with.
	answering, opposing map[string][]*unit
	// agenda holds the requirements of the chosen packages.
	agenda   []requirement
	setbacks int
	// cause describes the first dead end, which lies among the newest versions.
	cause string
}

type requirement struct {
	by      *unit
	choices []pkgfmt.Relation
}

// solve returns why a package cannot be installed, or "".
func (p *pool) solve(u *unit) (cause string) {
	_, cause = p.solution(u)
	return cause
}

// solution returns the packages to install along with one, or why there are none.
func (p *pool) solution(u *unit) (chosen map[*unit]bool, cause string) {
	if len(u.related().Needs) == 0 {
		return nil, ""
	}
	s := &search{pool: p, root: u, chosen: map[*unit]bool{}, answering: map[string][]*unit{}, opposing: map[string][]*unit{}}
	s.choose(u)
	if blamed := s.from(0); blamed != nil {
		return nil, s.cause
	}
	for chosen := range s.chosen {
		chosen.resolves = s.setbacks <= maxSetbacks
	}
	return s.chosen, ""
}

// from meets the agenda from a position on. It returns nil, or the chosen packages that stand in the way.
// Only a choice among those is tried again, so the versions of unrelated packages do not multiply the work.
func (s *search) from(next int) (blamed map[*unit]bool) {
	for next < len(s.agenda) && s.met(s.agenda[next]) {
		next++
	}
	if next == len(s.agenda) || s.setbacks > maxSetbacks {
		return nil
	}
	need := s.agenda[next]
	blamed = map[*unit]bool{need.by: true}
	var obstacle *unit
	for u := range s.meeting(need.choices) {
		if other := s.clash(u); other != nil {
			blamed[other], obstacle = true, other
			continue
		}
		undo := s.choose(u)
		below := s.from(next + 1)
		if below == nil {
			return nil
		}
		undo()
		if !below[u] {
			return below
		}
		delete(below, u)
		maps.Copy(blamed, below)
	}
	s.setbacks++
	if s.cause == "" {
		s.cause = s.describe(need, obstacle)
	}
	return blamed
}

func (s *search) met(need requirement) bool {
	return slices.ContainsFunc(need.choices, func(choice pkgfmt.Relation) bool {
		return slices.ContainsFunc(s.answering[choice.Name], func(u *unit) bool { return u.meets(choice) })
	})
}

// names returns those that a package stands for, and those that it conflicts with.
func (u *unit) names() (answered, opposed []string) {
	answered = []string{u.key()}
	for _, provided := range u.related().Provides {
		answered = append(answered, provided.Name)
	}
	for _, conflict := range slices.Concat(u.related().Conflicts, u.related().Obsoletes) {
		opposed = append(opposed, conflict.Name)
	}
	return answered, opposed
}

func (u *unit) opposes(other *unit) bool {
	return slices.ContainsFunc(u.related().Conflicts, other.meets) || slices.ContainsFunc(u.related().Obsoletes, other.is)
}

// clash returns a chosen package that cannot be installed beside u, or nil.
func (s *search) clash(u *unit) *unit {
	answered, opposed := u.names()
	near := slices.Clone(s.answering[u.key()])
	for _, name := range answered {
		near = append(near, s.opposing[name]...)
	}
	for _, name := range opposed {
		near = append(near, s.answering[name]...)
	}
	for _, other := range near {
		if other.key() == u.key() || other.opposes(u) || u.opposes(other) {
			return other
		}
	}
	return nil
}

func (s *search) choose(u *unit) (undo func()) {
	s.chosen[u] = true
	answered, opposed := u.names()
	for _, name := range answered {
		s.answering[name] = append(s.answering[name], u)
	}
	for _, name := range opposed {
		s.opposing[name] = append(s.opposing[name], u)
	}
	known := len(s.agenda)
	for _, need := range u.related().Needs {
		choices := need.Choices()
		if !slices.ContainsFunc(choices, func(choice pkgfmt.Relation) bool { return !s.isOurs(u, choice) }) {
			s.agenda = append(s.agenda, requirement{u, choices})
		}
	}
	return func() {
		delete(s.chosen, u)
		for _, name := range answered {
			s.answering[name] = s.answering[name][:len(s.answering[name])-1]
		}
		for _, name := range opposed {
			s.opposing[name] = s.opposing[name][:len(s.opposing[name])-1]
		}
		s.agenda = s.agenda[:known]
	}
}

func (s *search) describe(need requirement, obstacle *unit) string {
	var texts []string
	for _, choice := range need.choices {
		texts = append(texts, strings.TrimSpace(choice.Name+" "+choice.Op+" "+choice.Version))
	}
	text := "requires " + strings.Join(texts, " or ")
	if need.by != s.root {
		text = fmt.Sprintf("needs %s %s, which %s", need.by.Name, need.by.Version, text)
	}
	if obstacle != nil {
		return fmt.Sprintf("%s, and that cannot be installed beside %s %s", text, obstacle.Name, obstacle.Version)
	}
	if others := s.byName[need.choices[0].Name]; len(others) > 0 {
		return fmt.Sprintf("%s, and the newest that is listed is %s", text, others[len(others)-1].Version)
	}
	if s.onlyNewest {
		return text + ", which no newest version provides"
	}
	return text + ", which is not listed"
}
