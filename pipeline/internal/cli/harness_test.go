package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// Whole outputs are compared in pipeline/tests/transcripts. The tests here cover the cases that those leave out.

// printed is what one command line gave.
type printed struct {
	code           int
	stdout, stderr string
}

func runLine(t *testing.T, args ...string) printed {
	var stdout, stderr strings.Builder
	code := Run(t.Context(), args, &stdout, &stderr)
	return printed{code, stdout.String(), stderr.String()}
}

func runOnStack(t *testing.T, stack string, args ...string) printed {
	file := filepath.Join(t.TempDir(), "my stacks", "the stack.yaml")
	testenv.WriteFile(t, file, stack)
	return runLine(t, append(args, "-f", file)...)
}

func (p printed) expect(t *testing.T, code int, texts ...string) printed {
	t.Helper()
	if p.code != code {
		t.Errorf("exit %d, want %d:\n%s%s", p.code, code, p.stdout, p.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(p.stdout+p.stderr, text) {
			t.Errorf("want %q in\n%s%s", text, p.stdout, p.stderr)
		}
	}
	return p
}
