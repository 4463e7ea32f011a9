package rootfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/engine/emulate"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/pkgmgr"
	"gdrstack/pipeline/internal/input/settings"
)

// A BootstrapSpec describes a minimal root with apt.
type BootstrapSpec struct {
	Suite, Arch string
	Components  []string
	// Mirror is the archive's address. Without one, mmdebstrap uses its own,
	// with the suite's updates and security archives.
	Mirror string
	// SecurityMirror adds a security archive to Mirror.
	SecurityMirror string
	// Pinned is the Packages of an earlier root, to make that root again.
	Pinned []string
}

// ErrPinsGone is wrapped when the archive no longer gives the pinned packages.
var ErrPinsGone = errors.New("the archive no longer gives the locked base packages")

// epoch is the latest time of any file in a bootstrapped root: 2020-01-01 UTC.
const epoch = "1577836800"

var (
	wordPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9.+-]*$`)
	pinPattern  = regexp.MustCompile(`^[a-z0-9][a-z0-9.+-]*=[0-9][A-Za-z0-9.+:~-]*$`)
)

// Hooks take their data from the environment, so that none is read as shell.
const (
	setupHook = `set -e; cd "$1/etc/apt"; mkdir -p preferences.d auth.conf.d
printf %s "$GDRSTACK_PINS" > preferences.d/gdrstack
umask 077; printf %s "$GDRSTACK_APT_AUTH" > auth.conf.d/gdrstack.conf`
	cleanHook = `set -e; cd "$1/etc"
