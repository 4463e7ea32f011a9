// Package pool presents several engines as one.
package pool

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/engine"
)

// A Pool gives each step to the least busy engine of its architecture, and to
// another if that one is lost. A lost engine is not tried again.
// An engine emulates only an architecture that has no native worker left.
type Pool struct {
	notice func(string)

	mutex   sync.Mutex
	members []*member
}

type member struct {
	engine.Engine
	running, started int
	// lost is set to the cause once the engine is lost.
	lost error
}

// New returns a pool that owns the engines. notice, which may be nil, is told of each loss.
func New(engines []engine.Engine, notice func(string)) *Pool {
	pool := &Pool{notice: notice}
	for _, e := range engines {
		pool.members = append(pool.members, &member{Engine: e})
	}
	return pool
}

// Info describes the engines together, lost ones included.
func (p *Pool) Info() engine.Info {
	all := engine.Info{Local: true, IsolatesNetwork: true, Interactive: true}
	var names []string
	for _, m := range p.members {
		info := m.Info()
		names = append(names, info.Name)
		for _, arch := range info.Arches {
			if !slices.Contains(all.Arches, arch) {
				all.Arches = append(all.Arches, arch)
			}
		}
		all.Emulated = append(all.Emulated, info.Emulated...)
		all.Workers += info.Workers
		all.Local = all.Local && info.Local
		all.IsolatesNetwork = all.IsolatesNetwork && info.IsolatesNetwork
		all.Interactive = all.Interactive && info.Interactive
	}
	all.Emulated = slices.DeleteFunc(all.Emulated, func(arch string) bool { return slices.Contains(all.Arches, arch) })
	all.Name = strings.Join(names, ", ")
	return all
}

// Close closes every engine.
func (p *Pool) Close() error {
	var errs []error
	for _, m := range p.members {
		errs = append(errs, m.Close())
	}
	return errors.Join(errs...)
}

// Run implements engine.Engine.
func (p *Pool) Run(ctx context.Context, step engine.Step, outDir string, log io.Writer) error {
	step, err := engine.Prepare(step, p.Info(), outDir)
	if err != nil {
		return err
	}
	for {
		chosen, err := p.take(step)
		if err != nil {
			return fmt.Errorf("%s: %w", step.Name, err)
		}
		err = chosen.Run(ctx, step, outDir, log)
		lost := errors.Is(err, engine.ErrLost) && ctx.Err() == nil
		p.release(chosen)
		if !lost {
			return err
		}
		p.drop(chosen, err)
		if step.SameWorker || step.Console != nil {
			return err // another worker has neither its files nor the input that it read
		}
		if log != nil {
			if _, err := fmt.Fprintf(log, "\n[gdrstack: engine %s was lost; this step starts again]\n", chosen.Info().Name); err != nil {
				return err
			}
		}
		if step.Output != "" {
			if err := removeOutput(outDir); err != nil {
				return fmt.Errorf("%s: %w", step.Name, err)
			}
		}
	}
}

// take breaks ties by the steps started so far, so that all engines are used.
func (p *Pool) take(step engine.Step) (*member, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	// Waiting for a busy native worker is faster than emulating.
	native := slices.ContainsFunc(p.members, func(m *member) bool { return m.lost == nil && slices.Contains(m.Info().Arches, step.Arch) })
	var best *member
	var lost error
	for _, m := range p.members {
		switch info := m.Info(); {
		case !slices.Contains(info.Arches, step.Arch) && (native || !slices.Contains(info.Emulated, step.Arch)):
		case m.lost != nil:
			lost = m.lost
		case best == nil:
			best = m
		case step.SameWorker:
		case m.running < best.running, m.running == best.running && m.started < best.started:
			best = m
		}
	}
	if best == nil {
		return nil, fmt.Errorf("no %s worker is left: %w", step.Arch, lost)
	}
	best.running++
	best.started++
	return best, nil
}

func (p *Pool) release(m *member) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	m.running--
}

func (p *Pool) drop(m *member, cause error) {
	p.mutex.Lock()
	first := m.lost == nil
	m.lost = cause
	p.mutex.Unlock()
	if first && p.notice != nil {
		p.notice(fmt.Sprintf("engine %s was lost; its steps move to the others", m.Info().Name))
	}
}

// removeOutput empties dir of a partial export, which may hold read-only directories.
func removeOutput(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		top := filepath.Join(dir, entry.Name())
		err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			return os.Chmod(path, 0o700)
		})
		if err := errors.Join(err, os.RemoveAll(top)); err != nil {
			return err
		}
	}
	return nil
}
