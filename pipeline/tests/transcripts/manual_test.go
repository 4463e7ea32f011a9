package transcripts

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestTheManualHasTheOutputOfList(t *testing.T) {
	const page, opening, closing = repoRoot + "/docs/tested.md", "```text\n", "```\n"
	text, err := os.ReadFile(page)
	testenv.Must(t, err)
	before, rest, _ := strings.Cut(string(text), opening)
	documented, after, found := strings.Cut(rest, closing)
	if !found {
		t.Fatalf("%s has no block of text", page)
	}
	listed := testenv.Run(t, binary(t), "list")
	if *update {
		testenv.WriteFile(t, page, before+opening+listed+closing+after)
	} else if changes := diff.Diff(page, []byte(documented), "gdrstack list", []byte(listed)); changes != nil {
		t.Errorf("%s\nRun this test with -update, and check the rest of the page.", changes)
	}
}
