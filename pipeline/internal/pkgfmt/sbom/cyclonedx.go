package sbom

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/google/uuid"
)

type bom struct {
	Format       string       `json:"bomFormat"`
	SpecVersion  string       `json:"specVersion"`
	SerialNumber string       `json:"serialNumber"`
	Version      int          `json:"version"`
	Metadata     metadata     `json:"metadata"`
	Components   []component  `json:"components,omitempty"`
	Dependencies []dependency `json:"dependencies"`
}

type metadata struct {
	Timestamp string    `json:"timestamp,omitempty"`
	Tools     tools     `json:"tools"`
	Component component `json:"component"`
}

type tools struct {
	Components []component `json:"components"`
}

type component struct {
	Ref        string      `json:"bom-ref,omitempty"`
	Type       string      `json:"type"`
	Name       string      `json:"name"`
	Version    string      `json:"version,omitempty"`
	Scope      string      `json:"scope,omitempty"`
	PURL       string      `json:"purl,omitempty"`
	Supplier   named       `json:"supplier,omitzero"`
	Hashes     []hash      `json:"hashes,omitempty"`
	Licenses   []license   `json:"licenses,omitempty"`
	References []reference `json:"externalReferences,omitempty"`
	Properties []property  `json:"properties,omitempty"`
}

type named struct {
	Name string `json:"name"`
}

type hash struct {
	Algorithm string `json:"alg"`
	Content   string `json:"content"`
}

type license struct {
	Expression string `json:"expression,omitempty"`
	License    named  `json:"license,omitzero"`
}

type reference struct {
	Type string `json:"type"`
	URL  string `json:"url"`
}

type property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type dependency struct {
	Ref       string   `json:"ref"`
	DependsOn []string `json:"dependsOn,omitempty"`
}

// CycloneDX returns the subject's bill of materials as CycloneDX 1.6 JSON. The
// property gdrstack:role of each component is file, source, patch, build or dependency.
func CycloneDX(subject Subject) ([]byte, error) {
	document, err := newBOM(subject)
	if err != nil {
		return nil, fmt.Errorf("bill of materials for %q: %w", subject.Name, err)
	}
	// The serial number comes from the content, so that it repeats with it.
	content, err := encode(document)
	if err != nil {
		return nil, err
	}
	document.SerialNumber = uuid.NewSHA1(uuid.NameSpaceOID, content).URN()
	return encode(document)
}

func newBOM(subject Subject) (bom, error) {
	self, err := newComponent(Input{
		Name: subject.Name, Version: subject.Version, PURL: subject.PURL, SHA256: subject.SHA256, License: subject.License,
	})
	if err := errors.Join(err, checkSHA256(subject.Name, subject.SHA256)); err != nil {
		return bom{}, err
	}
	self.Ref, self.Type, self.Supplier = "subject", "library", named{subject.Supplier}
	if subject.Image {
		self.Type = "container"
	}
	document := bom{
		Format: "CycloneDX", SpecVersion: "1.6", Version: 1,
		Metadata: metadata{
			Timestamp: timestamp(subject.Time),
			Tools:     tools{[]component{{Type: "application", Name: "gdrstack", Version: subject.ToolVersion}}},
			Component: self,
		},
	}

	var files []Input
	for _, file := range subject.Files {
		files = append(files, Input{Name: file.Path, SHA256: file.SHA256})
	}
	needs := dependency{Ref: self.Ref}
	for _, group := range []struct {
		role, kind, scope string
		inputs            []Input
	}{
		{"source", "library", "required", subject.Sources},
		{"patch", "file", "required", subject.Patches},
		{"dependency", "library", "required", subject.Dependencies},
		{"build", "application", "excluded", subject.BuildPackages},
		{"file", "file", "required", files},
	} {
		for i, input := range sortedInputs(group.inputs) {
			c, err := newComponent(input)
			if err != nil {
				return bom{}, err
			}
			c.Ref, c.Type, c.Scope = fmt.Sprintf("%s-%d", group.role, i+1), group.kind, group.scope
			c.Properties = []property{{"gdrstack:role", group.role}}
			document.Components = append(document.Components, c)
			if group.kind == "library" {
				needs.DependsOn = append(needs.DependsOn, c.Ref)
			}
		}
	}
	document.Dependencies = []dependency{needs}
	return document, nil
}

// spdxExpression tells "MIT OR GPL-2.0-only" from a licence's name in words.
var spdxExpression = regexp.MustCompile(`^\(*[A-Za-z0-9.+-]+\)*( (AND|OR|WITH) \(*[A-Za-z0-9.+-]+\)*)*$`)

func newComponent(in Input) (component, error) {
	location, err := in.location()
	if err := errors.Join(err, in.validate()); err != nil {
		return component{}, err
	}
	c := component{Name: in.Name, Version: in.Version, PURL: in.PURL}
	if in.SHA256 != "" {
		c.Hashes = []hash{{"SHA-256", in.SHA256}}
	}
	if location != "" {
		c.References = []reference{{"distribution", location}}
	}
	if spdxExpression.MatchString(in.License) {
		c.Licenses = []license{{Expression: in.License}}
	} else if in.License != "" {
		c.Licenses = []license{{License: named{in.License}}}
	}
	return c, nil
}
