# What every tracer needs is part of the preload library.
liberprof_collector_la_SOURCES += \
	collector/tracers/events.c \
	collector/tracers/interface.h \
	collector/tracers/stack_walk.c \
	collector/tracers/step_rule.c \
	collector/tracers/step_rule.h \
	collector/tracers/table.c \
	collector/tracers/table.h \
	collector/tracers/tracer.c \
	collector/tracers/tracer.h

# The wrappers are loaded only when asked for. Exceptions and cancellation pass
# through them.
TRACER_COMPILING = $(AM_CFLAGS) -fno-builtin -fno-plt
TRACER_LINKING = -module -avoid-version -shared -pthread -Wl,-z,now \
	-Wl,-z,defs -Wl,-z,nodelete -Wl,--as-needed -ldl

pkglib_LTLIBRARIES += liberprof-heap.la
liberprof_heap_la_SOURCES = \
	collector/tracers/heap.c \
	collector/tracers/heap.h \
	collector/tracers/heap_blocks.c \
	collector/tracers/heap_blocks.h \
	collector/tracers/heap_malloc.c \
	collector/tracers/heap_new.c \
	collector/tracers/wrapper.h
liberprof_heap_la_CFLAGS = $(TRACER_COMPILING)
liberprof_heap_la_LDFLAGS = $(TRACER_LINKING)

pkglib_LTLIBRARIES += liberprof-sync.la
EXTRA_DIST += collector/tracers/locks.map
liberprof_sync_la_SOURCES = collector/tracers/locks.c
liberprof_sync_la_CFLAGS = $(TRACER_COMPILING)
liberprof_sync_la_LDFLAGS = $(TRACER_LINKING) \
	-Wl,--version-script=$(srcdir)/collector/tracers/locks.map

pkglib_LTLIBRARIES += liberprof-io.la
liberprof_io_la_SOURCES = \
	collector/tracers/io.c \
	collector/tracers/io.h \
	collector/tracers/io_descriptors.c \
	collector/tracers/io_stdio.c
liberprof_io_la_CFLAGS = $(TRACER_COMPILING)
liberprof_io_la_LDFLAGS = $(TRACER_LINKING) -Wl,-Bsymbolic-functions
