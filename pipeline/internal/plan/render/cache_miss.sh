#!/bin/sh
# ccache runs each real compile through this, and then files the object under
# the contents of $FILES_READ. If none of those files names a varying macro, the
# object cannot depend on one, so the headers' copies without them go on the list.
. /build/steady/settings
"$@" || exit
[ -f "$FILES_READ" ] || exit 0
set -f
files=$(sed 's/^[^ ]*://; s/\\$//' "$FILES_READ")
# The command line is searched too, and a name that grep cannot open counts as a mention.
mentions=$(printf '%s\n' "$*" | grep -ahwE "$macros|incbin" - $files 2>&1 | grep -avE "$definition")
case $mentions in
"") ;;
# The assembler reads a file that is on no list. Without a list, ccache keeps nothing.
*incbin*) exec rm "$FILES_READ" ;;
*) exit 0 ;;
esac
list=object:
for file in $files; do
  for header in $headers; do
    [ ! "$file" -ef "$header" ] || file=/build/steady$header
  done
  list="$list $file"
done
echo "$list" >"$FILES_READ"
