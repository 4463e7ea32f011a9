package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"gdrstack/pipeline/internal/base/diag"
)

const credentialsFix = "set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, or $AWS_ROLE_ARN and $AWS_WEB_IDENTITY_TOKEN_FILE, " +
	"or name a profile in ~/.aws with $AWS_PROFILE"

// An account is who writes to S3 and, if a profile says so, at which server.
type account struct {
	keys     *credentials.Credentials
	endpoint string
}

// findAccount takes keys from the environment, or else looks where AWS's own tools do. A role's keys are fetched
// by the first request.
func findAccount(base *http.Transport) (account, error) {
	if id, secret := os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"); id != "" && secret != "" {
		return account{keys: credentials.NewStaticV4(id, secret, os.Getenv("AWS_SESSION_TOKEN"))}, nil
	}
	// The library adds a profile's ca_bundle to this pool, which S3 shares.
	remote := awshttp.NewBuildableClient().WithTimeout(time.Minute).WithTransportOptions(func(t *http.Transport) {
		t.Proxy, t.TLSClientConfig.RootCAs = base.Proxy, base.TLSClientConfig.RootCAs
	})
	// A proxy would answer with the role of its own machine, or see ours.
	direct := remote.WithTransportOptions(func(t *http.Transport) { t.Proxy = nil })
	var metadata struct{ *imds.Client } // It needs the configuration that is loaded here.
	ctx := context.Background()
	loaded, err := config.LoadDefaultConfig(ctx, config.WithHTTPClient(remote), config.WithLogger(logging.Nop{}),
		config.WithDefaultRegion("us-east-1"), config.WithDefaultsMode(aws.DefaultsModeLegacy),
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute }),
		config.WithEndpointCredentialOptions(func(o *endpointcreds.Options) { o.HTTPClient = direct }),
		config.WithEC2RoleCredentialOptions(func(o *ec2rolecreds.Options) { o.Client = &metadata }))
	if err != nil {
		return account{}, diag.Usage("no credentials for S3: %v", err).WithFix(credentialsFix)
	}
	role := &provider{source: loaded.Credentials, lastResort: aws.IsCredentialsProvider(loaded.Credentials, (*ec2rolecreds.Provider)(nil))}
	disabled := false
	metadata.Client = imds.NewFromConfig(loaded, func(o *imds.Options) {
		// With no pause between attempts, a machine outside AWS soon has its error.
		o.HTTPClient, o.DisableDefaultMaxBackoff = direct, true
		o.Retryer = retry.AddWithMaxBackoffDelay(retry.NewStandard(), time.Millisecond)
		disabled = o.ClientEnableState == imds.ClientDisabled
	})
	if role.lastResort && disabled {
		return account{}, diag.Usage("no credentials for S3").WithFix(credentialsFix)
	}
	found := account{keys: credentials.New(role), endpoint: aws.ToString(loaded.BaseEndpoint)}
	for _, source := range loaded.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok {
			own, _, _ := profile.GetServiceBaseEndpoint(ctx, "S3") // It has no error to give.
			found.endpoint = cmp.Or(own, found.endpoint)
		}
	}
	return found, nil
}

// A provider hands the keys of AWS's library, which keeps and renews them, to the S3 client.
type provider struct {
	source aws.CredentialsProvider
	// lastResort says that nothing is configured, so only an instance's role can help.
	lastResort bool
}

func (p *provider) IsExpired() bool { return true }

func (p *provider) Retrieve() (credentials.Value, error) { return p.RetrieveWithCredContext(nil) }

func (p *provider) RetrieveWithCredContext(request *credentials.CredContext) (credentials.Value, error) {
	ctx := context.Background()
	if request != nil && request.Context != nil {
		ctx = request.Context
	}
	keys, err := p.source.Retrieve(ctx)
	switch {
	case err != nil && p.lastResort:
		return credentials.Value{}, diag.Usage("no credentials for S3, and this machine has no instance role").WithFix(credentialsFix)
	case errors.As(err, new(*processcreds.ProviderError)): // Its text can hold all that the program printed.
		return credentials.Value{}, diag.WithFix(errors.New("the profile's credential_process failed, or printed no valid keys"),
			"run it yourself, and check that it prints only the JSON that AWS's tools expect")
	case err != nil:
		return credentials.Value{}, diag.WithFix(fmt.Errorf("cannot get the role's keys: %w", err),
			"check the role, whom it trusts, and that the token or the login has not expired")
	}
	return credentials.Value{AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken,
		SignerType: credentials.SignatureV4}, nil
}
