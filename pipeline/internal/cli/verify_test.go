package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/app"
	"gdrstack/pipeline/internal/base/digest"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/report"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestSkipsAndConsolesArePrinted(t *testing.T) {
	var got strings.Builder
	printResults(&got, "out", []app.Check{
		{Node: "os1", Check: "it boots", Passed: true, Console: "logs/a.log"},
		{Node: "os1", Check: "RDMA", Passed: true, Skipped: true, Detail: "no Soft-RoCE"},
		{Node: "os1", Check: "it boots again", Detail: "panic", Output: []string{"last line"}, Console: "logs/b.log"},
	})
	const want = `os1
  ok   it boots
  skip RDMA: no Soft-RoCE
  FAIL it boots again: panic
         last line
       the guest's console is in out/logs/b.log

1 passed, 1 failed, 1 skipped
`
	if got.String() != want {
		t.Errorf("printed\n%s", got.String())
	}
}

func TestVerifyRefusesWhatItCannotUpgradeFrom(t *testing.T) {
	t.Chdir(t.TempDir())
	testenv.WriteFile(t, "notes/today", "")
	testenv.WriteFile(t, "damaged/catalog.json", "{")
	testenv.WriteFile(t, "stack.yaml", gateStack)
	for flag, want := range map[string]string{
		"--upgrade-from=":                         "--upgrade-from is empty",
		"--upgrade-from=wwww":                     "there is no repository at wwww",
		"--upgrade-from=notes":                    "there is no repository at notes",
		"--upgrade-from=https://127.0.0.1:1/repo": "give a directory, s3://BUCKET/PREFIX or sftp://HOST/PATH",
		"--upgrade":                               "the stack names no place to publish to",
		"--jobs=-1":                               "--jobs cannot be negative",
	} {
		runLine(t, "verify", flag).expect(t, 2, want)
	}
	runLine(t, "verify", "--upgrade-from", "damaged").expect(t, 1, "the catalog is damaged")
	runLine(t, "verify", "--reproduce", "--node").expect(t, 2, "node")
}

func TestAVerifyThatEndsInAnErrorLeavesNoPass(t *testing.T) {
	b := newBuilt(t)
	b.verified(report.Verify{Passed: true})
	testenv.WriteFile(t, "stack.yaml", gateStack)
	b.run("verify --upgrade-from wwww").expect(t, 2)
	r, err := report.Read("out")
	testenv.Must(t, err)
	if v := r.Verify; v.Passed || v.Finished.IsZero() || !v.Asked.Upgrade || !strings.Contains(v.Error, "no repository at wwww") {
		t.Errorf("the record is %+v", v)
	}
	b.run("repo publish www").expect(t, 2, "the last verify of the build in out ended in an error")
}

func TestAFailedBuildReachesNoRepository(t *testing.T) {
	b := newBuilt(t)
	b.run("repo snapshot same").expect(t, 0)
	testenv.Must(t, os.Symlink("out/repo", "link"))
	absolute, err := filepath.Abs("out/repo")
	testenv.Must(t, err)
	b.verified(report.Verify{Results: []report.Check{{Node: "os1", Check: "it boots"}}})
	for _, line := range []string{
		"repo publish www", "repo publish --repo out/repo/ www", "repo publish --repo link www", "repo publish --out other --repo " + absolute + " www",
		"repo merge --repo www out/repo", "repo promote --repo www --from out/repo", "repo promote --repo www --from out/repo/snapshots/same",
	} {
		b.run(line).expect(t, 2, "the last verify of the build in", "os1: it boots", "--unverified")
		if _, err := os.Stat("www"); err == nil {
			t.Fatalf("%s wrote to the destination", line)
		}
		b.run(line+" --unverified").expect(t, 0, "+ tool 1-1")
		testenv.Must(t, os.RemoveAll("www"))
	}

	b.report.Metas[0].SHA256 = "a later build's"
	b.verified(report.Verify{})
	b.run("repo promote --repo www --from out/repo/snapshots/same").expect(t, 0)
}

