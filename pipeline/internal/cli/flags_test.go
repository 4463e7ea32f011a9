package cli

import (
	"testing"
	"time"

	"gdrstack/pipeline/internal/report"
)

func TestAges(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "250ms": 250 * time.Millisecond, "6min": 6 * time.Minute, "1h30min": 90 * time.Minute, "168h": 7 * day,
		"1.5d": 36 * time.Hour, "2w": 14 * day, "1w2d3h": 219 * time.Hour, "99999999999999999999w": 1 << 62,
	} {
		var got, again age
		if err := got.Set(text); err != nil || time.Duration(got) != want {
			t.Errorf("%q: got %v, %v", text, time.Duration(got), err)
		}
		if err := again.Set(got.String()); err != nil || again != got {
			t.Errorf("%q is shown as %q: %v", text, got.String(), err)
		}
	}
	for _, text := range []string{"", "30", "-1d", "-1h", "d", "1d2", "6m", "6mo", "1y", "1 d", "1.2.3h"} {
		if new(age).Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestColors(t *testing.T) {
	for _, test := range []struct {
		terminal bool
		env      map[string]string
		want     bool
	}{{true, nil, true}, {false, nil, false}, {true, map[string]string{"NO_COLOR": "1"}, false}, {true, map[string]string{"TERM": "dumb"}, false}} {
		colors := choosePalette(test.terminal, func(name string) string { return test.env[name] })
		if got := colors.status(report.StateRefused); (got != report.StateRefused) != test.want {
			t.Errorf("%+v: got %q", test, got)
		}
	}
}
