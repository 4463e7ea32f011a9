package pkgfmt

import (
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A syntax is what a format accepts for one field.
type syntax struct {
	pattern *regexp.Regexp
	hint    string
}

func (s syntax) check(field, value string) error {
	if s.pattern.MatchString(value) {
		return nil
	}
	return fmt.Errorf("%s %q must be %s", field, value, s.hint)
}

type grammar struct{ name, version, release, relationName, relationVersion syntax }

var grammars = map[Format]grammar{
	Deb: {
		name:            syntax{regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+$`), "two or more of a-z 0-9 + . -, starting with a letter or digit"},
		version:         syntax{regexp.MustCompile(`^[0-9][A-Za-z0-9.+~-]*$`), "a digit, then letters, digits and . + ~ -"},
		release:         syntax{regexp.MustCompile(`^[A-Za-z0-9.+~]+$`), "letters, digits and . + ~"},
		relationName:    syntax{regexp.MustCompile(`^[a-z0-9][a-z0-9+.-]+(:[a-z0-9]+)?$`), "a Debian package name"},
		relationVersion: syntax{regexp.MustCompile(`^([0-9]+:)?[0-9]([A-Za-z0-9.+~-]*[A-Za-z0-9.+~])?$`), "a Debian version"},
	},
	RPM: {
		name:            syntax{regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_+.-]*$`), "letters, digits and _ + . -, starting with a letter or digit"},
		version:         syntax{regexp.MustCompile(`^[0-9][A-Za-z0-9._+~]*$`), "a digit, then letters, digits and . _ + ~ (no dash)"},
		release:         syntax{regexp.MustCompile(`^[A-Za-z0-9._+~]+$`), "letters, digits and . _ + ~"},
		relationName:    syntax{regexp.MustCompile(`^[\w/][\w+./:@~-]*(\([\w+./:@~-]*\))*$`), "an rpm capability"},
		relationVersion: syntax{regexp.MustCompile(`^([0-9]+:)?[\w.+~^]+(-[\w.+~^]+)?$`), "[epoch:]version[-release]"},
	},
}

// maxText bounds a field, since every node downloads it as part of the index.
const maxText = 60_000

// Validate reports everything that keeps pkg from being written in the
// format. It reads none of the package's files.
func Validate(pkg Package, format Format) error {
	rules, ok := grammars[format]
	if !ok {
		return fmt.Errorf("package %q: a package's format is deb or rpm, not %q", pkg.Name, format)
	}
	problems := []error{
		rules.name.check("name", pkg.Name),
		rules.version.check("version", pkg.Version),
		rules.release.check("release", pkg.Release),
		checkText("summary", strings.TrimSpace(pkg.Summary), ""),
		checkText("description", pkg.Description, "\n\t"),
		checkText("licence", strings.TrimSpace(pkg.License), ""),
		checkText("homepage", strings.TrimSpace(pkg.Homepage), ""),
		checkText("maintainer", strings.TrimSpace(pkg.Maintainer), ""),
		CheckStamp(pkg.Stamp),
		checkRelations(pkg, format),
		checkFiles(pkg.Files),
		checkScript("pre-install", pkg.Scripts.PreInstall),
		checkScript("post-install", pkg.Scripts.PostInstall),
		checkScript("pre-remove", pkg.Scripts.PreRemove),
		checkScript("post-remove", pkg.Scripts.PostRemove),
		checkScript("configure", pkg.Scripts.Configure),
		checkScript("post-transaction", pkg.Scripts.PostTransaction),
	}
	if ArchName(pkg.Arch, RPM) == "" {
		problems = append(problems, fmt.Errorf("architecture %q must be amd64, arm64 or %s", pkg.Arch, ArchAll))
	}
	if format == Deb && pkg.Scripts.PostTransaction != "" {
		problems = append(problems, errors.New("a deb has no post-transaction script; use the post-install one"))
	}
	if format == RPM && pkg.Scripts.Configure != "" {
		problems = append(problems, errors.New("an rpm has no configure script; use the pre-install one"))
	}
	if err := errors.Join(problems...); err != nil {
		return fmt.Errorf("%s package %q: %w", format, pkg.Name, err)
	}
	return nil
}

