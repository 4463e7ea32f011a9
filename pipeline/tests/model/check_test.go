package model

import (
	"errors"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// A repository is a directory, and what its nodes last made of it.
type repository struct {
	dir string
	// checked is its files at the last check, and listed what it offered then. Both are nil until it exists.
	checked map[string]string
	listed  []pkg
	// warned says that a command has warned of packages that need their version named, and that they still do.
	warned bool
	// orphans says that a command has told the admin to take unlisted packages off the nodes.
	orphans bool
	// fresh is a new node that has installed every package by its name. It is empty if that failed.
	fresh health

	// veteran is a node that has had every upgrade since the repository began.
	veteran  *node
	upgraded health
}

// files returns the hash of each file that nodes can fetch.
func (r *repository) files(t *testing.T) map[string]string {
	if ready, _ := filepath.Glob(r.dir + "/tiny-debian12.*"); len(ready) == 0 {
		return nil
	}
	files := repotest.Tree(t, r.dir)
	maps.DeleteFunc(files, func(name, _ string) bool { return !repo.IsPublic(name) })
	return files
}

// check holds each published repository that has changed to all that it promises.
func (w *world) check() {
	for _, r := range []*repository{w.testing, w.stable} {
		files := r.files(w.t)
		if maps.Equal(files, r.checked) {
			continue
		}
		r.checked = files
		if output, err := w.command("repo", "check", "--repo", r.dir).CombinedOutput(); err != nil {
			w.t.Fatalf("gdrstack repo check: %v\n%s", err, output)
		}

		fresh, listed := w.newNode(r)
		same := r.listed != nil && slices.Equal(listed, r.listed)
		r.listed = listed
		w.checkContents(r)
		if w.checkFiles(r); same {
			continue
		}
		w.checkPlainNames(fresh)
		w.checkEveryVersion(fresh)
		w.checkPairs(fresh)
		w.checkUpgrade(r)
	}
}

// checkContents wants one content for a name and version, in both repositories and their snapshots, for ever.
// A file counts from when an index first names it: no node knows of one that a killed write left.
func (w *world) checkContents(r *repository) {
	indexed := map[string]bool{}
	for _, p := range r.listed {
		indexed[w.manager.file(p)] = true
	}
	for name, sum := range r.checked {
		file := path.Base(name)
		if first := w.contents[file]; first != "" && first != sum {
			w.t.Fatalf("%s has had two contents", file)
		}
		if indexed[name] || strings.HasPrefix(name, "snapshots/") && path.Ext(file) == "."+string(w.manager.format) {
			w.contents[file] = sum
		}
	}
}

// checkFiles wants the file of every listed package. With one content for each, an earlier proof then still holds.
func (w *world) checkFiles(r *repository) {
	for _, p := range r.listed {
		if r.checked[w.manager.file(p)] == "" {
			w.t.Fatalf("%s is listed, and its file is gone", p)
		}
	}
}

func (w *world) prove(h health) {
	for _, p := range h.installed {
		w.proofs[p] = h.installed
	}
}

// checkPlainNames wants each package to install as an admin asks for it: by its name alone.
func (w *world) checkPlainNames(fresh node) {
	r := fresh.repo
	if r.fresh = (health{}); len(r.listed) == 0 {
		return
	}
	h, err := fresh.fork().after(w.manager.install + " " + strings.Join(names(r.listed), " "))
	if err == nil {
		r.fresh, r.warned = h, false
		w.prove(h)
		return
	}
	if r.warned {
		return
	}
	for _, name := range names(r.listed) { // They need not all go on one node.
		if _, err := fresh.fork().after(w.manager.install + " " + name); err != nil {
			w.t.Fatalf("%s lists %v, and nothing warned of this: %v", filepath.Base(r.dir), r.listed, err)
		}
	}
}

// checkEveryVersion wants each listed version to install and run. apt takes an older version of a package only
// if that is named, so this tries each release of the library with each of the program.
func (w *world) checkEveryVersion(fresh node) {
	listed := fresh.repo.listed
	// releases returns the parts of each release of a job, newest first, and then none at all.
	releases := func(job string, wanted pkg) (all [][]pkg) {
		for _, main := range slices.Backward(named(listed, job)) {
			parts := slices.DeleteFunc(slices.Clone(listed), func(p pkg) bool { return !strings.HasPrefix(p.name, job) || p.version != main.version })
			if slices.Contains(parts, wanted) {
				return [][]pkg{parts}
			}
			all = append(all, parts)
		}
		return append(all, nil)
	}
next:
	for _, p := range listed {
		if proof := w.proofs[p]; proof != nil && holdsAll(listed, proof) {
			continue
		}
		var refusals []error
		for _, program := range releases(programName, p) {
			for _, library := range releases(libraryName, p) {
				h, err := fresh.install(slices.Concat([]pkg{p}, program, library)...)
				if err == nil && slices.Contains(h.installed, p) {
					w.prove(h)
					continue next
				}
				refusals = append(refusals, err)
			}
		}
		w.t.Fatalf("%s lists %s, which cannot be installed: %v", filepath.Base(fresh.repo.dir), p, errors.Join(refusals...))
	}
}

// checkPairs wants every release of the program to run with each release of the library that it accepts.
func (w *world) checkPairs(fresh node) {
	for _, program := range named(fresh.repo.listed, programName) {
		for _, library := range named(fresh.repo.listed, libraryName) {
			if pair := [2]pkg{program, library}; !w.paired[pair] && !slices.Contains(w.proofs[program], library) {
				w.paired[pair] = true
				_, _ = fresh.install(program, library) // A refusal is right for a pair that would not run.
			}
		}
	}
}

// checkUpgrade wants the node that lives through the history to upgrade, and to work afterwards.
func (w *world) checkUpgrade(r *repository) {
	m := w.manager
	if r.veteran == nil {
		if len(r.fresh.installed) > 0 {
			n, _ := w.newNode(r)
			r.veteran = &n
			r.upgraded, _ = n.after(m.install + " " + strings.Join(names(r.listed), " "))
		}
		return
	}
	var err error
	r.upgraded, err = r.veteran.after(m.refresh + "\n" + m.upgrade)
	unlisted := slices.DeleteFunc(names(r.upgraded.installed), func(name string) bool { return len(named(r.listed, name)) > 0 })
	if err != nil && r.orphans && len(unlisted) > 0 {
		w.note("take %s off the node", strings.Join(unlisted, " "))
		r.upgraded, err = r.veteran.after(m.remove + " " + strings.Join(unlisted, " ") + "\n" + m.upgrade)
	}
	if err != nil && !r.warned {
		w.t.Fatalf("a node of %s cannot upgrade: %v", filepath.Base(r.dir), err)
	}
	// It also takes the packages that are new to it, where it can.
	wanted := slices.DeleteFunc(names(r.fresh.installed), func(name string) bool { return len(named(r.upgraded.installed, name)) > 0 })
	if len(wanted) > 0 {
		r.upgraded, _ = r.veteran.after(m.install + " " + strings.Join(wanted, " "))
	}
}

// checkPublished wants nodes to get what was just published, unless publish said that a part stays unlisted.
func (w *world) checkPublished(published result) {
	w.check()
	built, err := report.Read(filepath.Dir(w.out.dir))
	testenv.Must(w.t, err)
	r, want := w.testing, w.source.greeting()
	for _, p := range built.Packages() {
		if ours := (pkg{p.Name, p.Version + "-" + p.Release}); slices.Contains(r.listed, ours) {
			continue
		} else if !strings.Contains(published.output, "stays unlisted") {
			w.t.Fatalf("nodes are not offered %s, and publish ended with %s", ours, published)
		}
		return
	}
	if r.fresh.greeting != want {
		w.t.Fatalf("a new node has %v and says %q, but %q was published", r.fresh.installed, r.fresh.greeting, want)
	}
	// A rollback does not downgrade a node, so it may be ahead.
	ahead := slices.ContainsFunc(r.upgraded.installed, func(has pkg) bool {
		offered := named(r.fresh.installed, has.name)
		return len(offered) > 0 && pkgfmt.CompareVersions(w.manager.format, has.version, offered[0].version) > 0
	})
	current := slices.Concat(named(r.fresh.installed, libraryName), named(r.fresh.installed, programName))
	if !ahead && (r.upgraded.greeting != want || !holdsAll(r.upgraded.installed, current)) {
		w.t.Fatalf("an upgraded node has %v and says %q, but %v and %q were published", r.upgraded.installed, r.upgraded.greeting, current, want)
	}
}

// checkOutput wants a build that did not finish to leave a whole repository to the nodes that use the build's own.
func (w *world) checkOutput() {
	fresh, listed := w.newNode(w.out)
	if h, err := fresh.after(w.manager.install + " tiny-stack"); err != nil || h.greeting == "" {
		w.t.Fatalf("the build's repository now lists %v: %v", listed, err)
	}
}
