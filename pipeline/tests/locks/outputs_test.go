package locks

import (
	"bytes"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/base/buildinfo"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/build/packaging"
	"gdrstack/pipeline/internal/build/userspace"
	"gdrstack/pipeline/internal/input/lock"
	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/pkgfmt/kmod"
	"gdrstack/pipeline/internal/pkgfmt/payload"
	"gdrstack/pipeline/internal/testkit/packtest"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

var update = flag.Bool("update", false, "record the outputs whose counter or inputs have changed")

const outputsFile = "testdata/outputs.json"

// An output is what gdrstack made of some fixed inputs.
type output struct {
	Counter int    `json:"counter"`
	Inputs  string `json:"inputs"`
	Bytes   string `json:"bytes"`
}

func TestOutputChangesOnlyWithItsCounter(t *testing.T) {
	var recorded map[string]output
	testenv.Must(t, json.Unmarshal([]byte(repotest.Read(t, outputsFile)), &recorded))
	now := contents(t)
	maps.Copy(now, writers(t))
	for kind, counter := range buildinfo.Outputs {
		got, want := now[kind], recorded[kind]
		got.Counter = counter
		now[kind] = got
		switch {
		case got.Bytes == "":
			t.Errorf("%s: nothing here makes that output", kind)
		case counter < want.Counter:
			t.Errorf("%s: its counter has fallen from %d", kind, want.Counter)
		case counter == want.Counter && got.Inputs == want.Inputs && got.Bytes != want.Bytes:
			t.Errorf("%s: the same inputs give other bytes; raise its counter in buildinfo.Outputs, so that locks raise those releases", kind)
		case got != want && !*update:
			t.Errorf("%s: is %+v, and was %+v; record it with -update", kind, got, want)
		}
	}
	if len(now) != len(buildinfo.Outputs) {
		t.Errorf("an output has no counter: %v", slices.Sorted(maps.Keys(now)))
	}
	if *update && !t.Failed() {
		text, err := json.MarshalIndent(now, "", "  ")
		testenv.Must(t, err)
		testenv.WriteFile(t, outputsFile, string(text)+"\n")
	}
}

// spelled returns a value as JSON without its empty fields, so that a new field is no change until it is used.
func spelled(t *testing.T, value any) string {
	text, err := json.MarshalIndent(value, "", "")
	testenv.Must(t, err)
	return strings.ReplaceAll(emptyField.ReplaceAllString(string(text), ""), ",\n", "\n")
}

var emptyField = regexp.MustCompile(`(?m)^"\w+": (null|""|false|0|\[\]),?\n`)

// sampleText has enough in it for compressors to differ.
func sampleText() (text []byte) {
	random := rand.New(rand.NewPCG(1, 1))
	for len(text) < 200<<10 {
		text = fmt.Appendf(text, "line %d\n", random.IntN(1000))
	}
	return text
}

// writers packs one package that uses all of the model.
func writers(t *testing.T) map[string]output {
	// This is more than one of xz's blocks.
	text := bytes.Repeat(sampleText(), 22)
	relations := []pkgfmt.Relation{{Name: "other", Op: "=", Version: "1-1"}}
	pkg := pkgfmt.Package{
		Name: "sample", Version: "1.0", Release: "2.distro", Arch: "amd64", Summary: "A sample", Description: "Two\n\nparagraphs",
		License: "MIT", Homepage: "https://example.org", Maintainer: "Team <team@example.org>",
		Depends:    []pkgfmt.Relation{{Name: "one", Op: ">=", Version: "1", Or: relations}},
		Recommends: relations, Provides: relations, Conflicts: relations, Replaces: relations, Obsoletes: relations,
		Scripts: pkgfmt.Scripts{PreInstall: "#!/bin/sh\n: 1\n", PostInstall: "#!/bin/sh\n: 2\n", PreRemove: "#!/bin/sh\n: 3\n", PostRemove: "#!/bin/sh\n: 4\n"},
		Files: []pkgfmt.File{
			{Path: "/opt/sample", Kind: pkgfmt.Dir},
			{Path: "/opt/sample/bin/program", Mode: 0o755 | fs.ModeSetuid, Content: text},
			{Path: "/opt/sample/" + strings.Repeat("long", 40), Content: []byte{}},
			{Path: "/opt/sample/link", Kind: pkgfmt.Symlink, Target: "bin/program"},
			{Path: "/etc/sample.conf", Kind: pkgfmt.Config, Content: []byte("setting\n")},
		},
	}
	outputs := map[string]output{}
	for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
		pkg := pkg
		if format == pkgfmt.RPM {
			pkg.Scripts.PostTransaction = "#!/bin/sh\n: 5\n"
		} else {
			pkg.Scripts.Configure = "#!/bin/sh\n: 6\n"
		}
		inputs := digest.Short(digest.Of(spelled(t, pkg)))
		pkg.Stamp = lock.Subject{Name: "sample", Outputs: map[pkgfmt.Format][]string{format: {"kind"}}}.Stamp(lock.Release{
			Reason: "a change in: source", Inputs: map[string]string{"source": "0123"},
			Outputs: map[string]int{"kind": 1}, BuiltOn: map[string]int{"below": 1}, Parts: []string{"", "devel"},
		}, format)
		for compression := range payload.Codecs {
			written, err := pkgfmt.Write(pkg, pkgfmt.Options{Format: format, Compression: compression, Time: packaging.Time}, t.TempDir())
			testenv.Must(t, err)
			outputs[string(format)+"-"+compression] = output{Inputs: inputs, Bytes: digest.Short(written.SHA256)}
		}
	}
	return outputs
}

