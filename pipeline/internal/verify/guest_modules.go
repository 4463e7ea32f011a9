package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/verify/boot"
)

// A jobModule is a module, and the job that makes it.
type jobModule struct {
	kmod.Description
	job string
}

func (b bootedNode) modules() (modules []jobModule) {
	for _, built := range b.group {
		if slices.Contains(b.offered.planned.Modules, built.Job) {
			for _, module := range built.inputs.Modules() {
				modules = append(modules, jobModule{module, built.ID})
			}
		}
	}
	return modules
}

// checkModules looks for the modules that a node loads at boot. It loads none.
func (g guest) checkModules() error {
	for _, module := range g.modules() {
		if !module.Load {
			continue
		}
		name := kmod.NameOf(module.Name)
		result := Result{Job: module.job, Check: "at boot, " + name, Passed: true, Verdict: boot.Loaded}
		script := fmt.Sprintf("grep -sx live /sys/module/%[1]s/initstate || { journalctl -b -o cat | grep -i %[2]s; exit 1; }\n",
			shell.Quote(name), shell.Quote(strings.ReplaceAll(name, "_", ".")))
		if module.Version != "" {
			script += fmt.Sprintf("cat /sys/module/%[1]s/version\ngrep -qxF %[2]s /sys/module/%[1]s/version\n", shell.Quote(name), shell.Quote(module.Version))
		}
		if module.Device != "" {
			script += shell.Join("ls", "-l", "/dev/"+module.Device) + "\n" + shell.Join("test", "-c", "/dev/"+module.Device)
		}
		why, output, err := g.judge(jobProbe{probe: render.Probe{Name: result.Check, Script: script}}, boot.Timeout)
		if err != nil {
			return err
		}
		result.Detail = string(boot.Loaded)
		if why != "" && g.NoDevice != "" {
			result.Skipped, result.Verdict, result.Detail = true, "", g.whyNoDriver()
		} else if why != "" {
			result.Passed, result.Verdict, result.Output = false, boot.Failed, lastLines(output)
			result.Detail = "it is not loaded, or is of another version, or made no device"
		}
		g.record(result)
	}
	return nil
}

// checkOptions compares the stack's module options with the values in the running kernel.
func (g guest) checkOptions() error {
	for _, option := range g.plan.Stack.Modules.ListOptions() {
		check := fmt.Sprintf("the option %s=%s of %s is in force", option.Name, option.Value, option.Module)
		shown, err := g.read(g.guests.readOption(option))
		if err != nil {
			return err
		}
		state, value, _ := strings.Cut(shown, " ")
		switch state {
		case "absent":
			g.skip(check, "the module does not load without its hardware")
		case "hidden":
			g.skip(check, "the module has that option, and does not show its value")
		case "value":
			result := Result{Check: check, Passed: inForce(option.Value, value, g.plan.Catalog.OptionSeparator(option.Module, option.Name))}
			if !result.Passed {
				result.Detail = fmt.Sprintf("its value is %q", value)
			}
			g.record(result)
		default:
			g.record(Result{Check: check, Detail: "the module has no such option"})
		}
	}
	return nil
}

// readOption returns shell that prints "value" and the option's value, or "absent", or "hidden", or nothing.
func (s guestSpecs) readOption(option spec.ModuleOption) string {
	script := fmt.Sprintf(`module=%s name=%s
modprobe "$module" 2>/dev/null || { echo absent; exit; }
value=$(cat "/sys/module/$module/parameters/$name" 2>/dev/null) && { echo "value $value"; exit; }
`, shell.Quote(option.Module), shell.Quote(option.Name))
	for _, shows := range s.OptionsFiles {
		if name, ok := strings.CutPrefix(option.Name, shows.Prefix); ok && shows.Module == option.Module {
			script += shell.Join("sed", "-n", "s/^"+name+": /value /p", shows.File) + " | grep . && exit\n"
		}
	}
	return script + `modinfo -p "$module" | tr - _ | grep -q "^$name:" && echo hidden`
}

// inForce reports whether the kernel's text for an option means the value wanted. A list need only hold each item.
func inForce(wanted, shown, separator string) bool {
	shown = strings.Trim(shown, `"`)
	if separator != "" {
		items := strings.Split(shown, separator)
		return !slices.ContainsFunc(strings.Split(wanted, separator), func(item string) bool { return item != "" && !slices.Contains(items, item) })
	}
	if wanted == shown {
		return true
	}
	one, oneIsNumber := optionNumber(wanted)
	other, otherIsNumber := optionNumber(shown)
	// A module may show -1 as an unsigned number of 32 bits.
	return oneIsNumber && otherIsNumber && (one == other || one < 0 && int64(uint32(one)) == other)
}

// optionNumber reads a number or a truth value as the kernel does.
func optionNumber(text string) (int64, bool) {
	switch strings.ToLower(text) {
	case "y", "yes", "on", "true":
		return 1, true
	case "n", "no", "off", "false":
		return 0, true
	}
	number, err := strconv.ParseInt(text, 0, 64)
	return number, err == nil
}
