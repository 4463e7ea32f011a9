package index

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpm"
)

const (
	xmlHead      = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"
	namespace    = "http://linux.duke.edu/metadata/"
	rpmNamespace = `xmlns:rpm="` + namespace + `rpm"`
	packageEnd   = "</package>\n"

	changelogLimit = 10
)

// Yum lists yum's indexes, in the order of an Entry.
var Yum = []Document{
	{"primary", xmlHead + `<metadata xmlns="` + namespace + `common" ` + rpmNamespace + " packages=\"%d\">\n",
		"</metadata>\n", packageEnd},
	{"filelists", xmlHead + `<filelists xmlns="` + namespace + "filelists\" packages=\"%d\">\n", "</filelists>\n", packageEnd},
	{"other", xmlHead + `<otherdata xmlns="` + namespace + "other\" packages=\"%d\">\n", "</otherdata>\n", packageEnd},
}

// xmlText gathers XML. Its printf escapes every string that it is given.
type xmlText []byte

func (m *xmlText) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = escape(text)
		}
	}
	*m = fmt.Appendf(*m, format, args...)
}

// escape drops what XML cannot hold, and reads bytes that are not UTF-8 as Latin-1.
func escape(text string) string {
	special := func(r rune) bool { return r < ' ' || r > '~' || r == '<' || r == '>' || r == '&' || r == '"' }
	if !strings.ContainsFunc(text, special) {
		return text
	}
	var clean []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			r = rune(text[0])
		}
		if r >= ' ' || r == '\n' || r == '\t' || r == '\r' {
			clean = utf8.AppendRune(clean, r)
		}
		text = text[size:]
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, clean) // A Builder cannot fail.
	return escaped.String()
}

// RPMEntry describes an rpm that lies at location, relative to its yum root.
func RPMEntry(pkg *pkgfmt.Info, location string) Entry {
	var filelists, other xmlText
	for _, m := range []*xmlText{&filelists, &other} {
		m.printf("<package pkgid=\"%s\" name=\"%s\" arch=\"%s\">\n", pkg.SHA256, pkg.Name, pkg.Arch)
		m.version(pkg)
	}
	for _, file := range pkg.RPM.Files {
		filelists.file(file)
	}
	// Oldest first, and no two on the same second: clients order entries by date.
	var date int64
	for i := min(len(pkg.RPM.Changelog), changelogLimit) - 1; i >= 0; i-- {
		entry := pkg.RPM.Changelog[i]
		date = max(entry.Time, date+1)
		other.printf("  <changelog author=\"%s\" date=\"%d\">%s</changelog>\n", strings.TrimRight(entry.Author, " "),
			date, entry.Text)
	}
	return Entry{append(primary(pkg, location), packageEnd...), append(filelists, packageEnd...), append(other, packageEnd...)}
}

func primary(pkg *pkgfmt.Info, location string) xmlText {
	var m xmlText
	info := pkg.RPM
	m.printf("<package type=\"rpm\">\n  <name>%s</name>\n  <arch>%s</arch>\n", pkg.Name, pkg.Arch)
	m.version(pkg)
	// The file's time is given as the build time, which is the same in every copy.
	m.printf(`  <checksum type="sha256" pkgid="YES">%s</checksum>
  <summary>%s</summary>
  <description>%s</description>
  <packager>%s</packager>
  <url>%s</url>
  <time file="%d" build="%d"/>
  <size package="%d" installed="%d" archive="%d"/>
  <location href="%s"/>
  <format>
  <rpm:license>%s</rpm:license>
  <rpm:vendor>%s</rpm:vendor>
  <rpm:group>%s</rpm:group>
  <rpm:buildhost>%s</rpm:buildhost>
  <rpm:sourcerpm>%s</rpm:sourcerpm>
  <rpm:header-range start="%d" end="%d"/>
`, pkg.SHA256, info.Summary, info.Description, info.Packager, info.URL, info.BuildTime, info.BuildTime,
		pkg.Size, info.InstalledSize, info.ArchiveSize, location,
		info.License, info.Vendor, info.Group, info.BuildHost, info.SourceRPM, info.HeaderStart, info.HeaderEnd)
	m.relations("provides", info.Provides)
	m.relations("requires", externalRequires(info))
	m.relations("conflicts", info.Conflicts)
	m.relations("obsoletes", info.Obsoletes)
	m.relations("suggests", info.Suggests)
	m.relations("enhances", info.Enhances)
	m.relations("recommends", info.Recommends)
	m.relations("supplements", info.Supplements)
	for _, file := range info.Files {
		if isPrimary(file.Path) {
			m.file(file)
		}
	}
	m.printf("  </format>\n")
	return m
}

func (m *xmlText) version(pkg *pkgfmt.Info) {
	epoch, version, release := pkgfmt.SplitVersion(pkg.Version)
	m.printf("  <version epoch=\"%s\" ver=\"%s\" rel=\"%s\"/>\n", cmp.Or(epoch, "0"), version, release)
}

func (m *xmlText) file(file rpm.File) {
	switch {
	case file.Dir:
		m.printf("  <file type=\"dir\">%s</file>\n", file.Path)
	case file.Ghost:
		m.printf("  <file type=\"ghost\">%s</file>\n", file.Path)
	default:
		m.printf("  <file>%s</file>\n", file.Path)
	}
}

var flagNames = map[string]string{"<": "LT", "<=": "LE", "=": "EQ", ">=": "GE", ">": "GT"}

