package watch

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/fetch"
)

const (
	largestIndex = 2 << 30
	longestLine  = 16 << 20
)

func readApt(ctx context.Context, fetcher *fetch.Fetcher, base string, at index) ([]entry, error) {
	dir, name := base+"/dists/"+at.suite+"/", at.component+"/binary-"+at.arch+"/Packages"
	if strings.HasSuffix(at.suite, "/") {
		dir, name = base+"/"+strings.TrimPrefix(at.suite, "./"), "Packages"
	}
	release, err := fetcher.Bytes(ctx, dir+"InRelease")
	if errors.Is(err, fetch.ErrNotFound) {
		release, err = fetcher.Bytes(ctx, dir+"Release")
	}
	if err != nil {
		return nil, err
	}
	sums := releaseSums(string(release))
	err = fmt.Errorf("the Release file in %s lists no %s", fetcher.Settings().Rewrite(dir), name)
	// A Release file also lists forms that are not served. gzip is the quickest to read.
	for _, suffix := range []string{".gz", ".xz", ".zst", ".bz2", ""} {
		if sum := sums[name+suffix]; sum != "" {
			var entries []entry
			if entries, err = readIndex(ctx, fetcher, dir+name+suffix, sum, parsePackages); !errors.Is(err, fetch.ErrNotFound) {
				return entries, err
			}
		}
	}
	return nil, err
}

// releaseSums returns the sha256 of each file that a Release file lists.
func releaseSums(release string) map[string]string {
	sums, inList := map[string]string{}, false
	for line := range strings.Lines(release) {
		if fields := strings.Fields(line); line[0] != ' ' {
			inList = strings.EqualFold(strings.TrimSpace(line), "SHA256:")
		} else if inList && len(fields) == 3 {
			sums[fields[2]] = fields[0]
		}
	}
	return sums
}

// readIndex checks a compressed index against its sha256, if it has one, so
// that a mirror caught in the middle of an update is an error.
func readIndex(ctx context.Context, fetcher *fetch.Fetcher, address, sum string, parse func(io.Reader) ([]entry, error)) ([]entry, error) {
	data, err := fetcher.Bytes(ctx, address)
	if err != nil {
		return nil, err
	}
	actual := fetcher.Settings().Rewrite(address)
	if sum != "" && !strings.EqualFold(sum, fmt.Sprintf("%x", sha256.Sum256(data))) {
		err := fmt.Errorf("%s: %w", actual, fetch.ErrChecksum)
		return nil, diag.WithFix(err, "try again once the mirror has finished its update")
	}
	if len(data) == 0 {
		return nil, nil
	}
	plain, err := archive.Decompress(bufio.NewReader(bytes.NewReader(data)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", actual, err)
	}
	defer plain.Close()
	limited := &io.LimitedReader{R: plain, N: largestIndex}
	entries, err := parse(limited)
	if limited.N == 0 {
		err = fmt.Errorf("it unpacks to more than %d GiB", largestIndex>>30)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", actual, err)
	}
	return entries, nil
}

func parsePackages(in io.Reader) (entries []entry, err error) {
	var current entry
	finish := func() {
		if current.name != "" {
			current.text = current.name + "_" + current.version
			entries = append(entries, current)
		}
		current = entry{}
	}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, longestLine)
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch string(field) {
		case "":
			finish()
		case "Package":
			current.name = string(bytes.TrimSpace(value))
		case "Version":
			current.version = string(bytes.TrimSpace(value))
		case "Depends":
			current.depends = string(bytes.TrimSpace(value))
		}
	}
	finish()
	return entries, lines.Err()
}
