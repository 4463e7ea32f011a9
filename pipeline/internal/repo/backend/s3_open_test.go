package backend

import "testing"

func TestABucketsURLNeedsNoRedirect(t *testing.T) {
	for _, test := range []struct{ endpoint, region, name, prefix, want string }{
		{"http://ceph:7480", "", "packages", "c++/a b", "http://ceph:7480/packages/c%2B%2B/a%20b"},
		{awsEndpoint, "us-east-1", "packages", "a", "https://s3.amazonaws.com/packages/a"},
		{awsEndpoint, "eu-west-1", "packages", "a+b", "https://packages.s3.eu-west-1.amazonaws.com/a%2Bb"},
		{awsEndpoint, "eu-west-1", "packages", "", "https://packages.s3.eu-west-1.amazonaws.com"},
		{awsEndpoint, "eu-west-1", "example.org", "a", "https://s3.eu-west-1.amazonaws.com/example.org/a"},
		{awsEndpoint, "cn-north-1", "packages", "a", "https://packages.s3.cn-north-1.amazonaws.com.cn/a"},
	} {
		if got := bucketURL(test.endpoint, test.region, test.name, test.prefix); got != test.want {
			t.Errorf("%+v: %s", test, got)
		}
	}
}
