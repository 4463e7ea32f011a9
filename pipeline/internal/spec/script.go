package spec

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/yamlfile"
)

// A Script is a recipe's shell: Lines, and files to write from beside the recipe.
type Script []Step

// A Step is shell text, a file to write, or steps under a condition.
type Step struct {
	Pos   diag.Pos
	Given yamlfile.Given

	Text string `yaml:"text,short,script"`
	File string `yaml:"file" help:"A text file in components/<component>/, which the script writes at this point"`
	To   string `yaml:"to,script" help:"Where to write it, with $name for a value; default: its name, in the current directory"`

	When cond.Expr `yaml:"when" help:"A condition, such as: cuda and version >= 1.18"`
	Then Script    `yaml:"then" help:"Shell for when the condition holds"`
	Else Script    `yaml:"else" help:"Shell for when it does not"`

	content string
}

// Select returns the shell whose conditions hold.
func (s Script) Select(vars cond.Lookup) []string {
	var lines []string
	for i := range s {
		step := &s[i]
		if !step.When.Holds(vars) {
			lines = append(lines, step.Else.Select(vars)...)
			continue
		}
		if step.File != "" {
			lines = append(lines, step.hereDocument())
		} else if step.Text != "" {
			lines = append(lines, step.Text)
		}
		lines = append(lines, step.Then.Select(vars)...)
	}
	return lines
}

var inDoubleQuotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`")

// hereDocument puts the file into the script itself, so that the script's
// digest covers it, and it also reaches a node that builds with DKMS.
func (s *Step) hereDocument() string {
	target := shell.Quote(path.Base(s.File))
	if s.To != "" {
		if target = s.To; shell.Quote(target) != target {
			target = `"` + inDoubleQuotes.Replace(target) + `"`
		}
	}
	content := s.content
	if content != "" && !strings.HasSuffix(content, "\n") {
		content += "\n"
	}
	end := "END"
	for lines := strings.Split(content, "\n"); slices.Contains(lines, end); {
		end += "_"
	}
	return "cat >" + target + " <<'" + end + "'\n" + content + end
}

// maxScriptFile keeps a check within the size of one argument of a command.
const maxScriptFile = 32 << 10

// readStepFile checks the keys of a step, and reads the file that it names.
func (c *Catalog) readStepFile(recipe *Recipe, step *Step, errs *diag.List) {
	pos := step.Given["file"]
	switch {
	case step.File == "" && step.To != "":
		errs.Add(step.Given["to"], "to belongs to file").WithFix("add file: NAME")
	case step.File == "":
	case step.Text != "":
		errs.Add(step.Pos, "a step has text or a file, not both").WithFix("make each an item of its own")
	case !fs.ValidPath(step.File):
		errs.Add(pos, "%q is not a path inside components/%s/", step.File, recipe.Name).
			WithFix("put the file there, and give its name")
	default:
		file, err := c.findFile(recipe, step.File)
		switch {
		case err != nil:
			errs.Add(pos, "cannot read components/%s/%s: %v", recipe.Name, step.File, err).
				WithFix("put the file there, in a specs directory")
		case len(file.Data) > maxScriptFile || !utf8.Valid(file.Data) || bytes.IndexByte(file.Data, 0) >= 0:
			errs.Add(pos, "%s is not UTF-8 text of at most %d KiB", file.Path, maxScriptFile>>10).
				WithFix("add it to the source with a patch")
		case !slices.ContainsFunc(recipe.Beside, func(other File) bool { return other.Name == file.Name }):
			recipe.Beside = append(recipe.Beside, file)
		}
		step.content = string(file.Data)
	}
}

// findFile returns a file from beside a recipe, or beside one that it is like.
func (c *Catalog) findFile(recipe *Recipe, name string) (File, error) {
	data, where, err := c.readLast(recipe.lineage(), func(layer Layer, component string) (fs.FS, string) {
		return layer.Specs, path.Join("components", component, name)
	})
	if pathErr := new(fs.PathError); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	return File{Name: name, Path: where, Data: data}, err
}
