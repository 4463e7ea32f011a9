package pkgfile

import (
	"bytes"
	"io"
	"slices"
	"time"

	"gdrstack/pipeline/internal/pkgfmt/rpmhead"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// Every signature must verify for rpm to install a package, so these have to go.
var foreignSignatures = []uint32{rpmhead.SigHeaderDSA, rpmhead.SigWholeDSA, rpmhead.SigWholePGP5, rpmhead.SigOpenPGP}

// A Signature turns one rpm into its signed copy.
type Signature struct {
	// head replaces the first replaced bytes of the file.
	head     []byte
	replaced int64
}

// SignRPM reads an rpm and signs it in place of whoever signed it before.
func SignRPM(file io.Reader, key *sign.Key, at time.Time) (Signature, error) {
	head, err := rpmhead.Read(file)
	if err != nil {
		return Signature{}, err
	}
	signature, main := head.Signature, head.Main
	for _, tag := range append([]uint32{rpmhead.SigReserved, rpmhead.SigReservedV6}, foreignSignatures...) {
		delete(signature.Tags, tag)
	}
	// rpm 4.11 knows no payload digest, so the payload is signed as well.
	for tag, data := range map[uint32]io.Reader{
		rpmhead.SigHeaderRSA: bytes.NewReader(main.Raw),
		rpmhead.SigWholeRSA:  io.MultiReader(bytes.NewReader(main.Raw), file),
	} {
		packet, err := key.Detached(data, at)
		if err != nil {
			return Signature{}, err
		}
		signature.Tags[tag] = rpmhead.Binary(packet)
	}
	return Signature{slices.Concat(head.Lead, signature.EncodeSignature()), head.Start}, nil
}

// Apply returns the signed copy of the rpm that SignRPM read.
func (s Signature) Apply(original io.Reader) (io.Reader, error) {
	_, err := io.CopyN(io.Discard, original, s.replaced)
	return io.MultiReader(bytes.NewReader(s.head), original), err
}

// signatureCheck verifies an rpm's signatures as its payload is written to it.
// The zero value has failed.
type signatureCheck struct {
	header *sign.PublicKey
	whole  *sign.Verifier
}

func newSignatureCheck(signature, main *rpmhead.Header, trusted sign.Keyring) *signatureCheck {
	if slices.ContainsFunc(foreignSignatures, func(tag uint32) bool { return signature.Has(tag) }) {
		return &signatureCheck{}
	}
	signer, err := trusted.Verify(bytes.NewReader(main.Raw), signature.Tags[rpmhead.SigHeaderRSA].Data)
	if err != nil {
		return &signatureCheck{}
	}
	packet := signature.Tags[rpmhead.SigWholeRSA].Data
	if packet == nil && main.Text(rpmhead.TagPayloadSHA256) != "" {
		return &signatureCheck{header: signer}
	}
	whole, err := sign.Keyring{signer}.Verifier(bytes.NewReader(packet))
	if err != nil {
		return &signatureCheck{}
	}
	whole.Write(main.Raw)
	return &signatureCheck{signer, whole}
}

func (c *signatureCheck) Write(payload []byte) (int, error) {
	if c.whole == nil {
		return len(payload), nil
	}
	return c.whole.Write(payload)
}

func (c *signatureCheck) signer() string {
	if c.header == nil {
		return ""
	}
	if c.whole != nil {
		if _, err := c.whole.Signer(); err != nil {
			return ""
		}
	}
	return c.header.Fingerprint()
}
