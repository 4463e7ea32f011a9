package upgrades

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/build/release"
	"gdrstack/pipeline/internal/repo"
	"gdrstack/pipeline/internal/testkit/packtest"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
	"gdrstack/pipeline/internal/testkit/upgradetest"
)

// A shop is a site that publishes to a node.
type shop struct {
	node
	*packtest.Site
}

// openShop publishes the first release, and installs all of it.
func openShop(n node) shop {
	s := shop{n, packtest.NewSite(n.t, packtest.Files(n.Name))}
	s.publish(nil)
	n.Install()
	n.Run(n.either("apt-get", "dnf") + " -y install site-userspace")
	return s
}

// publish changes the site's files, and publishes what comes of that.
func (s shop) publish(files map[string]string) {
	s.t.Helper()
	s.Write(files)
	s.add(s.Lock())
}

func (s shop) add(r *release.Release) {
	s.t.Helper()
	testenv.Must(s.t, packtest.Add(s.t, s.Node.Path(upgradetest.RepoDir), "file://"+upgradetest.RepoDir, s.Build(r)))
	s.Refresh()
}

// plainUpgrade may remove nothing, and with apt may install nothing new.
func (s shop) plainUpgrade() { s.Run(s.either("apt-get", "dnf") + " -y upgrade") }

// want checks the counters of installed packages; 0 means that there is none.
func (s shop) want(releases map[string]int) {
	s.t.Helper()
	installed := s.Packages()
	for name, want := range releases {
		if got := installed[name]; want == 0 && got != "" || want > 0 && !strings.HasSuffix(got, fmt.Sprintf("-%d.%s", want, s.Name)) {
			s.t.Fatalf("%s is at %q, want release %d", name, got, want)
		}
	}
}

const (
	lib, devel = "site-lib-1", "site-lib-1-devel"
	app1, app2 = "site-app-1-lib1", "site-app-2-lib1"
	libFile    = "lib/lib/liba.so.1"
	libRecipe  = "specs/components/lib.yaml"
)

func TestAProgramKeepsALibraryThatItCanRunWith(t *testing.T) {
	eachDistro(t, func(n node) {
		s := openShop(n)
		install := s.either("apt-get", "dnf") + " -y install "

		// The program alone brings the rebuilt library, and the library alone the program that its symbols need.
		s.publish(map[string]string{"lib/share/data": "mended"})
		s.Run(install + app1)
		s.want(map[string]int{app1: 2, lib: 2})
		s.publish(map[string]string{libFile: packtest.LibraryFile("renamed")})
		s.Run(install + lib)
		s.want(map[string]int{app1: 3, lib: 3})

		// A version that has left the stack stays, and holds no rebuild back.
		s.publish(map[string]string{"stack.yaml": packtest.Stack(n.Name, "2"), "lib/share/data": "mended again"})
		s.Run(s.either("apt", "dnf") + " -y upgrade")
		s.want(map[string]int{app1: 3, app2: 1, lib: 4})
	})
}

func TestPartsMayMoveAndGo(t *testing.T) {
	eachDistro(t, func(n node) {
		s := openShop(n)
		const check = "cat /opt/site/lib/*/share/data"

		s.publish(map[string]string{libRecipe: strings.Replace(packtest.Library, `"include/*"`, `["include/*", "share/data"]`, 1)})
		s.plainUpgrade()
		s.want(map[string]int{lib: 2, devel: 2})
		s.Run(check)

		// A downgrade moves the file back, in whichever order the parts are unpacked.
		if s.Manager == "apt" {
			for _, order := range []string{"{,-devel,-full}", "{-devel,,-full}"} {
				s.Run(fmt.Sprintf(`for release in 2 1; do
					for name in %s%s; do apt-get download $name=1-$release.debian12; dpkg --unpack ${name}_1-$release.*.deb; done
					%s
				done`, lib, order, check))
			}
			s.Run("apt-get -y install --fix-broken")
		} else {
			s.Run("dnf -y downgrade " + lib + "; " + check)
		}

		s.publish(map[string]string{libRecipe: withoutDevel, "lib/lib/.debug/liba.debug": ""})
		s.plainUpgrade()
		s.want(map[string]int{lib: 3, app1: 3, devel: map[string]int{"apt": 3}[s.Manager]})
		s.autoremove()
		s.want(map[string]int{devel: 0})
		s.Run(check + " /opt/site/lib/*/include/a.h")
		s.wantIn(s.Run(s.either("apt-cache show "+lib, "rpm -q --changelog "+lib)), "a change in: packaging, source")
	})
}

var withoutDevel = regexp.MustCompile(`.*suffix: devel.*\n`).ReplaceAllString(packtest.Library, "")

func TestARevertTakesBackAPartThatTheLockForgot(t *testing.T) {
	testenv.NeedFull(t)
	eachDistro(t, func(n node) {
		s := shop{n, packtest.NewSite(n.t, packtest.Files(n.Name))}
		s.Write(map[string]string{libRecipe: withoutDevel})
		s.Lock()
		reverted := map[string]string{libRecipe: withoutDevel, "stack.lock": repotest.Read(n.t, s.Path("stack.lock"))}
		s.publish(map[string]string{libRecipe: packtest.Library})
		n.Install()
		n.Run(n.either("apt-get", "dnf") + " -y install site-userspace")
		s.want(map[string]int{devel: 2})

		s.Write(reverted)
		published, err := repo.InDir(n.Path(upgradetest.RepoDir)).Released(n.t.Context())
		testenv.Must(n.t, err)
		s.add(s.Lock(published...))
		s.plainUpgrade()
		s.want(map[string]int{lib: 3, app1: 3})
	})
}
