package rpm

import (
	"bytes"
	"errors"
	"io"
	"slices"

	rpmutils "github.com/sassoftware/go-rpmutils"

	"gdrstack/pipeline/internal/pkgfmt/model"
	"gdrstack/pipeline/internal/pkgfmt/sign"
)

// Every signature must verify for rpm to install a package, so these have to go.
var foreignSignatures = []int{rpmutils.SIG_DSA, rpmutils.SIG_GPG, sigPGP5, sigOpenPGP}

// A Signature turns one rpm into its signed copy.
type Signature struct {
	// front replaces the first replaced bytes of the file.
	front    []byte
	replaced int64
}

// Sign reads an rpm and signs it in place of whoever signed it before. The signer
// in rpmutils salts each signature, so its bytes would differ from run to run.
func Sign(file io.Reader, signer model.Signer) (Signature, error) {
	h, err := readHead(file)
	if err != nil {
		return Signature{}, err
	}
	tags := h.signatureTable()
	for _, tag := range append([]int{rpmutils.SIG_RESERVEDSPACE, sigReservedV6}, foreignSignatures...) {
		delete(tags, tag)
	}
	// rpm 4.11 knows no payload digest, so the payload is signed as well.
	for tag, data := range map[int]io.Reader{
		rpmutils.SIG_RSA: bytes.NewReader(h.main),
		rpmutils.SIG_PGP: io.MultiReader(bytes.NewReader(h.main), file),
	} {
		packet, err := signer(data)
		if err != nil {
			return Signature{}, err
		}
		// Every OpenPGP packet starts with its top bit set; armor does not.
		if len(packet) == 0 || packet[0]&0x80 == 0 {
			return Signature{}, errors.New("the signer did not return a binary OpenPGP signature")
		}
		tags[tag] = binaryValue(packet)
	}
	return Signature{slices.Concat(h.lead, tags.encodeSignature()), int64(h.GetRange().Start)}, nil
}

// Apply returns the signed copy of the rpm that Sign read.
func (s Signature) Apply(original io.Reader) (io.Reader, error) {
	_, err := io.CopyN(io.Discard, original, s.replaced)
	return io.MultiReader(bytes.NewReader(s.front), original), err
}

// signatureCheck verifies an rpm's signatures as its payload is written to it.
// The zero value has failed.
type signatureCheck struct {
	header *sign.PublicKey
	whole  *sign.Verifier
}

func newSignatureCheck(h head, trusted sign.Keyring) *signatureCheck {
	if slices.ContainsFunc(foreignSignatures, h.HasTag) {
		return &signatureCheck{}
	}
	signer, err := trusted.Verify(bytes.NewReader(h.main), h.binary(rpmutils.SIG_RSA))
	if err != nil {
		return &signatureCheck{}
	}
	if !h.HasTag(rpmutils.SIG_PGP) && h.text(rpmutils.PAYLOADDIGEST) != "" {
		return &signatureCheck{header: signer}
	}
	whole, err := sign.Keyring{signer}.Verifier(bytes.NewReader(h.binary(rpmutils.SIG_PGP)))
	if err != nil {
		return &signatureCheck{}
	}
	whole.Write(h.main)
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
