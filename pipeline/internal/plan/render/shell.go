package render

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/base/shell"
)

// Places in a shell's container.
const (
	// BuildDir and OutDir are what a shell keeps between calls.
	BuildDir   = "/build"
	ShellMount = "/inputs/shell"
	// ShellEntry runs its arguments in the job's environment, or else a shell.
	ShellEntry = ShellMount + "/enter"
	// ShellExport moves the user's changes to OutDir, as a patch for each tree. A patch may be empty.
	ShellExport = ShellMount + "/export"
)

// With one of these in its environment, ShellEntry only makes the tree ready, and prints what a user should know of it.
const (
	KeptTree  = "GDRSTACK_TREE=kept"
	FreshTree = "GDRSTACK_TREE=fresh"
)

//go:embed shellfiles
var shellFiles embed.FS

// ShellFiles returns the programs to put in ShellMount, by their paths there.
// A kept tree serves as long as inputs, and the steps that cannot run twice, stay the same.
func (j *Job) ShellFiles(source Source, inputs string) (map[string]string, error) {
	files := map[string]string{}
	const dir = "shellfiles"
	err := fs.WalkDir(shellFiles, dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := shellFiles.ReadFile(name)
		files[strings.TrimPrefix(name, dir+"/")] = string(text)
		return err
	})

	var unpacking, names []string
	if source.IsTree {
		unpacking = append(unpacking, unpack)
	}
	for _, patch := range source.Patches {
		unpacking = append(unpacking, patch.command()+" || _rejected "+shell.Quote(patch.Name))
	}
	files["unpack"] = strings.Join(unpacking, "\n") + "\n"

	setUp := append(j.setUp(), j.exports(j.Spec.Env)...)
	// Script sets only the values that its text mentions.
	mentions := []string{"$prefix"}
	for _, s := range j.steps() {
		text := strings.Join(s.lines, "\n") + "\n"
		files["steps/"+s.name], names = text, append(names, s.name)
		for _, match := range shellVariable.FindAllStringSubmatch(text, -1) {
			mentions = append(mentions, "$"+match[1])
		}
	}
	files["setup"] = j.Script(append(slices.Clone(setUp), "# "+strings.Join(sorted(mentions), " "))...)

	tree := digest.Of(inputs, strings.Join(setUp, "\n"), files["unpack"], files["steps/"+prepareStep])
	files["job"] = fmt.Sprintf("_job=%s _component=%s _tree=%s _steps=%s\n",
		shell.Quote(j.ID), shell.Quote(j.Recipe.Name), tree, shell.Quote(strings.Join(names, " ")))
	return files, err
}
