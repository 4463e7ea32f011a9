package buildkit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/disk"
)

// A wait shorter than this is not worth a word.
const quietWait = 500 * time.Millisecond

// lockState takes the state directory for this process, waiting its turn.
func lockState(ctx context.Context, dir string, notice func(string)) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	err = disk.Lock(ctx, file, syscall.LOCK_EX, quietWait, func() {
		if notice != nil {
			notice(fmt.Sprintf("waiting for another gdrstack to finish with the engine in %s", filepath.Dir(dir)))
		}
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
