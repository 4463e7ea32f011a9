package sbom

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/google/uuid"
)

// CycloneDX returns the subject's bill of materials as CycloneDX 1.6 JSON. The
// property gdrstack:role of each component is file, source, patch, build or dependency.
func CycloneDX(subject Subject) ([]byte, error) {
	bom, err := newBOM(subject)
	if err != nil {
		return nil, fmt.Errorf("bill of materials for %q: %w", subject.Name, err)
	}
	// The serial number is a hash of the content, so equal inputs give equal bytes.
	content, err := encodeBOM(bom)
	if err != nil {
		return nil, err
	}
	bom.SerialNumber = uuid.NewSHA1(uuid.NameSpaceOID, content).URN()
	return encodeBOM(bom)
}

func encodeBOM(bom *cdx.BOM) ([]byte, error) {
	var out bytes.Buffer
	err := cdx.NewBOMEncoder(&out, cdx.BOMFileFormatJSON).SetPretty(true).SetEscapeHTML(false).Encode(bom)
	return out.Bytes(), err
}

func newBOM(subject Subject) (*cdx.BOM, error) {
	self, err := newComponent(Input{
		Name: subject.Name, Version: subject.Version, PURL: subject.PURL, SHA256: subject.SHA256, License: subject.License,
	})
	if err := errors.Join(err, checkSHA256(subject.Name, subject.SHA256)); err != nil {
		return nil, err
	}
	self.BOMRef, self.Type = "subject", cdx.ComponentTypeLibrary
	if subject.Image {
		self.Type = cdx.ComponentTypeContainer
	}
	if subject.Supplier != "" {
		self.Supplier = &cdx.OrganizationalEntity{Name: subject.Supplier}
	}
	components, err := componentsOf(subject)
	if err != nil {
		return nil, err
	}
	var libraries []string
	for _, component := range components {
		if component.Type == cdx.ComponentTypeLibrary {
			libraries = append(libraries, component.BOMRef)
		}
	}
	tool := cdx.Component{Type: cdx.ComponentTypeApplication, Name: "gdrstack", Version: subject.ToolVersion}
	metadata := &cdx.Metadata{Tools: &cdx.ToolsChoice{Components: &[]cdx.Component{tool}}, Component: &self}
	if !subject.Time.IsZero() {
		metadata.Timestamp = subject.Time.UTC().Format(time.RFC3339)
	}
	return &cdx.BOM{
		BOMFormat: cdx.BOMFormat, SpecVersion: cdx.SpecVersion1_6, Version: 1,
		Metadata:     metadata,
		Components:   omitEmpty(components),
		Dependencies: &[]cdx.Dependency{{Ref: self.BOMRef, Dependencies: omitEmpty(libraries)}},
	}, nil
}

// omitEmpty keeps an empty list out of the JSON.
func omitEmpty[T any](list []T) *[]T {
	if len(list) == 0 {
		return nil
	}
	return &list
}

func componentsOf(subject Subject) ([]cdx.Component, error) {
	var files []Input
	for _, file := range subject.Files {
		files = append(files, Input{Name: file.Path, SHA256: file.SHA256})
	}
	var components []cdx.Component
	for _, group := range []struct {
		role   string
		kind   cdx.ComponentType
		scope  cdx.Scope
		inputs []Input
	}{
		{"source", cdx.ComponentTypeLibrary, cdx.ScopeRequired, subject.Sources},
		{"patch", cdx.ComponentTypeFile, cdx.ScopeRequired, subject.Patches},
		{"dependency", cdx.ComponentTypeLibrary, cdx.ScopeRequired, subject.Dependencies},
		{"build", cdx.ComponentTypeApplication, cdx.ScopeExcluded, subject.BuildPackages},
		{"file", cdx.ComponentTypeFile, cdx.ScopeRequired, files},
	} {
		for i, input := range sortedInputs(group.inputs) {
			c, err := newComponent(input)
			if err != nil {
				return nil, err
			}
			c.BOMRef, c.Type, c.Scope = fmt.Sprintf("%s-%d", group.role, i+1), group.kind, group.scope
			c.Properties = &[]cdx.Property{{Name: "gdrstack:role", Value: group.role}}
			components = append(components, c)
		}
	}
	return components, nil
}

// spdxExpression tells "MIT OR GPL-2.0-only" from a licence's name in words.
var spdxExpression = regexp.MustCompile(`^\(*[A-Za-z0-9.+-]+\)*( (AND|OR|WITH) \(*[A-Za-z0-9.+-]+\)*)*$`)

func newComponent(in Input) (cdx.Component, error) {
	location, err := in.location()
	if err := errors.Join(err, in.validate()); err != nil {
		return cdx.Component{}, err
	}
	c := cdx.Component{Name: in.Name, Version: in.Version, PackageURL: in.PURL}
	if in.SHA256 != "" {
		c.Hashes = &[]cdx.Hash{{Algorithm: cdx.HashAlgoSHA256, Value: in.SHA256}}
	}
	if location != "" {
		c.ExternalReferences = &[]cdx.ExternalReference{{Type: cdx.ERTypeDistribution, URL: location}}
	}
	if spdxExpression.MatchString(in.License) {
		c.Licenses = &cdx.Licenses{{Expression: in.License}}
	} else if in.License != "" {
		c.Licenses = &cdx.Licenses{{License: &cdx.License{Name: in.License}}}
	}
	return c, nil
}
