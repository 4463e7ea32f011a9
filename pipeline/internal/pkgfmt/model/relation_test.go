package model

import (
	"reflect"
	"testing"
)

func TestParseRelation(t *testing.T) {
	// DeepEqual tells an empty Or from a nil one, as a lock's digest does.
	none := []Relation{}
	for text, want := range map[string]Relation{
		" a\n":                        {Name: "a", Or: none},
		"liba.so.1()(64bit)":          {Name: "liba.so.1()(64bit)", Or: none},
		"a (> 1)":                     {Name: "a", Op: ">", Version: "1", Or: none},
		"a(<<1:2~b-3)":                {Name: "a", Op: "<", Version: "1:2~b-3", Or: none},
		"/usr/bin/x:y,z":              {Name: "/usr/bin/x:y,z", Or: none},
		"kernel-uname-r (= 5.x86_64)": {Name: "kernel-uname-r", Op: "=", Version: "5.x86_64", Or: none},
		"a (>= 1) | b|c (<= 2)": {
			Name: "a", Op: ">=", Version: "1", Or: []Relation{{Name: "b"}, {Name: "c", Op: "<=", Version: "2"}},
		},
	} {
		if got, err := ParseRelation(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "a |", "a >= 1", "a (1)", "a (>= )", "a (== 1)", "a (=> 1)", "a (>= 1) b"} {
		if got, err := ParseRelation(text); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}
