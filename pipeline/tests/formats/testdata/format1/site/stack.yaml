format: 1
name: tiny
maintainer: Test team <test@example.org>
matrix: {distro: debian12}
formats: [deb, rpm]
providers: {root: bootstrap}
specs: specs
components:
  libgreet:
    version: "1.0"
    source:
      url: https://sources.example.org/libgreet-1.0.tar.gz
      sha256: ca2d3b9b68679c2cee647a3a59a84ac636f7734e7ac8856d9868a9ce96195f36
  greeter: {version: "2.0", source: {path: greeter}}
publish:
  - {to: ../from-stack}
