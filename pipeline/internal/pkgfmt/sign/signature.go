package sign

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const clearHeader = "-----BEGIN PGP SIGNED MESSAGE-----\n"

// Detached returns a binary signature of data, dated the later of at and the
// key's creation. The same key, data and time give the same bytes.
func (k *Key) Detached(data io.Reader, at time.Time) ([]byte, error) {
	return k.sign(packet.SigTypeBinary, data, at)
}

// Armored is Detached as text.
func (k *Key) Armored(data io.Reader, at time.Time) ([]byte, error) {
	signature, err := k.Detached(data, at)
	if err != nil {
		return nil, err
	}
	return armorBlock(openpgp.SignatureType, signature), nil
}

// ClearSigned returns text with its signature inline, as in apt's InRelease.
func (k *Key) ClearSigned(text []byte, at time.Time) ([]byte, error) {
	document := bytes.NewBufferString(clearHeader + "Hash: SHA256\n\n")
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t\r")
		if strings.HasPrefix(line, "-") {
			document.WriteString("- ")
		}
		document.WriteString(lines[i] + "\n")
	}
	signature, err := k.sign(packet.SigTypeText, strings.NewReader(strings.Join(lines, "\r\n")), at)
	if err != nil {
		return nil, err
	}
	document.Write(armorBlock(openpgp.SignatureType, signature))
	return document.Bytes(), nil
}

func (k *Key) sign(kind packet.SignatureType, data io.Reader, at time.Time) ([]byte, error) {
	if at.Before(k.Created()) {
		at = k.Created()
	}
	if !k.expires.IsZero() && at.After(k.expires) {
		return nil, k.errExpired()
	}
	digest := sha256.New()
	if _, err := io.Copy(digest, data); err != nil {
		return nil, err
	}
	return signaturePacket(k.private, k.primary, kind, digest, at, nil)
}

// Numbers from RFC 4880, sections 5.2.3.1 and 9.4.
const (
	subpacketCreated     = 2
	subpacketLifetime    = 9
	subpacketIssuer      = 16
	subpacketHashes      = 21
	subpacketKeyFlags    = 27
	subpacketFingerprint = 33
	hashSHA256           = 8
)

// certify returns the self-signature that binds a user id to a key from its creation. A zero expires means never.
func certify(private *rsa.PrivateKey, primary *packet.PublicKey, name string, expires time.Time) ([]byte, error) {
	digest := sha256.New()
	if err := primary.SerializeForHash(digest); err != nil {
		return nil, err
	}
	digest.Write(binary.BigEndian.AppendUint32([]byte{0xb4}, uint32(len(name))))
	digest.Write([]byte(name))
	preferences := slices.Concat(subpacket(subpacketKeyFlags, packet.KeyFlagCertify|packet.KeyFlagSign), subpacket(subpacketHashes, hashSHA256))
	if !expires.IsZero() {
		seconds := uint32(expires.Unix() - primary.CreationTime.Unix())
		preferences = append(preferences, subpacket(subpacketLifetime, binary.BigEndian.AppendUint32(nil, seconds)...)...)
	}
	return signaturePacket(private, primary, packet.SigTypePositiveCert, digest, primary.CreationTime, preferences)
}

// signaturePacket finishes a version 4 signature over what digest has read, laid
// out as GnuPG does. go-crypto's own marks subpackets critical, which the
// parsers in older rpm releases mishandle.
func signaturePacket(private *rsa.PrivateKey, primary *packet.PublicKey, kind packet.SignatureType,
	digest hash.Hash, at time.Time, extra []byte,
) ([]byte, error) {
	big16 := binary.BigEndian.AppendUint16
	hashed := slices.Concat(
		subpacket(subpacketFingerprint, append([]byte{4}, primary.Fingerprint...)...),
		subpacket(subpacketCreated, binary.BigEndian.AppendUint32(nil, uint32(at.Unix()))...),
		extra)
	body := append(big16([]byte{4, byte(kind), byte(packet.PubKeyAlgoRSA), hashSHA256}, uint16(len(hashed))), hashed...)
	digest.Write(body)
	digest.Write(binary.BigEndian.AppendUint32([]byte{4, 0xff}, uint32(len(body))))
	sum := digest.Sum(nil)
	raw, err := rsa.SignPKCS1v15(nil, private, crypto.SHA256, sum)
	if err != nil {
		return nil, err
	}
	issuer := subpacket(subpacketIssuer, binary.BigEndian.AppendUint64(nil, primary.KeyId)...)
	body = append(big16(body, uint16(len(issuer))), issuer...)
	number := new(big.Int).SetBytes(raw)
	body = append(big16(append(body, sum[:2]...), uint16(number.BitLen())), number.Bytes()...)
	const signatureWithTwoByteLength = 0x89
	return append(big16([]byte{signatureWithTwoByteLength}, uint16(len(body))), body...), nil
}

func subpacket(kind byte, content ...byte) []byte {
	return append([]byte{byte(len(content) + 1), kind}, content...)
}

// armorBlock keeps the optional checksum line, without which GnuPG misreads some blocks.
func armorBlock(kind string, packets []byte) []byte {
	var text bytes.Buffer
	// Writing to a buffer cannot fail.
	encoder, _ := armor.EncodeWithChecksumOption(&text, kind, nil, true)
	_, _ = encoder.Write(packets)
	_ = encoder.Close()
	return append(text.Bytes(), '\n')
}
