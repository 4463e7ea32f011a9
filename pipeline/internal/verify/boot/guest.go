package boot

import (
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/shell"
)

// marker starts each line that the guest writes for the host.
const marker = "gdrstack: "

// initHead starts the guest's init script. A failed load can take seconds under emulation, so it tries each
// module once.
const initHead = `#!/bin/sh
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
say() { echo "` + marker + `$*"; }
tell() { while IFS= read -r line; do say "log $1 $line"; done; }
try() {
	case " $tried " in *" $1 "*) return ;; esac
	tried="$tried $1"
	dmesg -C
	{ modprobe "$1"; dmesg -t; } 2>&1 | tell "$1"
}
load() {
	module=$1
	for need in $2; do
		try "$need"
		[ -e "/sys/module/$need/initstate" ] || { say "waits $module $need"; return; }
	done
	try "$module"
	[ -e "/sys/module/$module/initstate" ] || { say "absent $module"; return; }
	say "live $module"
	for device in $3; do
		[ -c "/dev/$device" ] && say "node $module $device"
	done
}
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
echo
say "kernel $(uname -r)"
sh ` + guestDir + `/prepare
`

func initScript(loads []load) string {
	script := initHead
	for _, l := range loads {
		script += shell.Join("load", l.Name, strings.Join(l.Needs, " "), l.Device) + "\n"
	}
	// The host ends QEMU when it reads the last line.
	return script + "say finished\nsleep 600\n"
}

// A guestReport is what the init script printed on the console.
type guestReport struct {
	kernel   string
	finished bool
	modules  map[string]*outcome
}

type outcome struct {
	state    string
	waitsFor string
	devices  []string
	log      []string
}

func parseConsole(console string) guestReport {
	t := guestReport{modules: map[string]*outcome{}}
	for line := range strings.Lines(console) {
		said, ok := strings.CutPrefix(strings.TrimRight(line, "\r\n"), marker)
		if !ok {
			continue
		}
		verb, said, _ := strings.Cut(said, " ")
		name, rest, _ := strings.Cut(said, " ")
		o := t.of(name)
		switch verb {
		case "kernel":
			t.kernel = name
		case "finished":
			t.finished = true
		case "log":
			o.log = append(o.log, rest)
		case "node":
			o.devices = append(o.devices, rest)
		case "live", "absent", "waits":
			o.state, o.waitsFor = verb, rest
		}
	}
	return t
}

func (t guestReport) of(module string) *outcome {
	if t.modules[module] == nil {
		t.modules[module] = &outcome{}
	}
	return t.modules[module]
}

func readResults(kernel string, loads []load, console string) ([]Result, error) {
	t := parseConsole(console)
	if !t.finished {
		return nil, &Failure{"kernel " + kernel + " stopped before every module was tried", crashLines(console)}
	}
	if t.kernel != kernel {
		return nil, &Failure{Why: fmt.Sprintf("the image of kernel %s booted as %s", kernel, t.kernel)}
	}
	results := make([]Result, len(loads))
	for i, l := range loads {
		results[i] = Result{Module: l.Name}
		results[i].Verdict, results[i].Detail = l.verdict(t.of(l.Name), results[:i])
	}
	return results, nil
}

func (l load) verdict(o *outcome, earlier []Result) (Verdict, string) {
	log := strings.Join(o.log, "\n")
	switch {
	case len(l.problems) > 0:
		return Failed, strings.Join(l.problems, "\n")
	case o.state == "live":
		if l.Device == "" {
			return Loaded, ""
		}
		if !slices.Contains(o.devices, l.Device) {
			return Failed, strings.TrimSpace(fmt.Sprintf("it loaded, but /dev/%s did not appear\n%s", l.Device, log))
		}
		return Loaded, "made /dev/" + l.Device
	case o.state == "waits":
		if slices.ContainsFunc(earlier, func(r Result) bool { return r.Module == o.waitsFor && r.Verdict == Failed }) {
			return Failed, "it needs " + o.waitsFor + ", which failed"
		}
		return NotLoaded, "it needs " + o.waitsFor + ", which is not loaded"
	// Only a module's own init can log that, and init runs after linking.
	case l.NoDevice != "" && strings.Contains(log, l.NoDevice) && strings.Contains(log, "No such device"):
		return NoDevice, l.NoDevice
	}
	return Failed, log
}
