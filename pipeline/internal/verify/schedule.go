package verify

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/spec"
)

// onEachNode is onNode for each package format of a group.
func (v *verifier) onEachNode(group []builtJob, purpose string, check func(*node) error) {
	for _, format := range packaging.Formats(v.plan.Stack, group[0].Distro) {
		v.onNode(group, format, purpose, check)
	}
}

// onNode has check run later on a clean node, beside others. An error of one stops them all.
func (v *verifier) onNode(group []builtJob, format pkgfmt.Format, purpose string, check func(*node) error) {
	n := v.newNode(group, format, purpose)
	v.containers.add(func() error { return n.run(purpose, check) })
}

// onGuestNode calls check on a clean node once all others are done, since its guests get all the processors.
func (v *verifier) onGuestNode(group []builtJob, format pkgfmt.Format, purpose string, check func(*node) error) error {
	if err := v.containers.flush(); err != nil {
		return err
	}
	return v.newNode(group, format, purpose).run(purpose, check)
}

// newNode gives a node its name, the path of its log, and its place among the results.
func (v *verifier) newNode(group []builtJob, format pkgfmt.Format, purpose string) *node {
	n := &node{verifier: v, group: group, format: string(format)}
	words := []string{plan.Target(group[0].Axes), n.format}
	for _, b := range group {
		if ofed := b.Axes[spec.OFEDAxis]; ofed != "" && ofed != spec.DefaultOFED && !slices.Contains(words, ofed) {
			words = append(words, ofed)
		}
	}
	n.name = strings.Join(words, " ")

	file := filepath.Join(v.opt.Out, "logs", strings.NewReplacer("/", "-", " ", "-").Replace("verify "+purpose+" "+n.name))
	n.logPath = file + ".log"
	for i := 2; slices.ContainsFunc(v.nodes, func(other *node) bool { return other.logPath == n.logPath }); i++ {
		n.logPath = fmt.Sprintf("%s-%d.log", file, i)
	}
	v.nodes = append(v.nodes, n)
	return n
}

// run calls check. A command that fails on the node is a failed check, and no error.
func (n *node) run(purpose string, check func(*node) error) (err error) {
	if err := os.MkdirAll(filepath.Dir(n.logPath), 0o755); err != nil {
		return err
	}
	if n.log, err = os.Create(n.logPath); err != nil {
		return err
	}
	n.session.Notice(fmt.Sprintf("verifying %s on %s", purpose, n.name))
	err = check(n)
	if exit := new(engine.ExitError); errors.As(err, &exit) {
		n.record(Result{Check: exit.Step, Detail: fmt.Sprintf("exit status %d", exit.Code), Output: n.excerpt()})
		err = nil
	}
	return errors.Join(err, n.log.Close())
}
