package pkgfmt

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"gdrstack/pipeline/internal/pkgfmt/rpmhead"
)

// senseRPMLib marks a requirement, with <=, on a feature of rpm itself.
const senseRPMLib = 1<<24 | 1<<3 | 1<<1

var cpioTypes = map[FileKind]uint32{Regular: 0o100000, Config: 0o100000, Symlink: 0o120000, Dir: 0o040000}

func writeRPM(out io.Writer, pkg Package, members []member, opt Options, spool *os.File) error {
	empty, err := skeleton(pkg, members, opt)
	if err != nil {
		return err
	}
	head, err := rpmhead.Read(empty)
	if err != nil {
		return err
	}
	header := head.Main.Tags

	payloadDigest := sha256.New()
	payload := &countingWriter{Writer: io.MultiWriter(spool, payloadDigest)}
	var archive countingWriter
	var digests []string
	err = compress(payload, opt.Compression, contentSize(members), func(w io.Writer) (err error) {
		archive.Writer = w
		digests, err = writeCPIO(&archive, members, opt)
		return err
	})
	if err != nil {
		return err
	}
	header[rpmhead.TagPayloadSHA256] = rpmhead.Strings(hex.EncodeToString(payloadDigest.Sum(nil)))
	describeFiles(header, members, digests)
	header[rpmhead.TagPayloadCompressor] = rpmhead.String(opt.Compression)
	header[rpmhead.TagPayloadFlags] = rpmhead.String("6")
	requireFeatures(header, pkg, opt.Compression)

	encoded := header.EncodeMain()
	body := func() io.Reader {
		return io.MultiReader(bytes.NewReader(encoded), io.NewSectionReader(spool, 0, payload.size))
	}
	signatures, err := signRPM(encoded, body, opt.SignRPM)
	if err != nil {
		return err
	}
	signatures.SetSize(rpmhead.SigSize, rpmhead.SigLongSize, int64(len(encoded))+payload.size)
	signatures.SetSize(rpmhead.SigArchiveSize, rpmhead.SigLongArchiveSize, archive.size)
	front := slices.Concat(head.Lead, signatures.EncodeSignature())
	_, err = io.Copy(out, io.MultiReader(bytes.NewReader(front), body()))
	return err
}

// requireFeatures makes an rpm that is too old for the package say what it lacks.
func requireFeatures(h rpmhead.Tags, pkg Package, compression string) {
	for _, feature := range []struct {
		name, since string
		used        bool
	}{
		{"PayloadIsXz", "5.2-1", compression == "xz"},
		{"PayloadIsZstd", "5.4.18-1", compression == "zstd"},
		// An rpm too old for these ignores Recommends altogether.
		{"RichDependencies", "4.12.0-1", slices.ContainsFunc(pkg.Depends, func(r Relation) bool { return len(r.Or) > 0 })},
	} {
		if feature.used {
			h.Extend(rpmhead.TagRequireName, rpmhead.Strings("rpmlib("+feature.name+")"))
			h.Extend(rpmhead.TagRequireVersion, rpmhead.Strings(feature.since))
			h.Extend(rpmhead.TagRequireFlags, rpmhead.Int32s(senseRPMLib))
		}
	}
}

// describeFiles fills in what the skeleton's empty files left out. nfpm
// lists files as the members are sorted.
func describeFiles(h rpmhead.Tags, members []member, digests []string) {
	if len(members) == 0 {
		return
	}
	sizes := make([]uint32, len(members))
	targets := make([]string, len(members))
	for i, m := range members {
		sizes[i] = uint32(m.size)
		if m.Kind == Symlink {
			sizes[i], targets[i] = uint32(len(m.Target)), m.Target
		}
	}
	h[rpmhead.TagFileSizes] = rpmhead.Int32s(sizes...)
	h[rpmhead.TagFileLinkTos] = rpmhead.Strings(targets...)
	h[rpmhead.TagFileDigests] = rpmhead.Strings(digests...)
	h.SetSize(rpmhead.TagSize, rpmhead.TagLongSize, contentSize(members))
}

// signRPM returns the digests, and with a signer the signatures, of the header
// alone and of the body, which is the header and the payload.
func signRPM(header []byte, body func() io.Reader, sign func(io.Reader) ([]byte, error)) (rpmhead.Tags, error) {
	whole := md5.New()
	if _, err := io.Copy(whole, body()); err != nil {
		return nil, err
	}
	signatures := rpmhead.Tags{
		rpmhead.SigHeaderSHA1:   rpmhead.String(fmt.Sprintf("%x", sha1.Sum(header))),
		rpmhead.SigHeaderSHA256: rpmhead.String(fmt.Sprintf("%x", sha256.Sum256(header))),
		rpmhead.SigMD5:          rpmhead.Binary(whole.Sum(nil)),
	}
	if sign == nil {
		return signatures, nil
	}
	for tag, signed := range map[uint32]io.Reader{rpmhead.SigHeaderRSA: bytes.NewReader(header), rpmhead.SigWholeRSA: body()} {
		signature, err := sign(signed)
		if err != nil {
			return nil, fmt.Errorf("signing: %w", err)
		}
		// Every OpenPGP packet starts with its top bit set; armor does not.
		if len(signature) == 0 || signature[0]&0x80 == 0 {
			return nil, errors.New("signing: the signer did not return a binary OpenPGP signature")
		}
		signatures[tag] = rpmhead.Binary(signature)
	}
	return signatures, nil
}

// writeCPIO writes the members in cpio's "newc" format and returns their digests.
func writeCPIO(out *countingWriter, members []member, opt Options) ([]string, error) {
	// begin starts an entry. Names and contents are aligned to four bytes.
	begin := func(name string, inode int, mode uint32, size int64) error {
		entry := make([]byte, -out.size&3)
		padding := len(entry)
		entry = fmt.Appendf(entry, "070701%08x%08x%016x%08x%08x%08x%032x%08x%08x%s\x00",
			inode, mode, 0, 1, opt.Time.Unix(), size, 0, len(name)+1, 0, name)
		_, err := out.Write(append(entry, make([]byte, -(len(entry)-padding)&3)...))
		return err
	}
	digests := make([]string, len(members))
	for i, m := range members {
		size := m.size
		if m.Kind == Symlink {
			size = int64(len(m.Target))
		}
		if size >= math.MaxUint32 {
			return nil, fmt.Errorf("%s is 4 GiB or more, too large for one file of an rpm", m.Path)
		}
		err := begin("."+m.Path, i+1, cpioTypes[m.Kind]|m.permissions(), size)
		if err == nil && m.Kind == Symlink {
			_, err = io.WriteString(out, m.Target)
		} else if err == nil && m.HasContent() {
			digests[i], err = m.copyTo(out, sha256.New())
		}
		if err != nil {
			return nil, err
		}
	}
	return digests, begin("TRAILER!!!", 0, 0, 0)
}
