package digest

// A Release is all that decides the bytes of a job's packages in one format, but for its number and its reason.
type Release struct {
	Name   string            `json:"Name"`
	Inputs map[string]string `json:"Inputs,omitempty"`
	// Outputs are gdrstack's counters, and BuiltOn the releases of the jobs below.
	Outputs map[string]int `json:"Outputs,omitempty"`
	BuiltOn map[string]int `json:"BuiltOn,omitempty"`
	Parts   []string       `json:"Parts,omitempty"`
}

// Stamp returns the digest that the packages carry.
func (r Release) Stamp() string { return Short(sum("stamp", r)) }

// Entry returns the digest with which a lock guards its entry.
func (r Release) Entry(number int, reason string) string {
	return Short(sum("entry", r, number, reason))
}
