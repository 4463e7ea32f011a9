// Package digest computes every digest that a lock or a cache keeps.
//
// A digest is the sha256 of some JSON, and users' locks hold them. So the JSON
// is frozen: its keys, their order, and null beside an empty list. The types
// here exist only to be hashed, and use no type of another package. Give a new
// field omitempty, so that what does not use it keeps its digest.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"gdrstack/pipeline/internal/base/buildinfo"
)

// Bytes returns the sha256 of data, in hex.
func Bytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Of returns the digest of some strings.
func Of(parts ...string) string { return ofJSON(parts) }

// List returns the digest of one list.
func List(list []string) string { return sum(list) }

// ThisBinary returns a digest of any values that holds only for the running
// binary. No other binary looks it up, so the values' types may change freely.
func ThisBinary(parts ...any) string { return sum(buildinfo.ExecutableID(), parts) }

// Short cuts a digest to the length that a lock keeps.
func Short(digest string) string { return digest[:min(len(digest), 32)] }

func sum(parts ...any) string { return ofJSON(parts) }

func ofJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("digest: %v", err)) // the caller passed a channel or a function
	}
	return Bytes(text)
}

// Map converts each item of a list. A nil list stays nil and an empty one empty, since their JSON differs.
func Map[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
