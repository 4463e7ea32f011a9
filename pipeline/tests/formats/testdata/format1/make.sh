#!/bin/bash
# Writes the golden files beside this script with the gdrstack binary given. See README.md.
# Run it as root. It works in a private /srv, so that no path of the machine is recorded.
set -euo pipefail
if [ -z "${IN_NAMESPACE:-}" ]; then
	IN_NAMESPACE=1 exec unshare --mount "$(realpath "$0")" "$(realpath "$1")"
fi
binary=$1 golden=$(dirname "$0")
mount -t tmpfs tmpfs /srv
cache=$(mktemp -d)
trap 'rm -rf "$cache"' EXIT
gdrstack() { "$binary" --cache "$cache" "$@"; }

cd /srv
cp -r "$golden/site" site
rm -f site/stack.lock
export XDG_CONFIG_HOME=/srv/config
mkdir -p config/gdrstack packages expected
printf '%s\n' 'format: 1' 'rewrites: {"https://sources.example.org/": "file:///srv/site/mirror/"}' >config/gdrstack/settings.yaml
gdrstack keygen --out key --name "gdrstack test key, never trust it <test@example.org>"
gdrstack keygen --out next --name "gdrstack second test key <test@example.org>"
GDRSTACK_SIGNING_KEY=$(cat key/signing.key)
export GDRSTACK_SIGNING_KEY

# The lock, the build's output, and one job's results in both forms.
cd /srv/site
gdrstack lock
gdrstack build --locked
gdrstack build --locked --only libgreet --out /srv/scratch --cache-to /srv/results.tar
gdrstack build --locked --only libgreet --out /srv/scratch --cache-to /srv/results

# A bundle of inputs. A one-line file stands in for the base root, and the packages are left out.
cp -r /srv/site /srv/small
cd /srv/small
sed -i -E '/^    packages:$/d; /^      - \S+ \S+ \S+ [0-9a-f]{64}$/d' stack.lock
echo 'in place of the base root' >root
sum=$(sha256sum root | cut -c1-64)
cp root "$cache/store/blobs/$sum"
sed -i -E "s/\"sha256\":\"[0-9a-f]{64}\"/\"sha256\":\"$sum\"/" "$cache"/store/records/root/*
gdrstack cache export --offline /srv/inputs.tar

# A cache that holds both bundles, and has served a build.
cd /srv/site
"$binary" --cache /srv/cache build --locked --offline --only libgreet --out /srv/scratch \
	--cache-from /srv/inputs.tar --cache-from /srv/results.tar

# hello VERSION makes a deb and an unsigned rpm with the distro's own tools.
hello() {
	local top=/srv/hello-$1
	mkdir -p "$top/deb/DEBIAN" "$top/deb/opt"
	printf 'hello %s' "$1" >"$top/deb/opt/hello"
	printf '%s\n' 'Package: hello' "Version: $1-1" 'Architecture: all' 'Maintainer: Test team <test@example.org>' \
		'Description: A test package' >"$top/deb/DEBIAN/control"
	dpkg-deb --root-owner-group -Zgzip --build "$top/deb" "/srv/packages/hello-$1.deb"
	printf '%s\n' 'Name: hello' "Version: $1" 'Release: 1' 'Summary: A test package' 'License: MIT' 'BuildArch: noarch' \
		'%description' 'A test package.' '%install' "cp -r $top/deb/opt %{buildroot}/" '%files' '/opt/hello' >"$top/hello.spec"
	rpmbuild --quiet -bb --define "_topdir $top" --define '_buildhost build.example.org' "$top/hello.spec"
	cp "$top"/RPMS/noarch/*.rpm "/srv/packages/hello-$1.rpm"
}

cd /srv
repo() { gdrstack repo --repo published "$@"; }
for version in 1.0 2.0 3.0; do hello $version; done
gdrstack repo publish --repo site/out/repo --url https://packages.example.org/tiny published
repo add --distro debian12 packages/hello-1.0.*
repo snapshot week-1
repo add --distro debian12 packages/hello-2.0.*
repo add --distro debian12 packages/hello-3.0.*
repo rollback
repo release
repo key announce next/signing.pub
gdrstack repo add --repo other --key next/signing.key --distro debian12 packages/hello-2.0.rpm
cp other/yum/debian12/*/Packages/hello-2.0-*.rpm packages/hello-2.0-other-signer.rpm

gdrstack repo --repo site/out/repo list --json >expected/built-list.json
repo list --json >expected/list.json
repo list --json --at @4 'hello*' >expected/list-at-4.json
repo list --json --at week-1 'hello*' >expected/list-at-week-1.json
repo history --json >expected/history.json
repo key list --json >expected/keys.json

rm -r site/out/logs
pack() { tar --sort=name --owner=0 --group=0 --numeric-owner -cJf "$golden/$1" "${@:2}"; }
pack repos.tar.xz site/out published packages
pack caches.tar.xz cache inputs.tar results.tar results
cp site/stack.lock "$golden/site/"
cp -r expected "$golden/"
install -m 644 key/signing.key "$golden/test-only-signing.key"
