package sign

import (
	"bytes"
	"crypto/rsa"
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"gdrstack/pipeline/internal/base/diag"
)

// clockSlack is how far ahead of a node's clock a date may be. It is apt's own limit.
const clockSlack = 10 * time.Second

// InFuture reports whether a node with the right time would refuse a date as not yet valid.
func InFuture(date, now time.Time) bool { return date.After(now.Add(clockSlack)) }

// firstBinding returns the earliest self-signature that lets the key sign.
func firstBinding(primary *packet.PublicKey, identity *openpgp.Identity) *packet.Signature {
	first := identity.SelfSignature
	for _, other := range identity.Signatures { // The library has verified those that the key itself made.
		if other.CheckKeyIdOrFingerprint(primary) && other.SigType != packet.SigTypeCertificationRevocation &&
			other.Hash.Size() >= sha256.Size && (other.FlagSign || !other.FlagsValid) && other.CreationTime.Before(first.CreationTime) {
			first = other
		}
	}
	return first
}

// boundFromCreation gives a key a self-signature with its creation date, if it has none. GnuPG drops that one when
// it extends a key, and Sequoia, which current apt and rpm verify with, then refuses all that was signed before.
func boundFromCreation(public *PublicKey, private *rsa.PrivateKey) (*Key, error) {
	if !public.since.After(public.Created()) {
		return &Key{public, private}, nil
	}
	binding, err := certify(private, public.primary, public.name, public.expires)
	if err != nil {
		return nil, err
	}
	entity, err := openpgp.ReadEntity(packet.NewReader(bytes.NewReader(slices.Concat(public.packet, public.identity, binding))))
	if err != nil {
		return nil, err
	}
	if public, err = newPublicKey(entity); err != nil {
		return nil, err
	}
	return &Key{public, private}, nil
}

// Renewed returns the date of the last self-signature. Every copy of the key accepts a signature from then on.
func (k *PublicKey) Renewed() time.Time { return k.renewed }

// Supersedes reports whether k is a better copy of the same key: one that is valid for longer, or from earlier.
func (k *PublicKey) Supersedes(other *PublicKey) bool {
	if k.expires.Equal(other.expires) {
		return k.since.Before(other.since) || InFuture(other.renewed, time.Now()) && k.renewed.Before(other.renewed)
	}
	return !other.expires.IsZero() && (k.expires.IsZero() || k.expires.After(other.expires))
}

// Usable returns why nodes would refuse whatever the key signs now.
func (k *PublicKey) Usable(now time.Time) error {
	switch {
	case !k.expires.IsZero() && now.After(k.expires):
		return k.errExpired()
	case InFuture(k.renewed, now):
		return diag.Usage("signing key %s is dated %s, which is in the future, and nodes refuse it until then",
			k.Fingerprint(), k.renewed.Format(time.DateTime+" MST")).
			WithFix("set this machine's clock, or make the key again where the clock is right")
	}
	return nil
}

func (k *PublicKey) errExpired() error {
	return diag.Usage("signing key %s expired on %s", k.Fingerprint(), k.expires.Format(time.DateOnly)).
		WithFix("extend it with `gpg --quick-set-expire` and export it again")
}

// CheckDate returns why a node would refuse the key's signature for the date that it bears.
func (k *PublicKey) CheckDate(signed, now time.Time) error {
	switch when := signed.UTC().Format(time.DateTime + " MST"); {
	case InFuture(signed, now):
		return fmt.Errorf("signed on %s, which is in the future", when)
	case signed.Before(k.since):
		return fmt.Errorf("signed on %s, before the key's first self-signature, which current apt and rpm refuse", when)
	}
	return nil
}

// SignedAt returns the date of a signature that is binary, armored or inline. It is zero if there is none.
func SignedAt(signature []byte) time.Time {
	var packets io.Reader = bytes.NewReader(signature)
	if blocks := SplitArmor(signature, openpgp.SignatureType); len(blocks) > 0 {
		block, err := armor.Decode(blocks[len(blocks)-1])
		if err != nil {
			return time.Time{}
		}
		packets = block.Body
	}
	first, _ := packet.Read(packets)
	if parsed, ok := first.(*packet.Signature); ok {
		return parsed.CreationTime
	}
	return time.Time{}
}
