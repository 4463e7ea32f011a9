// Command dist writes a release of gdrstack itself into a directory. make dist runs it at the top of the source.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/disk"
	"gdrstack/pipeline/internal/pkgfmt"
)

const sumsFile = "SHA256SUMS"

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 || args[0] == "" {
		return errors.New("usage: make dist DIST=DIRECTORY")
	}
	out := args[0]
	date, err := sourceDate()
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp("", "gdrstack-dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	common, err := gather(work, date)
	if err != nil {
		return err
	}
	// Both are compiled first, since files written into the tree would mark the second as changed.
	arches := slices.Sorted(maps.Keys(pkgfmt.Machines))
	for _, arch := range arches {
		if err := compile(arch, filepath.Join(work, arch)); err != nil {
			return err
		}
	}
	var sums strings.Builder
	for _, arch := range arches {
		files, err := common.pack(filepath.Join(work, arch), arch, date, out)
		if err != nil {
			return err
		}
		for _, file := range files {
			fmt.Fprintf(&sums, "%s  %s\n", file.SHA256, filepath.Base(file.Path))
		}
	}
	fmt.Print(sums.String())
	return disk.WriteFile(filepath.Join(out, sumsFile), []byte(sums.String()), 0o644)
}

// sourceDate is the time of every file in the release: $SOURCE_DATE_EPOCH, or else the commit's.
func sourceDate() (time.Time, error) {
	script := exec.Command("scripts/commit.sh")
	script.Stderr = os.Stderr
	found, err := script.Output()
	if err != nil {
		return time.Time{}, fmt.Errorf("%s: %w", script, err)
	}
	_, committed, _ := strings.Cut(strings.TrimSpace(string(found)), " ")
	seconds, err := strconv.ParseInt(cmp.Or(os.Getenv("SOURCE_DATE_EPOCH"), committed), 10, 64)
	if err != nil {
		return time.Time{}, diag.WithFix(errors.New("the release has no date"),
			"set SOURCE_DATE_EPOCH to seconds since 1970, or unset it and use a clone or a tarball from git archive")
	}
	return time.Unix(seconds, 0).UTC(), nil
}

func compile(arch, output string) error {
	fmt.Fprintln(os.Stderr, "compiling for", arch)
	script := exec.Command("scripts/compile.sh", output, "-trimpath")
	// These override a user's own settings of Go, which would change the bytes.
	script.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly", "GOWORK=off")
	script.Stdout, script.Stderr = os.Stderr, os.Stderr
	if err := script.Run(); err != nil {
		return fmt.Errorf("compiling for %s: %w", arch, err)
	}
	return nil
}
