include collector/preloading.mk
include collector/preload/local.mk
include collector/tracers/local.mk
include collector/api/local.mk
include collector/cli/local.mk
include collector/engine/local.mk
include collector/launch/local.mk
include collector/run/local.mk
include collector/store/local.mk

# A distribution's flags come after ours on a command line. These come after
# both, since the libraries that enter other programs are wrong without them.
#
# Link-time optimisation would drop symbol versions and the private memcpy(),
# and leave objcopy no symbols to make local in liberprof.
%.lo: override CFLAGS += -fno-lto -fasynchronous-unwind-tables
# With these, the headers would rename the functions that are wrapped, and call
# others that a sanitizer may have replaced.
PLAIN_LIBC = -U_FORTIFY_SOURCE -Wp,-U_FORTIFY_SOURCE -U_FILE_OFFSET_BITS -U_TIME_BITS
common/%.lo: override CFLAGS += $(PLAIN_LIBC)
collector/preload/%.lo: override CFLAGS += $(PLAIN_LIBC)
collector/tracers/%.lo: override CFLAGS += $(PLAIN_LIBC)
# A wrapper that blocks keeps no frame pointer, since --wall cannot read that
# register. A sanitizer behind the heap's wrappers unwinds by one.
collector/tracers/liberprof_sync_%.lo: override CFLAGS += -fomit-frame-pointer
collector/tracers/liberprof_io_%.lo: override CFLAGS += -fomit-frame-pointer
collector/tracers/liberprof_heap_%.lo: override CFLAGS += -fno-omit-frame-pointer
