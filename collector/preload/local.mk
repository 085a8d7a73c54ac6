pkglib_LTLIBRARIES += liberprof-collector.la
liberprof_collector_la_SOURCES = collector/api/collector_api.c

liberprof_collector_la_SOURCES += \
	collector/preload/capture.c collector/preload/capture.h \
	collector/preload/code_map.c collector/preload/code_map.h \
	collector/preload/control.c collector/preload/control.h \
	collector/preload/counters.c collector/preload/counters.h \
	collector/preload/event.c collector/preload/event.h \
	collector/preload/loaded_object.c collector/preload/loaded_object.h \
	collector/preload/next.c collector/preload/next.h \
	collector/preload/own_memory.c collector/preload/own_memory.h \
	collector/preload/own_string.c \
	collector/preload/process.c collector/preload/process.h \
	collector/preload/sampler.c collector/preload/sampler.h \
	collector/preload/settings.c collector/preload/settings.h \
	collector/preload/signal_stack.c collector/preload/signal_stack.h \
	collector/preload/signals.c collector/preload/signals.h \
	collector/preload/thread.c collector/preload/thread.h

liberprof_collector_la_SOURCES += \
	collector/preload/clock/cpu_clock.c collector/preload/clock/cpu_clock.h \
	collector/preload/clock/run_queue.c collector/preload/clock/run_queue.h \
	collector/preload/clock/sample_cost.h \
	collector/preload/clock/tick_gauge.h

liberprof_collector_la_SOURCES += \
	collector/preload/trace/events.c \
	collector/preload/trace/stack_walk.c \
	collector/preload/trace/step_rule.c collector/preload/trace/step_rule.h \
	collector/preload/trace/table.c collector/preload/trace/table.h \
	collector/preload/trace/tracer.c collector/preload/trace/tracer.h

liberprof_collector_la_SOURCES += \
	collector/preload/wrap/child_environment.c collector/preload/wrap/child_environment.h \
	collector/preload/wrap/guarded_fds.c collector/preload/wrap/guarded_fds.h \
	collector/preload/wrap/sandbox.c collector/preload/wrap/sandbox.h \
	collector/preload/wrap/wrap_exec.c \
	collector/preload/wrap/wrap_signals.c \
	collector/preload/wrap/wrap_threads.c

# It runs where lazy binding may not. Every process pays for each segment.
liberprof_collector_la_CFLAGS = $(AM_CFLAGS) -fno-builtin
liberprof_collector_la_LIBADD = libsafe.la
liberprof_collector_la_LDFLAGS = -module -avoid-version -shared -pthread \
	-Wl,-z,now -Wl,-z,defs -Wl,-z,nodelete -Wl,--gc-sections \
	-Wl,-Bsymbolic-functions -Wl,-z,noseparate-code -Wl,--as-needed -ldl