func checkText(field, text, allowedControls string) error {
	if len(text) > maxText {
		return fmt.Errorf("%s is longer than %d bytes; shorten it", field, maxText)
	}
	forbidden := func(r rune) bool { return unicode.IsControl(r) && !strings.ContainsRune(allowedControls, r) }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, forbidden) {
		return fmt.Errorf("%s %q holds a line break, a control character or invalid UTF-8; remove it", field, text)
	}
	return nil
}

func checkRelations(pkg Package, format Format) error {
	var problems []error
	checkAll := func(field string, relations []Relation, allowAlternatives bool) {
		for _, relation := range relations {
			err := grammars[format].checkRelation(relation)
			if err == nil && len(relation.Or) > 0 && !allowAlternatives {
				err = fmt.Errorf("%s cannot have alternatives; list each one", relation.Name)
			}
			if err != nil {
				problems = append(problems, fmt.Errorf("%s: %w", field, err))
			}
		}
	}
	checkAll("depends", pkg.Depends, true)
	checkAll("recommends", pkg.Recommends, true)
	checkAll("suggests", pkg.Suggests, true)
	checkAll("provides", pkg.Provides, false)
	checkAll("conflicts", pkg.Conflicts, false)
	checkAll("obsoletes", pkg.Obsoletes, false)
	if format == Deb {
		checkAll("replaces", pkg.Replaces, false)
		for _, provided := range pkg.Provides {
			if provided.Op != "" && provided.Op != "=" {
				problems = append(problems, fmt.Errorf("provides: %s can only have an exact version", provided.Name))
			}
		}
	}
	return errors.Join(problems...)
}

func (g grammar) checkRelation(relation Relation) error {
	for _, r := range relation.Choices() {
		if err := g.relationName.check("name", r.Name); err != nil {
			return err
		}
		if r.Op == "" && r.Version == "" {
			continue
		}
		if !slices.Contains([]string{"=", ">=", "<=", ">", "<"}, r.Op) {
			return fmt.Errorf("%s: operator %q must be one of = >= <= > <", r.Name, r.Op)
		}
		if err := g.relationVersion.check(r.Name+": version", r.Version); err != nil {
			return err
		}
	}
	return nil
}

func checkFiles(files []File) error {
	var problems []error
	kinds := make(map[string]FileKind, len(files))
	for _, file := range files {
		if kind, seen := kinds[file.Path]; seen && (kind != Dir || file.Kind != Dir) {
			problems = append(problems, fmt.Errorf("file %q is listed twice", file.Path))
		}
		kinds[file.Path] = file.Kind
		problems = append(problems, checkFile(file))
	}
	for _, file := range files {
		for _, parent := range file.Parents() {
			if kind, listed := kinds[parent]; listed && kind != Dir {
				problems = append(problems, fmt.Errorf("file %q lies below %q, which is not a directory", file.Path, parent))
			}
		}
	}
	return errors.Join(problems...)
}

func checkFile(file File) error {
	switch {
	case !path.IsAbs(file.Path) || path.Clean(file.Path) != file.Path || file.Path == "/":
		return fmt.Errorf("file %q must have a clean absolute path below /", file.Path)
	case file.Kind < Regular || file.Kind > Dir:
		return fmt.Errorf("file %q is of unknown kind %d", file.Path, file.Kind)
	case file.Kind == Symlink && file.Target == "":
		return fmt.Errorf("link %q has no target", file.Path)
	case file.Kind == Config && strings.TrimSpace(file.Path) != file.Path:
		return fmt.Errorf("configuration file %q ends in a space, which dpkg would drop", file.Path)
	}
	return errors.Join(checkText("file", file.Path, ""), checkText("link target", file.Target, ""))
}

var posixShebang = regexp.MustCompile(`^#! ?(/usr)?/bin/sh\b`)

// checkScript has the host's sh parse a script, without running it.
func checkScript(name, script string) error {
	if strings.ContainsRune(script, 0) {
		return fmt.Errorf("the %s script holds a NUL byte", name)
	}
	if script == "" || strings.HasPrefix(script, "#!") && !posixShebang.MatchString(script) {
		return nil
	}
	parse := exec.Command("/bin/sh", "-n")
	parse.Stdin = strings.NewReader(script)
	if output, err := parse.CombinedOutput(); err != nil {
		return fmt.Errorf("the %s script is not valid sh: %s (%w)", name, bytes.TrimSpace(output), err)
	}
	return nil
}
