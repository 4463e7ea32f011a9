package userns

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	osuser "os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/user"
	"github.com/moby/sys/userns"
	"golang.org/x/sys/unix"

	"gdrstack/pipeline/internal/base/diag"
)

// filesVariable names the open files that the restarted program inherits: its namespace, and the launcher's input.
const filesVariable = "GDRSTACK_USERNS_FDS"

// Inside reports whether this process is in a user namespace, by Enter or otherwise.
func Inside() bool { return userns.RunningInUserNS() }

// Check returns nil if this process is root with a whole system's ids, or if Enter would make it so.
// Otherwise it returns a *diag.Error whose message starts with "needs", and whose fix says what to ask for.
func Check() error {
	if os.Geteuid() == 0 {
		return checkOwnIDs()
	}
	namespace, err := create()
	if err != nil {
		return err
	}
	return namespace.Close()
}

func checkOwnIDs() error {
	for _, file := range []string{"/proc/self/uid_map", "/proc/self/gid_map"} {
		ranges, _ := user.ParseIDMapFile(file) // a kernel without namespaces has no such file
		var count int64
		for _, r := range ranges {
			count += r.Count
		}
		if len(ranges) > 0 && count < neededIDs {
			return diag.Usage("needs %d ids, and the user namespace that it runs in has %d", usualIDs, count).
				WithFix("run gdrstack outside that namespace, or give it your subordinate ids, as unshare --map-auto does")
		}
	}
	return nil
}

// Enter starts this program again with the same arguments, as root of a new user namespace with mounts
// of its own. A Go process cannot move there itself, as it has several threads. The process id stays,
// so signals, the exit code and the terminal need no relay. Enter returns only to root, or with an error.
func Enter() error {
	if os.Geteuid() == 0 {
		return takeFiles()
	}
	namespace, err := create()
	if err != nil {
		return err
	}
	defer namespace.Close()
	launcher, err := startLauncher()
	if err != nil {
		return err
	}
	defer launcher.Close()
	program, programErr := os.Executable()
	nsenter, nsenterErr := exec.LookPath("nsenter")
	// Not os.Args, which a program that wraps ours may have changed.
	line, lineErr := os.ReadFile("/proc/self/cmdline")
	_, keepErr := unix.FcntlInt(namespace.Fd(), unix.F_SETFD, 0)
	_, keepLauncherErr := unix.FcntlInt(launcher.Fd(), unix.F_SETFD, 0)
	if err := errors.Join(programErr, nsenterErr, lineErr, keepErr, keepLauncherErr); err != nil {
		return err
	}
	handle := fmt.Sprint(namespace.Fd())
	args := slices.Concat(
		[]string{"nsenter", "--user=/proc/self/fd/" + handle, "--preserve-credentials", "--"},
		// Left unchanged, the host's later mounts still arrive, as an automounter's must. None goes the other way.
		[]string{"unshare", "--mount", "--propagation=unchanged", "--", program},
		strings.Split(strings.TrimSuffix(string(line), "\x00"), "\x00")[1:],
	)
	return syscall.Exec(nsenter, args, append(os.Environ(), fmt.Sprintf("%s=%s %d", filesVariable, handle, launcher.Fd())))
}

// takeFiles keeps the inherited files from the programs that this one starts.
func takeFiles() error {
	var namespace, launcher int
	if _, err := fmt.Sscan(os.Getenv(filesVariable), &namespace, &launcher); err == nil {
		syscall.CloseOnExec(namespace)
		syscall.CloseOnExec(launcher)
		launcherInput = pathOf(uintptr(launcher))
	}
	return os.Unsetenv(filesVariable)
}

// create returns a new user namespace with this user's ids mapped.
func create() (*os.File, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := checkPolicy(os.DirFS("/proc"), program); err != nil {
		return nil, err
	}
	if err := checkPrograms(); err != nil {
		return nil, err
	}
	mappings, err := thisAccount().mappings()
	if err != nil {
		return nil, err
	}
	return open(syscall.SysProcAttr{}, mappings)
}

// open makes a user namespace, whose ids are mapped by attributes or by the commands in mappings.
func open(attributes syscall.SysProcAttr, mappings [][]string) (*os.File, error) {
	// A namespace is made with a process in it. This one ends when its input does.
	holder := exec.Command("/bin/sh", "-c", "read -r _")
	attributes.Cloneflags = syscall.CLONE_NEWUSER
	holder.SysProcAttr = &attributes
	input, err := holder.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := holder.Start(); err != nil {
		return nil, diag.Usage("needs a user namespace, and the kernel refuses one (%v)", errors.Unwrap(err)).
			WithFix("run gdrstack outside any container or chroot, or ask an admin to allow user namespaces there")
	}
	defer func() { _, _ = input.Close(), holder.Wait() }()
	pid := strconv.Itoa(holder.Process.Pid)
	for _, command := range mappings {
		if output, err := exec.Command(command[0], slices.Insert(command[1:], 0, pid)...).CombinedOutput(); err != nil {
			return nil, diag.Usage("needs subordinate ids, and %s cannot map them (%v: %s)", command[0], err, bytes.TrimSpace(output)).
				WithFix("ask an admin to check that it is set-uid root, and run gdrstack with your primary group and without no_new_privs")
		}
	}
	return os.Open("/proc/" + pid + "/ns/user")
}

func checkPrograms() error {
	const shadow = "uidmap (Debian, Ubuntu) or shadow-utils (EL)"
	for _, need := range [][2]string{{userIDs.program, shadow}, {groupIDs.program, shadow}, {"nsenter", "util-linux"}, {"unshare", "util-linux"}} {
		if _, err := exec.LookPath(need[0]); err != nil {
			return diag.Usage("needs %s to run without root", need[0]).WithFix("ask an admin to install the package %s", need[1])
		}
	}
	return nil
}

func thisAccount() account {
	a := account{name: strconv.Itoa(os.Geteuid()), uid: os.Geteuid(), gid: os.Getegid()}
	if current, err := osuser.LookupId(a.name); err == nil {
		a.name = current.Username
	} else if name, err := exec.Command("id", "-un").Output(); err == nil {
		// A static program reads only /etc/passwd, and a cluster's users are seldom there.
		a.name = string(bytes.TrimSpace(name))
	}
	return a
}
