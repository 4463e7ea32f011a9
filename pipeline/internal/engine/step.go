package engine

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"gdrstack/pipeline/internal/base/diag"
)

// DefaultPath is the PATH of a command that sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var sha256Hex = regexp.MustCompile(`^[0-9a-f]{64}$`)

// Prepare is how every engine starts a step: it refuses one that cannot run,
// makes outDir, and returns the step with its defaults filled in.
func Prepare(step Step, info Info, outDir string) (Step, error) {
	if step.Arch == "" && len(info.Arches) > 0 {
		step.Arch = info.Arches[0]
	}
	if err := step.check(info); err != nil {
		return step, fmt.Errorf("%s: %w", step.Name, err)
	}
	if step.Output != "" {
		if err := makeEmptyDir(outDir); err != nil {
			return step, fmt.Errorf("%s: %w", step.Name, err)
		}
	}
	step.Setup = slices.Clone(step.Setup)
	for i, command := range step.Setup {
		step.Setup[i] = command.withDefaults()
	}
	step.Run = step.Run.withDefaults()
	return step, nil
}

func (s Step) check(info Info) error {
	if !slices.Contains(info.Arches, s.Arch) && !slices.Contains(info.Emulated, s.Arch) {
		return diag.WithFix(fmt.Errorf("no %s worker: engine %s runs %s", s.Arch, info.Name, strings.Join(info.Arches, ", ")),
			"add one with --engine ADDRESS")
	}
	if !sha256Hex.MatchString(s.Root.SHA256) {
		return fmt.Errorf("root %s has no valid sha256", s.Root.Path)
	}
	if _, err := os.Stat(s.Root.Path); err != nil {
		return fmt.Errorf("root archive: %w", err)
	}
	if c := s.Console; c != nil && s.Output != "" {
		return errors.New("a step has a console or an output, not both")
	} else if c != nil && !info.Interactive && (c.Stdin != nil || c.Sizes != nil) {
		return fmt.Errorf("engine %s gives a command neither input nor a terminal", info.Name)
	}
	for _, command := range s.Setup {
		if err := command.check(""); err != nil {
			return err
		}
	}
	return s.Run.check(s.Output)
}

func (c Command) check(output string) error {
	if len(c.Args) == 0 {
		return errors.New("a command has no arguments")
	}
	for _, pair := range c.Env {
		if strings.Index(pair, "=") < 1 {
			return fmt.Errorf("environment entry %q is not NAME=value", pair)
		}
	}
	var targets []string
	if output != "" {
		targets = append(targets, output)
	}
	for _, mount := range c.Mounts {
		if _, err := os.Stat(mount.Source); err != nil {
			return fmt.Errorf("mount at %s: %w", mount.Target, err)
		}
		targets = append(targets, mount.Target)
	}
	for _, cache := range c.Caches {
		targets = append(targets, cache.Target)
	}
	for _, secret := range c.Secrets {
		targets = append(targets, secret.Target)
	}
	seen := map[string]bool{}
	for _, target := range targets {
		clean := path.Clean(target)
		if !path.IsAbs(clean) || clean == "/" {
			return fmt.Errorf("target %q is not an absolute path below /", target)
		}
		if seen[clean] {
			return fmt.Errorf("two things are mounted at %s", clean)
		}
		seen[clean] = true
	}
	return nil
}

func (c Command) withDefaults() Command {
	c.Dir = path.Join("/", c.Dir)
	c.Env = append([]string{"PATH=" + DefaultPath}, c.Env...)
	return c
}

func makeEmptyDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(dir, 0o755)
	}
	if len(entries) > 0 {
		return fmt.Errorf("output directory %s is not empty", dir)
	}
	return err
}

// A Source is a mount's file or directory as it is now.
type Source struct {
	// Path holds no symbolic link.
	Path  string
	IsDir bool
	// Fingerprint changes with any edit. Engines skip sending a file whose size
	// and mtime they know, and builds set mtimes, so it also covers ctime.
	Fingerprint string
}

// Inspect describes the mount's source without reading its files.
func (m Mount) Inspect() (Source, error) {
	root, err := filepath.Abs(m.Source)
	if err != nil {
		return Source{}, err
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return Source{}, err
	}
	info, err := os.Stat(root)
	if err != nil {
		return Source{}, err
	}
	if m.Content != "" {
		return Source{Path: root, IsDir: info.IsDir(), Fingerprint: m.Content}, nil
	}
	hash := sha256.New()
	err = filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !utf8.ValidString(path[len(root):]) {
			return fmt.Errorf("the name %q is not UTF-8, which engines cannot carry", path)
		}
		var stat unix.Stat_t
		if err := unix.Lstat(path, &stat); err != nil {
			return &fs.PathError{Op: "lstat", Path: path, Err: err}
		}
		_, err = fmt.Fprintf(hash, "%q %d %d %d\n", path, stat.Ino, stat.Size, stat.Ctim.Nano())
		return err
	})
	return Source{Path: root, IsDir: info.IsDir(), Fingerprint: fmt.Sprintf("%x", hash.Sum(nil))}, err
}
