pkglib_LTLIBRARIES += liberprof-collector.la
liberprof_collector_la_SOURCES = collector/api/collector_api.c

liberprof_collector_la_SOURCES += \
	collector/preload/capture.c collector/preload/capture.h \
	collector/preload/code_map.c collector/preload/code_map.h \
	collector/preload/control.c collector/preload/control.h \
	collector/preload/counters.c collector/preload/counters.h \
	collector/preload/loaded_object.c collector/preload/loaded_object.h \
	collector/preload/object_file.c collector/preload/object_file.h \
	collector/preload/process.c collector/preload/process.h \
	collector/preload/sampler.c collector/preload/sampler.h \
	collector/preload/signal_stack.c collector/preload/signal_stack.h \
	collector/preload/signals.c collector/preload/signals.h \
	collector/preload/thread.c collector/preload/thread.h

liberprof_collector_la_SOURCES += \
	collector/preload/clock/cpu_clock.c collector/preload/clock/cpu_clock.h \
	collector/preload/clock/sample_cost.h \
	collector/preload/clock/tick_gauge.h

liberprof_collector_la_SOURCES += \
	collector/preload/support/courier.c collector/preload/support/courier.h \
	collector/preload/support/event.c collector/preload/support/event.h \
	collector/preload/support/guarded_fds.c collector/preload/support/guarded_fds.h \
	collector/preload/support/next.c collector/preload/support/next.h \
	collector/preload/support/note.c collector/preload/support/note.h \
	collector/preload/support/own_memory.c collector/preload/support/own_memory.h \
	collector/preload/support/own_string.c \
	collector/preload/support/settings.c collector/preload/support/settings.h

# The tracers' libraries have these too.
REDIRECT_SOURCES = \
	collector/preload/redirect/elf_object.c collector/preload/redirect/elf_object.h \
	collector/preload/redirect/redirect.c collector/preload/redirect/redirect.h
liberprof_collector_la_SOURCES += $(REDIRECT_SOURCES)

liberprof_collector_la_SOURCES += \
	collector/preload/trace/events.c \
	collector/preload/trace/stack_walk.c \
	collector/preload/trace/step_rule.c collector/preload/trace/step_rule.h \
	collector/preload/trace/table.c collector/preload/trace/table.h \
	collector/preload/trace/tracer.c collector/preload/trace/tracer.h

liberprof_collector_la_SOURCES += \
	collector/preload/wrap/child_environment.c collector/preload/wrap/child_environment.h \
	collector/preload/wrap/wrap_exec.c \
	collector/preload/wrap/wrap_fds.c \
	collector/preload/wrap/wrap_privileges.c \
	collector/preload/wrap/wrap_process.c \
	collector/preload/wrap/wrap_seccomp.c \
	collector/preload/wrap/wrap_signals.c \
	collector/preload/wrap/wrap_threads.c

# Segments are few, since every profiled process has to map each one.
liberprof_collector_la_CFLAGS = $(AM_CFLAGS) -fno-builtin
liberprof_collector_la_LIBADD = libsafe.la
liberprof_collector_la_LDFLAGS = $(PRELOAD_LINKING) -Wl,--gc-sections \
	-Wl,-Bsymbolic-functions -Wl,-z,noseparate-code
EXTRA_liberprof_collector_la_DEPENDENCIES = $(PRELOAD_LINKING_FILES)
