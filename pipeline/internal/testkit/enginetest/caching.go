package enginetest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gdrstack/pipeline/internal/engine"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// printRandom prints something new each time it really runs.
const printRandom = "cat /proc/sys/kernel/random/uuid"

func (s suite) setupIsCachedAndRunIsNot() {
	step := s.step(Shell("test ! -e /run-was-here; touch /run-was-here; cp /second /out/setup; "+printRandom+" >/out/run"),
		uncached("echo installing; "+printRandom+" >/first"), Shell("cat /first >/second"))
	first, second := s.run(step), s.run(step)
	s.equal("first log", first.log, "installing\n")
	s.equal("setup's result", s.read(second, "setup"), s.read(first, "setup"))
	if s.read(first, "run") == s.read(second, "run") {
		s.Error("Run was answered from a cache")
	}
}

func (s suite) mountsAreKeyedByContent() {
	setup := uncached("cat /in/dir/sub/a /in/file >/seen; " + printRandom + " >/drawn")
	write := func(path, content string, mtime int64) {
		testenv.WriteFile(s, path, content)
		testenv.Must(s, os.Chtimes(path, time.Time{}, time.Unix(mtime, 0)))
	}
	run := func(dir, file string) result {
		setup.Mounts = []engine.Mount{{Source: dir, Target: "/in/dir"}, {Source: file, Target: "/in/file"}}
		return s.run(s.step(Shell("cp /seen /drawn /out"), setup))
	}
	one, two := s.TempDir(), s.TempDir()
	write(one+"/dir/sub/a", "a", 1000)
	write(one+"/file", "b", 1000)
	write(two+"/elsewhere/sub/a", "a", 2000)
	write(two+"/other [name]*", "b", 2000)
	first := run(one+"/dir", one+"/file")
	s.equal("what setup saw", s.read(first, "seen"), "ab")
	s.equal("result for equal content", s.read(run(two+"/elsewhere", two+"/other [name]*"), "drawn"), s.read(first, "drawn"))

	write(one+"/dir/sub/a", "c", 1000)
	write(one+"/file", "d", 1000)
	s.equal("after edits that keep size and time", s.read(run(one+"/dir", one+"/file"), "seen"), "cd")
}

func (s suite) mountsAndSecretsLeaveNothing() {
	dir := s.TempDir()
	testenv.WriteFile(s, dir+"/tool", "#!/bin/sh\necho ran\n")
	testenv.Must(s, os.Chmod(dir+"/tool", 0o755))
	testenv.Must(s, os.Symlink("tool", dir+"/link"))
	setup := uncached(`/left/dir/link; /left/file; test -L /left/dir/link; test "$(stat -c %u /left/file)" = 0
if touch /left/dir/new 2>/dev/null; then exit 9; fi
setpriv --reuid 65534 wc -c </left/secret; setpriv --reuid 65534 test -r /left/secret; touch /left/cache/x; ` + printRandom + " >/drawn")
	setup.Mounts = []engine.Mount{{Source: dir, Target: "/left/dir"}, {Source: filepath.Join(dir, "link"), Target: "/left/file"}}
	setup.Caches = []engine.Cache{{Key: rand.Text(), Target: "/left/cache"}}
	run := func(secret string) result {
		setup.Secrets = []engine.Secret{{Target: "/left/secret", Data: []byte(secret)}}
		look := Shell("test ! -e /left; cp /drawn /out; cat /key >/out/key")
		look.Secrets = []engine.Secret{{Target: "/key", Data: []byte("run's " + secret)}}
		return s.run(s.step(look, setup))
	}
	first, second := run("hunter2"), run("another")
	s.equal("log", first.log, "ran\nran\n7\n")
	s.equal("result with another secret", s.read(second, "drawn"), s.read(first, "drawn"))
	s.equal("Run's secret", s.read(second, "key"), "run's another")
}

// equalRunsBothRun has each command wait for the other in a shared cache.
func (s suite) equalRunsBothRun() {
	command := Shell("id=$(" + printRandom + `); touch /cache/$id; echo $id | tee /out/id
timeout 60 sh -c 'until [ $(ls /cache | wc -l) = 2 ]; do sleep 0.05; done'`)
	command.Caches = []engine.Cache{{Key: rand.Text(), Target: "/cache"}}
	for _, r := range s.twice(s.step(command)) {
		testenv.Must(s, r.err)
		s.equal("log", r.log, s.read(r, "id"))
	}
}

func (s suite) sharedSetupFailsForBoth() {
	setup := uncached("echo early; sleep 0.5; echo late; exit 4")
	setup.Mounts = []engine.Mount{{Source: s.TempDir(), Target: "/in"}}
	for _, r := range s.twice(s.step(Shell("true"), setup)) {
		s.failed(r, 4, "early\nlate\n")
		if strings.Count(r.log, "early") != 1 {
			s.Errorf("the log repeats itself: %q", r.log)
		}
	}
}

// cancelSparesASharedSetup ends the step that started a setup command which another needs too.
func (s suite) cancelSparesASharedSetup() {
	dir := s.TempDir()
	testenv.WriteFile(s, dir+"/input", "kept")
	slow, next := uncached("echo started; sleep 1"), Shell("cat /in/input /key >/seen")
	next.Mounts = []engine.Mount{{Source: dir, Target: "/in"}}
	next.Secrets = []engine.Secret{{Target: "/key", Data: []byte(" secret")}}
	step := s.step(Shell("cp /seen /out"), slow, next)

	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	log, cancelled := Watch("started"), make(chan error, 1)
	go func() { cancelled <- s.engine.Run(ctx, step, dir+"-out", log) }()
	select {
	case <-log.Seen:
	case err := <-cancelled:
		s.Fatalf("the first step ended with %v", err)
	}
	defer time.AfterFunc(400*time.Millisecond, cancel).Stop()
	s.equal("the other step's result", s.read(s.run(step), "seen"), "kept secret")
	if err := <-cancelled; err != nil && !errors.Is(err, context.Canceled) {
		s.Error(err)
	}
}
