package vers

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestOrder(t *testing.T) {
	for _, line := range []string{
		"1.4.0 1.9.0 1.13.1 1.18.0-rc1 1.18.0rc2 1.18.0 1.18.1",
		"2.4 2.4.1 2.5 2.10",
		"12.2 12.9 12.10 13.0",
		"535.54.03 535.104.05 560.35.03 560.35.05 570.26 570.124.06",
		"4.9-7.1.0.0 5.4-3.7.5.0 5.8-1.0.1.1 5.8-7.0.6.1 23.10-2.1.3.1 24.04-0.6.6.0",
		"3.10.0-1160.el7.x86_64 3.10.0-1160.92.1.el7.x86_64 5.14.0-70.13.1.el9_0.x86_64 5.14.0-503.40.1.el9_5.x86_64",
		"6.1.0-9-amd64 6.1.0-50-amd64 6.8.0-88-generic 6.12.96+deb13-amd64 6.12.107+deb13-amd64",
		"1.99999999999999999999 1.100000000000000000000",
	} {
		want := strings.Fields(line)
		backwards := slices.Clone(want)
		slices.Reverse(backwards)
		if got := Sorted(append(backwards, want...)); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestCompareTo(t *testing.T) {
	for _, test := range []struct {
		version, bound string
		want           int
	}{
		{"1.18.1", "1.18", 0}, {"1.18.1", "1.18.0", 1}, {"1.18.1", "1.1", 1}, {"2.4", "2.4.0", 0}, {"2.4", "2.4-0", 0}, {"2.4", "2.4.0.1", -1},
		{"2.4", "2.4.10", -1}, {"2.4", "2.4.0rc1", 1}, {"560.35.03", "560.35.3", 0}, {"6.1.0-50-amd64", "6.1.0-18", 1}, {"6.14.11", "6.15", -1},
	} {
		if got := CompareTo(test.version, test.bound); got != test.want {
			t.Errorf("%+v: got %d", test, got)
		}
	}
}

func TestParts(t *testing.T) {
	got := []string{Head("560.35.03", 2), Head("13", 2), Part("90a", 0), Part("24.04", 1), Part("12", 1), Base("3.0.6-4"), Base("1.18.0-rc1"), Base("1-")}
	if want := []string{"560.35", "13", "90", "04", "", "3.0.6", "1.18.0-rc1", "1-"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func checkLaws(t *testing.T, a, b, c string) {
	t.Helper()
	if Compare(a, a) != 0 || Compare(a, b) != -Compare(b, a) {
		t.Fatalf("%q and %q have no one order", a, b)
	}
	if Compare(a, b) <= 0 && Compare(b, c) <= 0 && Compare(a, c) > 0 {
		t.Fatalf("%q, %q and %q go round in a circle", a, b, c)
	}
	for n := range 4 {
		if CompareTo(a, Head(a, n)) != 0 || !strings.HasPrefix(a, Head(a, n)) {
			t.Fatalf("%q is not at its own head %q", a, Head(a, n))
		}
	}
}

func TestCompareIsAnOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	pieces := strings.Fields("0 00 1 2 10 . . . - + rc beta el x")
	version := func() (text string) {
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 50_000 {
		checkLaws(t, version(), version(), version())
	}
}

func TestNumbersCompareAsNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	numbers := []string{"0", "1", "03", "9", "10", "100"}
	for range 5_000 {
		var indexes [2][]int
		var texts [2][]string
		for side := range indexes {
			for range 1 + random.IntN(4) {
				i := random.IntN(len(numbers))
				indexes[side], texts[side] = append(indexes[side], i), append(texts[side], numbers[i])
			}
		}
		if got, want := Compare(strings.Join(texts[0], "."), strings.Join(texts[1], ".")), cmp.Compare(slices.Compare(indexes[0], indexes[1]), 0); got != want {
			t.Fatalf("%v: got %d, want %d", texts, got, want)
		}
	}
}

func FuzzCompare(f *testing.F) {
	f.Add("1.18.0rc1", "1.18", "5.14.0-503.el9_5")
	f.Fuzz(checkLaws)
}
