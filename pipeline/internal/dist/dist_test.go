package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/cli"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var date = time.Unix(1_700_000_000, 0)

// Any file serves as the program here. The end-to-end tests make and install a real release.
func TestTheManualNamesTheFilesOfTheRelease(t *testing.T) {
	t.Chdir("../../..")
	manual, err := os.ReadFile("docs/install.md")
	testenv.Must(t, err)
	files, err := contents{}.pack("Makefile", "amd64", date, t.TempDir())
	if len(files) != 3 {
		t.Fatalf("got %v, %v", files, err)
	}
	for _, file := range files {
		if name := filepath.Base(file.Path); !strings.Contains(string(manual), name) {
			t.Errorf("docs/install.md does not name %s", name)
		}
	}
}

func TestEachManPageHasEveryWordOfItsHelp(t *testing.T) {
	testenv.Need(t, "groff")
	dir := filepath.Join(t.TempDir(), "man")
	_, err := manPages(dir, date)
	testenv.Must(t, err)
	for commands := cli.Commands().Commands(); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		command := commands[0]
		if !command.IsAvailableCommand() {
			continue
		}
		name := strings.ReplaceAll(command.CommandPath(), " ", "-") + ".1"
		// Long lines keep groff from breaking a word.
		page := testenv.Run(t, "groff", "-man", "-Tascii", "-P-cbou", "-rLL=2000n", filepath.Join(dir, name))
		want := []string{command.Short, command.Long, command.Example, command.UseLine()}
		for line := range strings.Lines(command.LocalFlags().FlagUsages()) {
			_, usage, _ := strings.Cut(strings.TrimSpace(line), "  ")
			usage, _, _ = strings.Cut(usage, "(default ")
			want = append(want, usage)
		}
		for word := range strings.FieldsSeq(strings.Join(want, " ")) {
			if !strings.Contains(page, word) {
				t.Errorf("%s lacks %q", name, word)
			}
		}
	}
}
