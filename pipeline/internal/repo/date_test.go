package repo

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

func TestADateInTheFutureIsReportedAndReset(t *testing.T) {
	s, ctx, node := newSite(t), t.Context(), repotest.Apt(t)
	s.add(tool("1"))
	node.Use("site-os1", s.file).Install("tool", "1")
	if s.must(s.ResetDate(ctx, s.opt)).Written {
		t.Error("a date in the past was changed")
	}
	ahead := s.opt
	ahead.Time = time.Now().AddDate(1, 0, 0)
	s.must(s.Add(ctx, both(t, tool("2")), ahead))
	if warnings := s.add(tool("3")).Warnings; !strings.Contains(fmt.Sprint(warnings), "repo reset-date") {
		t.Errorf("the next write warns of %q", warnings)
	}
	if problems := s.problems(); strings.Count(problems, "in the future") != 2 || node.Try("tool") == nil {
		t.Errorf("apt must refuse the repository, and check finds %q", problems)
	}
	s.must(s.Snapshot(ctx, "meanwhile", s.opt))

	for steps := int64(0); ; steps++ {
		stopped := s.copy()
		dying := &dyingBackend{Backend: stopped.backend}
		dying.left.Store(steps)
		_, err := At(dying).ResetDate(ctx, s.opt)
		stopped.must(stopped.ResetDate(ctx, s.opt))
		if stopped.holds("tool=1", "tool=2", "tool=3"); err == nil {
			break
		}
	}
	s.must(s.ResetDate(ctx, s.opt))
	node.Install("tool", "3")
	if report, err := s.InSnapshot("meanwhile").Check(ctx, nil); err != nil || len(report.Problems) > 0 {
		t.Errorf("the snapshot: %+v, %v", report, err)
	}
}

// gpgKeys returns a key that GnuPG made on the tests' date with a life of 30 days, and the same key once it is extended.
func gpgKeys(t *testing.T) (expired, extended *sign.Key, exportedPublic string) {
	testenv.Need(t, "gpg", "gpgconf")
	home := t.TempDir()
	gpg := func(args ...string) []byte {
		output, err := exec.Command("gpg", append([]string{"--homedir", home, "--batch", "--passphrase", ""}, args...)...).Output()
		testenv.Must(t, err)
		return output
	}
	t.Cleanup(func() { testenv.Must(t, exec.Command("gpgconf", "--homedir", home, "--kill", "all").Run()) })
	load := func() *sign.Key {
		key, err := sign.Parse(gpg("--armor", "--export-secret-keys"), nil)
		testenv.Must(t, err)
		return key
	}
	gpg("--faked-system-time", fmt.Sprint(repotest.Time.Unix()), "--quick-gen-key", "Test team", "rsa2048", "sign", "30d")
	expired = load()
	gpg("--quick-set-expire", expired.Fingerprint(), "2y")
	return expired, load(), string(gpg("--armor", "--export"))
}

func TestAnExpiredKeyIsRefusedAndAnExtendedOneServesEveryClient(t *testing.T) {
	testenv.Need(t, "sqv")
	expired, extended, exported := gpgKeys(t)
	s, ctx := newSite(t), t.Context()
	s.opt.Key = expired
	if _, err := Replace(ctx, s.dir, both(t, tool("1")), s.opt); !diag.IsInput(err) || !strings.Contains(err.Error(), "expired on") {
		t.Errorf("an expired key: %v", err)
	}
	s.opt.Key = extended
	s.must(Replace(ctx, s.dir, both(t, tool("1")), s.opt))
	s.holds("tool=1")

	// An rpm's signature has the date of its build, which is before the key was extended.
	scratch, release := t.TempDir(), s.dir+"/apt/dists/os1/Release"
	early, err := extended.Detached(strings.NewReader(s.file("apt/dists/os1/Release")), repotest.Time)
	testenv.Must(t, err)
	testenv.WriteFile(t, scratch+"/early", string(early))
	testenv.WriteFile(t, scratch+"/exported", exported)
	sqv := func(keys, signature string) error {
		return exec.Command("sqv", "--keyring", keys, signature, release).Run()
	}
	testenv.Must(t, errors.Join(sqv(s.dir+"/signing.pub", release+".gpg"), sqv(scratch+"/exported", release+".gpg"),
		sqv(s.dir+"/signing.pub", scratch+"/early")))
	bare, err := sign.ParseKeyring([]byte(exported))
	testenv.Must(t, err)
	if sqv(scratch+"/exported", scratch+"/early") == nil || bare[0].CheckDate(sign.SignedAt(early), time.Now()) == nil {
		t.Error("sqv or check takes a signature from before the key's only self-signature")
	}
	for _, node := range repotest.Nodes(t) {
		node.Use("site-os1", s.file).Install("tool", "1")
	}
}

func TestAKeyFromTheFutureIsRefused(t *testing.T) {
	key, err := sign.Generate("Test team", time.Now().Add(time.Hour))
	testenv.Must(t, err)
	s := newSite(t)
	if _, err := s.Add(t.Context(), both(t, tool("1")), Options{Key: key}); !diag.IsInput(err) || !strings.Contains(err.Error(), "in the future") {
		t.Errorf("got %v", err)
	}
}
