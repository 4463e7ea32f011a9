package spec

import (
	"regexp"

	"gdrstack/pipeline/internal/base/diag"
)

// A ModuleOption is one parameter of a kernel module.
type ModuleOption struct {
	Pos                 diag.Pos
	Module, Name, Value string
}

var (
	moduleName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_-]*$`)
	// A value may be in double quotes, as people copy it from a modprobe.d file.
	optionForm = regexp.MustCompile(`^([A-Za-z0-9_-]+)\s*=\s*(?:"([^"\\\pC]*)"|([^"\\\pC\s]*))$`)
)

func (m ModuleSettings) checkOptions(errs *diag.List) {
	for _, entry := range m.Options {
		if !moduleName.MatchString(entry.Key) {
			errs.Add(entry.Pos, "%q is not the name of a module", entry.Key).WithFix("write it as modprobe takes it, such as nvidia")
		}
		for _, text := range entry.Value {
			if !optionForm.MatchString(text.Value) {
				errs.Add(text.Pos, "%q is not NAME=value", text.Value).WithFix("give one option in each item, and put a value with spaces in double quotes; it can hold no backslash and no other quote")
			}
		}
	}
}

// ListOptions returns the stack's module options in the order of its file. The kernel takes - and _ for the same.
func (m ModuleSettings) ListOptions() (options []ModuleOption) {
	for _, entry := range m.Options {
		for _, text := range entry.Value {
			if match := optionForm.FindStringSubmatch(text.Value); match != nil {
				options = append(options, ModuleOption{text.Pos, VarName(entry.Key), VarName(match[1]), match[2] + match[3]})
			}
		}
	}
	return options
}

// OptionSeparator returns the text between the items of a module's option, or "" if its value is no list.
func (c *Catalog) OptionSeparator(module, option string) string {
	for _, name := range c.ComponentNames() {
		for _, job := range c.Recipes[name].Jobs {
			if job.Module == nil {
				continue
			}
			for _, m := range job.Module.Modules {
				if separator, ok := m.ListOptions.Get(option); ok && VarName(m.Name) == module {
					return separator
				}
			}
		}
	}
	return ""
}
