# ERPROF_MISSING(LIBRARY, DEBIAN-PACKAGE)
AC_DEFUN([ERPROF_MISSING],
  [AC_MSG_ERROR([$1 is missing. On Debian or Ubuntu: apt-get install $2])])

# ERPROF_REQUIRE(VARIABLE-PREFIX, PKG-CONFIG-MODULE, DEBIAN-PACKAGE)
AC_DEFUN([ERPROF_REQUIRE],
  [PKG_CHECK_MODULES([$1], [$2], [], [ERPROF_MISSING([$2], [$3])])])

# libiberty has no pkg-config file.
AC_DEFUN([ERPROF_REQUIRE_LIBIBERTY],
  [AC_CHECK_HEADER([libiberty/demangle.h], [],
     [ERPROF_MISSING([libiberty], [libiberty-dev])],
     [#define HAVE_DECL_BASENAME 1])
   AC_CHECK_LIB([iberty], [cplus_demangle],
     [AC_SUBST([LIBIBERTY_LIBS], [-liberty])],
     [ERPROF_MISSING([libiberty], [libiberty-dev])])])
