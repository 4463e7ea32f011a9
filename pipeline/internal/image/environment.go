package image

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/shell"
)

const defaultPath = "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// inEnvironment runs a command after the packages' env.sh files, so that an image has the same environment as a node.
// They add to the variables in start.
func (b *imageBuild) inEnvironment(command string, start ...string) string {
	if b.kind.env != nil {
		return shell.Join(slices.Concat([]string{"env", "-i"}, b.kind.env, []string{"/bin/sh", "-ec", command})...)
	}
	var script strings.Builder
	for _, job := range b.Active() {
		fmt.Fprintf(&script, ". %s\n", shell.Quote(path.Join(job.Prefix, "env.sh")))
	}
	return shell.Join(slices.Concat([]string{"env", "-i", defaultPath}, start, []string{"/bin/sh", "-ec", script.String() + command})...)
}

// catalogEnv returns the variables that the catalogue gives an application's image.
func (r Request) catalogEnv() (env []string, err error) {
	if !r.isApplication() {
		return nil, nil
	}
	var errs diag.List
	for _, file := range r.plan.Catalog.Images {
		for _, word := range file.Env.Texts(r.Facts, &errs) {
			if strings.Index(word.Value, "=") < 1 {
				errs.Add(word.Pos, "%q is not NAME=value", word.Value)
			}
			env = append(env, word.Value)
		}
	}
	return env, errs.Err()
}

// lastValues keeps the last value of each variable, and sorts them.
func lastValues(env []string) []string {
	byName := map[string]string{}
	for _, pair := range env {
		name, _, _ := strings.Cut(pair, "=")
		byName[name] = pair
	}
	return slices.Sorted(maps.Values(byName))
}
