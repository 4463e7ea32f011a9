package settings

import "testing"

func TestTokensInAddressesAreHidden(t *testing.T) {
	for text, want := range map[string]string{
		"get https://a.example/x.tgz?sig=1&t=b%2F: HTTP 404": "get https://a.example/x.tgz?***: HTTP 404",
		`Get "http://a.example/?t=1": refused`:               `Get "http://a.example/?***": refused`,
		"https://token@a.example/x":                          "https://***@a.example/x",
		"https://a.example/t/ab-0123456789abcdef/channel":    "https://a.example/t/***/channel",
		"is https://a.example/x@1 up? ssh://git@a.example":   "is https://a.example/x@1 up? ssh://git@a.example",
	} {
		if got := (Settings{}).Redact(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
