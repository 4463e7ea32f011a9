package transfer

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"gdrstack/pipeline/internal/testkit/fixture"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// The locked inputs of a real stack are hundreds of the distro's packages. A copy has only what the manifests
// list, as has a registry after it collects its garbage.
func TestALargeCacheFitsGitLabsRegistryAndCanBeCopied(t *testing.T) {
	testenv.Need(t, "skopeo")
	source, m, host, other := built(t), newMachine(t), fixture.GitLabRegistry(t), fixture.GitLabRegistry(t)
	for i := range 210 {
		source.put(strconv.Itoa(i))
	}
	selection := source.Used()
	source.export(selection, "oci://"+host+"/cache:inputs")
	testenv.Run(t, "skopeo", "--insecure-policy", "copy", "--quiet", "--all", "--preserve-digests", "--src-tls-verify=false", "--dest-tls-verify=false",
		"docker://"+host+"/cache:inputs", "docker://"+other+"/cache:inputs")
	if summary, err := m.take("oci://" + other + "/cache:inputs"); err != nil || summary.Blobs != 212 || m.describe(selection) != source.describe(selection) {
		t.Errorf("got %+v, %v", summary, err)
	}
}

// pushArtifact pushes what testdata/artifact holds: the cache of built, as the earlier layout stored it.
func pushArtifact(t *testing.T, host string) (place string, err error) {
	tag, err := name.NewTag(host + "/cache:main")
	testenv.Must(t, err)
	blobs, err := filepath.Glob("testdata/artifact/blobs/*")
	testenv.Must(t, err)
	for _, path := range blobs {
		content, err := os.ReadFile(path)
		testenv.Must(t, err)
		testenv.Must(t, remote.WriteLayer(tag.Context(), static.NewLayer(content, "")))
	}
	manifest, err := os.ReadFile("testdata/artifact/manifest.json")
	testenv.Must(t, err)
	return "oci://" + tag.String(), remote.Put(tag, newDocument(types.OCIManifestSchema1, json.RawMessage(manifest)))
}

func TestACacheThatWasPushedAsAnArtifactImportsAndIsReplaced(t *testing.T) {
	if _, err := pushArtifact(t, fixture.GitLabRegistry(t)); statusOf(err) != http.StatusBadRequest || !strings.Contains(err.Error(), "unknown media type") {
		t.Errorf("GitLab's registry took the artifact: %v", err)
	}
	place, err := pushArtifact(t, fixture.Registry(t))
	source, m := built(t), newMachine(t)
	selection := source.Used()
	summary, importErr := m.take(place)
	testenv.Must(t, errors.Join(err, importErr))
	if summary.Blobs != 2 || summary.Trees != 1 || summary.Records != 1 {
		t.Errorf("got %+v", summary)
	}
	tree, _ := m.Tree(jobKey)
	if tool, err := os.ReadFile(filepath.Join(tree, "bin/tool")); string(tool) != "tool\n" {
		t.Errorf("the tree has %q, %v", tool, err)
	}
	selection.Blobs = append(selection.Blobs, source.put("one more"))
	source.export(selection, place)
	if summary, err := newMachine(t).take(place); err != nil || summary.Blobs != 3 {
		t.Errorf("after another export: %+v, %v", summary, err)
	}
}
