package serve

import (
	"html/template"
	"io"

	"gdrstack/pipeline/internal/repo"
)

const pageText = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{.Name}} packages</title>
<style>
:root { color-scheme: light dark }
body { font: 16px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
pre { padding: 1rem; overflow-x: auto; background: #8882 }
</style>
<h1>{{.Name}} packages{{with .Snapshot}}: snapshot {{.}}{{end}}</h1>
<h2>Add this repository to a node</h2>
<pre>{{range .Lines}}{{.}}
{{end}}</pre>
<h2>Signing keys</h2>
<p>Compare these fingerprints with ones that you have from another source.</p>
<ul>{{range .Fingerprints}}<li><code>{{.}}</code></li>{{end}}</ul>
{{with .Snapshots}}<h2>Snapshots</h2>
<ul>{{range .}}<li><a href="snapshots/{{.Name}}/">{{.Name}}</a>: {{.Packages}} packages, {{.Date.Format "2006-01-02"}}</li>{{end}}</ul>
{{end}}</html>
`

func writePage(w io.Writer, setup repo.Setup, snapshot string) error {
	page, err := template.New("index").Parse(pageText)
	if err != nil {
		return err
	}
	return page.Execute(w, struct {
		repo.Setup
		Snapshot string
	}{setup, snapshot})
}
