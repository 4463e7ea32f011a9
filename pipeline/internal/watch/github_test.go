package watch

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
)

func TestATokenThatAnOrganisationRefusesIsLeftOut(t *testing.T) {
	const refusal = "the `openucx` organization has an IP allow list enabled"
	for _, c := range []struct {
		name, token string
		// withToken and without are the statuses of the answers.
		withToken, without int
		asked, errors      []string
	}{
		{"public without it", "secret", http.StatusForbidden, http.StatusOK, []string{"Bearer secret", ""}, nil},
		{"refused both ways", "secret", http.StatusForbidden, http.StatusNotFound, []string{"Bearer secret", ""}, []string{refusal, "without it: HTTP 404"}},
		{"no token", "", 0, http.StatusForbidden, []string{""}, []string{"HTTP 403", refusal}},
		{"a wrong token", "secret", http.StatusUnauthorized, http.StatusOK, []string{"Bearer secret"}, []string{"correct GITHUB_TOKEN"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, ucxStack)
			var asked []string
			w.pages[ucxReleases] = func(response http.ResponseWriter, request *http.Request) {
				login, status := request.Header.Get("Authorization"), c.without
				if asked = append(asked, login); login != "" {
					status = c.withToken
				}
				switch response.WriteHeader(status); status {
				case http.StatusOK:
					fmt.Fprint(response, `[{"tag_name": "v1.19.1"}]`)
				case http.StatusForbidden:
					fmt.Fprintf(response, `{"message": %q}`, refusal)
				}
			}
			items, _, err := (&reader{opt: w.opt}).gitHubPage(t.Context(), "https://"+ucxReleases, c.token)
			if !slices.Equal(asked, c.asked) || c.errors == nil && (err != nil || len(items) != 1) {
				t.Errorf("asked with %q, and got %v, %v", asked, items, err)
			}
			for _, text := range c.errors {
				wantError(t, err, text)
			}
		})
	}
}
