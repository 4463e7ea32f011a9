package image

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
)

// An ownedFile is one that a package lists, though the root may not have it.
type ownedFile struct{ pkg, name string }

// ghostFlag marks an rpm's file that something else writes, such as the loader's cache.
const ghostFlag = 64

// readOwners reads lines of a package's name, rpm's flags and a path.
func readOwners(lines []string, files *fileSystem) (owned []ownedFile) {
	for _, line := range lines {
		if fields := strings.SplitN(line, " ", 3); len(fields) == 3 {
			if flags, err := strconv.Atoi(fields[1]); err == nil && flags&ghostFlag == 0 {
				owned = append(owned, ownedFile{fields[0], files.resolve(fields[2])})
			}
		}
	}
	return owned
}

// unpackedOwners lists the files of packages that no package database knows.
func (b *imageBuild) unpackedOwners(files *fileSystem) (owned []ownedFile, err error) {
	for _, pkg := range b.packages {
		err := pkgfmt.ReadBack(pkg.file(), func(file pkgfmt.File, _ io.Reader) error {
			owned = append(owned, ownedFile{pkg.Name, files.resolve(file.Path)})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return owned, nil
}

// A layer is some files of an image, and what its history calls them.
type layer struct {
	holds string
	files *fileSystem
}

// mostLayers is a few below what Docker can mount, so that a Dockerfile can still add some.
const mostLayers = 110

// components returns those that go in: vendors' binaries first, since they change least, and then each after those that it uses.
func (b *imageBuild) components() (names []string) {
	jobs := plan.Closure(b.Jobs...)
	for _, vendors := range []bool{true, false} {
		for _, job := range jobs {
			prebuilt := job.Spec.Prebuilt.IsGivenAndHolds(job.Vars)
			if prebuilt == vendors && !slices.Contains(names, job.Recipe.Name) {
				names = append(names, job.Recipe.Name)
			}
		}
	}
	return names
}

// layers splits what was added to the base by the packages that own it. The last has what no package owns, such as their database.
func (b *imageBuild) layers(root *installedRoot) ([]layer, error) {
	holds, layerOfComponent := []string{"system packages"}, map[string]int{}
	for _, component := range b.components() {
		if len(holds) > 1 && root.base.layerCount()+len(holds)+1 >= mostLayers {
			holds[len(holds)-1] += ", " + component
		} else {
			holds = append(holds, component)
		}
		layerOfComponent[component] = len(holds) - 1
	}
	last := len(holds)
	holds = append(holds, "package database and settings")

	layerOfFile := map[string]int{}
	for _, file := range root.owned {
		index := 0
		if job, isOwn := b.jobOf[file.pkg]; isOwn && job != nil {
			index = layerOfComponent[job.Recipe.Name]
		} else if isOwn {
			index = last
		}
		if other, shared := layerOfFile[file.name]; !shared || index < other {
			layerOfFile[file.name] = index
		}
	}
	parts, err := split(root.base.files, root.files, len(holds), func(name string) int {
		if index, owned := layerOfFile[name]; owned {
			return index
		}
		return last
	})
	var layers []layer
	if root.base.image == nil {
		layers = append(layers, layer{"base", root.base.files})
	}
	for i, files := range parts {
		if len(files.entries) > 0 {
			layers = append(layers, layer{holds[i], files})
		}
	}
	return layers, err
}
