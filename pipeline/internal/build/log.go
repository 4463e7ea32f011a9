package build

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/plan/render"
)

const (
	logsDir = "logs"
	// savedLog is the log of a compile, in its result, so that a cached job has one too.
	savedLog = "compile.log"
)

// A jobLog is a job's log file, which is made when the first line comes.
type jobLog struct {
	path  string
	phase func(string)

	mu   sync.Mutex
	file *os.File
	// partial is the start of the line being written.
	partial []byte
	saved   bool
}

func (l *jobLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		err := os.MkdirAll(filepath.Dir(l.path), 0o755)
		if err == nil {
			l.file, err = os.Create(l.path)
		}
		if err != nil {
			return 0, err
		}
	}
	const longestPhase = 200
	for line := range bytes.Lines(data) {
		l.partial = append(l.partial, line[:min(len(line), max(longestPhase-len(l.partial), 0))]...)
		if !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		if phase, ok := render.Phase(string(l.partial)); ok {
			l.phase(phase)
		}
		l.partial = l.partial[:0]
	}
	return l.file.Write(data)
}

func (l *jobLog) text() []byte {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	text, _ := os.ReadFile(l.path) // a log that was deleted has no lines
	return text
}

func (l *jobLog) String() string { return string(l.text()) }

func (l *jobLog) saveTo(resultDir string) error {
	l.saved = true
	root, err := os.OpenRoot(resultDir)
	if err != nil {
		return err
	}
	defer root.Close()
	return errors.Join(root.RemoveAll(savedLog), root.WriteFile(savedLog, l.text(), 0o644))
}

// finish ends the log with the job's error, after the cached compile's lines if it has none of its own.
func (l *jobLog) finish(jobErr error, compiledDir string) error {
	var ending bytes.Buffer
	if compiledDir != "" && !l.saved {
		earlier, _ := packaging.ReadOutput(compiledDir, savedLog) // the log is a courtesy
		fmt.Fprintf(&ending, "The compiled tree came from the cache. This is the log of its compile:\n%s", earlier)
	}
	if jobErr != nil {
		fmt.Fprintf(&ending, "gdrstack: %v\n", jobErr)
	}
	l.phase = func(string) {}
	if _, err := l.Write(ending.Bytes()); err != nil {
		return err
	}
	return l.file.Close()
}
