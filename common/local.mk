# libsafe.la runs inside other people's processes: libc only, no malloc, no
# stdio. libcommon.a is the rest, for our own programs.
noinst_LTLIBRARIES += libsafe.la
libsafe_la_SOURCES =
noinst_LIBRARIES += libcommon.a
libcommon_a_SOURCES =

COMMON_ARCHIVES = libcommon.a libsafe.la
COMMON_LIBS = $(LIBIBERTY_LIBS) $(ZLIB_LIBS) -lm

include common/arch/local.mk
include common/base/local.mk
include common/format/local.mk
include common/perf/local.mk
include common/proc/local.mk
include common/safe/local.mk
