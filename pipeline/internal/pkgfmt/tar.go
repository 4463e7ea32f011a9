package pkgfmt

import (
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"strings"

	"gdrstack/pipeline/internal/pkgfmt/payload"
)

// WriteTar writes one .tar.gz of the packages' files below stripPrefix. They
// lie in one top directory, which is named as the file is, less ".tar.gz".
// Absolute links within stripPrefix become relative. Of opt, only Time counts.
func WriteTar(packages []Package, stripPrefix string, opt Options, file string) (Written, error) {
	written, err := writeTar(packages, stripPrefix, opt, file)
	if err != nil {
		return Written{}, fmt.Errorf("packing %s: %w", filepath.Base(file), err)
	}
	return written, nil
}

func writeTar(packages []Package, stripPrefix string, opt Options, file string) (Written, error) {
	opt, err := normalized(Options{Time: opt.Time})
	if err != nil {
		return Written{}, err
	}
	top, ok := strings.CutSuffix(filepath.Base(file), ".tar.gz")
	if !ok || strings.Trim(top, ".") == "" {
		return Written{}, errors.New("the file must be named NAME.tar.gz")
	}
	files, err := filesBelow(packages, strings.TrimRight(stripPrefix, "/"))
	if err != nil {
		return Written{}, err
	}
	members, err := payload.Members(files)
	if err != nil {
		return Written{}, err
	}
	members = payload.WithParents(members)
	return writeFile(file, func(out io.Writer) error {
		return payload.Codecs[opt.Compression].Compress(out, payload.TotalSize(members), func(w io.Writer) error {
			_, err := payload.WriteTar(w, members, top, opt.Time)
			return err
		})
	})
}

// filesBelow merges the packages' files below prefix, as if prefix were /.
func filesBelow(packages []Package, prefix string) ([]File, error) {
	type owned struct {
		File
		owner string
	}
	var files []File
	seen := map[string]owned{}
	for _, pkg := range packages {
		for _, file := range pkg.Files {
			if !strings.HasPrefix(file.Path, prefix+"/") {
				continue
			}
			if earlier, ok := seen[file.Path]; ok {
				if same, err := sameFile(earlier.File, file); err != nil {
					return nil, err
				} else if !same {
					return nil, fmt.Errorf("%s and %s hold different files at %s", earlier.owner, pkg.Name, file.Path)
				}
				continue
			}
			seen[file.Path] = owned{file, pkg.Name}
			if file.Kind == Symlink && strings.HasPrefix(path.Clean(file.Target)+"/", prefix+"/") {
				if relative, err := filepath.Rel(path.Dir(file.Path), file.Target); err == nil {
					file.Target = relative
				}
			}
			file.Path = file.Path[len(prefix):]
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("no package has a file below %s/", prefix)
	}
	return files, checkFiles(files)
}

func sameFile(a, b File) (bool, error) {
	if a.Kind != b.Kind || a.Target != b.Target || a.Permissions() != b.Permissions() {
		return false, nil
	}
	if !a.HasContent() {
		return true, nil
	}
	sumA, err := a.SHA256()
	if err != nil {
		return false, err
	}
	sumB, err := b.SHA256()
	return sumA == sumB, err
}
