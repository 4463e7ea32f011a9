package model

// A Stamp says why a package was released, and what from. A package of another maker has none.
type Stamp struct {
	// Reason is one line, such as "a change in: source".
	Reason string
	// Inputs is a digest of all that decides the package's bytes, but for its release and its reason.
	Inputs string
}
