package buildinfo

import (
	"runtime/debug"
	"testing"
)

func TestOnlyGdrstacksOwnCommitIsNamed(t *testing.T) {
	const revision = "build\tvcs.revision=abc\n"
	for recorded, want := range map[string]string{
		"mod\tgdrstack\t(devel)\t\n" + revision + "build\tvcs.modified=false\n": "abc",
		"mod\tgdrstack\t(devel)\t\n" + revision + "build\tvcs.modified=true\n":  "abc-dirty",
		"mod\tgdrstack\t(devel)\t\n":                    "",
		"mod\texample.org/site\t(devel)\t\n" + revision: "",
	} {
		info, err := debug.ParseBuildInfo(recorded)
		if err != nil {
			t.Fatal(err)
		}
		if got := recordedCommit(info); got != want {
			t.Errorf("%q gives %q, want %q", recorded, got, want)
		}
	}
}
