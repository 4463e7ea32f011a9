package node

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/spec"
)

// options returns the stack's module options as a file of modprobe.d. The kernel keeps only the last
// value of an option, so those that a recipe calls lists are joined, and any other may be given once.
func (d driver) options() []byte {
	var options []spec.ModuleOption
	for _, option := range d.plan.Stack.Modules.ListOptions() {
		i := slices.IndexFunc(options, func(first spec.ModuleOption) bool { return first.Module == option.Module && first.Name == option.Name })
		separator := d.plan.Catalog.OptionSeparator(option.Module, option.Name)
		switch {
		case i < 0:
			options = append(options, option)
		case separator != "":
			options[i].Value = strings.TrimSuffix(options[i].Value, separator) + separator + option.Value
		case options[i].Value != option.Value:
			d.errs.Add(option.Pos, "%s already has another value, at %s", option.Name, options[i].Pos).WithFix("keep one of them")
		}
	}
	var text []byte
	for _, option := range options {
		if strings.Trim(option.Value, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.,-") != "" {
			option.Value = `"` + option.Value + `"`
		}
		text = fmt.Appendf(text, "options %s %s=%s\n", option.Module, option.Name, option.Value)
	}
	return text
}
