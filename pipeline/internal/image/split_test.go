package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/testkit/testenv"
)

// An inode is shared by the names that are hard links to it.
type inode struct {
	kind       byte
	mode       int64
	uid        int
	caps, text string
}

// A tree is a model of a file system, which shares no code with the one under test.
type tree map[string]*inode

func (files tree) remove(name string) {
	maps.DeleteFunc(files, func(other string, _ *inode) bool { return other == name || strings.HasPrefix(other, name+"/") })
}

// change makes random changes, with few enough names and values that they collide.
func (files tree) change(random *rand.Rand, count int) tree {
	for range count {
		names, dirs := slices.Sorted(maps.Keys(files)), []string{""}
		for _, name := range names {
			if files[name].kind == tar.TypeDir {
				dirs = append(dirs, name)
			}
		}
		name := path.Join(dirs[random.IntN(len(dirs))], []string{"a", "a-b", "b", "c"}[random.IntN(4)])
		made := &inode{kind: tar.TypeReg, mode: []int64{0o755, 0o755, 0o2750}[random.IntN(3)], uid: random.IntN(5) / 4}
		switch random.IntN(8) {
		case 0:
			files.remove(name)
			continue
		case 1, 2, 3:
			made.kind = tar.TypeDir
		case 4:
			made.kind, made.mode, made.text = tar.TypeSymlink, 0o777, fmt.Sprint(random.IntN(2))
		default:
			made.text, made.caps = fmt.Sprint(random.IntN(2)), strings.Repeat("c", random.IntN(5)/4)
			if i := random.IntN(len(names) + 1); i < len(names) && files[names[i]].kind == tar.TypeReg {
				made = files[names[i]]
			}
		}
		if made.kind != tar.TypeDir {
			files.remove(name)
		}
		files[name] = made
	}
	return files
}

// String shows each name with the first that is a hard link to it.
func (files tree) String() (text string) {
	names := slices.Sorted(maps.Keys(files))
	for _, name := range names {
		first := names[slices.IndexFunc(names, func(other string) bool { return files[other] == files[name] })]
		text += fmt.Sprintf("%s = %s %v\n", name, first, *files[name])
	}
	return text
}

func (files tree) index(t *testing.T, file string) *fileSystem {
	out, err := os.Create(file)
	testenv.Must(t, err)
	archive, first := tar.NewWriter(out), map[*inode]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		node := files[name]
		header := &tar.Header{Name: "./" + name, Typeflag: node.kind, Mode: node.mode, Uid: node.uid}
		switch {
		case first[node] != "":
			header.Typeflag, header.Linkname = tar.TypeLink, first[node]
		case node.kind == tar.TypeSymlink:
			header.Linkname = node.text
		case node.kind == tar.TypeReg:
			first[node], header.Size = name, int64(len(node.text))
		}
		if node.caps != "" {
			header.PAXRecords = map[string]string{capabilities: node.caps}
		}
		testenv.Must(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, node.text[:header.Size])
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	_, err = out.Seek(0, io.SeekStart)
	testenv.Must(t, err)
	indexed, err := indexTar(out)
	testenv.Must(t, err)
	return indexed
}

// apply follows the OCI image specification. As overlayfs does, it takes directories and links' targets from the layer alone.
func (files tree) apply(t *testing.T, layer string) {
	own := tree{}
	for reader := tar.NewReader(strings.NewReader(layer)); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		testenv.Must(t, err)
		content, err := io.ReadAll(reader)
		testenv.Must(t, err)
		name := path.Clean(header.Name)
		if dir := path.Dir(name); dir != "." && (own[dir] == nil || own[dir].kind != tar.TypeDir) {
			t.Fatalf("%s comes before its directory", name)
		}
		if hidden, isWhiteout := strings.CutPrefix(path.Base(name), ".wh."); isWhiteout {
			files.remove(path.Join(path.Dir(name), hidden))
			continue
		}
		node := &inode{header.Typeflag, header.Mode, header.Uid, header.PAXRecords[capabilities], string(content) + header.Linkname}
		if header.Typeflag == tar.TypeLink {
			if node = own[header.Linkname]; node == nil {
				t.Fatalf("%s is a hard link into another layer", name)
			}
		}
		if node.kind != tar.TypeDir {
			files.remove(name)
		}
		files[name], own[name] = node, node
	}
}

func TestLayersAddUpToTheRoot(t *testing.T) {
	const count = 4
	dir := t.TempDir()
	for seed := range uint64(250) {
		random, places := rand.New(rand.NewPCG(seed, 0)), map[string]int{}
		base := tree{}.change(random, random.IntN(60))
		root := maps.Clone(base).change(random, random.IntN(30))
		for _, name := range slices.Sorted(maps.Keys(root)) {
			places[name] = random.IntN(count)
			// An engine may copy a file, which ends its hard links.
			if copied := *root[name]; random.IntN(10) == 0 {
				root[name] = &copied
			}
		}
		layersOf := func(root tree) (tars []string) {
			below, above := base.index(t, filepath.Join(dir, "base")), root.index(t, filepath.Join(dir, "root"))
			defer below.Close()
			defer above.Close()
			layers, err := split(below, above, count, func(name string) int { return places[name] })
			testenv.Must(t, err)
			for _, layer := range layers {
				var text strings.Builder
				testenv.Must(t, layer.writeTo(&text))
				tars = append(tars, text.String())
			}
			return tars
		}
		layers, got := layersOf(root), maps.Clone(base)
		for _, layer := range layers {
			got.apply(t, layer)
		}
		if got.String() != root.String() {
			t.Fatalf("seed %d: the layers give\n%s\nand the root is\n%s", seed, got, root)
		}
		// A tar with no entry is its end mark alone.
		if size := len(strings.Join(layersOf(base), "")); size != count*1024 {
			t.Fatalf("seed %d: the base's own files take %d bytes of layers", seed, size)
		}

		// New content for one layer's own files leaves the other layers as they are.
		changed, place := maps.Clone(root), random.IntN(count)
		for name, node := range root {
			if links := strings.Count(root.String(), " = "+name+" "); node.kind == tar.TypeReg && links == 1 && base[name] == nil && places[name] == place {
				changed[name] = &inode{kind: tar.TypeReg, text: "new"}
			}
		}
		for i, layer := range layersOf(changed) {
			if (layer != layers[i]) != (i == place && !maps.Equal(changed, root)) {
				t.Fatalf("seed %d: after a change in layer %d, layer %d is new: %v", seed, place, i, layer != layers[i])
			}
		}
	}
}
