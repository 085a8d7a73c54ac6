AC_PREREQ([2.69])
AC_INIT([erprof], [0.1.0])
AC_CONFIG_SRCDIR([common/base/error.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([erprof runs on Linux, not on $host])])
AS_IF([test ! -d "$srcdir/common/arch/$host_cpu"],
  [AC_MSG_ERROR([erprof has no port to $host_cpu; common/arch has a folder for each port])])

dnl The default, cru, makes a deterministic ar warn.
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])

AC_PROG_CC
AM_PROG_AR
LT_INIT
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
dnl The second argument keeps newer versions of this macro from stopping configure.
PKG_PROG_PKG_CONFIG([], [:])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WERROR=-Werror])
AC_SUBST([WERROR])

AS_IF([test -z "$PKG_CONFIG"],
  [ERPROF_MISSING([erprof_required], [pkg-config], [pkg-config pkgconf-pkg-config pkg-config])])
ERPROF_REQUIRE([LIBELF], [libelf], [libelf-dev elfutils-libelf-devel elfutils])
ERPROF_REQUIRE([LIBDW], [libdw], [libdw-dev elfutils-devel elfutils])
ERPROF_REQUIRE([ZSTD], [libzstd], [libzstd-dev libzstd-devel zstd])
ERPROF_REQUIRE([LZMA], [liblzma], [liblzma-dev xz-devel liblzma-devel])
ERPROF_REQUIRE([ZLIB], [zlib], [zlib1g-dev zlib-devel zlib])
ERPROF_REQUIRE([JANSSON], [jansson], [libjansson-dev jansson-devel jansson])
ERPROF_REQUIRE_LIBIBERTY
ERPROF_OPTIONAL([CAPSTONE], [capstone], [libcapstone-dev capstone-devel libcapstone],
  [there is no disassembly, and stacks stop at x86-64 code that has no unwind tables])
ERPROF_OPTIONAL([LIBEDIT], [libedit], [libedit-dev libedit-devel libedit],
  [analyze has no prompt])
ERPROF_OPTIONAL([LIBDEFLATE], [libdeflate], [libdeflate-dev libdeflate-devel libdeflate],
  [compressed debug files load more slowly])

PKG_CHECK_MODULES([CHECK], [check], [have_check=yes],
  [have_check=no
   AC_MSG_NOTICE([without Check, make check skips the unit tests])])
AM_CONDITIONAL([HAVE_CHECK], [test $have_check = yes])

# libpfm4 is optional, and is loaded only when a name needs it.
AC_CHECK_HEADERS([perfmon/pfmlib_perf_event.h])

# Some toolchains turn these on by default, and an older glibc then refuses to
# load the preloaded libraries. A linker that lacks the options needs neither.
for option in nopack-relative-relocs nomark-plt; do
  given_ldflags=$LDFLAGS
  LDFLAGS="$LDFLAGS -Wl,--fatal-warnings,-z,$option"
  AC_LINK_IFELSE([AC_LANG_PROGRAM], [OLD_LOADER_LDFLAGS="$OLD_LOADER_LDFLAGS -Wl,-z,$option"])
  LDFLAGS=$given_ldflags
done
AC_SUBST([OLD_LOADER_LDFLAGS])

# Before glibc 2.34, these are in libraries of their own.
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

# MPI is optional, and only analyze-mpi links it.
AC_ARG_WITH([mpi], [AS_HELP_STRING([--without-mpi], [do not build analyze-mpi])])
have_mpi=no
AS_IF([test "$with_mpi" != no],
  [for module in ompi-c mpich mpi-c; do
     $PKG_CONFIG --exists $module && break
   done
   PKG_CHECK_MODULES([MPI], [$module], [have_mpi=yes],
     [AS_IF([test "$with_mpi" = yes],
        [ERPROF_MISSING([erprof_required], [MPI], [libopenmpi-dev openmpi-devel openmpi])])])])
AM_CONDITIONAL([HAVE_MPI], [test $have_mpi = yes])

ERPROF_REPORT_MISSING

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
