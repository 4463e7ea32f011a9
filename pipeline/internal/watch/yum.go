package watch

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"gdrstack/pipeline/internal/input/fetch"
	repoindex "gdrstack/pipeline/internal/repo/index"
)

func readYum(ctx context.Context, fetcher *fetch.Fetcher, base string) ([]entry, error) {
	address := base + "/repodata/repomd.xml"
	text, err := fetcher.Bytes(ctx, address)
	if err != nil {
		return nil, err
	}
	indexes, err := repoindex.ParseRepomd(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fetcher.Settings().Rewrite(address), err)
	}
	for _, listed := range indexes {
		if listed.Name == "primary" && fs.ValidPath(listed.File.Path) {
			// With no sha256, a cut file still fails to parse.
			return readIndex(ctx, fetcher, base+"/"+listed.File.Path, listed.File.SHA256, parsePrimary)
		}
	}
	return nil, fmt.Errorf("%s names no primary index inside the repository", fetcher.Settings().Rewrite(address))
}

func parsePrimary(in io.Reader) (entries []entry, err error) {
	for decoder := xml.NewDecoder(in); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return entries, nil
		} else if err != nil {
			return nil, err
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "package" {
			continue
		}
		var pkg struct {
			Name    string `xml:"name"`
			Arch    string `xml:"arch"`
			Version struct {
				Version string `xml:"ver,attr"`
				Release string `xml:"rel,attr"`
			} `xml:"version"`
		}
		if err := decoder.DecodeElement(&pkg, &start); err != nil {
			return nil, err
		}
		entries = append(entries, entry{text: pkg.Name + "-" + pkg.Version.Version + "-" + pkg.Version.Release + "." + pkg.Arch})
	}
}
