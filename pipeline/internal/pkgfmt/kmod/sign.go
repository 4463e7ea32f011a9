package kmod

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/rsa"
	_ "crypto/sha256" // for crypto.SHA256.New
	_ "crypto/sha512" // for crypto.SHA384.New and crypto.SHA512.New
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// A signed module is the ELF image, a PKCS#7 message, the kernel's struct
// module_signature (which ends with the message's length) and a marker.
const (
	signatureMarker = "~Module signature appended~\n"
	pkcs7Descriptor = "\x00\x00\x02\x00\x00\x00\x00\x00"
	trailerSize     = len(pkcs7Descriptor) + 4
)

var (
	oidData       = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	oidSignedData = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 2}
	oidRSA        = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 1}
)

type digest struct {
	name string
	hash crypto.Hash
	oid  asn1.ObjectIdentifier
}

var digests = []digest{
	{"sha256", crypto.SHA256, asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 1}},
	{"sha384", crypto.SHA384, asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 2}},
	{"sha512", crypto.SHA512, asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 2, 3}},
}

func (d digest) sum(data []byte) []byte {
	hash := d.hash.New()
	hash.Write(data)
	return hash.Sum(nil)
}

// pkcs7Message is the PKCS#7 that sign-file writes: detached, with no
// certificates and no signed attributes, so with no time in it.
type pkcs7Message struct {
	Type    asn1.ObjectIdentifier
	Content signedData `asn1:"explicit,tag:0"`
}

type signedData struct {
	Version int
	Digests []pkix.AlgorithmIdentifier `asn1:"set"`
	Content struct{ Type asn1.ObjectIdentifier }
	Signers []signerInfo `asn1:"set"`
}

type signerInfo struct {
	Version     int
	Certificate issuerAndSerial
	Digest      pkix.AlgorithmIdentifier
	Algorithm   pkix.AlgorithmIdentifier
	Signature   []byte
}

type issuerAndSerial struct {
	Issuer asn1.RawValue
	Serial *big.Int
}

// A Signer holds a site's Secure Boot key and its certificate.
type Signer struct {
	Certificate *x509.Certificate
	key         *rsa.PrivateKey
}

// ParseCertificate reads an X.509 certificate in DER or PEM.
func ParseCertificate(content []byte) (*x509.Certificate, error) {
	if block := findPEM(content, "CERTIFICATE"); block != nil {
		content = block.Bytes
	}
	certificate, err := x509.ParseCertificate(content)
	if err != nil {
		return nil, fmt.Errorf("it is not an X.509 certificate in DER or PEM: %w", err)
	}
	return certificate, nil
}

// NewSigner pairs an RSA private key in PEM with its certificate.
func NewSigner(keyPEM []byte, certificate *x509.Certificate) (*Signer, error) {
	block := findPEM(keyPEM, "PRIVATE KEY")
	if block == nil {
		return nil, errors.New("it holds no private key in PEM")
	}
	if strings.HasPrefix(block.Type, "ENCRYPTED") || block.Headers["DEK-Info"] != "" {
		return nil, errors.New("the key has a passphrase")
	}
	key, err := x509.ParsePKCS1PrivateKey(block.Bytes)
	if err != nil {
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
		var isRSA bool
		if key, isRSA = parsed.(*rsa.PrivateKey); !isRSA {
			return nil, errors.New("it is not an RSA key, the only kind that every kernel verifies")
		}
	}
	if !key.PublicKey.Equal(certificate.PublicKey) {
		return nil, fmt.Errorf("the key does not belong to the certificate of %s", certificate.Subject)
	}
	return &Signer{Certificate: certificate, key: key}, nil
}

func findPEM(content []byte, typeSuffix string) *pem.Block {
	for {
		block, rest := pem.Decode(content)
		if block == nil || strings.HasSuffix(block.Type, typeSuffix) {
			return block
		}
		content = rest
	}
}

