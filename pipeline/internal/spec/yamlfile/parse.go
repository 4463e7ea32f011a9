package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"os"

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

// Parse returns the one document in a file, whatever its encoding and line ends.
func Parse(name string, data []byte) (*yaml.Node, *diag.Error) {
	start := diag.Pos{File: name, Line: 1, Column: 1}
	if len(data) > MaxBytes {
		return nil, diag.At(start, "the file is larger than the limit of %d MiB", MaxBytes>>20)
	}
	data, bad := cleanText(name, data)
	if bad != nil {
		return nil, bad
	}

	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, explainSyntax(name, data, err)
		}
		node := document.Content[0]
		if isNull(node) {
			continue
		}
		if root != nil {
			return nil, diag.At(diag.Pos{File: name, Line: node.Line, Column: node.Column}, "a second YAML document starts here").
				WithFix("remove the --- above it, or move it to a file of its own")
		}
		root = node
	}
	if root == nil {
		return nil, diag.At(start, "the file is empty")
	}
	return root, nil
}

func isNull(node *yaml.Node) bool {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}
