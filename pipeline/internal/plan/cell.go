package plan

import "gdrstack/pipeline/internal/spec"

// AxesOf is the reverse of spec.Axes.Map.
func AxesOf(byName map[string]string) (axes spec.Axes) {
	for axis, name := range spec.AxisNames {
		axes[axis] = byName[name]
	}
	return axes
}

// DifferingAxes returns the axes on which two cells differ.
func DifferingAxes(a, b spec.Axes) (differing spec.AxisSet) {
	for axis := range spec.AxisCount {
		if a[axis] != b[axis] {
			differing = differing.With(axis)
		}
	}
	return differing
}

// VaryingAxes returns the axes on which not all of the cells agree.
func VaryingAxes(cells []*Cell) (varying spec.AxisSet) {
	for _, cell := range cells {
		varying |= DifferingAxes(cells[0].Axes, cell.Axes)
	}
	return varying
}
