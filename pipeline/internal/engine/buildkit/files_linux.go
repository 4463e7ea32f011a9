package buildkit

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/moby/buildkit/executor"
	resources "github.com/moby/buildkit/executor/resources/types"
)

// fileBinder is an executor that binds each single file straight from its snapshot. BuildKit would
// first mount it in a new directory of the temporary one, and it never removes that directory.
type fileBinder struct{ executor.Executor }

// Run implements executor.Executor.
func (f fileBinder) Run(ctx context.Context, id string, root executor.Mount, mounts []executor.Mount, process executor.ProcessInfo, started chan<- struct{}) (resources.Recorder, error) {
	mounts = slices.Clone(mounts)
	for i, m := range mounts {
		if m.Selector != "/"+fileName {
			continue
		}
		ref, err := m.Src.Mount(ctx, m.Readonly)
		if err != nil {
			return nil, err
		}
		snapshot, release, err := ref.Mount()
		if err != nil {
			return nil, err
		}
		defer release() //nolint:errcheck // It cannot change how the command ended.
		// A snapshot with no parent, as a copy of the host's file is, is a plain directory.
		if len(snapshot) == 1 && snapshot[0].Type == "bind" {
			file := kernelMount(snapshot[0])
			file.Source = filepath.Join(file.Source, fileName)
			mounts[i].Src, mounts[i].Selector = file, ""
		}
	}
	return f.Executor.Run(ctx, id, root, mounts, process, started)
}
