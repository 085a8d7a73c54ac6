# configure looks for every library before it complains, so that one run names all that is
# missing. PACKAGES is the package's name in Debian, in Fedora and in conda-forge.

# ERPROF_MISSING(LIST, LIBRARY, PACKAGES)
# Adds a row to the shell variable LIST.
AC_DEFUN([ERPROF_MISSING],
  [$1="$$1
$(printf '  %-11s %-17s %-23s %s' $2 $3)"])

# ERPROF_REQUIRE(VARIABLE-PREFIX, PKG-CONFIG-MODULE, PACKAGES)
AC_DEFUN([ERPROF_REQUIRE],
  [PKG_CHECK_MODULES([$1], [$2], [], [ERPROF_MISSING([erprof_required], [$2], [$3])])])

# ERPROF_OPTIONAL(VARIABLE-PREFIX, PKG-CONFIG-MODULE, PACKAGES, WHAT-IS-LOST)
# Defines HAVE_PREFIX if the library is used. --with-MODULE makes it required.
AC_DEFUN([ERPROF_OPTIONAL],
  [AC_ARG_WITH([$2], [AS_HELP_STRING([--without-$2], [leave $2 out: $4])])
   have_$2=no
   AS_IF([test "$with_$2" != no],
     [PKG_CHECK_MODULES([$1], [$2],
       [have_$2=yes
        AC_DEFINE([HAVE_$1], [1], [Define to use $2.])],
       [AS_IF([test "$with_$2" = yes],
         [ERPROF_MISSING([erprof_required], [$2], [$3])],
         [ERPROF_MISSING([erprof_optional], [$2], [$3])
          erprof_losses="$erprof_losses
Without $2, $4."])])])
   AM_CONDITIONAL([HAVE_$1], [test $have_$2 = yes])])

# libiberty has no pkg-config file. Only Debian and its kin keep its headers in libiberty/, and
# conda-forge has none, so elsewhere the declarations in compat/ stand in for them.
AC_DEFUN([ERPROF_REQUIRE_LIBIBERTY],
  [AC_CHECK_HEADER([libiberty/demangle.h], [],
     [AC_SUBST([LIBIBERTY_CFLAGS], ['-I$(top_srcdir)/compat'])],
     [#define HAVE_DECL_BASENAME 1])
   AC_CHECK_LIB([iberty], [cplus_demangle],
     [AC_SUBST([LIBIBERTY_LIBS], [-liberty])],
     [ERPROF_MISSING([erprof_required], [libiberty],
        [libiberty-dev binutils-devel gcc_linux-64])])])

# Prints the lists, and fails if anything that is required is missing.
AC_DEFUN([ERPROF_REPORT_MISSING],
  [erprof_heading=
   ERPROF_MISSING([erprof_heading], [''], ['Debian, Ubuntu' 'Fedora, RHEL' conda-forge])
   AS_IF([test -n "$erprof_optional"],
     [AC_MSG_WARN([these optional libraries are missing:$erprof_heading$erprof_optional$erprof_losses])])
   AS_IF([test -n "$erprof_required"],
     [AC_MSG_ERROR([install the packages of what is missing:$erprof_heading$erprof_required
If you have no root, see "Without root" in doc/user/installing.md.])])])
