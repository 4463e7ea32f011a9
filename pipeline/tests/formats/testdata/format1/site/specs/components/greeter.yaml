format: 1
name: greeter
summary: A program that greets
license: MIT
versions: {"2.0": {}}
jobs:
  - kind: library
    seconds: 1
    uses: {component: libgreet, required: true}
    style: make
    make: GREET=${libgreet_prefix}
    install: [install, "PREFIX=${prefix}", "DESTDIR=${destdir}"]
    license_files: LICENSE
    features:
      - {name: greeting, run: greeter, expect: ^hello}
    packages:
      - files: bin/greeter
    checks:
      - {name: it greets, run: greeter, expect: '^hello from ${libgreet}$'}
