package layout

import (
	"io/fs"
	"path"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func failedChecks(t *testing.T, job Job) (checks []string) {
	t.Helper()
	findings, err := Check(job, job.Out)
	testenv.Must(t, err)
	for _, finding := range findings {
		checks = append(checks, finding.Check+" "+path.Base(finding.Path))
	}
	return checks
}

func TestADriverPartKeepsTheVendorsBytes(t *testing.T) {
	job := newJob(t, "driver", Part{Files: []string{"**"}})
	job.Prebuilt, job.DriverPart = true, true
	stage(t, job, `cc 'int gpu;' -g -shared -o lib/libcuda.so.1 -Wl,-soname,libcuda.so.1
cc 'int config;' -shared -o lib/libconfig.so.1 -Wl,-soname,libconfig.so.1
cc 'int main(void) {}' -g -o bin/daemon lib/libconfig.so.1 -Wl,-rpath,/vendor/lib`)
	sums := func() string { return testenv.Run(t, "sh", "-c", `cd "$0" && sha256sum bin/* lib/*`, job.staged()) }
	before := sums()
	finish(t, job)
	if after := sums(); after != before {
		t.Errorf("the files changed from\n%s\nto\n%s", before, after)
	}
	if failed := failedChecks(t, job); len(failed) > 0 {
		t.Error(failed)
	}
	job.DriverPart = false
	if failed, want := failedChecks(t, job), []string{"driver-stub libcuda.so.1", "run-path daemon", "unresolved-library daemon"}; !slices.Equal(failed, want) {
		t.Errorf("any other job fails %q, want %q", failed, want)
	}
}

func TestOnlyANamedProgramIsSetUID(t *testing.T) {
	job := newJob(t, "helper", Part{Files: []string{"**"}, SetUID: []string{"bin/named"}})
	stage(t, job, `cc 'int main(void) {}' -o bin/named; cp bin/named bin/other; ln -s named bin/link; echo '#!/bin/sh' >bin/script; chmod 755 bin/script`)
	finish(t, job)
	for format, want := range map[pkgfmt.Format][]string{pkgfmt.Deb: {"named"}, pkgfmt.RPM: {"named"}, pkgfmt.Tar: nil} {
		var got []string
		for _, file := range mustPackages(t, job, format)[0].Files {
			if file.Mode&fs.ModeSetuid != 0 {
				got = append(got, path.Base(file.Path))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: %q are set-uid, want %q", format, got, want)
		}
	}

	stage(t, job, "chmod u+s bin/named bin/other")
	job.Parts[0].SetUID = []string{"bin/named", "bin/link", "bin/script", "bin/*"}
	if failed, want := failedChecks(t, job), []string{"mode other", "mode link", "mode script", "mode *"}; !slices.Equal(failed, want) {
		t.Errorf("it fails %q, want %q", failed, want)
	}
}
