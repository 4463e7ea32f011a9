package repo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/repo/index"
)

// readTop reads a top file, which an interrupted write may not have written yet.
func (c *checker) readTop(ctx context.Context, name string) ([]byte, bool) {
	content, err := c.repo.read(ctx, name)
	if c.interrupted && errors.Is(err, fs.ErrNotExist) {
		return nil, false
	}
	return content, c.ok(name, err)
}

// readIndex reads, verifies and decompresses an index.
func (c *checker) readIndex(ctx context.Context, want index.Blob) ([]byte, bool) {
	compressed, err := c.repo.read(ctx, want.Path)
	if !c.ok(want.Path, cmp.Or(err, mismatch(index.Describe("", compressed), want))) {
		return nil, false
	}
	text, err := index.Decompress(compressed)
	return text, c.ok(want.Path, err)
}

// follow verifies a suite's top file and indexes, and expects the packages that they list.
func (c *checker) follow(ctx context.Context, s suite) {
	if s.Format == pkgfmt.Deb {
		c.followApt(ctx, s)
	} else {
		c.followYum(ctx, s)
	}
}

// followApt goes from InRelease to the packages, as apt does.
func (c *checker) followApt(ctx context.Context, s suite) {
	top := s.dir() + "/InRelease"
	inline, ok := c.readTop(ctx, top)
	if !ok {
		return
	}
	release, err := c.keys.VerifyClear(inline)
	if !c.ok(top, err) {
		return
	}
	c.checkDates(top, release, inline)
	if detached, ok := c.readTop(ctx, s.dir()+"/Release.gpg"); ok && !c.interrupted {
		_, err := c.keys.Verify(bytes.NewReader(release), detached)
		c.ok(s.dir()+"/Release.gpg", err)
	}
	indexes, err := index.ParseRelease(release)
	c.ok(top, err)
	for _, file := range indexes {
		name := path.Join(s.dir(), file.Path)
		file.Path = byHash(name, file.SHA256)
		c.expect(file)
		if path.Ext(name) != ".gz" {
			continue
		}
		if text, ok := c.readIndex(ctx, file); ok {
			packages, err := index.ParsePackages(text)
			c.ok(name, err)
			c.expectBelow(aptDir, packages)
		}
	}
}

// followYum goes from repomd.xml to the packages, as dnf does.
func (c *checker) followYum(ctx context.Context, s suite) {
	top, root := s.dir()+"/repomd.xml", path.Dir(s.dir())
	repomd, ok := c.readTop(ctx, top)
	if !ok {
		return
	}
	signature, err := c.repo.read(ctx, top+".asc")
	if err == nil {
		_, err = c.keys.Verify(bytes.NewReader(repomd), signature)
	}
	if !c.ok(top+".asc", err) {
		return
	}
	c.checkDates(top, repomd, signature)
	indexes, err := index.ParseRepomd(repomd)
	c.ok(top, err)
	for _, listed := range indexes {
		listed.File.Path = path.Join(root, listed.File.Path)
		text, ok := c.readIndex(ctx, listed.File)
		if ok && c.ok(listed.File.Path, mismatch(index.Describe("", text), listed.Open)) && listed.Name == index.Yum[0].Name {
			packages, err := index.ParsePrimary(text)
			c.ok(listed.File.Path, err)
			c.expectBelow(root, packages)
		}
	}
}

func (c *checker) expectBelow(root string, files []index.Blob) {
	for _, file := range files {
		file.Path = path.Join(root, file.Path)
		c.expect(file)
	}
}
