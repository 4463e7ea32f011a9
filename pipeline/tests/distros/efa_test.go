package distros

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/input/project"
	"gdrstack/pipeline/internal/plan"
	"gdrstack/pipeline/internal/plan/render"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// planEFA plans the stack of docs/efa.md, with each old text replaced by the new one that follows it.
func planEFA(t *testing.T, edits ...string) *plan.Plan {
	t.Helper()
	page, err := os.ReadFile("../../../docs/efa.md")
	testenv.Must(t, err)
	text := strings.NewReplacer(edits...).Replace(string(readmeStack.FindSubmatch(page)[1]))
	p, err := project.Parse(filepath.Join(t.TempDir(), "stack.yaml"), []byte(text))
	testenv.Must(t, err)
	planned, err := plan.New(p.Stack, p.Catalog, plan.Options{Arch: "amd64"})
	testenv.Must(t, err)
	return planned
}

func TestTheManualsEFAStackPlansWithNoWarning(t *testing.T) {
	p := planEFA(t)
	testenv.Must(t, p.Err(true))
	for _, warning := range p.Warnings {
		t.Error(warning.Reason)
	}
}

func TestNCCLsPluginIsRefusedWithoutLibfabric(t *testing.T) {
	if err := planEFA(t, "  libfabric: 2.3.1\n", "").Err(false); err == nil || !strings.Contains(err.Error(), "add libfabric to components") {
		t.Errorf("got %v", err)
	}
}

func TestWhatAnEFAStackCompiles(t *testing.T) {
	for _, test := range []struct {
		edits            []string
		component, wants string
	}{
		{nil, "libfabric", "--enable-efa"},
		{[]string{"amzn2023", "rocky9, ofed: doca-2.9.3"}, "libfabric", "--enable-verbs --disable-efa"},
		{[]string{"2.3.1", "2.4.0amzn5.0"}, "libfabric", "./autogen.sh"},
		{[]string{"2.3.1", "1.22.0"}, "libfabric", `"libcuda.so.1"`},
		// More releases of NCCL must not bring more builds of its plugin.
		{[]string{"2.28.7", "[2.27.7, 2.28.7]"}, "aws-ofi-nccl", "--enable-platform-aws"},
		{[]string{"1.17.2", "{version: 1.20.0, options: {aws: false}}"}, "aws-ofi-nccl", "--disable-platform-aws"},
		{[]string{"1.17.2", "1.18.0"}, "aws-ofi-nccl", "--without-gdrcopy"},
		{[]string{"1.17.2", "1.19.0"}, "aws-ofi-nccl", "--with-gdrcopy=/opt/site/gdrcopy/"},
		{[]string{"1.17.2", "1.21.1", "2.3.1", "2.6.0"}, "aws-ofi-nccl", "ac_cv_have_decl_FI_EFA_GDA_OPS=no"},
		{[]string{"1.17.2", "1.21.1", "amzn2023", "rocky8"}, "aws-ofi-nccl", "gcc-toolset-11"},
		{nil, "nvshmem", "-DNVSHMEM_LIBFABRIC_SUPPORT=ON -DLIBFABRIC_HOME=/opt/site/libfabric/2.3.1-"},
		{[]string{"  nccl: 2.28.7", "  ucx: {version: 1.19.1, options: {efa: true}}"}, "ucx", "--with-efa"},
	} {
		p := planEFA(t, test.edits...)
		var scripts []string
		for _, planned := range p.Jobs {
			if planned.Recipe.Name == test.component {
				job, _ := rendered(p, planned)
				scripts = append(scripts, job.Compile(render.Source{IsTree: true}))
				testenv.Must(t, job.Err())
			}
		}
		if len(scripts) != 1 || !strings.Contains(scripts[0], test.wants) {
			t.Errorf("%q: want one build of %s with %q, got:\n%s", test.edits, test.component, test.wants, strings.Join(scripts, "\n"))
		}
	}
}
