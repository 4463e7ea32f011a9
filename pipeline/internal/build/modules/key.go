package modules

import (
	"crypto/x509"
	"os"
	"slices"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
)

const makeKey = "make a pair with: openssl req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=modules " +
	"-addext extendedKeyUsage=codeSigning -keyout modules.key -outform DER -out modules.der"

// readCertificate returns the stack's Secure Boot certificate, or nil. A lock needs no more than this.
func readCertificate(from *project.Project) (*x509.Certificate, error) {
	named := from.Stack.Modules.SecureBoot
	if named == nil {
		return nil, nil
	}
	var certificate *x509.Certificate
	content, err := os.ReadFile(from.Path(named.Certificate.Value))
	if err == nil {
		certificate, err = kmod.ParseCertificate(content)
	}
	if err != nil {
		return nil, diag.At(named.Certificate.Pos, "cannot use the Secure Boot certificate: %v", err).WithFix("%s", makeKey)
	}
	return certificate, nil
}

// LoadKey gives the jobs the Secure Boot key. Call it first, so that a bad key shows before anything is compiled.
func LoadKey(from *project.Project, jobs []*packaging.Job) error {
	named := from.Stack.Modules.SecureBoot
	if named == nil || !slices.ContainsFunc(jobs, (*packaging.Job).IsPrebuiltModule) {
		return nil
	}
	certificate, err := readCertificate(from)
	if err != nil {
		return err
	}
	var signer *kmod.Signer
	content, err := os.ReadFile(from.Path(named.Key.Value))
	if err == nil {
		signer, err = kmod.NewSigner(content, certificate)
	}
	if err != nil {
		return diag.At(named.Key.Pos, "cannot use the Secure Boot key: %v", err).WithFix("give the certificate's own RSA key, in PEM with no passphrase")
	}
	for _, job := range jobs {
		if p, ok := job.Packager.(*packager); ok {
			p.signer = signer
		}
	}
	return nil
}
