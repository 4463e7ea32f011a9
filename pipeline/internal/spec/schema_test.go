package spec_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/spec"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/specs"
)

func compileSchema(t *testing.T, catalog *spec.Catalog, kind string) *jsonschema.Schema {
	schema, err := catalog.Schema(kind)
	testenv.Must(t, err)
	data, err := json.Marshal(schema)
	testenv.Must(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	testenv.Must(t, err)
	compiler := jsonschema.NewCompiler()
	testenv.Must(t, compiler.AddResource("urn:"+kind, document))
	compiled, err := compiler.Compile("urn:" + kind)
	testenv.Must(t, err)
	return compiled
}

// asEditor reads YAML as an editor's validator does: typed scalars, text keys, merges applied.
func asEditor(t *testing.T, data []byte) any {
	var root yaml.Node
	testenv.Must(t, yaml.Unmarshal(data, &root))
	for _, node := range nodesOf(&root) {
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			if key := node.Content[i]; key.Tag != "!!merge" {
				key.Tag = "!!str"
			}
		}
	}
	var value any
	testenv.Must(t, root.Decode(&value))
	return value
}

func nodesOf(node *yaml.Node) []*yaml.Node {
	nodes := []*yaml.Node{node}
	for _, child := range node.Content {
		nodes = append(nodes, nodesOf(child)...)
	}
	return nodes
}

// mutate changes the shape of one place in a document.
func mutate(random *rand.Rand, document any) (any, string) {
	replacements := []any{nil, "cuda", true, 1, []any{}, []any{"cuda"}, []any{nil}, []any{[]any{"cuda"}}, map[string]any{}, map[string]any{"no_such_key": "cuda"}}
	switch value := document.(type) {
	case map[string]any:
		if len(value) == 0 || random.IntN(12) == 0 {
			break
		}
		changed := maps.Clone(value)
		key := slices.Sorted(maps.Keys(value))[random.IntN(len(value))]
		if random.IntN(10) == 0 {
			delete(changed, key)
			return changed, "." + key + " removed"
		}
		var path string
		changed[key], path = mutate(random, value[key])
		return changed, "." + key + path
	case []any:
		if len(value) == 0 || random.IntN(8) == 0 {
			break
		}
		changed, i, path := slices.Clone(value), random.IntN(len(value)), ""
		changed[i], path = mutate(random, value[i])
		return changed, fmt.Sprintf("[%d]%s", i, path)
	}
	replacement := replacements[random.IntN(len(replacements))]
	return replacement, fmt.Sprintf(" = %#v", replacement)
}

func TestSchemasAgreeWithTheLoader(t *testing.T) {
	catalog, err := project.Catalog()
	testenv.Must(t, err)
	tests := map[string]struct {
		dir  string
		into func() any
	}{
		"stack":    {"stacks", func() any { return new(spec.Stack) }},
		"recipe":   {"components", func() any { return new(spec.Recipe) }},
		"distro":   {"distros", func() any { return new(spec.Distro) }},
		"provider": {"providers", func() any { return new(spec.ProviderFile) }},
		"rules":    {"rules", func() any { return new(spec.RuleFile) }},
		"axis":     {"axes", func() any { return new(spec.AxisFile) }},
		"spelling": {"spellings", func() any { return new(spec.SpellingFile) }},
		"image":    {"images", func() any { return new(spec.ImageFile) }},
		"feed":     {"feeds", func() any { return new(spec.FeedFile) }},
	}
	for _, kind := range spec.SchemaKinds {
		t.Run(kind, func(t *testing.T) {
			test, known := tests[kind]
			if !known {
				t.Fatal("add this kind of file to the test")
			}
			schema, random := compileSchema(t, catalog, kind), rand.New(rand.NewPCG(1, 1))
			files, err := fs.Glob(specs.FS, test.dir+"/*.yaml")
			testenv.Must(t, err)
			verdicts := map[bool]int{}
			for _, file := range files {
				data, err := fs.ReadFile(specs.FS, file)
				testenv.Must(t, err)
				document := asEditor(t, data)
				if err := schema.Validate(document); err != nil {
					t.Errorf("%s: %v", file, err)
				}
				for range max(30, 120/len(files)) {
					changed, change := mutate(random, document)
					data, err := json.Marshal(changed)
					testenv.Must(t, err)
					_, errs := spec.Decode(file, data, test.into())
					// A schema has no grammar for conditions.
					errs = slices.DeleteFunc(errs, func(err *diag.Error) bool { return strings.HasPrefix(err.Message, "bad condition") })
					loadErr, schemaErr := errs.Err(), schema.Validate(changed)
					// A stack's schema also knows some of what is checked after decoding.
					if kind == "stack" && loadErr == nil && schemaErr != nil {
						_, _, loadErr = spec.ParseStack(file, data, func([]spec.Text) (*spec.Catalog, error) { return catalog, nil })
					}
					if verdicts[loadErr == nil]++; (loadErr == nil) != (schemaErr == nil) {
						t.Errorf("%s%s\nthe loader: %v\nthe schema: %.300v", file, change, loadErr, schemaErr)
					}
				}
			}
			if verdicts[true] < 10 || verdicts[false] < 10 {
				t.Errorf("too few of one verdict: %v", verdicts)
			}
		})
	}
}

func TestTheStackSchemaTakesWhatPeopleWrite(t *testing.T) {
	catalog, err := project.Catalog()
	testenv.Must(t, err)
	schema := compileSchema(t, catalog, "stack")
	const start = "format: 1\nname: site\nmatrix: {distro: Rocky9, cuda: 12.10, exclude: {cuda: 11.8}}\n"
	for text, valid := range map[string]bool{
		start + "components: {UCX: v1.18.1, nvidia_open: , openmpi: [4.1.8, {version: 5.0.7, options: {slurm: no}}]}\nformats: DEB": true,
		start + "components: {uxc: 1.18.1}":                                     false,
		start + "components: {ucx: {vrsn: 1.18.1}}":                             false,
		start + "components: {ucx: 1.18.1}\nformats: zip":                       false,
		strings.Replace(start, "1", "2", 1) + "components: {ucx: 1.18.1}":       false,
		strings.Replace(start, "site", "Site", 1) + "components: {ucx: 1.18.1}": false,
	} {
		_, _, loadErr := spec.ParseStack("stack.yaml", []byte(text), func([]spec.Text) (*spec.Catalog, error) { return catalog, nil })
		if schemaErr := schema.Validate(asEditor(t, []byte(text))); (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nthe loader: %v\nthe schema: %v", text, loadErr, schemaErr)
		}
	}
}
