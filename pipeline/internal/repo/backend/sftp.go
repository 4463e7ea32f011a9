package backend

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// idleTime is how long an unused session stays open.
	idleTime = 30 * time.Second
	// readAhead is asked for at once, so that a download does not wait for each small answer.
	readAhead = 2 << 20
)

// A remoteDir is a back end in a directory of another machine, which it reaches over SFTP.
type remoteDir struct {
	location  string
	address   sshAddress
	leaseTime time.Duration

	mutex   sync.Mutex
	session *session
	// refused is why ssh could not connect. It is not tried again, as servers ban clients that keep failing.
	refused error
	users   int
	idle    *time.Timer

	turn    *turn
	counter atomic.Int64
	// dirs holds the directories that this turn has written to, and whether each was synced since.
	dirs      map[string]bool
	dirsMutex sync.Mutex
}

func openRemoteDir(location string) (Backend, error) {
	address, err := parseSSHAddress(location)
	if err != nil {
		return nil, err
	}
	return &remoteDir{location: strings.TrimRight(location, "/"), address: address, leaseTime: leaseTime}, nil
}

// IsRemoteDir reports whether a back end is reached over SFTP, so that its URL means nothing on most nodes.
func IsRemoteDir(b Backend) bool {
	_, is := b.(*remoteDir)
	return is
}

func (r *remoteDir) String() string { return r.location }

// URL returns the file: URL that the directory has on its own machine, so that writers there and here agree.
func (r *remoteDir) URL() string {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	dir := r.address.dir
	if r.session != nil {
		dir = r.session.root
	}
	return "file://" + EscapePath(path.Join("/", dir))
}

// connect returns the session, which is started if there is none or it has ended. It stays open until done is called.
func (r *remoteDir) connect(ctx context.Context) (s *session, done func(), err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.refused == nil && ctx.Err() == nil && (r.session == nil || r.session.hasEnded()) {
		if s, err = dial(ctx, r.address); err == nil {
			r.session = s
		} else if ctx.Err() == nil {
			r.refused = fmt.Errorf("%s: %w", r, err)
		}
	}
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	} else if r.refused != nil {
		return nil, nil, r.refused
	}
	r.users++
	return r.session, sync.OnceFunc(r.leave), nil
}

func (r *remoteDir) leave() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.users--
	if r.idle != nil {
		r.idle.Stop()
	}
	r.idle = time.AfterFunc(idleTime, func() {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if r.users == 0 {
			r.session.lastWords()
		}
	})
}

// on runs an operation on the server, and names the file in its error.
func (r *remoteDir) on(ctx context.Context, name string, operation func(*session) error) error {
	s, done, err := r.connect(ctx)
	if err != nil {
		return err
	}
	defer done()
	return r.wrapError(ctx, name, s.run(ctx, func() error { return operation(s) }))
}

func (r *remoteDir) wrapError(ctx context.Context, name string, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%s/%s: %w", r, name, err)
}

func (r *remoteDir) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	s, done, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	opened := &remoteFile{done: done, run: func(operation func() error) error { return r.wrapError(ctx, name, s.run(ctx, operation)) }}
	if err := opened.run(func() error {
		file, err := s.Open(s.path(name))
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err != nil {
			file.Close()
			return err
		}
		opened.file, opened.buffered = file, bufio.NewReaderSize(file, int(min(info.Size()+1, readAhead)))
		return nil
	}); err != nil {
		done()
		return nil, err
	}
	return opened, nil
}

// A remoteFile is being read.
type remoteFile struct {
	file     io.Closer
	buffered *bufio.Reader
	run      func(operation func() error) error
	done     func()
}

func (f *remoteFile) Read(buffer []byte) (n int, err error) {
	atEnd := false
	err = f.run(func() (err error) {
		if n, err = f.buffered.Read(buffer); err == io.EOF { //nolint:errorlint // A lost connection may wrap it.
			atEnd, err = true, nil
		}
		return err
	})
	if atEnd {
		return n, io.EOF
	}
	return n, err
}

func (f *remoteFile) Close() error {
	defer f.done()
	return f.run(f.file.Close)
}

func (r *remoteDir) Size(ctx context.Context, name string) (size int64, err error) {
	err = r.on(ctx, name, func(s *session) error {
		info, err := s.Stat(s.path(name))
		if err == nil {
			size = info.Size()
		}
		return err
	})
	return size, err
}

func (r *remoteDir) List(ctx context.Context, dir string) ([]string, error) {
	entries, err := r.readDir(ctx, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case name == workDir || path.Dir(name) != path.Clean(dir): // A server can send any text as a name.
		case entry.IsDir():
			below, err := r.List(ctx, name)
			if err != nil {
				return nil, err
			}
			names = append(names, below...)
		default:
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}
