package app

import (
	"fmt"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/spec"
)

// ParseSelector reads a flag's AXIS=VALUE pairs.
func ParseSelector(catalog *spec.Catalog, flag, selector string) (wanted spec.Axes, err error) {
	for _, pair := range strings.FieldsFunc(selector, func(r rune) bool { return r == ',' || r == ' ' }) {
		name, text, ok := strings.Cut(pair, "=")
		if !ok {
			return wanted, diag.Usage("%s: %q is not AXIS=VALUE", flag, pair).WithFix("write it like distro=rocky9,cuda=12.8")
		}
		var axis spec.Axis
		if axis.UnmarshalText([]byte(name)) != nil {
			return wanted, diag.Usage("%s: %q is not an axis", flag, name).Suggest(name, spec.AxisNames[:])
		}
		value, bad := catalog.CanonicalValue(axis, spec.Text{Value: text})
		if bad != nil {
			return wanted, fmt.Errorf("%s: %w", flag, bad)
		}
		wanted[axis] = value
	}
	return wanted, nil
}
