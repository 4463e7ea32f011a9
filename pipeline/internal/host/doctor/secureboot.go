package doctor

import (
	"strings"
)

// secureBootVariable holds four bytes of attributes, then 1 or 0.
const secureBootVariable = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

// signatureRule says what makes the kernel insist on signed modules, or "".
func (c *checker) signatureRule() string {
	variable, _ := c.Read(secureBootVariable)
	switch lockdown := c.Text("/sys/kernel/security/lockdown"); {
	case len(variable) == 5 && variable[4] == 1:
		return "Secure Boot is on"
	case lockdown != "" && !strings.Contains(lockdown, "[none]"):
		return "the kernel is locked down"
	case c.Text("/sys/module/module/parameters/sig_enforce") == "Y":
		return "the kernel enforces module signatures"
	}
	return ""
}

func (c *checker) checkSecureBoot() {
	const check = "secure boot"
	const enrol = "sign it with an enrolled key: set modules.secure_boot in the stack, and give the certificate to mokutil --import"
	rule := c.signatureRule()
	if rule == "" {
		c.add(check, OK, "off: the kernel loads unsigned modules")
		return
	}
	// Only root can list the enrolled keys, but the key of a loaded module must be one of them.
	accepted := map[string]bool{}
	for _, m := range c.modules {
		if m.file != nil && c.Loaded(m.name) {
			accepted[m.file.SignedBy()] = true
		}
	}
	before := len(c.findings)
	for _, m := range c.modules {
		switch {
		case m.file == nil || m.faulty || c.Loaded(m.name) || m.recipe.Name == "" && m.name != c.Known.Driver.Module:
		case m.file.SignedBy() == "":
			status := Failed
			if m.peerMemory {
				status = Warning
			}
			c.add(check, status, "%s, and %s is not signed", rule, m.path).fix(enrol)
		case !accepted[m.file.SignedBy()]:
			c.add(check, Warning, "%s, and the key that signed %s (%s) signed none of the GPU and RDMA modules that are loaded", rule, m.path, m.file.SignedBy()).
				fix("look for it in mokutil --list-enrolled; if it is missing, %s", enrol)
		}
	}
	if len(c.findings) == before {
		c.add(check, OK, "%s, and no installed module is held back by it", rule)
	}
}