rm -f hostname resolv.conf apt/preferences.d/gdrstack apt/auth.conf.d/gdrstack.conf apt/apt.conf.d/99mmdebstrap`
)

// Bootstrap makes a root with mmdebstrap. The same packages from the same
// mirror give the same tar on any host.
func Bootstrap(ctx context.Context, fetcher *fetch.Fetcher, spec BootstrapSpec, log io.Writer) (Root, error) {
	if err := spec.check(); err != nil {
		return Root{}, err
	}
	if fetcher.Offline() {
		return Root{}, fetch.NotCached(fmt.Sprintf("the %s root for %s", spec.Suite, spec.Arch))
	}
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		err := fmt.Errorf("bootstrapping %s needs mmdebstrap", spec.Suite)
		return Root{}, diag.WithFix(err, "install mmdebstrap, or take the root from an image")
	}
	dir, err := fetcher.Store().TempDir()
	if err != nil {
		return Root{}, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "root.tar")
	if err := runMmdebstrap(ctx, fetcher.Settings(), spec, path, log); err != nil {
		return Root{}, fmt.Errorf("cannot bootstrap %s for %s: %w", spec.Suite, spec.Arch, err)
	}
	packages, err := installedPackages(path)
	if err != nil {
		return Root{}, err
	}
	if err := checkPins(spec, packages); err != nil {
		return Root{}, err
	}
	sum, err := fetcher.Store().MoveBlob(path)
	return Root{SHA256: sum, Packages: packages}, err
}

func (spec BootstrapSpec) check() error {
	for _, word := range append([]string{spec.Suite, spec.Arch}, spec.Components...) {
		if !wordPattern.MatchString(word) {
			return diag.Usage("%q cannot be the suite, the architecture or a component of a bootstrap", word)
		}
	}
	for _, pin := range spec.Pinned {
		if !pinPattern.MatchString(pin) {
			return diag.Usage("the base package %q is not written as name=version", pin).WithFix("run gdrstack lock again")
		}
	}
	for _, mirror := range []string{spec.Mirror, spec.SecurityMirror} {
		parsed, err := url.Parse(mirror)
		if mirror != "" && (err != nil || parsed.Scheme == "" || parsed.User != nil || strings.Contains(mirror, " ")) {
			return diag.Usage("the mirror for %s must be an address with no space and no login in it", spec.Suite).
				WithFix("put a login under credentials in settings.yaml")
		}
	}
	return nil
}

// sources returns apt's lines for the user's mirrors, and the logins for them.
func (spec BootstrapSpec) sources(user settings.Settings, components []string) (lines []string, auth string, err error) {
	if spec.Mirror == "" {
		return nil, "", nil
	}
	var addresses []string
	for _, source := range [][2]string{{spec.Mirror, spec.Suite}, {spec.SecurityMirror, spec.Suite + "-security"}} {
		if source[0] == "" {
			continue
		}
		address := strings.TrimRight(user.Rewrite(strings.TrimRight(source[0], "/")+"/"), "/")
		lines = append(lines, fmt.Sprintf("deb %s %s %s", address, source[1], strings.Join(components, " ")))
		addresses = append(addresses, address)
	}
	auth, err = pkgmgr.AptAuth(user, addresses)
	return lines, auth, err
}

func (spec BootstrapSpec) preferences() string {
	var text strings.Builder
	for _, pin := range spec.Pinned {
		name, version, _ := strings.Cut(pin, "=")
		fmt.Fprintf(&text, "Package: %s\nPin: version %s\nPin-Priority: 1001\n\n", name, version)
	}
	return text.String()
}

func runMmdebstrap(ctx context.Context, user settings.Settings, spec BootstrapSpec, path string, log io.Writer) error {
	components := spec.Components
	if len(components) == 0 {
		components = []string{"main"}
	}
	args := []string{
		"--variant=apt", "--skip=check/qemu", "--format=tar", "--architectures=" + spec.Arch, "--components=" + strings.Join(components, ","),
		"--setup-hook=" + setupHook, "--customize-hook=" + cleanHook, `--aptopt=Acquire::Retries "3"`,
	}
	if len(user.PrivateCA) > 0 {
		// apt downloads as another user, who cannot enter the cache.
		bundle, err := os.CreateTemp("", "gdrstack-ca-")
		if err != nil {
			return err
		}
		defer os.Remove(bundle.Name())
		_, err = bundle.Write(user.CABundle())
		if err := errors.Join(err, bundle.Chmod(0o644), bundle.Close()); err != nil {
			return err
		}
		args = append(args, fmt.Sprintf("--aptopt=Acquire::https::CaInfo %q", bundle.Name()))
	}
	sources, auth, err := spec.sources(user, components)
	if err != nil {
		return err
	}
	args = append(append(args, spec.Suite, "-"), sources...)

	out, err := os.Create(path)
	if err != nil {
		return err
	}
	defer out.Close()
	var output strings.Builder
	stderr := user.RedactWriter(io.MultiWriter(cmp.Or(log, io.Discard), &output))
	emulator, err := emulate.Start(ctx, spec.Arch)
	if err != nil {
		return err
	}
	defer emulator.Close()
	// The shell sets the umask for this one process.
	args = emulator.Command(append([]string{"sh", "-c", `umask 022; exec mmdebstrap "$@"`, "sh"}, args...)...)
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Stdout, command.Stderr = out, stderr
	command.Dir = "/" // its subordinate users may not enter ours
	command.Env = slices.Concat(os.Environ(), user.ProxyEnv(), []string{
		"SOURCE_DATE_EPOCH=" + epoch, "TZ=UTC", "LC_ALL=C.UTF-8", "GDRSTACK_PINS=" + spec.preferences(), "GDRSTACK_APT_AUTH=" + auth,
	})
	// mmdebstrap unmounts and cleans up when its whole group is interrupted, as by Ctrl-C.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGINT) }
	command.WaitDelay = time.Minute
	err = errors.Join(command.Run(), stderr.Close())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		err = fmt.Errorf("mmdebstrap: %w%s", err, errorLines(output.String()))
		// Without root it makes a user namespace, and does not say what is missing for one.
		if lack := userns.Check(); lack != nil {
			return fmt.Errorf("%w\n  it %w", err, lack)
		}
		return err
	}
	return out.Close()
}

// errorLines picks apt's and mmdebstrap's first errors, which hold the cause.
func errorLines(output string) string {
	var picked []string
	for line := range strings.Lines(output) {
		if len(picked) < 4 && (strings.HasPrefix(line, "E: ") || strings.HasPrefix(line, "W: Failed")) {
			picked = append(picked, "\n  "+strings.TrimSpace(line))
		}
	}
	return strings.Join(picked, "")
}

// checkPins is needed because apt silently ignores a pin on a version that it cannot find.
func checkPins(spec BootstrapSpec, packages []string) error {
	without := func(list, others []string) string {
		rest := slices.DeleteFunc(slices.Clone(list), func(pin string) bool { return slices.Contains(others, pin) })
		return cmp.Or(strings.Join(rest, " "), "nothing")
	}
	if len(spec.Pinned) == 0 || slices.Equal(slices.Sorted(slices.Values(spec.Pinned)), packages) {
		return nil
	}
	err := fmt.Errorf("%s: %w\n  missing: %s\n  instead: %s",
		spec.Suite, ErrPinsGone, without(spec.Pinned, packages), without(packages, spec.Pinned))
	return diag.WithFix(err, "import a bundle made with this lock, point the mirror at a snapshot, or update the lock")
}
