package pkgfile

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"regexp"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/rpmhead"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// RPM holds the parts of an rpm's header that yum metadata repeats.
type RPM struct {
	Summary, Description, Packager, URL, License, Vendor, Group, BuildHost, SourceRPM string

	BuildTime, InstalledSize, ArchiveSize, HeaderStart, HeaderEnd int64

	Provides, Requires, Conflicts, Obsoletes    []Relation
	Suggests, Enhances, Recommends, Supplements []Relation

	Files []File
	// Changelog starts with the newest entry.
	Changelog []ChangelogEntry

	// Signer is the fingerprint of the trusted key that made every signature, or "".
	Signer string
}

// A File is one path in an rpm.
type File struct {
	Path       string
	Dir, Ghost bool
}

// A ChangelogEntry is one entry of an rpm's changelog.
type ChangelogEntry struct {
	Author, Text string
	Time         int64
}

// SourceArch is the architecture of a source rpm.
const SourceArch = "src"

var rpmVersion = regexp.MustCompile(`^[\w.+~^]{1,200}$`)

func readRPM(file *bufio.Reader, trusted sign.Keyring) (*Package, error) {
	head, err := rpmhead.Read(file)
	if err != nil {
		return nil, err
	}
	signature, main := head.Signature, head.Main
	signatures := newSignatureCheck(signature, main, trusted)
	content, err := readPayload(file, signatures, signature, main)
	if err != nil {
		return nil, err
	}
	version, release := main.Text(rpmhead.TagVersion), main.Text(rpmhead.TagRelease)
	pkg := &Package{Format: pkgfmt.RPM, Name: main.Text(rpmhead.TagName), Version: version + "-" + release,
		Arch: main.Text(rpmhead.TagArch), Content: content, RPM: describe(signature, main)}
	if epoch := main.Number(rpmhead.TagEpoch); epoch > 0 {
		pkg.Version = fmt.Sprintf("%d:%s", epoch, pkg.Version)
	}
	if main.Number(rpmhead.TagSourcePackage) != 0 {
		pkg.Arch = SourceArch
	}
	pkg.RPM.HeaderStart, pkg.RPM.HeaderEnd = head.Start, head.Start+int64(len(main.Raw))
	pkg.RPM.Signer = signatures.signer()
	return pkg, errors.Join(checkField("name", pkg.Name, namePattern), checkField("version", version, rpmVersion),
		checkField("release", release, rpmVersion), checkField("architecture", pkg.Arch, archPattern))
}

// readPayload holds the package to its own sizes and digests, so that a damaged
// one is never signed. It returns a digest of the main header and the payload.
func readPayload(payload io.WriterTo, verifier io.Writer, signature, main *rpmhead.Header) (string, error) {
	digest, legacy := sha256.New(), md5.New()
	sink := io.MultiWriter(digest, verifier)
	wantDigest, wantLegacy := main.Text(rpmhead.TagPayloadSHA256), signature.Tags[rpmhead.SigMD5].Data
	useLegacy := len(wantDigest) != 2*sha256.Size
	if useLegacy {
		legacy.Write(main.Raw)
		sink = io.MultiWriter(sink, legacy)
	}
	size, err := payload.WriteTo(sink)
	if err != nil {
		return "", err
	}
	size += int64(len(main.Raw))
	wantSize := cmp.Or(signature.Number(rpmhead.SigLongSize), signature.Number(rpmhead.SigSize), size)
	headerSHA256, headerSHA1 := sha256.Sum256(main.Raw), sha1.Sum(main.Raw)
	differs := func(want string, got []byte) bool { return want != "" && want != hex.EncodeToString(got) }
	switch {
	case size < wantSize:
		return "", errCutShort
	case differs(signature.Text(rpmhead.SigHeaderSHA256), headerSHA256[:]), differs(signature.Text(rpmhead.SigHeaderSHA1), headerSHA1[:]):
		return "", rpmhead.ErrDamaged
	case size > wantSize, !useLegacy && differs(wantDigest, digest.Sum(nil)),
		useLegacy && wantLegacy != nil && !bytes.Equal(wantLegacy, legacy.Sum(nil)):
		return "", errors.New("the rpm's payload does not match its digest")
	}
	return fmt.Sprintf("%x", sha256.Sum256(digest.Sum(headerSHA256[:]))), nil
}

