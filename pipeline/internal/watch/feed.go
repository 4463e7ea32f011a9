package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/input/settings"
	"gdrstack/pipeline/internal/pkgfmt/deb"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/spec/cond"
	"gdrstack/pipeline/internal/spec/vers"
)

// An entry is one package, link or tag of an index.
type entry struct {
	// text is what a feed's match reads.
	text string
	// Only apt gives these.
	name, version, depends string
}

const defaultComponent = "main"

// An index is one document to read, with every value filled in.
type index struct{ kind, url, suite, component, arch string }

type result struct {
	entries []entry
	err     error
}

// A reader reads each index once, however many cells ask.
type reader struct {
	opt     Options
	results map[index]result
}

// A listing is what the feeds have for one cell.
type listing struct {
	// versions go from oldest to newest.
	versions []string
	// latest is the one that the distro installs by default.
	latest string
	// follows says that a meta package names the latest. Without one, a node takes the newest.
	follows bool
	// packages holds the versions of each package, where the index gives names.
	packages map[string][]string
}

// list reads every feed whose condition holds.
func (r *reader) list(ctx context.Context, feeds []spec.Feed, vars cond.Lookup) (listing, error) {
	found := listing{packages: map[string][]string{}}
	var names []string
	var meta entry
	for _, feed := range feeds {
		entries, err := r.readFeed(ctx, feed, vars)
		if err != nil {
			return found, fmt.Errorf("the feed %s: %w", feed.Name, err)
		}
		names = append(names, feed.Name)
		metaName, err := feed.Meta.Expand(vars)
		if err != nil {
			return found, diag.At(feed.Pos, "%v", err)
		}
		for _, e := range entries {
			if version := versionIn(feed, e.text); version != "" {
				found.versions = append(found.versions, version)
				if e.name != "" {
					found.packages[e.name] = append(found.packages[e.name], version)
				}
			}
			if metaName != "" && e.name == metaName && (meta.name == "" || deb.Compare(e.version, meta.version) > 0) {
				meta, found.latest = e, dependedOn(feed, e)
			}
		}
	}
	// An error page that comes with status 200 must not be taken for "nothing new".
	if len(found.versions) == 0 {
		err := fmt.Errorf("the feed %s lists no release at all, so it is down or has changed its form", strings.Join(names, ", "))
		return found, diag.WithFix(err, "try again later, or correct the feed in a specs directory of your own")
	}
	found.versions = vers.Sorted(found.versions)
	if found.follows = slices.ContainsFunc(feeds, func(feed spec.Feed) bool { return feed.Meta != "" }); !found.follows {
		found.latest = found.versions[len(found.versions)-1]
	}
	return found, nil
}

func versionIn(feed spec.Feed, text string) string {
	if match := feed.Match.FindStringSubmatch(text); match != nil && match[1] != "" {
		return feed.Prefix + match[1]
	}
	return ""
}

// dependedOn returns the release that a meta package stands for.
func dependedOn(feed spec.Feed, meta entry) string {
	relations, _ := deb.ParseRelations(meta.depends) // One that is malformed does not hide the others.
	for _, relation := range relations {
		for _, choice := range relation.Choices() {
			if version := versionIn(feed, choice.Name+"_"+meta.version); version != "" {
				return version
			}
		}
	}
	return ""
}

func (r *reader) readFeed(ctx context.Context, feed spec.Feed, vars cond.Lookup) (entries []entry, err error) {
	var errs diag.List
	urls, suites := feed.URL.Expand(vars, &errs), feed.Suites.Expand(vars, &errs)
	if len(urls) == 0 && feed.Mirror == "" {
		errs.Add(feed.Pos, "no url's condition holds here")
	}
	if err := errs.Err(); err != nil {
		return nil, err
	}
	at := index{kind: feed.Kind}
	if at.url, err = r.address(ctx, feed, urls); err != nil {
		return nil, err
	}
	if feed.Kind != spec.AptFeed {
		return r.read(ctx, at)
	}
	at.component, at.arch = cmp.Or(feed.Component, defaultComponent), cmp.Or(vars.Get("arch"), r.opt.Arch)
	for _, at.suite = range suites {
		more, err := r.read(ctx, at)
		if errors.Is(err, fetch.ErrNotFound) && feed.Sibling != "" {
			err = diag.WithFix(err, "give this archive's address in %s", settings.MirrorVariable(feed.Mirror+feed.Sibling))
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

// address takes the user's mirror, else the feed's own url, else the mirror's default.
func (r *reader) address(ctx context.Context, feed spec.Feed, urls []string) (string, error) {
	user := r.opt.Fetcher.Settings()
	switch {
	case feed.Mirror != "" && user.Mirror(feed.Mirror+feed.Sibling) != "":
		return user.Mirror(feed.Mirror+feed.Sibling) + "/", nil
	case len(urls) > 0 && (feed.Mirror == "" || user.Mirror(feed.Mirror) == ""):
		return urls[0], nil
	}
	base, err := r.opt.Fetcher.MirrorURL(ctx, feed.Mirror)
	return base + feed.Sibling + "/", err
}

func (r *reader) read(ctx context.Context, at index) ([]entry, error) {
	a, known := r.results[at]
	if !known {
		fetcher, base := r.opt.Fetcher, strings.TrimRight(at.url, "/")
		part := at.suite
		if at.component != defaultComponent {
			part += " " + at.component
		}
		fetcher.Noticef("reading %s", strings.TrimSpace(fetcher.Settings().Rewrite(at.url)+" "+part))
		switch at.kind {
		case spec.HTMLFeed:
			a.entries, a.err = readLinks(ctx, fetcher, at.url)
		case spec.GitHubReleasesFeed:
			a.entries, a.err = r.readGitHub(ctx, base+"/releases")
		case spec.GitHubTagsFeed:
			a.entries, a.err = r.readGitHub(ctx, base+"/tags")
		case spec.AptFeed:
			a.entries, a.err = readApt(ctx, fetcher, base, at)
		case spec.YumFeed:
			a.entries, a.err = readYum(ctx, fetcher, base)
		}
		r.results[at] = a
	}
	return a.entries, a.err
}
