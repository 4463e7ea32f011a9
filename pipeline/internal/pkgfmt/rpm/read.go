package rpm

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"time"

	rpmutils "github.com/sassoftware/go-rpmutils"
	"github.com/sassoftware/go-rpmutils/cpio"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// SourceArch is the architecture of a source rpm.
const SourceArch = "src"

// Info holds the parts of an rpm's header that yum metadata repeats.
type Info struct {
	Name, Version, Release, Arch string

	Summary, Description, Packager, URL, License, Vendor, Group, BuildHost, SourceRPM string

	Epoch, BuildTime, InstalledSize, ArchiveSize, HeaderStart, HeaderEnd int64

	Provides, Requires, Conflicts, Obsoletes    []model.Relation
	Suggests, Enhances, Recommends, Supplements []model.Relation

	Files []File
	// Changelog starts with the newest entry.
	Changelog []ChangelogEntry

	// Content is a digest of the main header and the payload, so signing does not change it. Repositories store it.
	Content string
	// Signer is the fingerprint of the trusted key that made every signature, or "".
	Signer string
	// Signed is the date of that key's signature.
	Signed time.Time
}

// A File is one path in an rpm's header.
type File struct {
	Path       string
	Dir, Ghost bool
}

// A ChangelogEntry is one entry of an rpm's changelog.
type ChangelogEntry struct {
	Author, Text string
	Time         int64
}

// Read reads a whole rpm and checks its sizes and digests, so that a damaged one
// is never signed. It decompresses the payload only if there is a visitor.
func Read(file io.Reader, trusted sign.Keyring, visit model.Visitor) (*Info, error) {
	h, err := readHead(file)
	if err != nil {
		return nil, err
	}
	// rpmutils has checked the header's SHA-256. rpm checks this one too.
	if want := h.text(rpmutils.SIG_SHA1); want != "" && want != fmt.Sprintf("%x", sha1.Sum(h.main)) {
		return nil, errDamaged
	}
	signatures, digest, md5Digest := newSignatureCheck(h, trusted), sha256.New(), md5.New()
	checks := &payload.Counter{Writer: io.MultiWriter(digest, signatures)}
	// An rpm from before 4.14 has only an MD5 of the header and the payload.
	wantDigest := h.text(rpmutils.PAYLOADDIGEST)
	hasDigest := len(wantDigest) == 2*sha256.Size
	if !hasDigest {
		md5Digest.Write(h.main)
		checks.Writer = io.MultiWriter(checks.Writer, md5Digest)
	}
	if visit != nil {
		if err := visitPayload(h, io.TeeReader(file, checks), visit); err != nil {
			return nil, err
		}
	}
	if _, err := io.Copy(checks, file); err != nil {
		return nil, err
	}

	size, wantMD5 := int64(len(h.main))+checks.Size, h.binary(rpmutils.SIG_MD5)
	switch wantSize := cmp.Or(h.number(rpmutils.SIG_LONGSIGSIZE), h.number(rpmutils.SIG_SIZE), size); {
	case size < wantSize:
		return nil, io.ErrUnexpectedEOF
	case size > wantSize, hasDigest && wantDigest != hex.EncodeToString(digest.Sum(nil)),
		!hasDigest && wantMD5 != nil && !bytes.Equal(wantMD5, md5Digest.Sum(nil)):
		return nil, errors.New("the rpm's payload does not match its digest")
	}
	info, headerDigest := describe(h), sha256.Sum256(h.main)
	info.Content = fmt.Sprintf("%x", sha256.Sum256(digest.Sum(headerDigest[:])))
	if info.Signer = signatures.signer(); info.Signer != "" {
		info.Signed = sign.SignedAt(h.binary(rpmutils.SIG_RSA))
	}
	return info, nil
}

