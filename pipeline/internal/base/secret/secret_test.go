package secret_test

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"gdrstack/pipeline/internal/base/secret"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// keys makes a key of each kind with its own tool, and some files that only look like keys.
const keys = `
openssl genpkey -algorithm ed25519 -out ed.pem
openssl ecparam -name prime256v1 -genkey -noout -out ec.pem
openssl pkey -in ec.pem -outform DER -out ec.der
openssl pkcs8 -topk8 -in ec.pem -passout pass:word -out locked.pem
openssl req -x509 -key ec.pem -subj /CN=test -out cert.pem
openssl x509 -in cert.pem -outform DER -out cert.der
openssl pkcs12 -export -inkey ec.pem -in cert.pem -passout pass:word -out store.p12
gpg --homedir . --dearmor <signing.key >signing.gpg
gpg --homedir . --dearmor <signing.pub >public.gpg
`

func TestSearch(t *testing.T) {
	testenv.Need(t, "openssl", "gpg", "git", "xz", "zstd", "python3")
	dir := t.TempDir()
	testenv.Must(t, os.CopyFS(dir, os.DirFS(repotest.KeyDir(t, "main"))))
	testenv.Run(t, "sh", "-ec", `cd "$0"; seq 40000 >filler; git init -q work; cd work
		git -c user.name=t -c user.email=t@example.org commit -q --allow-empty -m first; cd ..`+keys, dir)
	site := secret.Only(repotest.Key(t, "main").Modulus())

	const nothing, others, sites = 0, 1, 2
	for command, want := range map[string]int{
		"cat signing.key":                      sites,
		"cat signing.gpg":                      sites,
		"cat filler signing.key filler":        sites,
		"sed 's/^/+/' signing.key":             sites,
		"sed 's/^/    /; s/$/\r/' signing.key": sites,
		`sed 's/.*/"&\\n"/' signing.key`:       sites,
		`python3 -c 'import json; print(json.dumps(open("signing.key").read()))'`: sites,
		"tar c filler signing.gpg | xz -0":                                        sites,
		"tar cz filler signing.key >inner; tar c filler inner | zstd":             sites,
		"python3 -m zipfile -c a.zip filler signing.key; cat a.zip":               sites,
		"tar cz filler; cat filler signing.key":                                   sites,
		"tar cz signing.key filler | head -c 20000":                               sites,
		"cat ed.pem":                          others,
		"cat ec.pem":                          others,
		"cat locked.pem":                      others,
		"cat ec.der":                          others,
		"tar cz store.p12":                    others,
		"tar cz work":                         others,
		"tar c -C work/.git .":                others,
		"git -C work bundle create -q - HEAD": others,
		"tar cz filler cert.pem cert.der signing.pub public.gpg":    nothing,
		"head -1 signing.key; tail -1 signing.key; cat signing.pub": nothing,
		"head -1 ed.pem; sha256sum filler; cat filler cert.pem":     nothing,
		"echo 'gitdir: ../x' >.git; tar c .git; rm .git":            nothing,
		"tar cz filler | head -c 999":                               nothing,
		"true":                                                      nothing,
	} {
		content := testenv.Run(t, "sh", "-c", `cd "$0"; exec 2>/dev/null; `+command, dir)
		for _, c := range []struct {
			scope secret.Scope
			finds bool
		}{{secret.Any, want >= others}, {site, want == sites}} {
			err := secret.Search(strings.NewReader(content), "file", c.scope)
			if found := new(secret.Found); errors.As(err, &found) != c.finds || !c.finds && err != nil {
				t.Errorf("%s, scope %.10s: got %v", command, c.scope, err)
			}
		}
	}
}

func TestAKeyIsFoundAtAnyOffset(t *testing.T) {
	key := repotest.Read(t, filepath.Join(repotest.KeyDir(t, "main"), "signing.key"))
	site, random := secret.Only(repotest.Key(t, "main").Modulus()), rand.New(rand.NewPCG(1, 2))
	for range 100 {
		before, after := random.IntN(400_000), random.IntN(200_000)
		if secret.Search(strings.NewReader(strings.Repeat(".", before)+key+strings.Repeat(".", after)), "file", site) == nil {
			t.Fatalf("missed after %d bytes, with %d to follow", before, after)
		}
	}
}

func TestAFailedReadIsNoPass(t *testing.T) {
	broken := errors.New("the disk failed")
	if err := secret.Search(io.MultiReader(strings.NewReader("text"), iotest.ErrReader(broken)), "file", secret.Any); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
