package buildkit

import (
	"io"
	"os"
	"path/filepath"

	"github.com/moby/buildkit/client"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/userns"
)

// receiveOutput calls solve once, with the export that brings a step's output to the empty directory outDir.
func receiveOutput(outDir string, solve func(...client.ExportEntry) error) error {
	if os.Geteuid() == 0 && !userns.Inside() {
		return solve(client.ExportEntry{Type: client.ExporterLocal, OutputDir: outDir})
	}
	// That export sets modes first and writes afterwards. For all but the machine's root,
	// the write would clear a set-uid bit, or fail in a read-only directory.
	path := filepath.Clean(outDir) + ".received.tar"
	defer os.Remove(path)
	if err := solve(client.ExportEntry{Type: client.ExporterTar, Output: func(map[string]string) (io.WriteCloser, error) { return os.Create(path) }}); err != nil {
		return err
	}
	return archive.Unpack(path, "the step's output", outDir, archive.Options{KeepSetID: true})
}
