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

// paragraphs reads the deb822 form, with field names in lower case.
func paragraphs(text string) []map[string]string {
	var all []map[string]string
	field := ""
	for line := range strings.Lines(text) {
		switch {
		case strings.TrimSpace(line) == "":
			field = ""
		case line[0] == '#':
		case line[0] == ' ' || line[0] == '\t':
			if field != "" {
				all[len(all)-1][field] += " " + strings.TrimSpace(line)
			}
		default:
			if field == "" {
				all = append(all, map[string]string{})
			}
			name, value, _ := strings.Cut(line, ":")
			field = strings.ToLower(name)
			all[len(all)-1][field] = strings.TrimSpace(value)
		}
	}
	return all
}

func installedPackages(tarPath string) ([]string, error) {
	const status = "/var/lib/dpkg/status"
	files, err := readFiles(tarPath, status)
	if err != nil {
		return nil, err
	}
	var packages []string
	for _, fields := range paragraphs(files[status]) {
		if strings.HasSuffix(fields["status"], " installed") {
			packages = append(packages, fields["package"]+"="+fields["version"])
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
	for _, fields := range paragraphs(text) {
		if fields["enabled"] == "no" || !slices.Contains(strings.Fields(fields["types"]), "deb") {
			continue
		}
		for address := range strings.FieldsSeq(fields["uris"]) {
			for suite := range strings.FieldsSeq(fields["suites"]) {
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