// Sign returns the module, uncompressed, with the signature that the kernel's
// sign-file would give it. One that it already has is replaced.
func (s *Signer) Sign(module *Module, config Config) ([]byte, error) {
	// MODULE_SIG_KEY came with PKCS#7 signatures, in Linux 4.3.
	if _, modern := config["MODULE_SIG_KEY"]; config.enabled("MODULE_SIG") && !modern {
		return nil, errors.New("this kernel predates PKCS#7 module signatures, the only kind that gdrstack writes")
	}
	// The kernel's own digest is the one that is sure to be built in.
	name := cmp.Or(config["MODULE_SIG_HASH"], "sha256")
	index := slices.IndexFunc(digests, func(d digest) bool { return d.name == name })
	if index < 0 {
		return nil, fmt.Errorf("this kernel's modules are signed with %s; gdrstack signs with sha256, sha384 or sha512", name)
	}
	digest := digests[index]
	signature, err := rsa.SignPKCS1v15(nil, s.key, digest.hash, digest.sum(module.image))
	if err != nil {
		return nil, err
	}
	data := signedData{Version: 1, Digests: []pkix.AlgorithmIdentifier{{Algorithm: digest.oid}}}
	data.Content.Type = oidData
	data.Signers = []signerInfo{{
		Version:     1,
		Certificate: issuerAndSerial{asn1.RawValue{FullBytes: s.Certificate.RawIssuer}, s.Certificate.SerialNumber},
		Digest:      data.Digests[0],
		Algorithm:   pkix.AlgorithmIdentifier{Algorithm: oidRSA, Parameters: asn1.NullRawValue},
		Signature:   signature,
	}}
	encoded, err := asn1.Marshal(pkcs7Message{Type: oidSignedData, Content: data})
	if err != nil {
		return nil, err
	}
	length := binary.BigEndian.AppendUint32(nil, uint32(len(encoded)))
	return slices.Concat(module.image, encoded, []byte(pkcs7Descriptor), length, []byte(signatureMarker)), nil
}

// Verify checks that the certificate's key signed exactly this module.
func (m *Module) Verify(certificate *x509.Certificate) error {
	if m.signature == nil {
		return errors.New("it is not signed")
	}
	var parsed pkcs7Message
	if _, err := asn1.Unmarshal(m.signature, &parsed); err != nil || len(parsed.Content.Signers) != 1 {
		return errors.New("its signature is not the PKCS#7 message of one signer")
	}
	signer := parsed.Content.Signers[0]
	if !bytes.Equal(signer.Certificate.Issuer.FullBytes, certificate.RawIssuer) ||
		signer.Certificate.Serial.Cmp(certificate.SerialNumber) != 0 {
		return fmt.Errorf("it is signed with another certificate than that of %s", certificate.Subject)
	}
	index := slices.IndexFunc(digests, func(d digest) bool { return d.oid.Equal(signer.Digest.Algorithm) })
	key, isRSA := certificate.PublicKey.(*rsa.PublicKey)
	if index < 0 || !isRSA {
		return errors.New("its signature is not RSA with SHA-2")
	}
	if rsa.VerifyPKCS1v15(key, digests[index].hash, digests[index].sum(m.image), signer.Signature) != nil {
		return errors.New("it was changed after it was signed")
	}
	return nil
}

func splitSignature(content []byte) (image, signature []byte, err error) {
	signed, ok := bytes.CutSuffix(content, []byte(signatureMarker))
	if !ok {
		return content, nil, nil
	}
	if end := len(signed) - trailerSize; end > 0 {
		if length := int64(binary.BigEndian.Uint32(signed[len(signed)-4:])); length < int64(end) {
			return signed[:end-int(length)], signed[end-int(length) : end], nil
		}
	}
	return nil, nil, errors.New("its signature is longer than the file")
}

// SignedBy names the certificate that the module's signature claims, or is "" if it has none.
func (m *Module) SignedBy() string {
	if m.signature == nil {
		return ""
	}
	var parsed pkcs7Message
	if _, err := asn1.Unmarshal(m.signature, &parsed); err != nil || len(parsed.Content.Signers) == 0 {
		return "an unknown signer"
	}
	certificate := parsed.Content.Signers[0].Certificate
	var issuer pkix.RDNSequence
	_, _ = asn1.Unmarshal(certificate.Issuer.FullBytes, &issuer) // the serial number alone still tells signers apart
	return fmt.Sprintf("%s, serial %X", issuer, certificate.Serial)
}
