package build

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/plan/render"
)

const (
	// savedLog is the log of a compile, in its result, so that a cached job has one too.
	savedLog = "compile.log"
	// excerptSize is how much of a log is read to explain a failure: that much from
	// the start of its last phase, where the first errors are, and that much from its end.
	excerptSize = 2 << 20
)

// A jobLog is a job's log file, which is made when the first line comes. It is never held in memory.
type jobLog struct {
	job, path string
	phase     func(string)

	mu   sync.Mutex
	file *os.File
	size int64
	// lineStart and phaseStart are where the line being written and the last phase begin.
	lineStart, phaseStart int64
	// partial is the start of the line being written.
	partial []byte
	saved   bool
}

// Job implements container.JobLog.
func (l *jobLog) Job() string { return l.job }

func (l *jobLog) open() (err error) {
	if l.file != nil {
		return nil
	}
	if err = os.MkdirAll(filepath.Dir(l.path), 0o755); err == nil {
		l.file, err = os.Create(l.path)
	}
	return err
}

func (l *jobLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.open(); err != nil {
		return 0, err
	}
	const longestPhase = 200
	for line := range bytes.Lines(data) {
		l.size += int64(len(line))
		l.partial = append(l.partial, line[:min(len(line), max(longestPhase-len(l.partial), 0))]...)
		if !bytes.HasSuffix(line, []byte("\n")) {
			break
		}
		if phase, ok := render.Phase(string(l.partial)); ok {
			l.phaseStart = l.lineStart
			l.phase(phase)
		}
		l.partial, l.lineStart = l.partial[:0], l.size
	}
	return l.file.Write(data)
}

// String returns the parts of the log that can explain a failure.
func (l *jobLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return ""
	}
	read := func(from, size int64) []byte {
		text, _ := io.ReadAll(io.NewSectionReader(l.file, from, size)) // an excerpt is a courtesy
		return text
	}
	if l.size-l.phaseStart <= 2*excerptSize {
		return string(read(l.phaseStart, 2*excerptSize))
	}
	head := read(l.phaseStart, excerptSize)
	_, tail, _ := bytes.Cut(read(l.size-excerptSize, excerptSize), []byte("\n"))
	return string(head[:bytes.LastIndexByte(head, '\n')+1]) + string(tail)
}

func (l *jobLog) saveTo(resultDir string) error {
	l.saved = true
	return packaging.WriteOutput(resultDir, savedLog, func(to io.Writer) (err error) {
		if l.file != nil {
			_, err = io.Copy(to, io.NewSectionReader(l.file, 0, l.size))
		}
		return err
	})
}

// finish ends the log with the job's error, after the cached compile's lines if it has none of its own.
func (l *jobLog) finish(jobErr error, compiledDir string, user settings.Settings) error {
	if err := l.open(); err != nil {
		return err
	}
	var errs []error
	out := user.RedactWriter(l.file)
	if compiledDir != "" && !l.saved {
		_, err := io.WriteString(out, "The compiled tree came from the cache. This is the log of its compile:\n")
		if earlier, missing := os.OpenInRoot(compiledDir, savedLog); missing == nil { // the log is a courtesy
			_, copyErr := io.Copy(out, earlier)
			err = errors.Join(err, copyErr, earlier.Close())
		}
		errs = append(errs, err)
	}
	if jobErr != nil {
		_, err := fmt.Fprintf(out, "gdrstack: %v\n", jobErr)
		errs = append(errs, err)
	}
	return errors.Join(append(errs, out.Close(), l.file.Close())...)
}
