package cli

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"gdrstack/pipeline/internal/app"
)

// env returns what the flags that all commands share say.
func (a *program) env() app.Env {
	return app.Env{
		StackFile: a.stackFile, StackOptional: !a.given("file"),
		OutDir: a.outDir, CacheDir: a.cacheDir, Notice: a.notice,
	}
}

// engineFlags adds the flags of a command that may run containers.
func engineFlags(command *cobra.Command, engines *app.Engines) {
	flags := command.Flags()
	flags.StringSliceVar(&engines.Addresses, "engine", nil, "embedded, docker, dagger, or a buildkitd address; repeat it for several workers "+
		"(default: $GDRSTACK_ENGINE, else dagger under dagger run, else embedded)")
	flags.StringVar(&engines.TLSCA, "tls-ca", "", "the CA certificate of tcp:// engines")
	flags.StringVar(&engines.TLSCert, "tls-cert", "", "the client certificate for tcp:// engines")
	flags.StringVar(&engines.TLSKey, "tls-key", "", "the client key for tcp:// engines")
}

func keyFlag(command *cobra.Command, file *string) {
	command.Flags().StringVar(file, "key", "", "the signing key (default: $GDRSTACK_SIGNING_KEY, else sign.key in the stack)")
}

func jobsFlag(command *cobra.Command, jobs *int) {
	command.Flags().IntVarP(jobs, "jobs", "j", 0, "the number of cores to use (default: all)")
}

func offlineFlag(command *cobra.Command, offline *bool) {
	command.Flags().BoolVar(offline, "offline", false, "use only what the cache holds")
}

func fromFlag(command *cobra.Command, dirs *[]string) {
	command.Flags().StringArrayVar(dirs, "from", nil, "a shard's output directory, or one that holds several (default: the output directory)")
}

// firstOr returns a command's optional argument.
func firstOr(args []string, absent string) string {
	if len(args) == 0 {
		return absent
	}
	return args[0]
}

// An age is a flag's length of time.
type age time.Duration

const day = 24 * time.Hour

var (
	// ageTerm is a number and its unit. A bare 30 read as seconds, or 6m as minutes, would empty a cache.
	ageTerm    = regexp.MustCompile(`(\d+\.?\d*|\.\d+)(ms|min|[shdw])`)
	agePattern = regexp.MustCompile(`^(0|(` + ageTerm.String() + `)+)$`)
	ageUnits   = map[string]time.Duration{"ms": time.Millisecond, "s": time.Second, "min": time.Minute, "h": time.Hour, "d": day, "w": 7 * day}
)

// longestAge stands in for any age beyond it, which could overflow.
const longestAge = math.MaxInt64 / 2

func (a *age) Set(text string) error {
	if !agePattern.MatchString(text) {
		return errors.New("write a number and s, min, h, d or w, such as 30d or 1h30min")
	}
	var total float64
	for _, term := range ageTerm.FindAllStringSubmatch(text, -1) {
		// The pattern lets through only what these parse.
		count, _ := strconv.ParseFloat(term[1], 64)
		total += count * float64(ageUnits[term[2]])
	}
	*a = age(math.Round(min(total, longestAge)))
	return nil
}

func (a *age) String() string {
	length := time.Duration(*a)
	switch {
	case length == 0:
		return "0"
	case length%day == 0:
		return strconv.FormatInt(int64(length/day), 10) + "d"
	}
	return strconv.FormatFloat(length.Seconds(), 'f', -1, 64) + "s"
}

func (*age) Type() string { return "age" }