func TestADestinationRequiresAPass(t *testing.T) {
	b := newBuilt(t)
	testenv.Must(t, os.Symlink(".", "here"))
	require := func(tests string) {
		testenv.WriteFile(t, "stack.yaml", gateStack+"publish: [{to: www, require: "+tests+"}, testing]\n")
	}
	require("verify")
	for _, name := range []string{"www", "./www/", "here/www"} {
		b.run("repo publish "+name).expect(t, 2, "stack.yaml:5:30: the build in out has not been verified", "run gdrstack verify,")
	}
	b.run("repo merge --repo www out/repo").expect(t, 2, "has not been verified")
	b.run("repo merge --repo testing out/repo").expect(t, 0)
	b.run("repo publish --repo testing www").expect(t, 2, "testing is not a build's repository")
	b.run("repo promote --repo www --from testing").expect(t, 0)

	require("[node, upgrade]")
	both := report.Asked{Node: true, Upgrade: true}
	for want, record := range map[string]report.Verify{
		"ran without --upgrade\n  fix: run gdrstack verify --node --upgrade,": {Passed: true, Asked: report.Asked{Node: true}},
		"took only a part":      {Passed: true, Asked: both, Partial: true},
		"after one that failed": {Passed: true, Asked: both, Partial: true, FailedEarlier: true},
		"has not been verified": {Passed: true, Asked: both, Build: "another"},
	} {
		b.verified(record)
		b.run("repo merge --repo www out/repo").expect(t, 2, want)
	}
	passed := report.Verify{Passed: true, Asked: both, Results: []report.Check{{Passed: true, Skipped: true}}}
	b.verified(passed)
	b.run("repo merge --repo www out/repo").expect(t, 0, "warning: verify skipped 1 check")

	b.report.Shard, b.report.Cells = "1/2", []report.Cell{{Jobs: []string{"in the other shard"}}}
	b.verified(passed)
	b.run("repo merge --repo www out/repo").expect(t, 2, "verify --node needs whole nodes")
	require("verify")
	b.run("repo merge --repo www out/repo").expect(t, 0)

	require("nodes")
	b.run("repo merge --repo www out/repo").expect(t, 2, "stack.yaml:5:30", "cannot tell what the stack requires")
	b.run("repo merge --repo www out/repo -f absent.yaml").expect(t, 2, "cannot tell what the stack requires")
	testenv.WriteFile(t, "stack.yaml", "not a stack")
	b.run("repo merge --repo www out/repo").expect(t, 0)
}

const gateStack = "format: 1\nname: site\nmatrix: {distro: debian12, arch: amd64, cuda: 12.8}\ncomponents: {ucx: 1.18.1}\n"

// built is an output directory with one package. The end-to-end tests take a real build through the same gate.
type built struct {
	t      *testing.T
	report *report.Report
}

func newBuilt(t *testing.T) built {
	deb := repotest.Write(t, repotest.Package("tool", "1", "one"))[0]
	t.Setenv(sign.KeyVariable, repotest.Read(t, filepath.Join(repotest.KeyDir(t, "site"), sign.PrivateFile)))
	t.Chdir(t.TempDir())
	b := built{t, &report.Report{
		Format: report.Format, Stack: "site", Key: repotest.Key(t, "site").Fingerprint(),
		Metas: []report.Package{{Name: "tool", SHA256: digest.Bytes([]byte(repotest.Read(t, deb)))}},
	}}
	runLine(t, "repo", "add", "--distro", "os1", deb).expect(t, 0)
	testenv.Must(t, b.report.Write("out"))
	return b
}

func (b built) run(line string) printed { return runLine(b.t, strings.Fields(line)...) }

func (b built) verified(record report.Verify) {
	record.Finished, record.Build = time.Now(), cmp.Or(record.Build, b.report.Digest())
	b.report.Verify = &record
	testenv.Must(b.t, b.report.Write("out"))
}
