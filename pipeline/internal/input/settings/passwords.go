package settings

// Passwords returns the passwords of the logins and the proxy, in each form in which programs print one.
func (s Settings) Passwords() []string {
	s.Certificates = nil
	return s.secrets()
}
