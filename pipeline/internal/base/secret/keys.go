package secret

import (
	"bytes"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

var (
	// armorStart ends the first line of a key in OpenPGP's, PEM's, OpenSSH's or SSH.com's armor, or PuTTY's line before one.
	armorStart = regexp.MustCompile(`BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY( BLOCK)? ?-{4}|Private-Lines: \d`)
	// armorLine is base64 wherever it stands: indented, quoted, or after a patch's sign.
	armorLine = regexp.MustCompile(`[A-Za-z0-9+/]{40,}`)
	// gnupgKey starts a file of GnuPG's own key store, or its line with the key.
	gnupgKey = regexp.MustCompile(`(^|^Key: |\nKey: )\((\d+:)?(protected-)?private-key\s*\((\d+:)?(rsa|ecc|dsa|elg)`)
	unescape = strings.NewReplacer(`\n`, "\n", `\r`, "\n", `\/`, "/")
)

const (
	// armorSize holds the part of a key that identifies it, whatever stands around each line.
	armorSize = 8 << 10
	// armorHeaders is how far after the first line the base64 may start.
	armorHeaders = 512
)

// An armorSearch looks for armored keys in all that is written to it.
type armorSearch struct {
	covers func(key []byte) bool
	window []byte
	found  bool
}

func (a *armorSearch) Write(data []byte) (int, error) {
	if a.window = append(a.window, data...); len(a.window) > 16*armorSize {
		a.searchUpTo(len(a.window) - armorSize)
	}
	return len(data), nil
}

func (a *armorSearch) finish() (found bool) {
	a.searchUpTo(len(a.window))
	return a.found
}

// searchUpTo looks at the keys that start before end, and keeps the rest for later.
func (a *armorSearch) searchUpTo(end int) {
	if bytes.Contains(a.window, []byte("PRIVATE KEY")) || bytes.Contains(a.window, []byte("Private-Lines")) {
		for _, at := range armorStart.FindAllIndex(a.window, -1) {
			if at[0] < end && slices.ContainsFunc(dearmor(a.window[at[1]:min(at[1]+armorSize, len(a.window))]), a.covers) {
				a.found = true
			}
		}
	}
	a.window = append(a.window[:0], a.window[end:]...)
}

// dearmor returns the readings of what follows a key's first line. There are
// none where the line is only a program's text, with no key after it.
func dearmor(after []byte) (keys [][]byte) {
	text, _, _ := strings.Cut(unescape.Replace(string(after)), "--END")
	lines := slices.DeleteFunc(armorLine.FindAllString(text, -1), func(line string) bool {
		// Rules, checksums and long names are no base64.
		return strings.ToLower(line) == line || strings.ToUpper(line) == line || len(line) < 60 && !strings.ContainsAny(line, "0123456789")
	})
	if len(lines) == 0 || strings.Index(text, lines[0]) > armorHeaders {
		return nil
	}
	// A plus at the start of each line is either base64 or a patch's.
	for _, sign := range []string{"", "+"} {
		var joined []byte
		for _, line := range lines {
			joined = append(joined, strings.TrimPrefix(line, sign)...)
		}
		key, _ := base64.RawStdEncoding.AppendDecode(nil, joined) // the start is enough
		keys = append(keys, key)
	}
	return keys
}

// isBinaryKey reports whether a file starts with a private key that has no armor.
func isBinaryKey(head []byte) bool {
	const sequence = 0x30
	switch {
	case len(head) < 32:
		return false
	case head[0] == sequence:
		return isDERKey(head)
	case head[0] == 0xc5 || head[0]&0xfc == 0x94: // OpenPGP's secret key packet, in the new and the old format
		first, err := packet.Read(bytes.NewReader(head))
		_, private := first.(*packet.PrivateKey)
		return err == nil && private
	}
	return gnupgKey.Match(head[:min(len(head), 256)])
}

func isDERKey(head []byte) bool {
	var outer asn1.RawValue
	if _, err := asn1.Unmarshal(head, &outer); err != nil {
		return false
	}
	_, notPKCS8 := x509.ParsePKCS8PrivateKey(outer.FullBytes)
	_, notPKCS1 := x509.ParsePKCS1PrivateKey(outer.FullBytes)
	_, notEC := x509.ParseECPrivateKey(outer.FullBytes)
	// A PKCS #12 store is version 3 and then a sequence, which starts with the type of PKCS #7 data.
	store := bytes.HasPrefix(outer.Bytes, []byte("\x02\x01\x03\x30")) &&
		bytes.Contains(outer.Bytes[:min(len(outer.Bytes), 24)], []byte("\x2a\x86\x48\x86\xf7\x0d\x01\x07\x01"))
	return notPKCS8 == nil || notPKCS1 == nil || notEC == nil || store
}