func describe(h head) *Info {
	info := &Info{
		Name:        h.text(rpmutils.NAME),
		Epoch:       h.number(rpmutils.EPOCH),
		Version:     h.text(rpmutils.VERSION),
		Release:     h.text(rpmutils.RELEASE),
		Arch:        h.text(rpmutils.ARCH),
		Summary:     h.text(rpmutils.SUMMARY),
		Description: h.text(rpmutils.DESCRIPTION),
		Packager:    h.text(rpmutils.PACKAGER),
		URL:         h.text(rpmutils.URL),
		License:     h.text(rpmutils.LICENSE),
		Vendor:      h.text(rpmutils.VENDOR),
		Group:       h.text(rpmutils.GROUP),
		BuildHost:   h.text(rpmutils.BUILDHOST),
		SourceRPM:   h.text(rpmutils.SOURCERPM),
		BuildTime:   h.number(rpmutils.BUILDTIME),

		InstalledSize: cmp.Or(h.number(rpmutils.LONGSIZE), h.number(rpmutils.SIZE)),
		ArchiveSize:   cmp.Or(h.number(rpmutils.SIG_LONGARCHIVESIZE), h.number(rpmutils.SIG_PAYLOADSIZE), h.number(rpmutils.ARCHIVESIZE)),
		HeaderStart:   int64(h.GetRange().Start),
		HeaderEnd:     int64(h.GetRange().End),

		Provides:    h.relations(rpmutils.PROVIDENAME, rpmutils.PROVIDEFLAGS, rpmutils.PROVIDEVERSION),
		Requires:    h.relations(rpmutils.REQUIRENAME, rpmutils.REQUIREFLAGS, rpmutils.REQUIREVERSION),
		Conflicts:   h.relations(rpmutils.CONFLICTNAME, rpmutils.CONFLICTFLAGS, rpmutils.CONFLICTVERSION),
		Obsoletes:   h.relations(rpmutils.OBSOLETENAME, rpmutils.OBSOLETEFLAGS, rpmutils.OBSOLETEVERSION),
		Recommends:  h.relations(rpmutils.RECOMMENDNAME, rpmutils.RECOMMENDFLAGS, rpmutils.RECOMMENDVERSION),
		Suggests:    h.relations(rpmutils.SUGGESTNAME, rpmutils.SUGGESTFLAGS, rpmutils.SUGGESTVERSION),
		Supplements: h.relations(rpmutils.SUPPLEMENTNAME, rpmutils.SUPPLEMENTFLAGS, rpmutils.SUPPLEMENTVERSION),
		Enhances:    h.relations(rpmutils.ENHANCENAME, rpmutils.ENHANCEFLAGS, rpmutils.ENHANCEVERSION),
	}
	if h.number(tagSourcePackage) != 0 {
		info.Arch = SourceArch
	}
	// rpmutils' own GetFiles panics if one of these arrays is short.
	dirs, dirIndexes := h.texts(rpmutils.DIRNAMES), h.numbers(rpmutils.DIRINDEXES)
	modes, flags := h.numbers(rpmutils.FILEMODES), h.numbers(rpmutils.FILEFLAGS)
	for i, base := range h.texts(rpmutils.BASENAMES) {
		info.Files = append(info.Files, File{
			Path:  at(dirs, int(at(dirIndexes, i))) + base,
			Dir:   at(modes, i)&^permissionBits == cpio.S_ISDIR,
			Ghost: at(flags, i)&rpmutils.RPMFILE_GHOST != 0,
		})
	}
	authors, texts := h.texts(rpmutils.CHANGELOGNAME), h.texts(rpmutils.CHANGELOGTEXT)
	for i, seconds := range h.numbers(rpmutils.CHANGELOGTIME) {
		info.Changelog = append(info.Changelog, ChangelogEntry{Author: at(authors, i), Text: at(texts, i), Time: int64(seconds)})
	}
	return info
}

const less, greater, equal = rpmutils.RPMSENSE_LESS, rpmutils.RPMSENSE_GREATER, rpmutils.RPMSENSE_EQUAL

var operators = map[uint64]string{less: "<", less | equal: "<=", equal: "=", greater | equal: ">=", greater: ">"}

func (h head) relations(nameTag, flagsTag, versionTag int) (all []model.Relation) {
	const early = rpmutils.RPMSENSE_PREREQ | rpmutils.RPMSENSE_SCRIPT_PRE | rpmutils.RPMSENSE_SCRIPT_POST
	flags, versions := h.numbers(flagsTag), h.texts(versionTag)
	for i, name := range h.texts(nameTag) {
		all = append(all, model.Relation{Name: name, Op: operators[at(flags, i)&(less|greater|equal)],
			Version: at(versions, i), Early: at(flags, i)&early != 0})
	}
	return all
}

func visitPayload(h head, compressed io.Reader, visit model.Visitor) error {
	name := h.text(rpmutils.PAYLOADCOMPRESSOR)
	codec, ok := payload.Codecs[name]
	if !ok {
		return fmt.Errorf("its compression, %q, is not gzip, xz or zstd", name)
	}
	return codec.Decompress(compressed, func(plain io.Reader) error { return visitCPIO(plain, visit) })
}
