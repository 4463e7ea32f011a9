#!/bin/sh
# ccache runs each real compile through this, and then files the object under
# the contents of $FILES_READ. If none of those files names a varying macro, the
# object cannot depend on one, so the headers' copies without them go on the list.
. /build/steady/settings
"$@" || exit
[ -f "$FILES_READ" ] || exit 0
set -f
files=$(sed 's/^[^ ]*://; s/\\$//' "$FILES_READ")
# A name that grep cannot open counts as a mention.
# shellcheck disable=SC2086
if grep -ahwE "$macros" $files 2>&1 | grep -aqvE "$definition"; then exit 0; fi
list=object:
for file in $files; do
  for header in $headers; do
    # shellcheck disable=SC3013 # dash and bash both have it
    [ ! "$file" -ef "$header" ] || file=/build/steady$header
  done
  list="$list $file"
done
echo "$list" >"$FILES_READ"
