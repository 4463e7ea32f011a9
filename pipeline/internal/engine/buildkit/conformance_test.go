package buildkit_test

import (
	"testing"

	"gdrstack/pipeline/internal/testkit/enginetest"
)

func TestConformanceEmbedded(t *testing.T) {
	enginetest.Conformance(t, enginetest.Embedded(t))
}
