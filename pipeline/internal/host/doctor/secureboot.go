package doctor

import (
	"strings"
)

// secureBootVariable holds four bytes of attributes, then 1 or 0.
const secureBootVariable = "/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"

// signatureRule says what makes the kernel insist on signed modules, or "".
func (e *exam) signatureRule() string {
	variable, _ := e.Read(secureBootVariable)
	switch lockdown := e.Text("/sys/kernel/security/lockdown"); {
	case len(variable) == 5 && variable[4] == 1:
		return "Secure Boot is on"
	case lockdown != "" && !strings.Contains(lockdown, "[none]"):
		return "the kernel is locked down"
	case e.Text("/sys/module/module/parameters/sig_enforce") == "Y":
		return "the kernel enforces module signatures"
	}
	return ""
}

func (e *exam) checkSecureBoot() {
	const check = "secure boot"
	const enrol = "sign it with an enrolled key: set modules.secure_boot in the stack, and give the certificate to mokutil --import"
	rule := e.signatureRule()
	if rule == "" {
		e.add(check, OK, "off: the kernel loads unsigned modules")
		return
	}
	// Only root can list the enrolled keys, but a loaded module proves its own.
	accepted := map[string]bool{}
	for _, m := range e.modules {
		if m.file != nil && e.Loaded(m.name) {
			accepted[m.file.SignedBy()] = true
		}
	}
	before := len(e.findings)
	for _, m := range e.modules {
		switch {
		case m.file == nil || m.faulty || e.Loaded(m.name) || m.want.Name == "" && m.name != driverModule:
		case m.file.SignedBy() == "":
			status := Failed
			if m.isPeerMemory() {
				status = Warning
			}
			e.add(check, status, "%s, and %s is not signed", rule, m.path).fix(enrol)
		case !accepted[m.file.SignedBy()]:
			e.add(check, Warning, "%s, and the key that signed %s (%s) signed none of the GPU and RDMA modules that are loaded", rule, m.path, m.file.SignedBy()).
				fix("look for it in mokutil --list-enrolled; if it is missing, %s", enrol)
		}
	}
	if len(e.findings) == before {
		e.add(check, OK, "%s, and no installed module is held back by it", rule)
	}
}
