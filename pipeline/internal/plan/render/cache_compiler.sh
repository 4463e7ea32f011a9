#!/bin/sh
# Stands in for the compiler of its own name. With a list of the files read,
# ccache needs no run of the preprocessor, which on small files costs as much
# as the compile.
. /build/steady/settings
read -r compiler <"/build/steady/compilers/${0##*/}"
case " $* " in
# A list of the build's own must stay true, and -g3 records every macro.
*" -M"* | *" -Wp,"* | *" -g3 "* | *" -ggdb3 "*) exec "$ccache" "$compiler" "$@" ;;
*" -c "*) ;;
*) exec "$compiler" "$@" ;;
esac
for header in $headers; do
  [ ! "$header" -nt "/build/steady$header" ] || exec "$compiler" "$@"
done
export FILES_READ="/build/steady/$$.d" CCACHE_DEPEND=1 CCACHE_PREFIX=/build/steady/miss
exec "$ccache" "$compiler" "$@" -MD -MF "$FILES_READ"
