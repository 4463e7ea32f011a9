AC_INIT([greeter], [2.0])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_ARG_WITH([greet], [where libgreet is installed], [AC_SUBST([GREET], [$withval])])
AC_DEFINE_UNQUOTED([PREFIX], ["$prefix"], [Where it is installed.])
AC_DEFINE_UNQUOTED([ANSWER], [${ANSWER:-0}], [What configure has found out about the CUDA release.])
AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile core/Makefile plugin/Makefile])
AC_OUTPUT
