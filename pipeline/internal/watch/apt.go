package watch

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/clearsign"

	"gdrstack/pipeline/internal/base/archive"
	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/input/fetch"
	"gdrstack/pipeline/internal/pkgfmt/deb"
)

const largestIndex = 2 << 30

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
	sums := releaseSums(release)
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

// releaseSums returns the sha256 of each file that a Release or InRelease file lists.
func releaseSums(release []byte) map[string]string {
	if signed, _ := clearsign.Decode(release); signed != nil {
		release = signed.Plaintext
	}
	sums := map[string]string{}
	// A page that is no Release file lists nothing, which the caller reports.
	for fields := range deb.Paragraphs(bytes.NewReader(release)) {
		for line := range strings.Lines(fields.Get("SHA256")) {
			if words := strings.Fields(line); len(words) == 3 {
				sums[words[2]] = words[0]
			}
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
	if sum != "" && !strings.EqualFold(sum, digest.Bytes(data)) {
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
	for fields, err := range deb.Paragraphs(in) {
		if err != nil {
			return nil, err
		}
		if name, version := fields.Get("Package"), fields.Get("Version"); name != "" {
			entries = append(entries, entry{text: name + "_" + version, name: name, version: version, depends: fields.Get("Depends")})
		}
	}
	return entries, nil
}
