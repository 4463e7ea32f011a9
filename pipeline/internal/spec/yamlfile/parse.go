package yamlfile

import (
	"errors"
	"io"
	"os"
	"strings"

	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/diag"
)

// Limits on one file, far above real use.
const (
	MaxBytes = 2 << 20
	maxDepth = 64
	maxNodes = 500_000
	// An alias of a long text counts as one value for each bytesPerNode.
	bytesPerNode = 64
)

const tooDeep = "values nest deeper than the limit of %d levels"

// Read returns a file's bytes, stopping just past MaxBytes so that Parse refuses it.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBytes+1))
}

// Parse returns the one document in a file. Its values keep their no-break spaces.
func Parse(name string, data []byte) (*yaml.Node, *diag.Error) {
	p := parser{name: name}
	return p.parse(data)
}

type parser struct {
	name string
	// secret keeps errors from quoting values.
	secret bool
	// ambiguous is set by parse; see restoreInValues.
	ambiguous map[place]diag.Pos
}

func (p *parser) parse(data []byte) (*yaml.Node, *diag.Error) {
	if len(data) > MaxBytes {
		return nil, diag.At(fileStart(p.name), "the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	text, err := decodeText(p.name, data)
	if err != nil {
		return nil, err
	}
	text = forParser(text)
	root, err := p.oneDocument(plainSpaces(text))
	if err != nil || !strings.ContainsRune(text, nbsp) {
		return root, err
	}
	text, p.ambiguous = restoreInValues(p.name, text, root)
	return p.oneDocument(text)
}

func (p *parser) oneDocument(text string) (root *yaml.Node, _ *diag.Error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, p.explainSyntax(text, err)
		}
		node := document.Content[0]
		if isNull(node) {
			continue
		}
		if root != nil {
			return nil, diag.At(p.pos(node), "a second YAML document starts here").
				WithFix("remove the --- above it, or move it to a file of its own")
		}
		root = node
	}
	if root == nil {
		return nil, diag.At(fileStart(p.name), "the file is empty")
	}
	return root, nil
}

func (p *parser) pos(node *yaml.Node) diag.Pos {
	return diag.Pos{File: p.name, Line: node.Line, Column: node.Column}
}

func isNull(node *yaml.Node) bool {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}
