package watch

import (
	"bytes"
	"context"
	"fmt"
	"net/url"
	"path"

	"golang.org/x/net/html"

	"gdrstack/pipeline/internal/input/fetch"
)

func readLinks(ctx context.Context, fetcher *fetch.Fetcher, address string) ([]entry, error) {
	page, err := fetcher.Bytes(ctx, address)
	if err != nil {
		return nil, err
	}
	entries, err := parseLinks(page)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fetcher.Settings().Rewrite(address), err)
	}
	return entries, nil
}

// parseLinks returns the last part of each link on a page.
func parseLinks(page []byte) (entries []entry, err error) {
	document, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		return nil, err
	}
	for node := range document.Descendants() {
		for _, attribute := range node.Attr {
			if node.Data != "a" || attribute.Key != "href" {
				continue
			}
			if link, err := url.Parse(attribute.Val); err == nil {
				entries = append(entries, entry{text: path.Base(link.Path)})
			}
		}
	}
	return entries, nil
}
