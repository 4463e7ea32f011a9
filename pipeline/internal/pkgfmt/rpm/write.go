// Package rpm writes, reads and signs rpms, and orders versions as rpm does.
//
// nfpm writes an rpm's header and go-rpmutils parses it. The payload is streamed
// here, because nfpm compresses on one core and cannot be given a compressor.
// BenchmarkRPMWriters in pkgfmt compares the two.
package rpm

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"slices"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/payload"
)

// ArchName returns a Package's architecture as rpm spells it, or "" for an unknown one.
func ArchName(arch string) string {
	if arch == model.ArchAll {
		return "noarch"
	}
	return model.Machines[arch]
}

// FileName returns the usual name of the package's file.
func FileName(pkg model.Package) string {
	return fmt.Sprintf("%s-%s.%s.rpm", pkg.Name, pkg.FullVersion(), ArchName(pkg.Arch))
}

// Write writes a valid package, and keeps the payload in spool until the headers are written.
func Write(out io.Writer, pkg model.Package, opt model.Options, spool *os.File) error {
	members, err := payload.Members(pkg.Files)
	if err != nil {
		return err
	}
	h, err := nfpmHead(pkg, members, opt.Time)
	if err != nil {
		return err
	}

	payloadDigest := sha256.New()
	compressed := &payload.Counter{Writer: io.MultiWriter(spool, payloadDigest)}
	var archive payload.Counter
	var fileDigests []string
	err = payload.Codecs[opt.Compression].Compress(compressed, payload.TotalSize(members), func(w io.Writer) (err error) {
		archive.Writer = w
		fileDigests, err = writeCPIO(&archive, members, opt.Time)
		return err
	})
	if err != nil {
		return err
	}
	tags := h.mainTable()
	tags[rpmutils.PAYLOADDIGEST] = stringsValue(hex.EncodeToString(payloadDigest.Sum(nil)))
	tags[rpmutils.PAYLOADCOMPRESSOR] = stringValue(opt.Compression)
	tags[tagPayloadFlags] = stringValue("6")
	describeFiles(tags, members, fileDigests)
	requireFeatures(tags, pkg, opt.Compression)
	addChangelog(tags, pkg, opt.Time)

	main, body := tags.encodeMain(), io.NewSectionReader(spool, 0, compressed.Size)
	signature, err := unsignedHeader(main, body, archive.Size)
	if err != nil {
		return err
	}
	front := slices.Concat(h.lead, signature, main)
	return copySigned(out, opt.SignRPM, func() io.Reader {
		return io.MultiReader(bytes.NewReader(front), io.NewSectionReader(spool, 0, compressed.Size))
	})
}

// describeFiles fills in what nfpm could not know from empty files. It lists files as the members are sorted.
func describeFiles(tags table, members []payload.Member, digests []string) {
	if len(members) == 0 {
		return
	}
	sizes := make([]uint32, len(members))
	targets := make([]string, len(members))
	for i, m := range members {
		sizes[i] = uint32(storedSize(m))
		if m.Kind == model.Symlink {
			targets[i] = m.Target
		}
	}
	tags[rpmutils.FILESIZES] = int32sValue(sizes...)
	tags[rpmutils.FILELINKTOS] = stringsValue(targets...)
	tags[rpmutils.FILEDIGESTS] = stringsValue(digests...)
	tags.setSize(rpmutils.SIZE, rpmutils.LONGSIZE, payload.TotalSize(members))
}

// requireFeatures makes an rpm that is too old for the package say what it lacks.
func requireFeatures(tags table, pkg model.Package, compression string) {
	const rpmlib = 1 << 24
	for _, feature := range []struct {
		name, since string
		used        bool
	}{
		{"PayloadIsXz", "5.2-1", compression == "xz"},
		{"PayloadIsZstd", "5.4.18-1", compression == "zstd"},
		// An rpm too old for these ignores Recommends altogether.
		{"RichDependencies", "4.12.0-1", slices.ContainsFunc(pkg.Depends, func(r model.Relation) bool { return len(r.Or) > 0 })},
	} {
		if feature.used {
			tags.extend(rpmutils.REQUIRENAME, stringsValue("rpmlib("+feature.name+")"))
			tags.extend(rpmutils.REQUIREVERSION, stringsValue(feature.since))
			tags.extend(rpmutils.REQUIREFLAGS, int32sValue(rpmlib|less|equal))
		}
	}
}

// unsignedHeader returns a signature header that has only sizes and digests.
func unsignedHeader(main []byte, compressed io.Reader, archiveSize int64) ([]byte, error) {
	whole := md5.New()
	size, err := io.Copy(whole, io.MultiReader(bytes.NewReader(main), compressed))
	if err != nil {
		return nil, err
	}
	tags := table{
		rpmutils.SIG_SHA1:   stringValue(fmt.Sprintf("%x", sha1.Sum(main))),
		rpmutils.SIG_SHA256: stringValue(fmt.Sprintf("%x", sha256.Sum256(main))),
		rpmutils.SIG_MD5:    binaryValue(whole.Sum(nil)),
	}
	tags.setSize(rpmutils.SIG_SIZE, rpmutils.SIG_LONGSIGSIZE, size)
	tags.setSize(rpmutils.SIG_PAYLOADSIZE, rpmutils.SIG_LONGARCHIVESIZE, archiveSize)
	return tags.encodeSignature(), nil
}

// copySigned writes the rpm that open returns, signed if there is a signer.
func copySigned(out io.Writer, signer model.Signer, open func() io.Reader) error {
	file := open()
	if signer != nil {
		signature, err := Sign(file, signer)
		if err != nil {
			return fmt.Errorf("signing: %w", err)
		}
		if file, err = signature.Apply(open()); err != nil {
			return err
		}
	}
	_, err := io.Copy(out, file)
	return err
}
