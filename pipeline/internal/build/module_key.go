package build

import (
	"crypto/x509"
	"os"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
)

const makeModuleKey = "make a pair with: openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=modules " +
	"-addext extendedKeyUsage=codeSigning -keyout modules.key -outform DER -out modules.der"

// moduleCertificate returns the stack's Secure Boot certificate, or nil. A lock needs no more than this.
func (b *Build) moduleCertificate() (*x509.Certificate, error) {
	named := b.plan.Stack.Modules.SecureBoot
	if named == nil {
		return nil, nil
	}
	var certificate *x509.Certificate
	content, err := os.ReadFile(b.session.Project.Path(named.Certificate.Value))
	if err == nil {
		certificate, err = kmod.ParseCertificate(content)
	}
	if err != nil {
		return nil, diag.At(named.Certificate.Pos, "cannot use the Secure Boot certificate: %v", err).WithFix("%s", makeModuleKey)
	}
	return certificate, nil
}

// loadModuleKey reads the Secure Boot key, so that a bad one shows before anything is compiled.
func (b *Build) loadModuleKey() error {
	named := b.plan.Stack.Modules.SecureBoot
	if named == nil || !slices.ContainsFunc(b.units, func(u *unit) bool { return u.job.IsPrebuiltModule() }) {
		return nil
	}
	certificate, err := b.moduleCertificate()
	if err != nil {
		return err
	}
	content, err := os.ReadFile(b.session.Project.Path(named.Key.Value))
	if err == nil {
		b.moduleKey, err = kmod.NewSigner(content, certificate)
	}
	if err != nil {
		return diag.At(named.Key.Pos, "cannot use the Secure Boot key: %v", err).WithFix("give the certificate's own RSA key, in PEM with no passphrase")
	}
	return nil
}
