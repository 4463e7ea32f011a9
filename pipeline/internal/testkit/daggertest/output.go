package daggertest

import (
	"slices"
	"strings"
)

// streamsScript tells stderr from stdout, which the embedded engine merges, by printing it
// after a mark. What is then in / follows another mark. A privileged command can lose the
// host name that the embedded engine gave it, and so it does.
const (
	streamsScript = `[ -z "${DAGGERTEST_PRIVILEGED-}" ] || echo dagger >/proc/sys/kernel/hostname
"$@" 2>/dev/stderr-copy; status=$?
printf '\0stderr\0'; cat /dev/stderr-copy; printf '\0root\0'; echo /*; exit $status`
	stderrMark = "\x00stderr\x00"
	rootMark   = "\x00root\x00"
)

// A scrubber hides secrets as Dagger does: only the whole text of one, or that
// text without the space around it, and the longest where several match.
type scrubber []string

func newScrubber(secrets []string) (s scrubber) {
	for _, secret := range secrets {
		s = append(s, secret, strings.TrimSpace(secret))
	}
	slices.SortFunc(s, func(a, b string) int { return len(b) - len(a) })
	return slices.DeleteFunc(s, func(secret string) bool { return secret == "" })
}

// scrub holds back an end that may begin a secret, unless nothing more will come.
func (s scrubber) scrub(text string, last bool) (clean, held string) {
	if len(s) == 0 {
		return text, ""
	}
	var out strings.Builder
	for text != "" {
		if !last && slices.ContainsFunc(s, func(secret string) bool { return len(secret) > len(text) && strings.HasPrefix(secret, text) }) {
			break
		}
		if i := slices.IndexFunc(s, func(secret string) bool { return strings.HasPrefix(text, secret) }); i >= 0 {
			out.WriteString("***")
			text = text[len(s[i]):]
		} else {
			out.WriteByte(text[0])
			text = text[1:]
		}
	}
	return out.String(), text
}

// An output takes what streamsScript prints, and reports each stream's scrubbed text as it comes.
type output struct {
	scrubber scrubber
	report   func(stream int64, text string)

	stdout    strings.Builder
	held      string
	afterMark bool
}

func (o *output) Write(data []byte) (int, error) {
	o.held += string(data)
	if o.afterMark {
		return len(data), nil
	}
	text, rest, found := strings.Cut(o.held, stderrMark)
	clean, held := o.scrubber.scrub(text, found)
	o.held, o.afterMark = held+rest, found
	o.stdout.WriteString(clean)
	o.report(1, clean)
	return len(data), nil
}

func (o *output) end() (stdout, stderr string, root []string) {
	stderr, listing, _ := strings.Cut(o.held, rootMark)
	stderr, _ = o.scrubber.scrub(stderr, true)
	o.report(2, stderr)
	return o.stdout.String(), stderr, strings.Fields(listing)
}
