package rootfs

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/deb"
)

// readFiles returns the text of the tar's regular files that match any pattern, by name.
func readFiles(tarPath string, patterns ...string) (map[string]string, error) {
	file, err := os.Open(tarPath)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	files := map[string]string{}
	reader := tar.NewReader(file)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", tarPath, err)
		}
		name := path.Clean("/" + header.Name)
		for _, pattern := range patterns {
			if matched, _ := path.Match(pattern, name); matched && header.Typeflag == tar.TypeReg {
				text, err := io.ReadAll(io.LimitReader(reader, 64<<20))
				if err != nil {
					return nil, fmt.Errorf("%s: %w", tarPath, err)
				}
				files[name] = string(text)
			}
		}
	}
}

func installedPackages(tarPath string) ([]string, error) {
	const status = "/var/lib/dpkg/status"
	files, err := readFiles(tarPath, status)
	if err != nil {
		return nil, err
	}
	var packages []string
	for fields, err := range deb.Paragraphs(strings.NewReader(files[status])) {
		if err != nil {
			return nil, fmt.Errorf("the bootstrapped root's %s: %w", status, err)
		}
		if strings.HasSuffix(fields.Get("Status"), " installed") {
			packages = append(packages, fields.Get("Package")+"="+fields.Get("Version"))
		}
	}
	if len(packages) == 0 {
		return nil, errors.New("the bootstrapped root has no installed package")
	}
	slices.Sort(packages)
	return packages, nil
}

type aptSource struct{ address, suite string }

var sourceLine = regexp.MustCompile(`(?m)^[ \t]*deb[ \t]+(?:\[[^\]\n]*\][ \t]*)?(\S+)[ \t]+([^\s#]+)`)

func parseSources(name, text string) []aptSource {
	var sources []aptSource
	if !strings.HasSuffix(name, ".sources") {
		for _, match := range sourceLine.FindAllStringSubmatch(text, -1) {
			sources = append(sources, aptSource{match[1], match[2]})
		}
		return sources
	}
	for fields, err := range deb.Paragraphs(strings.NewReader(text)) {
		if err != nil {
			break // apt will name the fault when it reads the file.
		}
		if fields.Get("Enabled") == "no" || !slices.Contains(strings.Fields(fields.Get("Types")), "deb") {
			continue
		}
		for address := range strings.FieldsSeq(fields.Get("URIs")) {
			for suite := range strings.FieldsSeq(fields.Get("Suites")) {
				sources = append(sources, aptSource{address, suite})
			}
		}
	}
	return sources
}

var codenameLine = regexp.MustCompile(`(?m)^VERSION_CODENAME=["']?([a-z]+)`)

// AptMirror returns the address of the main archive in a root's own apt sources.
func AptMirror(tarPath string) (string, error) {
	const osRelease = "/usr/lib/os-release"
	files, err := readFiles(tarPath, osRelease, "/etc/apt/sources.list", "/etc/apt/sources.list.d/*.list", "/etc/apt/sources.list.d/*.sources")
	if err != nil {
		return "", err
	}
	codename := codenameLine.FindStringSubmatch(files[osRelease])
	var candidates []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		for _, source := range parseSources(name, files[name]) {
			address := strings.TrimRight(source.address, "/")
			if codename != nil && source.suite == codename[1] {
				return address, nil
			}
			// Security, updates, backports and flat repositories all have one of these.
			if !strings.ContainsAny(source.suite, "-/") {
				candidates = append(candidates, address)
			}
		}
	}
	if len(candidates) == 0 {
		return "", diag.WithFix(errors.New("the base root's apt sources name no main archive"), "set the mirror in settings.yaml")
	}
	return candidates[0], nil
}
