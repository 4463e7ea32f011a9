package cond

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var cell = Vars{
	"cuda": "12.10", "version": "1.18.1", "distro": "rocky9", "kernel": "6.8.0-1020-nvidia", "gpu_arch": "80 90a",
	"driver": "550.163.01", "floor": "570.26", "yes": "true", "no": "false",
}

func TestHolds(t *testing.T) {
	for source, want := range map[string]bool{
		"cuda": true, "absent": false, "no": false, "not no": true, "true": true, "false": false,
		"cuda > 12.9": true, "cuda == 12": true, "cuda == 12.1": false, "cuda>=13": false,
		"version == 1.18": true, "version > 1.18": false, "version <= 1.18": true, "version != 1.18.0": true,
		"distro == rocky9": true, "distro == rocky": false, "distro != rocky10": true, "distro > 8": false,
		"distro in (alma9, rocky9)": true, "version in (1.17,1.19)": false,
		"kernel ~ *-nvidia*": true, "kernel ~ nvidia": false, "gpu_arch has 90a": true, "gpu_arch has 90": false,
		"driver < ${floor}": true, "driver < ${absent}": false, "absent != 1": false, "not absent == 1": true,
		"yes or yes and no": true, "(yes or yes) and no": false, "not yes or yes": true, "not (yes or yes)": false,
	} {
		if expr, err := Parse(source); err != nil || expr.Holds(cell) != want {
			t.Errorf("%s: want %v; %v", source, want, err)
		}
	}
	if !(Expr{}).Holds(cell) {
		t.Error("no condition should hold")
	}
}

func TestBadConditions(t *testing.T) {
	for source, want := range map[string]string{
		"": "it ends where a name", "cuda >": "it ends where a value", "cuda = 12": `found "="`, "cuda && yes": `found "&&"`,
		"CUDA": "where a name", "(cuda": `")" should follow`, "cuda in 12": `where "("`, "cuda in ()": "a value", "and": "a name",
		"driver < floor": "write ${floor}", "kernel ~ [": "pattern", `distro == "rocky9"`: "no quotes", "cuda == $floor": "${name} alone",
		strings.Repeat("(", 40) + "cuda": "nests too deeply", strings.Repeat("yes or ", 1000) + "no": "past the limit",
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", source, err, want)
		}
	}
}

// randomCondition returns one with only the brackets that precedence needs, and its value.
func randomCondition(random *rand.Rand, depth, precedence int) (string, bool) {
	if depth == 0 {
		i := random.IntN(4)
		return []string{"yes", "cuda >= 12.2", "absent", "distro in (a, b)"}[i], i < 2
	}
	level := random.IntN(3)
	text, value := randomCondition(random, depth-1, level)
	switch other, otherValue := randomCondition(random, random.IntN(depth), level); level {
	case 0:
		text, value = text+" or "+other, value || otherValue
	case 1:
		text, value = text+" and "+other, value && otherValue
	default:
		text, value = "not "+text, !value
	}
	if level < precedence {
		text = "(" + text + ")"
	}
	return text, value
}

func TestRandomConditions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		source, want := randomCondition(random, 4, 0)
		if expr, err := Parse(source); err != nil || expr.Holds(cell) != want {
			t.Fatalf("%s: want %v; %v", source, want, err)
		}
	}
}

type lookupFunc func(string) string

func (f lookupFunc) Get(name string) string { return f(name) }

// The planner relies on Names to hold all that a condition reads.
func FuzzParse(f *testing.F) {
	f.Add("not (cuda and driver < ${floor}) or kernel ~ *-nvidia* or distro in (a, ${b}) or gpu_arch has 90")
	f.Fuzz(func(t *testing.T, source string) {
		expr, err := Parse(source)
		if err != nil {
			return
		}
		expr.Holds(lookupFunc(func(name string) string {
			if !slices.Contains(expr.Names(), name) {
				t.Errorf("%q reads %s, which Names lacks", source, name)
			}
			return cell[name]
		}))
	})
}

func TestTemplate(t *testing.T) {
	template := Template("v${version} $${cuda} ${HOME} $cuda ${cuda}")
	if got, err := template.Expand(cell); err != nil || got != "v1.18.1 ${cuda} ${HOME} $cuda 12.10" || !slices.Equal(template.Names(), []string{"version", "cuda"}) {
		t.Errorf("got %q, %v, %v", got, template.Names(), err)
	}
	if _, err := Template("/opt/${absent}").Expand(cell); err == nil {
		t.Error("an absent value was filled in")
	}
	if got, _ := Template("${a}").Expand(Vars{"a": "${b}", "b": "x"}); got != "${b}" {
		t.Errorf("a value was read as a template: %q", got)
	}
}

var placeholder = regexp.MustCompile(`\$\$\{|\$\{[a-z][a-z0-9_]*\}`)

// checkTemplate compares the scanner with the same grammar as a regular expression.
func checkTemplate(t *testing.T, text string) {
	want := placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$${" {
			return "${"
		}
		return "<" + match[2:len(match)-1] + ">"
	})
	if got := Template(text).Describe(lookupFunc(func(name string) string { return "<" + name + ">" })); got != want {
		t.Fatalf("%q: got %q, want %q", text, got, want)
	}
}

func TestRandomTemplates(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"$", "${", "{", "}", "}", "a", "b_1", "1", "A", " "}
	for range 30_000 {
		var text string
		for range random.IntN(9) {
			text += pieces[random.IntN(len(pieces))]
		}
		checkTemplate(t, text)
	}
}

func FuzzTemplate(f *testing.F) {
	f.Add("a${b}$${c}$$${d}${")
	f.Fuzz(checkTemplate)
}

func TestANoBreakSpaceIsASpace(t *testing.T) {
	if expr, err := Parse("cuda\u00a0>=\u00a012"); err != nil || !expr.Holds(cell) {
		t.Errorf("it does not hold; %v", err)
	}
}

// A named condition must mean what its text would in brackets.
func TestRandomNamedConditions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 3))
	for range 2000 {
		outer, _ := randomCondition(random, 3, 0)
		inner, _ := randomCondition(random, 2, 0)
		expr, outerErr := Parse(outer)
		named, innerErr := Parse(inner)
		want, wantErr := Parse(strings.ReplaceAll(outer, "absent", "("+inner+")"))
		// cuda is only ever compared, so it must stay a value.
		got, err := expr.Inline(func(name string) (Expr, bool) { return named, name == "absent" || name == "cuda" })
		if err := errors.Join(outerErr, innerErr, wantErr, err); err != nil {
			t.Fatal(err)
		}
		if got.Holds(cell) != want.Holds(cell) || !slices.Equal(got.Names(), want.Names()) || got.String() != outer {
			t.Fatalf("%s, with absent: %s, reads %v and gives %v", outer, inner, got.Names(), got.Holds(cell))
		}
	}
}
