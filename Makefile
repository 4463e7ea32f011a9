PREFIX ?= /usr/local
STACK ?= quickstart
CASE ?= .
DIST ?= dist

export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)

# The tests mount and chroot, so they need root. Go and the conda client stay on PATH.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo) env "PATH=$(PATH)" CGO_ENABLED=0

# Compiling BuildKit is much of a cold run, and this trades memory for that time.
LESS_GC := GOGC=400

.PHONY: build install dist demo test test-race test-full part-race lint bench clean

build:
	scripts/compile.sh bin/gdrstack

install: build
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/gdrstack "$(DESTDIR)$(PREFIX)/bin/gdrstack"

# The files of a release; docs/install.md lists them. With -trimpath, its maker shares a compile with the release.
dist:
	go run -trimpath ./pipeline/internal/dist "$(DIST)"

demo:
	@scripts/setup.sh demo
	@$(MAKE) --no-print-directory build
	@bin/gdrstack build -f specs/stacks/$(STACK).yaml
	@echo "For this demo, that is: bin/gdrstack verify -f specs/stacks/$(STACK).yaml"
	@echo "The demo's rpms hold Debian's binaries, and only show the yum side. The README goes on with a stack of your own."

# The end-to-end tests take longest and run one at a time, so they start first. Vetting is left to lint.
test:
	@scripts/setup.sh test
	@$(AS_ROOT) GDRSTACK_TEST_STRICT=1 go test -vet=off -timeout 40m ./pipeline/tests/e2e ./...

# The race detector needs cgo and is slow, so it gets the packages that start goroutines or guard against them.
# The tests of plan and spec start none, and testkit is test code.
SERIAL = $(addprefix ./pipeline/internal/,plan/ spec/ testkit/%)
CONCURRENT = $(filter-out $(SERIAL),$(sort $(dir $(shell grep -rlE --include='*.go' --exclude='*_test.go' '^\s*go |"sync|/sync/|/base/once"' ./pipeline/internal))))
# These link BuildKit, which takes minutes to compile for the detector, so they wait for test-full.
WITH_ENGINES = $(addprefix ./pipeline/internal/,app/ cli/ engine/buildkit/ engine/connect/ engine/dagger/)
RACE = $(LESS_GC) CGO_ENABLED=1 go test -vet=off -race -short -timeout 20m

test-race:
	@scripts/setup.sh test
	$(RACE) $(filter-out $(WITH_ENGINES),$(CONCURRENT))

# PART picks some of the parts; docs/testing.md lists them. One that fails does not stop the next.
PARTS = race $(shell scripts/test-part.sh)
UNKNOWN_PARTS = $(filter-out $(PARTS),$(PART))

test-full:
	$(if $(UNKNOWN_PARTS),$(error there is no part $(UNKNOWN_PARTS); use one of: $(PARTS)))
	@scripts/setup.sh full
	@$(MAKE) --no-print-directory --keep-going --jobs 1 $(addprefix part-,$(or $(PART),$(PARTS)))

part-race: test-race
	$(RACE) $(WITH_ENGINES)

part-%:
	@echo "Part $*"
	@$(AS_ROOT) GDRSTACK_TEST_STRICT=1 GDRSTACK_TEST_FULL=1 scripts/test-part.sh $* -vet=off -timeout 3h

# A cache shared with another checkout replays that one's findings, and misses its nolint comments once it is gone.
lint:
	@scripts/setup.sh lint
	$(LESS_GC) GOLANGCI_LINT_CACHE="$(CURDIR)/.tools/lint-cache" golangci-lint run ./...
	$(LESS_GC) go vet ./...

# CASE is a regular expression that picks benchmarks; docs/performance.md lists them.
bench:
	@scripts/setup.sh test
	@$(AS_ROOT) go test -p 1 -timeout 8h -run '^$$' -bench '$(CASE)' -benchtime 1x ./...

clean:
	rm -rf bin dist .tools