func (m *xmlText) relations(kind string, relations []pkgfmt.Relation) {
	if len(relations) == 0 {
		return
	}
	m.printf("  <rpm:%s>\n", kind)
	for _, relation := range relations {
		m.printf("    <rpm:entry name=\"%s\"", relation.Name)
		if relation.Op != "" && relation.Version != "" {
			epoch, version, release := pkgfmt.SplitVersion(relation.Version)
			m.printf(" flags=\"%s\" epoch=\"%s\" ver=\"%s\"", flagNames[relation.Op], cmp.Or(epoch, "0"), version)
			if release != "" {
				m.printf(" rel=\"%s\"", release)
			}
		}
		if relation.Early && kind == "requires" {
			m.printf(` pre="1"`)
		}
		m.printf("/>\n")
	}
	m.printf("  </rpm:%s>\n", kind)
}

// isPrimary tells the files that clients expect to find without the file lists.
func isPrimary(path string) bool {
	return strings.HasPrefix(path, "/etc/") || strings.Contains(path, "bin/") || path == "/usr/lib/sendmail"
}

// externalRequires leaves out the requirements that createrepo_c does: rpm's own
// features, what the package itself meets, repeats, and all but the newest glibc.
func externalRequires(info *rpm.Info) []pkgfmt.Relation {
	type key struct {
		name, op, version string
		early             bool
	}
	met := map[key]bool{}
	for _, provided := range info.Provides {
		met[key{name: provided.Name, op: provided.Op, version: provided.Version}] = true
	}
	for _, file := range info.Files {
		if isPrimary(file.Path) {
			met[key{name: file.Path}] = true
		}
	}
	var needs, libc []pkgfmt.Relation
	last := map[string]key{}
	for _, need := range info.Requires {
		this := key{need.Name, need.Op, need.Version, need.Early}
		switch {
		case strings.HasPrefix(need.Name, "rpmlib("), last[need.Name] == this,
			met[key{name: need.Name, op: need.Op, version: need.Version}]:
		case libcNeed.MatchString(need.Name):
			libc = append(libc, need)
		default:
			needs, last[need.Name] = append(needs, need), this
		}
	}
	return append(needs, newestLibc(libc)...)
}

// libcNeed captures the symbol version and the word size.
var libcNeed = regexp.MustCompile(`^libc\.so\.6(?:\((?:GLIBC_([0-9.]+))?\))?(\(64bit\))?$`)

// newestLibc keeps one requirement for each word size.
func newestLibc(needs []pkgfmt.Relation) []pkgfmt.Relation {
	var newest []pkgfmt.Relation
	for _, need := range needs {
		match := libcNeed.FindStringSubmatch(need.Name)
		i := slices.IndexFunc(newest, func(kept pkgfmt.Relation) bool {
			return libcNeed.FindStringSubmatch(kept.Name)[2] == match[2]
		})
		if i < 0 {
			newest = append(newest, need)
		} else if rpm.Compare(match[1], libcNeed.FindStringSubmatch(newest[i].Name)[1]) > 0 {
			newest[i] = need
		}
	}
	return newest
}

// A Metadata is one index as repomd.xml lists it: compressed, and open.
type Metadata struct {
	Name       string
	File, Open Blob
}

// Repomd returns a yum repository's top file.
func Repomd(date time.Time, indexes []Metadata) []byte {
	m := xmlText(xmlHead + `<repomd xmlns="` + namespace + `repo" ` + rpmNamespace + ">\n")
	m.printf("  <revision>%d</revision>\n", date.Unix())
	for _, index := range indexes {
		m.printf(`  <data type="%s">
    <checksum type="sha256">%s</checksum>
    <open-checksum type="sha256">%s</open-checksum>
    <location href="%s"/>
    <timestamp>%d</timestamp>
    <size>%d</size>
    <open-size>%d</open-size>
  </data>
`, index.Name, index.File.SHA256, index.Open.SHA256, index.File.Path, date.Unix(), index.File.Size, index.Open.Size)
	}
	return append(m, "</repomd>\n"...)
}

type xmlLocation struct {
	Href string `xml:"href,attr"`
}

type xmlChecksum struct {
	Type string `xml:"type,attr"`
	Sum  string `xml:",chardata"`
}

func (c xmlChecksum) sha256() string {
	if c.Type != "sha256" {
		return ""
	}
	return c.Sum
}

// ParseRepomd returns the indexes that repomd.xml lists. A hash of another kind is left empty.
func ParseRepomd(text []byte) ([]Metadata, error) {
	var repomd struct {
		Data []struct {
			Type         string      `xml:"type,attr"`
			Checksum     xmlChecksum `xml:"checksum"`
			OpenChecksum xmlChecksum `xml:"open-checksum"`
			Location     xmlLocation `xml:"location"`
			Size         int64       `xml:"size"`
			OpenSize     int64       `xml:"open-size"`
		} `xml:"data"`
	}
	err := xml.Unmarshal(text, &repomd)
	var indexes []Metadata
	for _, data := range repomd.Data {
		indexes = append(indexes, Metadata{data.Type, Blob{data.Location.Href, data.Size, data.Checksum.sha256()},
			Blob{"", data.OpenSize, data.OpenChecksum.sha256()}})
	}
	return indexes, err
}

// ParsePrimary returns the files that the primary index lists.
func ParsePrimary(text []byte) ([]Blob, error) {
	var primary struct {
		Packages []struct {
			Checksum string      `xml:"checksum"`
			Location xmlLocation `xml:"location"`
			Size     struct {
				Package int64 `xml:"package,attr"`
			} `xml:"size"`
		} `xml:"package"`
	}
	err := xml.Unmarshal(text, &primary)
	var files []Blob
	for _, pkg := range primary.Packages {
		files = append(files, Blob{pkg.Location.Href, pkg.Size.Package, pkg.Checksum})
	}
	return files, err
}
