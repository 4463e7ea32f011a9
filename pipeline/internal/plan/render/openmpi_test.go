package render_test

import (
	"slices"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/plan/render"
)

// openMPI returns the compile script and the tools of an Open MPI whose stack also lists some other components.
func openMPI(t *testing.T, distro, request, others string) string {
	t.Helper()
	job := builtInJob(t, "distro: "+distro, "openmpi", request+others, "library")
	return job.Compile(render.Source{IsTree: true}) + " " + strings.Join(job.Tools(), " ") + " "
}

func TestOpenMPITakesWhatTheStackListsAndNothingElse(t *testing.T) {
	const (
		all     = ", ucx: 1.20.1, libfabric: 2.1.0, ucc: 1.8.0, pmix: 5.0.8"
		bundled = " --with-pmix=internal --with-hwloc=internal --with-libevent=internal "
	)
	for _, c := range []struct{ distro, request, others, want string }{
		{"rocky9", "5.0.10", "", bundled + "--without-munge "},
		{"rocky9", "5.0.10", "", " --without-libfabric --without-ucc "},
		{"rocky9", "5.0.10", all, " --with-pmix=/opt/site/pmix/5.0.8 --with-hwloc=external --with-libevent=external "},
		{"rocky9", "5.0.10", all, " hwloc-devel libevent-devel munge-devel "},
		{"rocky9", "5.0.10", all, " --with-ofi=/opt/site/libfabric/2.1.0 --with-ucc=/opt/site/ucc/1.8.0-ucx1.20.1 "},
		{"rocky9", "{version: 5.0.10, options: {pmix: internal}}", all, bundled},
		{"rocky10", "{version: 5.0.10, options: {pmix: external}}", all, " --with-pmix=external "},
		{"rocky9", "{version: 5.0.10, options: {ucx: false, libfabric: false}}", all, " --without-ucx --without-libfabric --without-ucc "},
		{"rocky9", "{version: 5.0.10, options: {munge: true}}", "", " munge-devel "},
		{"rocky9", "{version: 5.0.10, options: {lustre: true}}", "", " lustre-client-devel "},
		{"debian12", "{version: 4.1.8, options: {lustre: true, romio: true}}", "", " --with-lustre --with-io-romio-flags=--with-file-system=ufs+nfs+lustre"},
		{"debian12", "{version: 4.1.8, options: {pmi2: true}}", "", " libpmi2-0-dev "},
		{"centos7", "{version: 3.1.6, options: {pmi2: true}}", "", " --with-pmi "},
		{"centos7", "3.1.6", "", " --without-pmi "},
	} {
		if got := openMPI(t, c.distro, c.request, c.others); !strings.Contains(got, c.want) {
			t.Errorf("%s, openmpi: %s%s: want %q in:\n%s", c.distro, c.request, c.others, c.want, got)
		}
	}
}

func TestOpenMPIIsPatchedOnlyWhereTheFaultIs(t *testing.T) {
	const receive, session, ucc = "ucx-matched-receive.patch", "ucx-session-check.patch", "ucc-request-communicator.patch"
	for request, want := range map[string][]string{
		"5.0.7":                          nil,
		"3.1.6, ucx: 1.20.1":             {receive},
		"4.1.8, ucx: 1.20.1, ucc: 1.8.0": {receive, ucc},
		"5.0.5, ucx: 1.20.1":             {receive},
		"5.0.6, ucx: 1.20.1":             {receive, session},
		"5.0.9, ucx: 1.20.1, ucc: 1.8.0": {receive, session, ucc},
		"5.0.10, ucx: 1.20.1":            nil,
	} {
		job := builtInJob(t, "distro: rocky9", "openmpi", request, "library")
		if got := job.Words(job.Spec.OptionalPatches); !slices.Equal(got, want) {
			t.Errorf("openmpi: %s has the patches %q, want %q", request, got, want)
		}
	}
}
