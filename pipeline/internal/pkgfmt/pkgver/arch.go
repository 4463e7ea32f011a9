package pkgver

// Machines maps each architecture that can be built, as dpkg spells it, to the spelling of rpm and uname -m.
var Machines = map[string]string{"amd64": "x86_64", "arm64": "aarch64"}
