format: 1
name: libgreet
summary: A library that greets
license: MIT
versions: {"1.0": {}, "1.1": {}}
jobs:
  - kind: library
    seconds: 2
    style: make
    make: ["PREFIX=${prefix}", "VERSION=${version}"]
    install: [install, "PREFIX=${prefix}", "DESTDIR=${destdir}"]
    license_files: LICENSE
    features:
      - {name: the library, files: lib/libgreet.so.1}
    packages:
      - {suffix: devel, summary: headers, devel: true, files: ["include/*", lib/libgreet.so]}
      - files: lib/libgreet.so.1
    set: GREET_HOME=${prefix}
    prepend: GREET_PATH=${prefix}/include
    checks:
      - {name: its header is installed, run: 'cat "${GREET_PATH%%:*}/greet.h" "$GREET_HOME/include/greet.h"', expect: greeting}
