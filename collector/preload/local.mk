pkglib_LTLIBRARIES += liberprof-collector.la
liberprof_collector_la_SOURCES = \
	collector/api/collector_api.c \
	collector/preload/capture.c \
	collector/preload/capture.h \
	collector/preload/child_environment.c \
	collector/preload/child_environment.h \
	collector/preload/code_map.c \
	collector/preload/code_map.h \
	collector/preload/control.c \
	collector/preload/control.h \
	collector/preload/counters.c \
	collector/preload/counters.h \
	collector/preload/cpu_clock.c \
	collector/preload/cpu_clock.h \
	collector/preload/event.c \
	collector/preload/event.h \
	collector/preload/guarded_fds.c \
	collector/preload/guarded_fds.h \
	collector/preload/loaded_object.c \
	collector/preload/loaded_object.h \
	collector/preload/next.c \
	collector/preload/next.h \
	collector/preload/own_memory.c \
	collector/preload/own_memory.h \
	collector/preload/own_string.c \
	collector/preload/process.c \
	collector/preload/process.h \
	collector/preload/random.h \
	collector/preload/run_queue.c \
	collector/preload/run_queue.h \
	collector/preload/sample_cost.h \
	collector/preload/sampler.c \
	collector/preload/sampler.h \
	collector/preload/sandbox.c \
	collector/preload/sandbox.h \
	collector/preload/settings.c \
	collector/preload/settings.h \
	collector/preload/signal_stack.c \
	collector/preload/signal_stack.h \
	collector/preload/signals.c \
	collector/preload/signals.h \
	collector/preload/thread.c \
	collector/preload/thread.h \
	collector/preload/tick_gauge.h \
	collector/preload/wrap_exec.c \
	collector/preload/wrap_signals.c \
	collector/preload/wrap_threads.c
# It runs where lazy binding may not. Every process pays for each segment.
liberprof_collector_la_CFLAGS = $(AM_CFLAGS) -fno-builtin
liberprof_collector_la_LIBADD = libsafe.la
liberprof_collector_la_LDFLAGS = -module -avoid-version -shared -pthread \
	-Wl,-z,now -Wl,-z,defs -Wl,-z,nodelete -Wl,--gc-sections \
	-Wl,-Bsymbolic-functions -Wl,-z,noseparate-code -Wl,--as-needed -ldl
