package starter

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"gdrstack/pipeline/internal/spec"
)

// A file is the stack file being written.
type file struct {
	name, arch string
	// found lists what was seen on the node.
	found      []string
	axes       [spec.AxisCount]line
	gpuArch    []string
	providers  []line
	components []line
}

// A line is a key and its value, commented out when off.
type line struct {
	key, value, note string
	off              bool
}

func (f *file) setAxis(axis spec.Axis, value, note string) {
	f.axes[axis] = line{key: axis.String(), value: value, note: note}
}

func (f *file) suggestAxis(axis spec.Axis, value, note string) {
	f.axes[axis] = line{key: axis.String(), value: value, note: note, off: true}
}

func (f file) with(component line) file {
	f.components = append(slices.Clone(f.components), component)
	return f
}

func (f file) String() string {
	var out strings.Builder
	write := func(indent string, lines ...line) {
		for _, l := range lines {
			if l.key != "" {
				out.WriteString(l.format(indent) + "\n")
			}
		}
	}
	out.WriteString("# gdrstack plan shows what this builds; gdrstack list shows what else it could.\n")
	if len(f.found) > 0 {
		fmt.Fprintf(&out, "# Found on the node: %s.\n", oneLine(strings.Join(f.found, "; ")))
	}
	fmt.Fprintf(&out, "format: %d\n", spec.Format)
	write("", line{key: "name", value: f.name, note: "starts every package name, and names /opt/" + f.name},
		line{key: "maintainer", value: "HPC team <hpc@example.org>", off: true})
	out.WriteString("\n# Any value may be a list, and every combination is built.\nmatrix:\n")
	write("  ", f.axes[:]...)
	if len(f.gpuArch) > 0 {
		write("", line{key: spec.GPUArch, value: list(f.gpuArch)})
	} else {
		write("", line{key: spec.GPUArch, value: "[80, 90]", note: "compile device code for only these GPUs", off: true})
	}
	if len(f.providers) > 0 {
		out.WriteString("\n# Where inputs come from; the first usable one is taken.\nproviders:\n")
		write("  ", f.providers...)
	}
	out.WriteString("\ncomponents:\n")
	write("  ", f.components...)
	return out.String()
}

func (l line) format(indent string) string {
	const noteColumn = 28
	if l.off {
		indent += "# "
	}
	text := indent + l.key + ": " + oneLine(cmp.Or(l.value, "{}"))
	if l.note == "" {
		return text
	}
	return fmt.Sprintf("%-*s  # %s", noteColumn, text, oneLine(l.note))
}

// oneLine removes line breaks, so that text read from a node cannot add a line of YAML.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	}), " ")
}

func list(values []string) string {
	if len(values) == 1 {
		return values[0]
	}
	return "[" + strings.Join(values, ", ") + "]"
}
