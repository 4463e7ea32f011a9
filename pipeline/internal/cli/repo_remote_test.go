package cli

import (
	"encoding/pem"
	"io"
	"log"
	"net/http/httptest"
	"strings"
	"testing"

	"gdrstack/pipeline/internal/pkgfmt/sign"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

// withRepo makes the repository r in a new working directory, and returns a function that runs a command line there.
func withRepo(t *testing.T) func(line string) printed {
	t.Setenv(sign.KeyVariable, repotest.Read(t, repotest.KeyDir(t, "main")+"/"+sign.PrivateFile))
	packages := repotest.Write(t, repotest.Package("tool", "1", "one"))
	t.Chdir(t.TempDir())
	runLine(t, append(strings.Fields("repo add --repo r --distro os1 --name site"), packages...)...).expect(t, 0)
	return func(line string) printed { return runLine(t, strings.Fields(line)...) }
}

func TestRepoCommandsWorkOverSFTP(t *testing.T) {
	server, run := repotest.NewSSHServer(t), withRepo(t)
	run("repo publish --repo r sftp://web/~/testing").expect(t, 0, "+ tool 1-1", "sends nodes to file://"+server.Dir+"/testing", "--url")
	run("repo check --repo "+server.Dir+"/testing").expect(t, 0)
	run("repo snapshot --repo sftp://web/~/testing first").expect(t, 0)
	run("repo promote --repo sftp://web/~/stable --url https://example.org --from sftp://web/~/testing/snapshots/first").expect(t, 0, "+ tool 1-1")
	run("repo remove --repo sftp://web/~/stable tool").expect(t, 0, "- tool 1-1")
	run("repo diff --repo r sftp://web/~/stable").expect(t, 0, "+ tool 1-1")
	run("repo check --repo sftp://web/~/testing").expect(t, 0)
	run("repo list --repo sftp://web/~/absent").expect(t, 2, "no repository here")
	run("repo serve --repo sftp://web/~/stable --listen 127.0.0.1:0").expect(t, 2, "directory")
}

func TestS3TrustsTheSettingsCA(t *testing.T) {
	repotest.NewS3Server(t, nil)
	server := httptest.NewUnstartedServer(&repotest.S3StandIn{})
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	run, config := withRepo(t), t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", config)
	run("repo publish --repo r s3://packages").expect(t, 1, "unknown authority", "ca_file")

	testenv.WriteFile(t, config+"/gdrstack/ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	// A job that publishes need not have the mirror's password.
	testenv.WriteFile(t, config+"/gdrstack/settings.yaml",
		"format: 1\nca_file: ca.pem\ncredentials: [{host: mirror.example.org, user: ci, password_env: NOT_SET_HERE}]\n")
	run("repo publish --repo r s3://packages").expect(t, 0, "+ tool 1-1")

	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("AWS_CA_BUNDLE", config+"/gdrstack/ca.pem")
	run("repo check --repo s3://packages").expect(t, 0)
}
