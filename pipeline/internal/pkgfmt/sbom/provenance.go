package sbom

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	slsa "github.com/in-toto/attestation/go/predicates/provenance/v1"
	intoto "github.com/in-toto/attestation/go/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"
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
	predicateType  = "https://slsa.dev/provenance/v1"
	buildType      = "urn:gdrstack:build-type:v1"
	defaultBuilder = "urn:gdrstack:builder:unspecified"
)

// Provenance returns an unsigned in-toto statement with a SLSA v1 predicate.
func Provenance(build Build) ([]byte, error) {
	statement, err := newStatement(build)
	if err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}
	text, err := protojson.Marshal(statement)
	if err != nil {
		return nil, fmt.Errorf("provenance: %w", err)
	}
	// protojson varies its spacing from one binary to the next, and Indent replaces all of it.
	var out bytes.Buffer
	err = json.Indent(&out, text, "", "  ")
	return append(out.Bytes(), '\n'), err
}

func newStatement(build Build) (*intoto.Statement, error) {
	if len(build.Subjects) == 0 || len(build.Parameters) == 0 {
		return nil, errors.New("a build needs at least one subject and one parameter")
	}
	statement := &intoto.Statement{Type: intoto.StatementTypeUri, PredicateType: predicateType, Predicate: &structpb.Struct{}}
	for _, file := range sortedFiles(build.Subjects) {
		if err := checkSHA256(file.Path, file.SHA256); err != nil {
			return nil, err
		}
		statement.Subject = append(statement.Subject, &intoto.ResourceDescriptor{Name: file.Path, Digest: oneEntry("sha256", file.SHA256)})
	}
	predicate, err := newPredicate(build)
	if err != nil {
		return nil, err
	}
	// A statement holds its predicate as plain JSON.
	text, err := protojson.Marshal(predicate)
	if err != nil {
		return nil, err
	}
	return statement, protojson.Unmarshal(text, statement.Predicate)
}

func newPredicate(build Build) (*slsa.Provenance, error) {
	definition := &slsa.BuildDefinition{BuildType: buildType, ExternalParameters: object(build.Parameters)}
	for _, in := range sortedInputs(build.Inputs) {
		location, err := in.location()
		if err := errors.Join(err, in.validate()); err != nil {
			return nil, err
		}
		resolved := &intoto.ResourceDescriptor{
			Name: validUTF8(in.Name), Uri: cmp.Or(in.PURL, location),
			Digest: oneEntry("sha256", in.SHA256), Annotations: object(oneEntry("version", in.Version)),
		}
		if resolved.Uri == "" && in.SHA256 == "" {
			return nil, fmt.Errorf("%s has no sha256, purl or address to identify it", in.Name)
		}
		if in.PURL != "" {
			resolved.DownloadLocation = location
		}
		definition.ResolvedDependencies = append(definition.ResolvedDependencies, resolved)
	}
	builder := &slsa.Builder{Id: cmp.Or(build.Builder, defaultBuilder), Version: oneEntry("gdrstack", build.ToolVersion)}
	return &slsa.Provenance{BuildDefinition: definition, RunDetails: &slsa.RunDetails{Builder: builder}}, nil
}

// oneEntry returns nil for an empty value, which leaves the field out.
func oneEntry(key, value string) map[string]string {
	if value == "" {
		return nil
	}
	return map[string]string{key: value}
}

func object(values map[string]string) *structpb.Struct {
	if len(values) == 0 {
		return nil
	}
	fields := map[string]*structpb.Value{}
	for key, value := range values {
		fields[key] = structpb.NewStringValue(validUTF8(value))
	}
	return &structpb.Struct{Fields: fields}
}

// validUTF8 is for text that may be a file's name: protojson refuses other bytes.
func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
