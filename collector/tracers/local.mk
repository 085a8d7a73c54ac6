# The wrappers are loaded only when asked for. Exceptions and cancellation pass
# through them.
TRACER_COMPILING = $(AM_CFLAGS) -fno-builtin -fno-plt
TRACER_SHARED = $(REDIRECT_SOURCES) \
	collector/tracers/wrapper.h

pkglib_LTLIBRARIES += liberprof-heap.la
liberprof_heap_la_SOURCES = $(TRACER_SHARED) \
	collector/tracers/heap.c \
	collector/tracers/heap.h \
	collector/tracers/heap_blocks.c \
	collector/tracers/heap_blocks.h \
	collector/tracers/heap_interfaces.c \
	collector/tracers/heap_interfaces.h \
	collector/tracers/heap_malloc.c \
	collector/tracers/heap_mappings.c \
	collector/tracers/heap_mappings.h \
	collector/tracers/heap_mmap.c
liberprof_heap_la_CFLAGS = $(TRACER_COMPILING)
liberprof_heap_la_LDFLAGS = $(PRELOAD_LINKING)
EXTRA_liberprof_heap_la_DEPENDENCIES = $(PRELOAD_LINKING_FILES)

pkglib_LTLIBRARIES += liberprof-sync.la
liberprof_sync_la_SOURCES = $(TRACER_SHARED) \
	collector/tracers/libc_hooks.h \
	collector/tracers/locks.c
liberprof_sync_la_CFLAGS = $(TRACER_COMPILING)
liberprof_sync_la_LDFLAGS = $(PRELOAD_LINKING)
EXTRA_liberprof_sync_la_DEPENDENCIES = $(PRELOAD_LINKING_FILES)

pkglib_LTLIBRARIES += liberprof-io.la
liberprof_io_la_SOURCES = $(TRACER_SHARED) \
	collector/tracers/io.c \
	collector/tracers/io.h \
	collector/tracers/io_descriptors.c \
	collector/tracers/io_stdio.c \
	collector/tracers/io_stream.c \
	collector/tracers/io_stream.h \
	collector/tracers/io_wide.c \
	collector/tracers/libc_hooks.h
liberprof_io_la_CFLAGS = $(TRACER_COMPILING)
liberprof_io_la_LDFLAGS = $(PRELOAD_LINKING) -Wl,-Bsymbolic-functions
EXTRA_liberprof_io_la_DEPENDENCIES = $(PRELOAD_LINKING_FILES)
