package backend

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gdrstack/pipeline/internal/base/diag"
	"gdrstack/pipeline/internal/testkit/repotest"
	"gdrstack/pipeline/internal/testkit/testenv"
)

const roleARN = "arn:aws:iam::123456789012:role/publisher"

// An issuer is STS, a container's endpoint and the metadata service. A key's name says which gave it.
type issuer struct {
	lifetime time.Duration
}

func (i *issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	expiry := time.Now().Add(i.lifetime).UTC().Format(time.RFC3339)
	asJSON := func(key string) {
		fmt.Fprintf(w, `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "s", "Token": "session", "Expiration": %q}`, key, expiry)
	}
	asXML := func(key string) {
		fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
<SessionToken>session</SessionToken><Expiration>%s</Expiration></Credentials></%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), key, expiry)
	}
	const roles = "/latest/meta-data/iam/security-credentials/"
	action, hasToken := r.FormValue("Action")+" "+r.FormValue("RoleArn"), r.Header.Get("X-Aws-Ec2-Metadata-Token") == "v2"
	switch {
	case action == "AssumeRoleWithWebIdentity "+roleARN && strings.HasPrefix(r.FormValue("WebIdentityToken"), "jwt"):
		asXML("web-" + r.FormValue("WebIdentityToken"))
	case action == "AssumeRole "+roleARN:
		asXML("assumed-by-" + signer(r))
	case r.URL.Path == "/task" && r.Header.Get("Authorization") == "jwt":
		asJSON("container")
	case r.Method == http.MethodPut && r.URL.Path == "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
		fmt.Fprint(w, "v2")
	case hasToken && r.URL.Path == roles:
		fmt.Fprint(w, "publisher")
	case hasToken && r.URL.Path == roles+"publisher":
		asJSON("instance")
	default:
		http.Error(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>Not trusted</Message></Error></ErrorResponse>", http.StatusForbidden)
	}
}

func signer(r *http.Request) string {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	key, _, _ := strings.Cut(credential, "/")
	return key
}

// A cloud has every service on loopback, and no keys in the environment.
type cloud struct {
	t        *testing.T
	replacer *strings.Replacer
	lastKey  atomic.Value
}

func newCloud(t *testing.T, services http.Handler) *cloud {
	c := &cloud{t: t}
	storage := repotest.NewS3Server(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.lastKey.Store(strings.TrimSpace(signer(r) + " " + r.Header.Get("X-Amz-Security-Token")))
		w.WriteHeader(http.StatusNotFound)
	}))
	server := httptest.NewServer(services)
	t.Cleanup(server.Close)
	token := t.TempDir() + "/token"
	testenv.WriteFile(t, token, "jwt")
	c.replacer = strings.NewReplacer("ISSUER", server.URL, "STORAGE", storage.URL, "JWT", token, "=ROLE", "="+roleARN)
	c.set("AWS_ACCESS_KEY_ID= AWS_SECRET_ACCESS_KEY= AWS_ENDPOINT_URL_STS=ISSUER AWS_EC2_METADATA_SERVICE_ENDPOINT=ISSUER AWS_EC2_METADATA_DISABLED=")
	return c
}

func (c *cloud) set(variables string) {
	for pair := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(c.replacer.Replace(pair), "=")
		c.t.Setenv(name, value)
	}
}

// keyOf returns the key and the session token with which a back end signs a request.
func (c *cloud) keyOf(b Backend) (string, error) {
	if _, err := b.Size(c.t.Context(), "file"); !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return c.lastKey.Load().(string), nil
}

func TestCredentialsComeFromWhereAWSToolsLook(t *testing.T) {
	const web, keys = "AWS_ROLE_ARN=ROLE AWS_WEB_IDENTITY_TOKEN_FILE=JWT ", "aws_access_key_id=file\naws_secret_access_key=s\n"
	for name, test := range map[string]struct{ variables, config, want string }{
		"keys win":      {web + "AWS_ACCESS_KEY_ID=env AWS_SECRET_ACCESS_KEY=s AWS_PROFILE=absent", "", "env"},
		"web identity":  {web + "AWS_REGION=", "", "web-jwt session"},
		"container":     {"AWS_CONTAINER_CREDENTIALS_FULL_URI=ISSUER/task AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=JWT", "", "container session"},
		"instance":      {"", "", "instance session"},
		"profile":       {"", "[default]\n" + keys, "file"},
		"profile's web": {"AWS_PROFILE=ci", "[profile ci]\nrole_arn=ROLE\nweb_identity_token_file=JWT", "web-jwt session"},
		"chain":         {"AWS_PROFILE=ci", "[profile ci]\nrole_arn=ROLE\nsource_profile=me\n[profile me]\n" + keys, "assumed-by-file session"},
		"from instance": {"", "[default]\nrole_arn=ROLE\ncredential_source=Ec2InstanceMetadata", "assumed-by-instance session"},
		"process":       {"", `[default]` + "\n" + `credential_process=echo '{"Version": 1, "AccessKeyId": "process", "SecretAccessKey": "s"}'`, "process"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCloud(t, &issuer{lifetime: time.Hour})
			if c.set(test.variables); os.Getenv("AWS_REGION") == "" {
				c.set("AWS_DEFAULT_REGION=eu-west-1")
			}
			testenv.WriteFile(t, os.Getenv("AWS_CONFIG_FILE"), c.replacer.Replace(test.config))
			if got, err := c.keyOf(open(t, "s3://packages")); got != test.want {
				t.Errorf("signed by %q, %v", got, err)
			}
		})
	}
}

