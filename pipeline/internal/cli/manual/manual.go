// Package manual writes the man pages. It is apart from cli to keep its libraries out of gdrstack itself.
package manual

import (
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/cli"
)

// Write writes a page for each command into dir.
func Write(dir string, date time.Time) error {
	root := cli.Commands()
	prepare(root)
	return doc.GenManTree(root, &doc.GenManHeader{Section: "1", Date: &date, Source: "gdrstack " + buildinfo.Version, Manual: "gdrstack manual"}, dir)
}

// markdown escapes what would be markup, since cobra reads the help texts as Markdown.
var markdown = strings.NewReplacer(`\`, `\\`, "*", `\*`, "_", `\_`, "<", `\<`, ">", `\>`, "[", `\[`, "`", "\\`")

func prepare(command *cobra.Command) {
	command.DisableAutoGenTag = true
	command.Short, command.Long = markdown.Replace(command.Short), markdown.Replace(command.Long)
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		_, usage := pflag.UnquoteUsage(flag)
		flag.Usage = markdown.Replace(usage)
	})
	for _, child := range command.Commands() {
		prepare(child)
	}
}
