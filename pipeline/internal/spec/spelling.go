package spec

import (
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
)

// Machines gives each architecture as uname -m and rpm spell it.
var Machines = model.Machines

// An axisForm is how the values of an axis are written.
type axisForm struct {
	pattern *regexp.Regexp
	fix     string
}

var axisForms = map[Axis]axisForm{
	ArchAxis:   {regexp.MustCompile(`^(amd64|arm64)$`), "use amd64 or arm64"},
	KernelAxis: {regexp.MustCompile(`^(latest|\d+\.\d+\.\d+[0-9a-z._+-]{0,58})$`), "write it as uname -r prints it, or latest"},
	DriverAxis: {regexp.MustCompile(`^\d{3,4}(\.\d{1,4}){1,2}$`), "give the full version, such as 550.163.01"},
	FlavorAxis: {regexp.MustCompile(`^(open|proprietary)$`), "use open or proprietary"},
	CUDAAxis:   {regexp.MustCompile(`^\d{1,2}(\.\d{1,3}){1,2}$`), "give major.minor, such as 12.8"},
}

// CanonicalValue returns the one spelling of an axis value.
func (c *Catalog) CanonicalValue(axis Axis, text Text) (string, *diag.Error) {
	value := trimV(strings.ToLower(strings.TrimSpace(text.Value)))
	if axis == DistroAxis {
		if distro := c.FindDistro(value); distro != nil {
			return distro.Name, nil
		}
		return value, diag.At(text.Pos, "unknown distro %q", text.Value).Suggest(value, c.DistroNames())
	}
	for arch, machine := range Machines {
		if axis == ArchAxis && value == machine {
			value = arch
		}
	}
	form := axisForms[axis]
	if axis == OFEDAxis {
		value, form = c.ofed.respell(value), c.ofed.value
	}
	if !form.pattern.MatchString(value) {
		return value, diag.At(text.Pos, "%q is not a value for %s", text.Value, axis).WithFix("%s", form.fix)
	}
	if axis == OFEDAxis {
		return complete(Text{Value: value, Pos: text.Pos}, c.Known[axis].Keys())
	}
	return value, nil
}

// ofedForms are how OFED is written. The kinds, such as mlnx, are those of the values in specs/axes.
type ofedForms struct {
	value axisForm
	// start matches the ways to write a kind and the first digit of a version.
	start *regexp.Regexp
	// watched matches a range under watch: a kind, the start of any version, or both.
	watched *regexp.Regexp
}

var kindAndVersion = regexp.MustCompile(`^([a-z]+)-\d`)

func newOFEDForms(known []string) ofedForms {
	var kinds []string
	choices := []string{DefaultOFED}
	for _, value := range known {
		if match := kindAndVersion.FindStringSubmatch(value); match != nil && !slices.Contains(kinds, match[1]) {
			kinds, choices = append(kinds, match[1]), append(choices, match[1]+"-<version>")
		}
	}
	kind, last := "("+strings.Join(kinds, "|")+")", len(choices)-1
	return ofedForms{
		value: axisForm{
			pattern: regexp.MustCompile(`^(` + DefaultOFED + `|` + kind + `-\d[0-9.-]{0,30})$`),
			fix:     "use " + strings.Join(choices[:last], ", ") + " or " + choices[last],
		},
		start:   regexp.MustCompile(`^` + kind + `(?:[-_ ]?ofed)?(?:_linux)?[-_ ]?v?(\d)`),
		watched: regexp.MustCompile(`^(?:` + kind + `|(?:` + kind + `-)?[0-9][0-9a-z._+-]{0,63})$`),
	}
}

// respell turns what ofed_info prints, such as mlnx_ofed_linux-5.8, into mlnx-5.8.
func (f ofedForms) respell(text string) string { return f.start.ReplaceAllString(text, "$1-$2") }

var separators = strings.NewReplacer("-", "", "_", "", " ", "", ":", "", ".", "")

// FindDistro returns the distro that a name or alias means, or nil.
func (c *Catalog) FindDistro(name string) *Distro {
	if distro := c.Distros[name]; distro != nil {
		return distro
	}
	name = separators.Replace(strings.ToLower(name))
	for _, known := range c.DistroNames() {
		if distro := c.Distros[known]; separators.Replace(known) == name ||
			slices.ContainsFunc(distro.Aliases, func(alias string) bool { return separators.Replace(alias) == name }) {
			return distro
		}
	}
	return nil
}

// complete adds the upstream release suffix that a version left off.
func complete(version Text, known []string) (string, *diag.Error) {
	if slices.Contains(known, version.Value) {
		return version.Value, nil
	}
	var matches []string
	for _, full := range known {
		if strings.HasPrefix(full, version.Value+"-") {
			matches = append(matches, full)
		}
	}
	switch len(matches) {
	case 0:
		return version.Value, nil
	case 1:
		return matches[0], nil
	}
	slices.SortFunc(matches, vers.Compare)
	return version.Value, diag.At(version.Pos, "%s could be several releases", version.Value).
		WithFix("use one of: %s", strings.Join(matches, ", "))
}

func trimV(version string) string {
	if len(version) > 1 && (version[0] == 'v' || version[0] == 'V') && version[1] >= '0' && version[1] <= '9' {
		return version[1:]
	}
	return version
}

var gpuArchForm = regexp.MustCompile(`^(?:sm_?|compute_)?([3-9]|[12]\d)\.?(\d[af]?)$`)

func canonicalGPUArch(text Text, errs *diag.List) string {
	match := gpuArchForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text.Value)))
	if text.Pos.Line == 0 {
		return "" // the decoder has refused it
	}
	if match == nil {
		errs.Add(text.Pos, "%q is not a GPU architecture", text.Value).WithFix("write it as 80, sm_80 or 8.0")
		return text.Value
	}
	return match[1] + match[2]
}

func templateOf(text Text) cond.Template { return cond.Template(text.Value) }
