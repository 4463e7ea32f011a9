package boot

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// SystemOptions say how to boot a disk.
type SystemOptions struct {
	Setup
	// Programs are files that the guest gets in [ProgramDir].
	Programs   map[string][]byte
	Processors int
	// Writes keeps what the guest writes, for a later boot. Without it, several guests can share the disk.
	Writes bool
	// Cable, if set, is an end of [NewCable], and Number tells the guest on it from the other.
	Cable  *os.File
	Number int
}

// ProgramDir is where a guest has the programs of its options.
const ProgramDir = guestDir

// A System is a booted root that runs the host's scripts. After any error it is good only for Close.
type System struct {
	Prepared
	process *process
	agent   net.Conn
	answers *bufio.Reader
	disk    Disk
}

// NewCable returns the two ends of an Ethernet cable between guests. It is no socket that anything else can reach.
func NewCable() (one, other *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return os.NewFile(uintptr(ends[0]), "cable"), os.NewFile(uintptr(ends[1]), "cable"), nil
}

// grownDisk is the size of a disk that keeps its writes. The file is sparse.
const grownDisk = 64 << 30

// BootSystem boots a disk, and returns when its systemd has finished starting. The console goes to log.
func (m *Machine) BootSystem(ctx context.Context, disk Disk, opt SystemOptions, log io.Writer) (_ *System, err error) {
	if err := disk.check(); err != nil {
		return nil, err
	}
	if opt.Writes {
		if err := os.Truncate(filepath.Join(disk.Dir, diskFile), grownDisk); err != nil {
			return nil, err
		}
	}
	tools, err := os.CreateTemp(disk.Dir, "tools-")
	if err != nil {
		return nil, err
	}
	files := opt.files()
	files["agent"] = []byte(embedded("agent.sh"))
	maps.Copy(files, opt.Programs)
	if err := errors.Join(writeTools(tools, files), tools.Close()); err != nil {
		return nil, err
	}
	ours, theirs, err := NewCable()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	s := &System{disk: disk}
	s.process, err = m.start(ctx, opt.launch(disk, filepath.Base(tools.Name()), theirs), log)
	// With QEMU holding the only other end, its death ends a read.
	theirs.Close()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.agent, err = net.FileConn(ours); err != nil {
		return nil, err
	}
	s.answers = bufio.NewReader(s.agent)
	if _, _, err := s.answer(Timeout); err != nil {
		return nil, err
	}
	_, output, err := s.Run("cat "+guestDir+"/prepared", Timeout)
	s.Prepared = readPrepared(output)
	return s, err
}

func (opt SystemOptions) launch(disk Disk, tools string, agent *os.File) launch {
	root := "file=" + diskFile + ",format=raw,if=virtio,cache=unsafe"
	if !opt.Writes {
		root += ",snapshot=on"
	}
	l := launch{
		arch: disk.Arch, dir: disk.Dir, sockets: []*os.File{agent}, sign: "systemd[1]",
		// A login prompt would hang the console up.
		parameters: []string{"root=/dev/vda", "rw", "net.ifnames=0", "systemd.log_color=0", "TERM=dumb",
			"systemd.default_timeout_start_sec=" + strconv.Itoa(unitSeconds),
			"systemd.mask=serial-getty@" + platforms[disk.Arch].console + ".service"},
		options: []string{"-m", "2048", "-smp", strconv.Itoa(max(opt.Processors, 1)),
			"-drive", root, "-drive", "file=" + tools + ",format=raw,if=virtio,readonly=on", "-device", "virtio-rng-pci",
			"-chardev", "socket,id=agent,fd=3", "-device", "virtio-serial-pci", "-device", "virtserialport,chardev=agent,name=gdrstack"},
	}
	if opt.Cable != nil {
		l.sockets = append(l.sockets, opt.Cable)
		l.options = append(l.options, "-netdev", "socket,id=cable,fd=4",
			"-device", fmt.Sprintf("virtio-net-pci,netdev=cable,romfile=,mac=52:54:00:00:00:%02x", opt.Number))
	}
	return l
}

// Run runs a bash script as root in a new directory. Its output also goes to the console,
// but for what it writes to descriptor 4, which comes last.
func (s *System) Run(script string, limit time.Duration) (status int, output string, err error) {
	_ = s.agent.SetDeadline(time.Now().Add(limit)) // a closed socket fails the read too
	fmt.Fprintln(s.agent, base64.StdEncoding.EncodeToString([]byte(script)))
	return s.answer(limit)
}

func (s *System) answer(limit time.Duration) (status int, output string, err error) {
	_ = s.agent.SetDeadline(time.Now().Add(limit))
	line, err := s.answers.ReadString('\n')
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return 0, "", s.process.hung(limit)
	} else if err != nil {
		<-s.process.ended
		return 0, "", s.process.stopped()
	}
	code, encoded, _ := strings.Cut(strings.TrimSpace(line), " ")
	status, statusErr := strconv.Atoi(code)
	decoded, err := base64.StdEncoding.DecodeString(encoded)
	if statusErr != nil || err != nil {
		return 0, "", s.process.failure("the guest's answer is damaged")
	}
	return status, string(decoded), nil
}

// KernelLog returns the kernel's messages since the guest was set up, each with its level, from 0 for an emergency.
func (s *System) KernelLog() (messages []Message, err error) {
	_, output, err := s.Run("dmesg --raw >&4", Timeout)
	if _, since, found := strings.Cut(output, bootedMark); found {
		output = since
	}
	for _, match := range kernelMessage.FindAllStringSubmatch(output, -1) {
		messages = append(messages, Message{Level: int(match[1][0] - '0'), Text: match[2]})
	}
	return messages, err
}

// A Message is a line of the kernel's log.
type Message struct {
	Level int
	Text  string
}

// Programs write to the log too, with priorities above 7.
var kernelMessage = regexp.MustCompile(`(?m)^<([0-7])>(?:\[[ \d.]+\] )?(.*)$`)

// Reboot shuts the guest down, and leaves its disk ready to boot the kernel and the initramfs that a
// script names in $BOOT_IMAGE and $BOOT_INITRAMFS.
func (s *System) Reboot(script string) error {
	status, output, err := s.Run(fmt.Sprintf("set -e\n%s\ncp \"$BOOT_IMAGE\" %[2]s/%[3]s\ncp \"$BOOT_INITRAMFS\" %[2]s/%[4]s",
		script, guestDir, kernelFile, initramfsFile), Timeout)
	if err != nil {
		return err
	} else if status != 0 {
		return &Failure{"the kernel to boot has no image or no initramfs", crashLines(output)}
	}
	for _, name := range []string{kernelFile, initramfsFile} {
		_, content, err := s.Run("cat "+guestDir+"/"+name+" >&4", Timeout)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(s.disk.Dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	// The agent is stopped along with the rest, and may never answer.
	fmt.Fprintln(s.agent, base64.StdEncoding.EncodeToString([]byte("systemctl reboot")))
	return s.process.await("reboot: Restarting system", Timeout)
}

// Close ends the guest.
func (s *System) Close() {
	s.process.kill()
	if s.agent != nil {
		s.agent.Close()
	}
}
