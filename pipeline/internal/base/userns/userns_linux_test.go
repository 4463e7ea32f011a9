package userns

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/moby/sys/user"
)

func TestMappingNamesNoIDTwice(t *testing.T) {
	args, count := mapping(1000, []user.SubID{
		{SubID: 100000, Count: 30000}, {SubID: 100000, Count: 30000}, {SubID: 900, Count: 200}, {SubID: 5, Count: 0}, {SubID: 130000, Count: 40000},
	})
	if got, want := strings.Join(args, " "), "0 1000 1 1 100000 30000 30001 130000 40000"; got != want || count != 70001 {
		t.Errorf("got %q for %d ids, want %q", got, count, want)
	}
}

func TestPolicySaysWhatToAskFor(t *testing.T) {
	const restriction, profile = "sys/kernel/apparmor_restrict_unprivileged_userns=1 ", "self/attr/apparmor/current="
	for files, want := range map[string]string{
		"":                                       "",
		"sys/user/max_user_namespaces=0":         "sysctl -w user.max_user_namespaces=15000",
		"sys/kernel/unprivileged_userns_clone=0": "sysctl -w kernel.unprivileged_userns_clone=1",
		profile + "unconfined":                   "",
		restriction + profile + "gdrstack":       "",
		restriction + profile + "unconfined":     `profile gdrstack "/opt/my \[tools\]/gdrstack" flags=(unconfined) { userns, }`,
	} {
		proc := fstest.MapFS{}
		for file := range strings.FieldsSeq(files) {
			name, text, _ := strings.Cut(file, "=")
			proc[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if err := checkPolicy(proc, "/opt/my [tools]/gdrstack"); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with %q got %v, want %q", files, err, want)
		}
	}
}
