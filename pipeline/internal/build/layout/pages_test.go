package layout

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"gdrstack/pipeline/internal/build/inspect"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// forArm64 defines "library NAME PAGE", which links a library and marks it as arm64's. Its code never runs.
const forArm64 = `library() {
  cc 'int value = 1; int get(void) { return value; }' -shared -o "lib/$1" -Wl,-z,max-page-size=$2
  printf '\267' | dd of="lib/$1" bs=1 seek=18 conv=notrunc status=none
}
`

func arm64Job(t *testing.T) Job {
	job := newJob(t, "pages", Part{Files: []string{"**"}})
	job.Base.Arch, job.Prebuilt = "arm64", true
	return job
}

func TestAnOldPatchelfKeepsArm64LibrariesLoadableWith64KPages(t *testing.T) {
	job := arm64Job(t)
	job.RunPath = []string{job.Prefix + "/lib/plugins"}
	// A later --page-size wins, so this acts as 0.10 does when it was compiled with 4 KiB pages.
	current, err := exec.LookPath("patchelf")
	testenv.Must(t, err)
	old := t.TempDir()
	testenv.WriteFile(t, old+"/patchelf", "#!/bin/sh\nexec "+current+" --page-size 4096 \"$@\"\n")
	testenv.Must(t, os.Chmod(old+"/patchelf", 0o755))
	t.Setenv("PATH", old+":"+os.Getenv("PATH"))

	stage(t, job, forArm64+"library libours.so 65536")
	finish(t, job)
	if _, library := scan(t, job).Resolve(job.Prefix + "/lib/libours.so"); len(library.ELF.RunPath) == 0 {
		t.Fatal("the library was not patched")
	}
	if failed := failedChecks(t, job); len(failed) > 0 {
		t.Error(failed)
	}

	stage(t, job, forArm64+"library libspoiled.so 65536; patchelf --set-rpath /opt/site/pages/lib lib/libspoiled.so")
	if failed, want := failedChecks(t, job), []string{"page-size libspoiled.so"}; !slices.Equal(failed, want) {
		t.Errorf("it fails %q, want %q", failed, want)
	}
}

// patchelf adds a segment for large pages to a library whose own are for small ones.
func TestAVendorsSmallPagesAreNoFaultOfPatching(t *testing.T) {
	job := arm64Job(t)
	job.RunPath = []string{job.Prefix + "/lib/plugins"}
	stage(t, job, forArm64+"library libsmall.so 4096; library liblarge.so 65536")
	finish(t, job)
	tree := scan(t, job)
	if _, library := tree.Resolve(job.Prefix + "/lib/libsmall.so"); len(library.ELF.RunPath) == 0 {
		t.Fatal("the library was not patched")
	}
	if failed := failedChecks(t, job); len(failed) > 0 {
		t.Error(failed)
	}
	if got, want := inspect.LinkedForSmallPages(tree, "arm64"), []string{job.Prefix + "/lib/libsmall.so"}; !slices.Equal(got, want) {
		t.Errorf("linked for small pages: %q, want %q", got, want)
	}
}

func TestOnlyAVendorMayLinkForSmallPagesOnArm64(t *testing.T) {
	job := arm64Job(t)
	stage(t, job, forArm64+"library libsmall.so 4096; library liblarge.so 65536")
	finish(t, job)
	if failed := failedChecks(t, job); len(failed) > 0 {
		t.Error(failed)
	}
	job.Prebuilt = false
	if failed, want := failedChecks(t, job), []string{"page-size libsmall.so"}; !slices.Equal(failed, want) {
		t.Errorf("it fails %q, want %q", failed, want)
	}
}
