package sbom

import (
	"cmp"
	"errors"
	"fmt"
)

// A Build is one run that made files from inputs.
type Build struct {
	// Subjects are what it made, by file name.
	Subjects []File
	// Inputs are the sources, patches, recipes, roots and packages that it read.
	Inputs []Input
	// Parameters are what the user chose, such as the stack and its jobs' axes.
	Parameters map[string]string
	// Builder is a URI for the system that ran it, such as a CI workflow.
	Builder     string
	ToolVersion string
}

const (
	buildType      = "urn:gdrstack:build-type:v1"
	defaultBuilder = "urn:gdrstack:builder:unspecified"
)

type statement struct {
	Type          string     `json:"_type"`
	Subject       []resource `json:"subject"`
	PredicateType string     `json:"predicateType"`
	Predicate     struct {
		Definition struct {
			BuildType    string            `json:"buildType"`
			Parameters   map[string]string `json:"externalParameters"`
			Dependencies []resource        `json:"resolvedDependencies,omitempty"`
		} `json:"buildDefinition"`
		Run struct {
			Builder struct {
				ID      string `json:"id"`
				Version struct {
					Tool string `json:"gdrstack"`
				} `json:"version,omitzero"`
			} `json:"builder"`
		} `json:"runDetails"`
	} `json:"predicate"`
}

type resource struct {
	Name        string      `json:"name"`
	URI         string      `json:"uri,omitempty"`
	Digest      digest      `json:"digest,omitzero"`
	Download    string      `json:"downloadLocation,omitempty"`
	Annotations annotations `json:"annotations,omitzero"`
}

type digest struct {
	SHA256 string `json:"sha256"`
}

type annotations struct {
	Version string `json:"version"`
}

// Provenance returns an unsigned in-toto statement with a SLSA v1 predicate.
func Provenance(build Build) ([]byte, error) {
	document, err := newStatement(build)
	if err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}
	return encode(document)
}

func newStatement(build Build) (statement, error) {
	document := statement{Type: "https://in-toto.io/Statement/v1", PredicateType: "https://slsa.dev/provenance/v1"}
	if len(build.Subjects) == 0 || len(build.Parameters) == 0 {
		return document, errors.New("a build needs at least one subject and one parameter")
	}
	for _, file := range sortedFiles(build.Subjects) {
		if err := checkSHA256(file.Path, file.SHA256); err != nil {
			return document, err
		}
		document.Subject = append(document.Subject, resource{Name: file.Path, Digest: digest{file.SHA256}})
	}

	definition, run := &document.Predicate.Definition, &document.Predicate.Run
	definition.BuildType, definition.Parameters = buildType, build.Parameters
	for _, in := range sortedInputs(build.Inputs) {
		location, err := in.location()
		if err := errors.Join(err, in.validate()); err != nil {
			return document, err
		}
		resolved := resource{Name: in.Name, URI: cmp.Or(in.PURL, location), Digest: digest{in.SHA256}, Annotations: annotations{in.Version}}
		if resolved.URI == "" && in.SHA256 == "" {
			return document, fmt.Errorf("%s has no sha256, purl or address to identify it", in.Name)
		}
		if in.PURL != "" {
			resolved.Download = location
		}
		definition.Dependencies = append(definition.Dependencies, resolved)
	}
	run.Builder.ID, run.Builder.Version.Tool = cmp.Or(build.Builder, defaultBuilder), build.ToolVersion
	return document, nil
}