func describe(signature, h *rpmhead.Header) *RPM {
	rpm := &RPM{
		Summary: h.Text(rpmhead.TagSummary), Description: h.Text(rpmhead.TagDescription), Packager: h.Text(rpmhead.TagPackager),
		URL: h.Text(rpmhead.TagURL), License: h.Text(rpmhead.TagLicense), Vendor: h.Text(rpmhead.TagVendor), Group: h.Text(rpmhead.TagGroup),
		BuildHost: h.Text(rpmhead.TagBuildHost), SourceRPM: h.Text(rpmhead.TagSourceRPM), BuildTime: h.Number(rpmhead.TagBuildTime),

		InstalledSize: cmp.Or(h.Number(rpmhead.TagLongSize), h.Number(rpmhead.TagSize)),
		ArchiveSize:   cmp.Or(signature.Number(rpmhead.SigLongArchiveSize), signature.Number(rpmhead.SigArchiveSize), h.Number(rpmhead.TagArchiveSize)),

		// The tags of each kind's names, flags and versions.
		Provides:    relations(h, 1047, 1112, 1113),
		Requires:    relations(h, 1049, 1048, 1050),
		Conflicts:   relations(h, 1054, 1053, 1055),
		Obsoletes:   relations(h, 1090, 1114, 1115),
		Recommends:  relations(h, 5046, 5048, 5047),
		Suggests:    relations(h, 5049, 5051, 5050),
		Supplements: relations(h, 5052, 5054, 5053),
		Enhances:    relations(h, 5055, 5057, 5056),
	}
	const typeBits, directory, ghost = 0o170000, 0o040000, 1 << 6
	dirs, dirIndexes, modes, flags := h.Texts(rpmhead.TagDirNames), h.Numbers(rpmhead.TagDirIndexes), h.Numbers(rpmhead.TagFileModes), h.Numbers(rpmhead.TagFileFlags)
	for i, base := range h.Texts(rpmhead.TagBaseNames) {
		rpm.Files = append(rpm.Files, File{Path: at(dirs, int(at(dirIndexes, i))) + base,
			Dir: at(modes, i)&typeBits == directory, Ghost: at(flags, i)&ghost != 0})
	}
	authors, texts := h.Texts(rpmhead.TagChangelogName), h.Texts(rpmhead.TagChangelogText)
	for i, time := range h.Numbers(rpmhead.TagChangelogTime) {
		rpm.Changelog = append(rpm.Changelog, ChangelogEntry{Author: at(authors, i), Text: at(texts, i), Time: time})
	}
	return rpm
}

func relations(h *rpmhead.Header, nameTag, flagsTag, versionTag uint32) []Relation {
	const less, greater, equal, prerequisite, preScript, postScript = 1 << 1, 1 << 2, 1 << 3, 1 << 6, 1 << 9, 1 << 10
	ops := map[int64]string{less: "<", less | equal: "<=", equal: "=", greater | equal: ">=", greater: ">"}
	flags, versions := h.Numbers(flagsTag), h.Texts(versionTag)
	var all []Relation
	for i, name := range h.Texts(nameTag) {
		all = append(all, Relation{Name: name, Op: ops[at(flags, i)&(less|greater|equal)],
			Version: at(versions, i), Early: at(flags, i)&(prerequisite|preScript|postScript) != 0})
	}
	return all
}

// at returns an element of one of several parallel arrays, or zero if that one is short.
func at[T any](list []T, i int) (element T) {
	if i >= 0 && i < len(list) {
		element = list[i]
	}
	return element
}