const moduleRecipe = `format: 1
name: mod
summary: A module
license: MIT
versions: {"1": {}}
jobs:
  - kind: module
    requires: kernel
    inputs: kernel
    module: &module
      build: make
      modules: {name: mod, load: true, device: mod, imports: printk}
      modprobe: blacklist other
  - {kind: dkms, module: *module}
`

// contents describes the packages of a job of each kind, in their second release, which has lost a part.
// Its inputs are those that a lock would see, so a change that raises releases anyway needs no counter.
func contents(t *testing.T) map[string]output {
	files := packtest.Files("debian12")
	files["specs/components/mod.yaml"], files["mod/mod.ko"] = moduleRecipe, packtest.Object{}.String()
	files["stack.yaml"] = strings.Replace(files["stack.yaml"], "arch: amd64", "arch: amd64, kernel: 6.1.0-50-amd64", 1) +
		"  mod: {version: \"1\", source: {path: mod}}\nformats: [deb, rpm]\n"
	site := packtest.NewSite(t, files)
	site.Lock()
	site.Write(map[string]string{"lib/include/a.h": "", "lib/bin/script": "#!/usr/bin/perl\n"})
	r := site.Lock()
	site.Stage(r)
	locked, err := lock.Read(site.Path("stack.lock"))
	testenv.Must(t, err)

	inputs, made := map[string][]string{}, map[string][]string{}
	for _, job := range r.Jobs {
		kind := job.Packager.Output()
		counted := locked.Releases[job.ID].Inputs
		inputs[kind] = append(inputs[kind], counted["recipe"], counted["packaging"])
		if job.IsUserSpace() {
			script, err := userspace.Adopt(job)
			testenv.Must(t, err)
			made[kind] = append(made[kind], script)
		}
		for _, format := range []pkgfmt.Format{pkgfmt.Deb, pkgfmt.RPM} {
			packages, err := job.Packager.Packages(format)
			testenv.Must(t, err)
			for _, pkg := range packages {
				for i, file := range pkg.Files {
					pkg.Files[i].Source = strings.TrimPrefix(file.Source, job.FinishedDir)
				}
				made[kind] = append(made[kind], spelled(t, pkg.Package))
			}
		}
	}
	made["module"] = append(made["module"], signedModules(t)...)
	outputs := map[string]output{}
	for kind := range made {
		outputs[kind] = output{Inputs: digest.Short(digest.List(inputs[kind])), Bytes: digest.Short(digest.List(made[kind]))}
	}
	return outputs
}

// signedModules returns the digest of a signed module in each compression that a kernel may ask for.
func signedModules(t *testing.T) (digests []string) {
	// Two Mersenne primes make a key that is the same in every run, and nobody's secret.
	one := big.NewInt(1)
	p, q := new(big.Int).Lsh(one, 607), new(big.Int).Lsh(one, 521)
	key := &rsa.PrivateKey{Primes: []*big.Int{p.Sub(p, one), q.Sub(q, one)}}
	key.N, key.E = new(big.Int).Mul(p, q), 65537
	key.D = new(big.Int).ModInverse(big.NewInt(65537), new(big.Int).Mul(new(big.Int).Sub(p, one), new(big.Int).Sub(q, one)))
	signer, err := kmod.NewSigner(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
		&x509.Certificate{PublicKey: &key.PublicKey, RawIssuer: []byte{0x30, 0}, SerialNumber: one})
	testenv.Must(t, err)
	for _, codec := range []string{"XZ", "ZSTD", "GZIP"} {
		config := kmod.Config{"MODULE_COMPRESS_" + codec: "y"}
		signed, err := signer.Sign(&kmod.Module{}, config)
		testenv.Must(t, err)
		compressed, suffix, err := kmod.Compress(append(sampleText(), signed...), config)
		testenv.Must(t, err)
		digests = append(digests, suffix, digest.Bytes(compressed))
	}
	return digests
}
