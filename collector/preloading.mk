# How the four preloaded libraries are linked, so that they load into any glibc
# from 2.28 wherever they were built. testsuite/symbol-versions-test checks it.
#
# The linker binds each function to its newest version, in the library that has
# it today. glibc 2.34 moved those below into libc, under a new version. So we
# link with stand-ins for their old libraries, in which they have no version.
# The loader then takes each from wherever it is. Every glibc has both libraries.
FROM_LIBDL = dladdr dladdr1 dlclose dlerror dlopen dlsym dlvsym
FROM_LIBPTHREAD = _pthread_cleanup_pop _pthread_cleanup_push mtx_trylock \
	pthread_attr_getstacksize pthread_getcpuclockid pthread_key_create \
	pthread_rwlock_tryrdlock pthread_rwlock_trywrlock pthread_setspecific \
	pthread_testcancel sem_trywait
# These are weak, since only a newer glibc has them. With a version, they would
# still keep the library from loading.
FROM_NEWER_LIBC = __libc_single_threaded __x86_get_cpuid_feature_leaf

STAND_INS = stand-in-libdl.so stand-in-libpthread.so
CLEANFILES += $(STAND_INS)
# $(call stand_in,SONAME,FUNCTIONS)
stand_in = printf 'void %s(void) {}\n' $2 | \
	$(CC) -x c - -shared -fPIC -nostdlib -Wl,-soname,$1 -o $@
stand-in-libdl.so: $(srcdir)/collector/preloading.mk
	$(AM_V_GEN)$(call stand_in,libdl.so.2,$(FROM_LIBDL) $(FROM_NEWER_LIBC))
stand-in-libpthread.so: $(srcdir)/collector/preloading.mk
	$(AM_V_GEN)$(call stand_in,libpthread.so.0,$(FROM_LIBPTHREAD))

# Symbols are bound at load time, since lazy binding is not safe in a signal
# handler.
PRELOAD_LINKING = -module -avoid-version -shared \
	-Wl,-z,now -Wl,-z,defs -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/common/safe/symbol_versions.map \
	-Wl,--as-needed $(STAND_INS:%=-Wl,%)
PRELOAD_LINKING_FILES = $(STAND_INS) common/safe/symbol_versions.map
EXTRA_DIST += common/safe/symbol_versions.map

# The real libdl and libpthread would come before the stand-ins. The options
# come after a distribution's own, which may ask for what old loaders lack.
liberprof-%.la: override LIBS =
liberprof-%.la: override LDFLAGS += $(OLD_LOADER_LDFLAGS)
