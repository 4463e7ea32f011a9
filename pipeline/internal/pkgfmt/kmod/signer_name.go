package kmod

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
)

// SignedBy names the certificate that the module's signature claims, or is "" if it has none.
func (m *Module) SignedBy() string {
	if m.signature == nil {
		return ""
	}
	var parsed message
	if _, err := asn1.Unmarshal(m.signature, &parsed); err != nil || len(parsed.Content.Signers) == 0 {
		return "an unknown signer"
	}
	certificate := parsed.Content.Signers[0].Certificate
	var issuer pkix.RDNSequence
	_, _ = asn1.Unmarshal(certificate.Issuer.FullBytes, &issuer) // the serial number alone still tells signers apart
	return fmt.Sprintf("%s, serial %X", issuer, certificate.Serial)
}
