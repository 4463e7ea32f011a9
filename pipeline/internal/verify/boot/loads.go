package boot

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt/kmod"
)

// A load is a module to load, with what modules.dep and the installed files say about it.
type load struct {
	kmod.Description
	// depth counts the modules that it depends on. Loading in that order puts each after those.
	depth int
	// problems are found without booting.
	problems []string
	// foreign are the modules that it depends on and that are not under test.
	foreign []string
}

func planLoads(test Test, staged *os.Root) ([]load, error) {
	dir := path.Join("/lib/modules", test.Kernel)
	index, err := staged.ReadFile(path.Join(stagedRoot, dir, "modules.dep"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("kernel %s has no modules.dep: no install script ran depmod", test.Kernel)
	} else if err != nil {
		return nil, err
	}
	// Each line is a module's file and then those of all that it needs.
	files := map[string][]string{}
	for line := range strings.Lines(string(index)) {
		if fields := strings.Fields(strings.Replace(line, ":", " ", 1)); len(fields) > 0 {
			files[kmod.NameOf(fields[0])] = fields
		}
	}
	tree := moduleTree{staged: staged, dir: dir, read: map[string]*kmod.Module{}}
	var loads []load
	for _, module := range test.Modules {
		l := load{Description: module}
		l.Name, l.Needs = kmod.NameOf(module.Name), nil
		chain := files[l.Name]
		if chain == nil {
			l.problems = []string{"it is not in modules.dep"}
			loads = append(loads, l)
			continue
		}
		l.depth = len(chain)
		for _, file := range chain[1:] {
			name := kmod.NameOf(file)
			if slices.ContainsFunc(test.Modules, func(other kmod.Description) bool { return kmod.NameOf(other.Name) == name }) {
				l.Needs = append(l.Needs, name)
			} else {
				l.foreign = append(l.foreign, name)
			}
		}
		// modules.dep has the most basic last, and its failure is the one to name.
		slices.Reverse(l.Needs)
		for _, name := range module.Needs {
			if name = kmod.NameOf(name); !slices.Contains(l.Needs, name) {
				l.Needs = append(l.Needs, name)
			}
		}
		if l.problems, err = tree.check(chain); err != nil {
			return nil, err
		}
		loads = append(loads, l)
	}
	slices.SortStableFunc(loads, func(a, b load) int { return cmp.Compare(a.depth, b.depth) })
	return loads, nil
}

type moduleTree struct {
	staged *os.Root
	dir    string
	read   map[string]*kmod.Module
}

// check compares the first module's symbols with the rest. The kernel cannot do so when one of the rest does
// not stay loaded for lack of hardware.
func (t moduleTree) check(chain []string) (problems []string, err error) {
	modules := make([]*kmod.Module, len(chain))
	for i, file := range chain {
		if t.read[file] == nil {
			content, err := t.staged.ReadFile(path.Join(stagedRoot, t.dir, file))
			if err != nil {
				return nil, err
			}
			if t.read[file], err = kmod.Read(file, content); err != nil {
				return nil, err
			}
		}
		modules[i] = t.read[file]
	}
	for _, finding := range kmod.CheckInstalled(modules[0], modules[1:]) {
		problems = append(problems, finding.Problem)
	}
	return problems, nil
}
