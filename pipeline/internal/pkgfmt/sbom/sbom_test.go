package sbom

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	cdx "github.com/CycloneDX/cyclonedx-go"
	slsa "github.com/in-toto/attestation/go/predicates/provenance/v1"
	intoto "github.com/in-toto/attestation/go/v1"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"google.golang.org/protobuf/encoding/protojson"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var fixedTime = time.Date(2024, 3, 1, 9, 0, 0, 0, time.FixedZone("east", 9*3600))

func sum(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func inputs() []Input {
	return []Input{
		{Name: "a", Version: "1", SHA256: sum("a"), License: "A vendor's own terms", URL: "https://user:secret@example.org/a.tar?token=secret"},
		{Name: "b", SHA256: sum("b"), PURL: "pkg:generic/b", Mirror: "debian", Path: "pool/b c.tar"},
	}
}

// cycloneDXSchema returns the specification's own schema, which its Go library carries.
func cycloneDXSchema(t *testing.T) *jsonschema.Schema {
	dir := strings.TrimSpace(testenv.Run(t, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/CycloneDX/cyclonedx-go"))
	const base = "http://cyclonedx.org/schema/"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	for name, file := range map[string]string{"bom": "bom-1.6.schema.json", "spdx.schema.json": "spdx.schema.json", "jsf-0.82.schema.json": "jsf-0.82.schemax.json"} {
		content, err := os.ReadFile(dir + "/schema/" + file)
		testenv.Must(t, err)
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(content))
		testenv.Must(t, err)
		testenv.Must(t, compiler.AddResource(base+name, document))
	}
	schema, err := compiler.Compile(base + "bom")
	testenv.Must(t, err)
	return schema
}

func TestCycloneDXIsValidAndMatchesThePackage(t *testing.T) {
	pkg := pkgfmt.Package{
		Name: "site-x", Version: "1.0+2", Release: "1.el9", Arch: "amd64", License: "(MIT OR GPL-2.0-only)",
		Maintainer: "HPC team <hpc@example.org>", Depends: []pkgfmt.Relation{{Name: "site-y", Op: "=", Version: "2-1"}},
		Files: []pkgfmt.File{
			{Path: `/opt/"x"`, Content: []byte("x")}, {Path: "/opt/empty"}, {Path: "/opt/link", Kind: pkgfmt.Symlink, Target: "empty"},
		},
	}
	written, err := pkgfmt.Write(pkg, pkgfmt.Options{Format: pkgfmt.RPM, Time: fixedTime}, t.TempDir())
	testenv.Must(t, err)
	subject, err := ForPackage(pkg, pkgfmt.RPM, written, "site")
	testenv.Must(t, err)
	subject.Time, subject.Sources = fixedTime, inputs()
	subject.Patches = []Input{{Name: "fix.patch", SHA256: sum("fix")}}
	subject.BuildPackages = []Input{{Name: "gcc", Version: "4:12", PURL: PURL(pkgfmt.Deb, "debian", "gcc", "4:12", "amd64")}}
	document, err := CycloneDX(subject)
	testenv.Must(t, err)
	image, err := CycloneDX(Subject{Name: "image", Image: true, SHA256: sum("manifest")})
	testenv.Must(t, err)

	schema := cycloneDXSchema(t)
	for text, valid := range map[string]bool{string(document): true, string(image): true, strings.Replace(string(image), "SHA-256", "SHA", 1): false} {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		testenv.Must(t, err)
		if err := schema.Validate(value); (err == nil) != valid {
			t.Errorf("validating gave %v for:\n%s", err, text)
		}
	}

	var parsed cdx.BOM
	testenv.Must(t, cdx.NewBOMDecoder(bytes.NewReader(document), cdx.BOMFileFormatJSON).Decode(&parsed))
	self := parsed.Metadata.Component
	if self.PackageURL != "pkg:rpm/site/site-x@1.0%2B2-1.el9?arch=x86_64" || (*self.Hashes)[0].Value != written.SHA256 ||
		(*self.Licenses)[0].Expression != pkg.License || parsed.Metadata.Timestamp != "2024-03-01T00:00:00Z" {
		t.Errorf("the subject is wrong in:\n%s", document)
	}
	listed, packed := map[string]string{}, map[string]string{}
	var others []string
	for _, c := range *parsed.Components {
		if role := (*c.Properties)[0].Value; role == "file" {
			listed[c.Name] = (*c.Hashes)[0].Value
		} else if c.ExternalReferences != nil {
			others = append(others, role+" "+(*c.ExternalReferences)[0].URL)
		} else {
			others = append(others, fmt.Sprint(role, " ", c.Name, "@", c.Version, " ", c.Scope))
		}
	}
	testenv.Must(t, pkgfmt.ReadBack(written.Path, func(file pkgfmt.File, content io.Reader) error {
		data, err := io.ReadAll(content)
		if file.HasContent() {
			packed[file.Path] = sum(string(data))
		}
		return err
	}))
	if len(packed) != 2 || !maps.Equal(listed, packed) {
		t.Errorf("lists %v, and the package holds %v", listed, packed)
	}
	if want := []string{
		"source https://example.org/a.tar", "source mirror:debian/pool/b%20c.tar", "patch fix.patch@ required",
		"dependency site-y@2-1 required", "build gcc@4:12 excluded",
	}; !slices.Equal(others, want) {
		t.Errorf("got %q, want %q", others, want)
	}

	slices.Reverse(subject.Files)
	slices.Reverse(subject.Sources)
	if again, _ := CycloneDX(subject); !bytes.Equal(again, document) {
		t.Error("the order of the input changes the bytes")
	}
	if bytes.Contains(image, []byte(parsed.SerialNumber)) {
		t.Error("two subjects share a serial number")
	}
}

func sampleBuild() Build {
	return Build{
		Subjects: []File{{"a.deb", sum("deb")}, {"a.rpm", sum("rpm")}}, Inputs: inputs(),
		Parameters: map[string]string{"component": "a", "cuda": "12.10"}, ToolVersion: "1.0",
	}
}

func TestProvenanceIsValid(t *testing.T) {
	build := sampleBuild()
	document, err := Provenance(build)
	testenv.Must(t, err)

	// protojson refuses unknown fields.
	var statement intoto.Statement
	testenv.Must(t, protojson.Unmarshal(document, &statement))
	testenv.Must(t, statement.Validate())
	raw, err := protojson.Marshal(statement.Predicate)
	testenv.Must(t, err)
	var predicate slsa.Provenance
	testenv.Must(t, protojson.Unmarshal(raw, &predicate))
	testenv.Must(t, predicate.Validate())

	resolved := predicate.BuildDefinition.ResolvedDependencies
	if statement.Subject[1].Digest["sha256"] != sum("rpm") || resolved[0].Uri != "https://example.org/a.tar" || resolved[0].Digest["sha256"] != sum("a") ||
		resolved[1].Uri != "pkg:generic/b" || resolved[1].DownloadLocation != "mirror:debian/pool/b%20c.tar" ||
		predicate.BuildDefinition.ExternalParameters.Fields["cuda"].GetStringValue() != "12.10" {
		t.Errorf("got:\n%s", document)
	}

	slices.Reverse(build.Subjects)
	slices.Reverse(build.Inputs)
	if again, _ := Provenance(build); !bytes.Equal(again, document) {
		t.Error("the order of the input changes the bytes")
	}
}

func TestIncompleteRecordsAreRefused(t *testing.T) {
	for want, input := range map[string]Input{
		"has no name":   {SHA256: sum("")},
		"hex digits":    {Name: "x", SHA256: "sha256:" + sum("")},
		"malformed URL": {Name: "x", URL: "https://user:secret@example.org/%zz"},
	} {
		build := sampleBuild()
		build.Inputs = []Input{input}
		_, provenanceErr := Provenance(build)
		_, bomErr := CycloneDX(Subject{Name: "x", SHA256: sum("x"), Sources: build.Inputs})
		for _, err := range []error{provenanceErr, bomErr} {
			if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
	if _, err := Provenance(Build{}); err == nil {
		t.Error("provenance of nothing was written")
	}
	if _, err := CycloneDX(Subject{Name: "x"}); err == nil {
		t.Error("a subject with no digest was described")
	}
}

// A provenance file is named by its content, so its bytes must not depend on the binary that wrote it.
func TestProvenanceHasFixedBytes(t *testing.T) {
	document, err := Provenance(Build{
		Subjects: []File{{"a.deb", sum("deb")}}, Inputs: []Input{{Name: "caf\xe9.patch", Version: "1", SHA256: sum("a")}},
		Parameters: map[string]string{"z": "<&>", "a": "1"}, ToolVersion: "1.0",
	})
	testenv.Must(t, err)
	want, err := os.ReadFile("testdata/provenance.json")
	testenv.Must(t, err)
	if !bytes.Equal(document, want) {
		t.Errorf("got:\n%s\nwant:\n%s", document, want)
	}
}
