package sign

import (
	"bytes"
	"crypto/rsa"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

const (
	minimumBits  = 2048
	expiryNotice = 90 * 24 * time.Hour
)

// A PublicKey is a primary key with its main user id. Subkeys are left out:
// nothing is signed with them, and old rpm fails to import some kinds.
type PublicKey struct {
	primary *packet.PublicKey
	name    string
	expires time.Time
	// since and renewed are the dates of the first and the last self-signature. They differ once a key is extended.
	since, renewed time.Time
	// packet is the key itself; identity is the user id and those self-signatures.
	packet, identity []byte
}

func newPublicKey(entity *openpgp.Entity) (*PublicKey, error) {
	primary, identity := entity.PrimaryKey, entity.PrimaryIdentity()
	bits, err := primary.BitLength()
	switch {
	case err != nil || primary.Version != 4 || primary.PubKeyAlgo != packet.PubKeyAlgoRSA || bits < minimumBits:
		return nil, fmt.Errorf("the primary key must be version 4 RSA of %d bits or more, or some rpm or apt will refuse it", minimumBits)
	case identity == nil || identity.SelfSignature == nil:
		return nil, errors.New("the key has no signed user id")
	case len(entity.Revocations) > 0:
		return nil, errors.New("the key is revoked")
	case identity.SelfSignature.FlagsValid && !identity.SelfSignature.FlagSign:
		return nil, errors.New("the primary key is not marked for signing, and rpm 4.11 cannot verify a subkey")
	case identity.SelfSignature.Hash.Size() < sha256.Size:
		return nil, fmt.Errorf("the key is self-signed with %v, which current apt and rpm refuse", identity.SelfSignature.Hash)
	}
	var keyPacket, identityPackets bytes.Buffer
	err = errors.Join(primary.Serialize(&keyPacket), identity.UserId.Serialize(&identityPackets))
	first := firstBinding(primary, identity)
	for _, binding := range slices.Compact([]*packet.Signature{first, identity.SelfSignature}) {
		err = errors.Join(err, binding.Serialize(&identityPackets))
	}
	if err != nil {
		return nil, err
	}
	key := &PublicKey{primary: primary, name: identity.Name, packet: keyPacket.Bytes(), identity: identityPackets.Bytes(),
		since: first.CreationTime.UTC(), renewed: identity.SelfSignature.CreationTime.UTC()}
	if seconds := identity.SelfSignature.KeyLifetimeSecs; seconds != nil && *seconds > 0 {
		key.expires = key.Created().Add(time.Duration(*seconds) * time.Second)
	}
	return key, nil
}

// Fingerprint returns 40 upper-case hexadecimal digits.
func (k *PublicKey) Fingerprint() string { return fmt.Sprintf("%X", k.primary.Fingerprint) }

// Modulus returns the key's RSA modulus, by which a copy of its private half can be recognised.
func (k *PublicKey) Modulus() []byte { return k.primary.PublicKey.(*rsa.PublicKey).N.Bytes() }

// Name returns the user id.
func (k *PublicKey) Name() string { return k.name }

// Created returns when the key was made.
func (k *PublicKey) Created() time.Time { return k.primary.CreationTime.UTC() }

// Expires returns when the key expires, or zero if it never does.
func (k *PublicKey) Expires() time.Time { return k.expires }

// Public returns the armored public key.
func (k *PublicKey) Public() []byte { return Keyring{k}.OneBlock() }

// ExpiryWarning returns a sentence from 90 days before the key expires, else "".
func (k *PublicKey) ExpiryWarning(now time.Time) string {
	if k.expires.IsZero() || k.expires.Sub(now) > expiryNotice {
		return ""
	}
	verb := "expires"
	if now.After(k.expires) {
		verb = "expired"
	}
	return fmt.Sprintf("signing key %s %s on %s, and nodes then refuse the repository; see `gdrstack repo key --help`",
		k.Fingerprint(), verb, k.expires.Format(time.DateOnly))
}

// A Keyring is the keys that a repository's clients trust.
type Keyring []*PublicKey

// ParseKeyring reads the public half of every key in one or more armored blocks.
func ParseKeyring(armored []byte) (Keyring, error) {
	entities, err := readEntities(armored)
	if err != nil {
		return nil, fmt.Errorf("not an armored OpenPGP key: %w", err)
	}
	ring := make(Keyring, len(entities))
	for i, entity := range entities {
		if ring[i], err = newPublicKey(entity); err != nil {
			return nil, err
		}
	}
	return ring, nil
}

// SplitArmor returns each armored block whose type starts with kind. The
// OpenPGP library reads only the first block of a text, and loses the rest.
func SplitArmor(text []byte, kind string) (blocks []io.Reader) {
	begin := []byte("-----BEGIN " + kind)
	for _, rest := range bytes.Split(text, begin)[1:] {
		blocks = append(blocks, bytes.NewReader(slices.Concat(begin, rest)))
	}
	return blocks
}

func readEntities(armored []byte) (openpgp.EntityList, error) {
	var entities openpgp.EntityList
	for _, block := range SplitArmor(armored, "PGP ") {
		more, err := openpgp.ReadArmoredKeyRing(block)
		if err != nil {
			return nil, err
		}
		entities = append(entities, more...)
	}
	if len(entities) == 0 {
		return nil, errors.New("it holds no key")
	}
	return entities, nil
}

// Find returns the key with a fingerprint, or nil.
func (r Keyring) Find(fingerprint string) *PublicKey {
	if i := slices.IndexFunc(r, func(k *PublicKey) bool { return k.Fingerprint() == fingerprint }); i >= 0 {
		return r[i]
	}
	return nil
}

// Blocks returns an armored block for each key, as `rpm --import` needs them.
func (r Keyring) Blocks() []byte {
	var blocks []byte
	for _, key := range r {
		blocks = append(blocks, key.Public()...)
	}
	return blocks
}

// OneBlock returns all the keys in one armored block, as apt's Signed-By needs them.
func (r Keyring) OneBlock() []byte {
	var packets []byte
	for _, key := range r {
		packets = slices.Concat(packets, key.packet, key.identity)
	}
	return armorBlock(openpgp.PublicKeyType, packets)
}

// Verify checks a detached signature, binary or armored, and returns the key that made it.
func (r Keyring) Verify(data io.Reader, signature []byte) (*PublicKey, error) {
	var packets io.Reader = bytes.NewReader(signature)
	if bytes.HasPrefix(signature, []byte("-----BEGIN")) {
		block, err := armor.Decode(packets)
		if err != nil {
			return nil, fmt.Errorf("unreadable signature: %w", err)
		}
		packets = block.Body
	}
	return r.verify(data, packets)
}

// VerifyClear checks a clear-signed document and returns its text.
func (r Keyring) VerifyClear(document []byte) ([]byte, error) {
	block, rest := clearsign.Decode(document)
	if block == nil || len(bytes.TrimSpace(rest)) > 0 || !bytes.HasPrefix(document, []byte(clearHeader)) {
		return nil, errors.New("not a clear-signed document")
	}
	if _, err := r.verify(bytes.NewReader(block.Bytes), block.ArmoredSignature.Body); err != nil {
		return nil, err
	}
	return append(bytes.TrimSuffix(block.Plaintext, []byte("\n")), '\n'), nil
}

func (r Keyring) verify(data, packets io.Reader) (*PublicKey, error) {
	verifier, err := r.Verifier(packets)
	if err != nil {
		return nil, err
	}
	if _, err := io.Copy(verifier, data); err != nil {
		return nil, err
	}
	return verifier.Signer()
}

// A Verifier checks one signature against what is written to it.
type Verifier struct {
	hash.Hash
	key       *PublicKey
	signature *packet.Signature
}

// Verifier starts to check a binary signature.
func (r Keyring) Verifier(packets io.Reader) (*Verifier, error) {
	first, err := packet.Read(packets)
	if err != nil {
		return nil, fmt.Errorf("unreadable signature: %w", err)
	}
	signature, ok := first.(*packet.Signature)
	if !ok || signature.IssuerKeyId == nil {
		return nil, errors.New("unreadable signature")
	}
	if signature.Hash.Size() < sha256.Size {
		return nil, fmt.Errorf("signed with %v, which current apt and rpm refuse", signature.Hash)
	}
	for _, key := range r {
		if key.primary.KeyId == *signature.IssuerKeyId {
			digest, err := signature.PrepareVerify()
			return &Verifier{digest, key, signature}, err
		}
	}
	return nil, fmt.Errorf("signed by unknown key %016X", *signature.IssuerKeyId)
}

// Signer returns the key that signed what was written.
func (v *Verifier) Signer() (*PublicKey, error) {
	if v.key.primary.VerifySignature(v.Hash, v.signature) != nil {
		return nil, errors.New("the signature does not match the content")
	}
	return v.key, nil
}

// LooksPrivate reports whether the start of a file holds an armored private key.
func LooksPrivate(head []byte) bool {
	return bytes.Contains(head, []byte("-----BEGIN "+openpgp.PrivateKeyType))
}
