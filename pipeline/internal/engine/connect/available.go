package connect

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/base/userns"
	"gdrstack/pipeline/internal/engine/buildkit"
	"gdrstack/pipeline/internal/engine/dagger"
)

// A Status says whether this machine has what one kind of engine needs.
type Status struct {
	Name   string
	Usable bool
	Detail string
	Fix    string
}

// Available describes the engines that need no address. It dials none, so a
// usable one may still have no daemon running.
func Available() []Status { return thisMachine().available() }

// A machine holds all that the choice of an engine depends on.
type machine struct {
	os string
	// checkRoot says what keeps this user from being root, if only in a user namespace.
	checkRoot func() error
	getenv    func(string) string
	lookPath  func(string) (string, error)
}

func thisMachine() machine {
	return machine{os: runtime.GOOS, checkRoot: sync.OnceValue(userns.Check), getenv: os.Getenv, lookPath: exec.LookPath}
}

func (m machine) available() []Status { return []Status{m.embedded(), m.dagger(), m.docker()} }

func (m machine) embedded() Status {
	if m.os != "linux" {
		return Status{Name: embeddedName, Detail: "needs Linux", Fix: "use another engine, such as --engine docker"}
	}
	runc, err := buildkit.FindRunc(m.lookPath, m.getenv("PATH"))
	if err != nil {
		return Status{Name: embeddedName, Detail: "needs runc", Fix: "install the runc package"}
	}
	const asRoot = "run gdrstack with sudo"
	err = m.checkRoot()
	if lack, ok := errors.AsType[*diag.Error](err); ok {
		return Status{Name: embeddedName, Detail: lack.Message, Fix: asRoot + ", or " + lack.Fix}
	} else if err != nil {
		return Status{Name: embeddedName, Detail: "needs root or a user namespace: " + err.Error(), Fix: asRoot}
	}
	return Status{Name: embeddedName, Usable: true, Detail: "BuildKit with " + runc}
}

func (m machine) dagger() Status {
	if port := m.getenv(dagger.PortVariable); port != "" {
		return Status{Name: daggerName, Usable: true, Detail: "the session on port " + port + ", not contacted"}
	}
	return m.through(daggerName, "install Dagger, and pass --engine dagger")
}

func (m machine) docker() Status {
	if host := m.getenv("DOCKER_HOST"); strings.HasPrefix(host, "unix://") {
		return Status{Name: dockerName, Usable: true, Detail: "the daemon at " + host + ", not contacted"}
	}
	return m.through(dockerName, "install Docker, and pass --engine docker")
}

// through describes an engine that is reached by the program of its name.
func (m machine) through(name, fix string) Status {
	path, err := m.lookPath(name)
	if err != nil {
		return Status{Name: name, Detail: "needs the " + name + " command", Fix: fix}
	}
	return Status{Name: name, Usable: true, Detail: path + " is installed; its daemon was not contacted"}
}

// defaultAddress never picks a daemon that the user did not point at.
func (m machine) defaultAddress() (string, error) {
	if m.getenv(dagger.PortVariable) != "" {
		return daggerName, nil
	}
	embedded := m.embedded()
	if embedded.Usable {
		return embeddedName, nil
	}
	ways := []string{"do one of these"}
	if m.os == "linux" {
		ways = append(ways, embedded.Fix)
	}
	for _, status := range []Status{m.docker(), m.dagger()} {
		if status.Usable {
			status.Fix = fmt.Sprintf("pass --engine %s (found on this machine)", status.Name)
		}
		ways = append(ways, status.Fix)
	}
	ways = append(ways, "pass a buildkitd: --engine tcp://HOST:PORT, unix:///PATH, docker-container://NAME or kube-pod://POD")
	return "", diag.Usage("no engine to run containers: the embedded one %s", embedded.Detail).WithFix("%s", strings.Join(ways, "\n    - "))
}
