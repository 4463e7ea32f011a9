package sign

import "crypto/rsa"

// Modulus returns the key's RSA modulus, by which a copy of its private half can be recognised.
func (k *PublicKey) Modulus() []byte { return k.primary.PublicKey.(*rsa.PublicKey).N.Bytes() }