func TestAProfileNamesTheServer(t *testing.T) {
	for _, config := range []string{"endpoint_url=STORAGE", "endpoint_url=ISSUER\nservices=site\n[services site]\ns3 =\n  endpoint_url = STORAGE\n"} {
		c := newCloud(t, &issuer{})
		c.set("AWS_ENDPOINT_URL=")
		testenv.WriteFile(t, os.Getenv("AWS_CONFIG_FILE"), c.replacer.Replace("[default]\naws_access_key_id=a\naws_secret_access_key=s\n"+config))
		if got := open(t, "s3://packages").(*bucket).endpoint(); got != c.replacer.Replace("STORAGE") {
			t.Errorf("%q leads to %s", config, got)
		}
	}
}

func TestARolesKeysAreKeptAndRenewed(t *testing.T) {
	for lifetime, want := range map[time.Duration]string{time.Hour: "web-jwt session", time.Minute: "web-jwt2 session"} {
		c := newCloud(t, &issuer{lifetime: lifetime})
		c.set("AWS_ROLE_ARN=ROLE AWS_WEB_IDENTITY_TOKEN_FILE=JWT")
		b := open(t, "s3://packages")
		_, err := c.keyOf(b)
		testenv.Must(t, err)
		testenv.WriteFile(t, c.replacer.Replace("JWT"), "jwt2")
		if got, err := c.keyOf(b); got != want {
			t.Errorf("keys that last %v: signed by %q, %v", lifetime, got, err)
		}
	}
}

func TestAMachineWithNoRoleIsToldSo(t *testing.T) {
	var requests atomic.Int32
	c := newCloud(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusNotFound)
	}))
	c.set("AWS_EC2_METADATA_DISABLED=true")
	if _, err := Open("s3://packages", nil); !diag.IsInput(err) || !strings.Contains(err.Error(), "no credentials for S3") || requests.Load() > 0 {
		t.Errorf("after %d requests: %v", requests.Load(), err)
	}
	silent := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	for _, services := range []http.Handler{http.NotFoundHandler(), silent} {
		c := newCloud(t, services)
		if _, err := c.keyOf(open(t, "s3://packages")); !diag.IsInput(err) || !strings.Contains(err.Error(), "has no instance role") {
			t.Errorf("got %v", err)
		}
	}
}

func TestARefusedRoleIsNotReplacedByTheInstances(t *testing.T) {
	c := newCloud(t, &issuer{lifetime: time.Hour})
	c.set("AWS_ROLE_ARN=ROLE AWS_WEB_IDENTITY_TOKEN_FILE=JWT")
	testenv.WriteFile(t, c.replacer.Replace("JWT"), "secret")
	if _, err := c.keyOf(open(t, "s3://packages")); err == nil || !strings.Contains(err.Error(), "Not trusted") || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}

func TestWhatACredentialProcessPrintsIsInNoError(t *testing.T) {
	const keys = `{"Version": 1, "AccessKeyId": "id", "SecretAccessKey": "hunter2"`
	for _, output := range []string{"Welcome " + keys + "}", keys + `, "Expiration": "tomorrow"}`} {
		c := newCloud(t, &issuer{})
		testenv.WriteFile(t, os.Getenv("AWS_CONFIG_FILE"), "[default]\ncredential_process=echo '"+output+"'")
		_, err := c.keyOf(open(t, "s3://packages"))
		if text := fmt.Sprint(err); !strings.Contains(text, "credential_process") || strings.Contains(text, "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}

func TestTheProxyCarriesS3AndSTSButNoMetadata(t *testing.T) {
	for variables, want := range map[string]string{"AWS_ROLE_ARN=ROLE AWS_WEB_IDENTITY_TOKEN_FILE=JWT": "POST HEAD ", "": "HEAD ",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI=ISSUER/task AWS_CONTAINER_AUTHORIZATION_TOKEN=jwt": "HEAD "} {
		t.Run("", func(t *testing.T) {
			services, seen := &issuer{lifetime: time.Hour}, ""
			c := newCloud(t, services)
			c.set(variables)
			proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				seen += r.Method + " "
				services.ServeHTTP(w, r)
			}))
			b, err := Open("s3://packages", func(transport *http.Transport) error {
				transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()})
				return nil
			})
			testenv.Must(t, err)
			_, err = b.Size(t.Context(), "file")
			if proxy.Close(); seen != want {
				t.Errorf("%s: the proxy saw %q, %v", variables, seen, err)
			}
		})
	}
}
