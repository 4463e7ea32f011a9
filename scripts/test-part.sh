#!/bin/sh
# Runs one part of pipeline/tests/parts/parts.txt, or with no argument lists the parts.
# Usage: scripts/test-part.sh [PART [FLAGS OF GO TEST]]
set -euf
cd "$(dirname "$0")/.."
e2e=./pipeline/tests/e2e

table() { grep '^[a-z]' pipeline/tests/parts/parts.txt; }

# alternatives turns files and names into one argument for -run or -skip.
alternatives() {
  for entry; do
    case $entry in
    ./*) ;;
    *.go) sed -n 's/^func \(Test[A-Za-z0-9_]*\)(.*/\1/p' "$e2e/$entry" ;;
    *) echo "$entry" ;;
    esac
  done | sed 's,.*,^&$,; s,/,$/^,' | paste -s -d '|' -
}

packages() {
  for entry; do
    case $entry in ./*) echo "$entry" ;; esac
  done | xargs go list
}

if [ $# = 0 ]; then
  table | awk '!seen[$1]++ { print $1 }'
  exit
fi
part=$1
shift
own=$(table | awk -v part="$part" '$1 == part { $1 = ""; printf "%s", $0 }')
earlier=$(table | awk -v part="$part" '$1 == part { exit } { $1 = ""; printf "%s", $0 }')

# shellcheck disable=SC2046,SC2086
case $own in
'')
  echo "There is no part $part. With no argument, $0 lists them." >&2
  exit 2
  ;;
' ./'*)
  taken=$(packages $e2e $earlier)
  named=$(packages $own)
  exec go test "$@" $(echo "$named" | grep -vxF "$taken")
  ;;
*) exec go test "$@" -run "$(alternatives $own)" -skip "$(alternatives $earlier)" $e2e ;;
esac
